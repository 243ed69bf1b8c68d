"""Two encoders that rank true pairs first, while a discriminator tries to tell which modality a code came from."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.baselines.base import (
    Baseline,
    Counted,
    Ladder,
    Point,
    PooledPairs,
    dropout_from,
    embed_towers,
    parameters_of,
    tower_width,
)
from eaan.baselines.dspn import distances, violations
from eaan.baselines.training import minimise, mlp, seeded

RATE = 2e-3
HIDDEN, DISCRIMINATOR_HIDDEN = 1024, 64
BATCH = 256
MARGIN = 0.3


def modality_loss(discriminator: nn.Module, photo: Tensor, text: Tensor, strength: float) -> Tensor:
    """The discriminator's cross-entropy. Its gradient reaches the codes reversed, and times `strength`."""
    codes = torch.cat([photo, text])
    logits = discriminator(codes.detach() - strength * (codes - codes.detach())).float().squeeze(1)
    is_photo = (torch.arange(len(codes)) < len(photo)).float()
    return F.binary_cross_entropy_with_logits(logits, is_photo)


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Counted:
    width = tower_width(dim)
    length = math.sqrt(width)  # entries of about unit size
    with seeded(seed):
        photo, text = (mlp(rows.shape[1], HIDDEN, width, settings["dropout"]) for rows in (pairs.photo, pairs.text))
        discriminator = mlp(width, DISCRIMINATOR_HIDDEN, 1)

        def loss() -> Tensor:
            x, y = pairs.sample(BATCH)
            a, b = F.normalize(photo(x).float()), F.normalize(text(y).float())
            across = distances(a, b)
            ranking = (violations(across, MARGIN) + violations(across.T, MARGIN)).mean()
            return ranking + modality_loss(discriminator, length * a, length * b, settings["adversary"])

        minimise([photo, text, discriminator], loss, settings["steps"], RATE)
    embed = embed_towers(lambda x: length * F.normalize(photo(x)), lambda y: length * F.normalize(text(y)), dim)
    return Counted(embed, parameters_of(photo, text))


CROSS_MODAL_GAN = Baseline(
    name="cross-modal-gan",
    source="Wang, Yang, Xu, Hanjalic and Shen (2017), Adversarial cross-modal retrieval, ACM Multimedia.",
    simplification=(
        "No row trains on labels, so there is no label predictor, and a triplet's positive is the pair's other half. "
        "Both players take one step together, through a reversed gradient."
    ),
    ladders={"adversary": Ladder.around(0.3, 5), "dropout": dropout_from(0.5), "steps": Ladder.of_steps(300)},
    fit=fit,
)
