"""The bimodal deep autoencoder: one shared code that must rebuild both modalities from either or both."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.baselines.base import Baseline, Embed, Ladder, Point, PooledPairs, dropout_from, embed_shared
from eaan.baselines.training import BATCH, minimise, mlp, seeded, squared_error

HIDDEN = 512


class BimodalAutoencoder(nn.Module):
    def __init__(self, p: int, t: int, dim: int, hidden: int) -> None:
        super().__init__()
        self.photo, self.text = nn.Linear(p, hidden), nn.Linear(t, hidden)
        self.shared = nn.Linear(2 * hidden, dim)
        self.photo_decoder, self.text_decoder = mlp(dim, hidden, p), mlp(dim, hidden, t)

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        return self.shared(torch.cat([self.photo(photo), self.text(text)], 1).relu())  # (batch, dim)


def train(pairs: PooledPairs, dim: int, hidden: int, settings: Point) -> BimodalAutoencoder:
    """A third of each batch has no photo, a third no text and a third both; the targets are always whole."""
    model = BimodalAutoencoder(pairs.photo.shape[1], pairs.text.shape[1], dim, hidden)

    def loss() -> Tensor:
        x, y = pairs.sample(BATCH)
        third = torch.arange(len(x))[:, None] % 3
        noisy_x, noisy_y = F.dropout(x, settings["noise"]), F.dropout(y, settings["noise"])
        code = model(noisy_x * (third != 0), noisy_y * (third != 1))
        return squared_error(model.photo_decoder(code), x) + squared_error(model.text_decoder(code), y)

    minimise([model], loss, settings["steps"], settings["rate"])
    return model


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    with seeded(seed):
        return embed_shared(train(pairs, dim, HIDDEN, settings), pairs)


BIMODAL_AE = Baseline(
    name="bimodal-ae",
    source="Ngiam, Khosla, Kim, Nam, Lee and Ng (2011), Multimodal deep learning, ICML",
    simplification=(
        "ReLU layers and a linear shared code are trained end to end by Adam, with masking noise on the "
        "inputs, in place of sigmoid layers initialised from sparse RBMs."
    ),
    ladders={"noise": dropout_from(0.3), "rate": Ladder.around(3e-3, 2), "steps": Ladder.of_steps(500)},
    fit=fit,
)
