"""The multimodal deep Boltzmann machine: photo - hidden - joint - hidden - text, all undirected."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from eaan.baselines import rbm
from eaan.baselines.base import Baseline, Embed, Ladder, Point, PooledPairs, embed_shared, present
from eaan.baselines.rbm import RBM, sample_binary
from eaan.baselines.training import BATCH, minimise, seeded

HIDDEN = 512
SWEEPS = 5


class State(NamedTuple):
    photo: Tensor  # (batch, p) Gaussian
    text: Tensor  # (batch, t) Gaussian
    hidden: Tensor  # (batch, 2 * HIDDEN) binary: the photo pathway's units, then the text pathway's
    joint: Tensor  # (batch, dim) binary


class BoltzmannMachine(nn.Module):
    """Three RBMs read as one model, whose energy is the sum of theirs."""

    def __init__(self, photo: RBM, text: RBM, top: RBM) -> None:
        super().__init__()
        self.photo, self.text, self.top = photo, text, top

    def energy(self, state: State) -> Tensor:
        a, b = state.hidden.chunk(2, 1)
        pathways = self.photo.energy(state.photo, a) + self.text.energy(state.text, b)
        return pathways + self.top.energy(state.hidden, state.joint)

    def from_below(self, photo: Tensor, text: Tensor) -> Tensor:
        return torch.cat([self.photo(photo), self.text(text)], 1)

    def from_above(self, joint: Tensor) -> Tensor:
        return self.top.down(joint) + self.top.visible_bias

    def visible_means(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        a, b = hidden.chunk(2, 1)
        return self.photo.down(a) + self.photo.visible_bias, self.text.down(b) + self.text.visible_bias

    @torch.no_grad()
    def mean_field(self, photo: Tensor, text: Tensor) -> State:
        """The factorised posterior. What is given stays clamped; a missing modality is inferred too."""
        has_photo, has_text = present(photo), present(text)
        below = self.from_below(photo, text)
        hidden = (2 * below).sigmoid()  # doubled, as nothing comes from above yet
        joint = self.top(hidden).sigmoid()
        for _ in range(SWEEPS):
            hidden = (below + self.from_above(joint)).sigmoid()
            joint = self.top(hidden).sigmoid()
            if not (has_photo & has_text).all():
                x, y = self.visible_means(hidden)
                photo, text = photo.where(has_photo, x), text.where(has_text, y)
                below = self.from_below(photo, text)
        return State(photo, text, hidden, joint)

    @torch.no_grad()
    def gibbs(self, state: State) -> State:
        """One sweep of the chain that estimates the model's own statistics."""
        odds = self.from_below(state.photo, state.text) + self.from_above(state.joint)
        hidden = sample_binary(odds.sigmoid())
        x, y = (mean + torch.randn_like(mean) for mean in self.visible_means(hidden))
        return State(x, y, hidden, sample_binary(self.top(hidden).sigmoid()))


def pretrain(pairs: PooledPairs, dim: int, steps: float, rate: float) -> BoltzmannMachine:
    photo = rbm.train(pairs.sample_photos, HIDDEN, steps, rate, gaussian=True, up=2)
    text = rbm.train(pairs.sample_texts, HIDDEN, steps, rate, gaussian=True, up=2)
    hidden = pairs.mapped(lambda x: (2 * photo(x)).sigmoid(), lambda y: (2 * text(y)).sigmoid())
    top = rbm.train(lambda n: torch.cat(hidden.sample(n), 1), dim, steps, rate, gaussian=False, down=2)
    top.visible_bias.data /= 2  # like the weights, it is now one of two inputs to the hidden layer
    return BoltzmannMachine(photo, text, top)


def train_jointly(model: BoltzmannMachine, pairs: PooledPairs, steps: float, rate: float) -> None:
    """Mean field for the data's statistics, persistent Gibbs chains for the model's."""
    chains = model.mean_field(*pairs.sample(BATCH))

    def loss() -> Tensor:
        nonlocal chains
        # Energy first: autocast keeps the first copy it makes of a weight, which must carry gradients.
        dreamt = model.energy(chains)
        chains = model.gibbs(chains)
        return model.energy(model.mean_field(*pairs.sample(BATCH))) - dreamt

    minimise([model], loss, steps, rate)


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    with seeded(seed):
        model = pretrain(pairs, dim, settings["steps"], settings["rate"])
        train_jointly(model, pairs, settings["steps"] / 5, settings["joint_rate"])
        return embed_shared(lambda x, y: model.top(model.mean_field(x, y).hidden), pairs)


M_DBM = Baseline(
    name="m-dbm",
    source="Srivastava and Salakhutdinov (2012), Multimodal learning with deep Boltzmann machines, NIPS",
    simplification=(
        "Each pathway has one hidden layer instead of two, and text units are Gaussian because the input "
        "is dense features, not word counts. The RBMs are centred and start from principal axes, a "
        "missing modality is filled in by mean field instead of sampling, "
        "and the code is the joint layer's log-odds."
    ),
    ladders={"rate": Ladder.around(2e-3, 3), "joint_rate": Ladder.around(1e-4, 5), "steps": Ladder.of_steps(300)},
    fit=fit,
)
