"""One step of Algorithm 1's inner loop, and everything needed to take it again after a kill."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.optimizer import ParamsT

from eaan.device import autocast, best_device, has_bfloat16
from eaan.errors import EaanError
from eaan.model import adversarial
from eaan.model.adapter import Adapter
from eaan.model.ensemble import Ensemble
from eaan.model.losses import Batch, generator_losses, pick_negatives
from eaan.model.settings import Settings
from eaan.training.pairs import Pairs
from eaan.training.start import StartingPoint, starting_network

DECODER_BATCHES, DECODER_RIDGE = 8, 100.0


class Diverged(EaanError):
    """The loss stopped being a number."""


def make_optimiser(parameters: ParamsT, settings: Settings, samples: int) -> torch.optim.Optimizer:
    """Equations 20 and 21 add λ‖θ‖² to a sum over n samples. Beside a mean, its gradient is 2λθ / n."""
    optimiser = torch.optim.Adam if settings.optimiser == "adam" else torch.optim.SGD
    return optimiser(parameters, lr=settings.learning_rate, weight_decay=2 * settings.l2 / samples, fused=True)


def _for_the_critic(settings: Settings) -> Settings:
    """Equation 21 multiplies the critic's loss by σ, so under SGD a small σ stops it learning. Adam ignores scale."""
    return settings.changed(optimiser="adam", learning_rate=settings.critic_rate) if settings.critic_rate else settings


def newest_share(step: int) -> float:
    """How much the newest weights count in their running average, which so spans the last sixth of the steps."""
    return max(0.002, 6 / (step + 5))


class Trainer:
    """All randomness follows from the seed and the step's number, so no generator's state is stored."""

    def __init__(self, pairs: Pairs, seed: int, start: StartingPoint | None = None) -> None:
        start = start or StartingPoint(photos_seen=len(pairs))
        self.pairs, self.settings, self.seed, self.step = pairs, pairs.settings, seed, 0
        self.device = best_device()
        self.dtype = torch.bfloat16 if has_bfloat16(self.device) else torch.float32
        self.starts_trained = bool(start.parent or pairs.encoders.anchor)
        torch.manual_seed(seed)
        self.network = starting_network(pairs, start)
        self.decoder = nn.Linear(self.settings.dim, sum(spec.pooled_dim for spec in pairs.encoders.own or ()))
        if self.starts_trained and self.settings.reconstruction_weight:
            self._fit_decoder()
        self.critic = adversarial.make_critic(self.settings.dim)
        self.generator = nn.ModuleList([self.network, self.decoder])
        # A running average of the weights is what is validated and kept. It stands in for a decaying rate.
        self.averaged_network, self.averaged_decoder = copy.deepcopy((self.network, self.decoder))
        self.average = nn.ModuleList([self.averaged_network, self.averaged_decoder]).eval().requires_grad_(False)
        self.modules = nn.ModuleList([self.generator, self.average, self.critic]).to(self.device)
        slow = dict.fromkeys(self.network.learned_part().fusion.parameters())
        rate = self.settings.used_rate(fine_tuning=start.parent is not None)
        groups: list[dict[str, object]] = [
            {"params": [weight for weight in self.generator.parameters() if weight not in slow], "lr": rate},
            {"params": list(slow), "lr": rate * self.settings.fusion_rate},
        ]
        self.optimisers = [
            make_optimiser(groups, self.settings, len(pairs)),
            make_optimiser(self.critic.parameters(), _for_the_critic(self.settings), len(pairs)),
        ]
        self.adversarial = self.settings.regulariser != "none" and self.settings.sigma > 0

    def add_adapter(self, adapter: Adapter, bank: Tensor) -> None:
        """It is trained already, and stays as it is."""
        for network in (self.network, self.averaged_network):
            assert isinstance(network, Ensemble)
            network.pretrained.adapters.append(copy.deepcopy(adapter).to(self.device))
            network.projection.bank = torch.cat([network.projection.bank, bank.to(self.device)])

    @torch.no_grad()
    def _fit_decoder(self) -> None:
        """By ridge regression. No run stores its decoder, and a random one would drag good vectors away."""
        random, network, eaan = self._seeded(3), self.network.eval(), self.network.learned_part()
        inputs, targets = [], []
        for _ in range(min(DECODER_BATCHES, 2 * len(self.pairs) // self.settings.batch + 1)):
            batch = self.pairs.batch(self.pairs.draw(random), random, network.device, torch.float32)
            inputs.append(network(network.encode_photos(batch.photos), network.encode_texts(batch.texts)))
            targets.append(torch.cat([eaan.photo_scale(batch.photo_target), eaan.text_scale(batch.text_target)], 1))
        x, y = torch.cat(inputs), torch.cat(targets)
        centred = x - x.mean(0)
        weight = torch.linalg.solve(centred.T @ centred + DECODER_RIDGE * torch.eye(x.shape[1]), centred.T @ y)
        self.decoder.load_state_dict({"weight": weight.T, "bias": y.mean(0) - x.mean(0) @ weight})
        network.train()

    def _seeded(self, *key: int) -> np.random.Generator:
        random = np.random.default_rng([self.seed, *key])
        torch.manual_seed(int(random.integers(2**62)))
        return random

    def next_batch(self, views: float = 0.5) -> Batch:
        random = self._seeded(1, self.step)
        return self.pairs.batch(self.pairs.draw(random), random, self.device, self.dtype, views)

    def advance(self) -> dict[str, float]:
        """One generator step (equation 20) and, after every gsteps of them, dsteps critic steps (21)."""
        settings, batch = self.settings, self.next_batch()
        with autocast(self.device):
            losses, vectors = generator_losses(self.network, self.decoder, batch)
            if self.adversarial:
                losses["adversarial"] = settings.sigma * adversarial.generator_loss(settings, self.critic, vectors)
        losses["loss"] = torch.stack(list(losses.values())).sum()
        self._descend(self.optimisers[0], losses["loss"])
        self.step += 1
        if self.adversarial and self.step % settings.gsteps == 0:
            for _ in range(settings.dsteps):
                losses["critic distance"] = self._critic_step(vectors.detach())
        self._update_average()
        return {name: loss.item() for name, loss in losses.items()}

    def real_samples(self, vectors: Tensor) -> Tensor:
        """What the critic must tell the vectors from."""
        return adversarial.sample_prior(self.settings, vectors)

    def _critic_step(self, vectors: Tensor) -> Tensor:
        real = self.real_samples(vectors)
        with autocast(self.device):
            loss, distance = adversarial.critic_loss(self.settings, self.critic, vectors, real)
        self._descend(self.optimisers[1], self.settings.sigma * loss)
        return distance

    def _update_average(self) -> None:
        for averaged, current in zip(self.average.parameters(), self.generator.parameters(), strict=True):
            averaged.lerp_(current.detach(), newest_share(self.step))
        averaged_fusion, fusion = self.averaged_network.learned_part().fusion, self.network.learned_part().fusion
        for kept, latest in zip(averaged_fusion.buffers(), fusion.buffers(), strict=True):
            kept.copy_(latest)  # a user's fusion may keep running statistics

    def _descend(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        if not loss.isfinite():
            raise Diverged(f"Training diverged at step {self.step + 1}. Try a lower learning rate.")
        optimiser.zero_grad()
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        loss.backward(inputs=[weight for weight in weights if weight.requires_grad])
        optimiser.step()

    @torch.no_grad()
    def validate(self, pairs: Pairs) -> float:
        """The averaged weights' loss, without the adversarial term.

        The draws are the same every time. Beside starting weights, the decoder is left out: it is not theirs.
        """
        random, network, totals = self._seeded(2), self.averaged_network, []
        decoder = None if self.starts_trained else self.averaged_decoder
        for photos in np.array_split(random.permutation(len(pairs)), -(-len(pairs) // 128)):
            with autocast(self.device):
                batch = pairs.batch(photos, random, self.device, self.dtype)
                totals.append(float(sum(generator_losses(network, decoder, batch)[0].values())))
            pick_negatives(batch.unrelated)  # advances the random stream as the shipped runs' training did
        if not np.isfinite(totals).all():
            raise Diverged(f"Training diverged by step {self.step}. Try a lower learning rate.")
        return float(np.mean(totals))

    def state(self) -> dict[str, Tensor]:
        # Copies, since safetensors refuses tensors that share memory, as a user's tied layers do.
        copies = {name: t.clone(memory_format=torch.contiguous_format) for name, t in self.modules.state_dict().items()}
        tensors = {f"modules.{name}": tensor for name, tensor in copies.items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}.{index}.{name}": tensor for name, tensor in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor], step: int) -> None:
        self.step = step
        self.modules.load_state_dict({name: tensors[f"modules.{name}"] for name in self.modules.state_dict()})
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, Tensor]] = {}
            for key, tensor in tensors.items():
                if key.startswith(f"{number}."):
                    _, index, name = key.split(".")
                    state.setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
