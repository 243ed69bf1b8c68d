"""Deep structure-preserving embedding: ranking across the views, and neighbourhoods within them."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from eaan.baselines.base import (
    Baseline,
    Embed,
    Ladder,
    Point,
    PooledPairs,
    dropout_from,
    embed_towers,
    tensor,
    tower_width,
)
from eaan.baselines.training import minimise, seeded, standardised_mlp

RATE = 2e-3
HIDDEN = 1024
BATCH = 256  # photos, each with two captions
NEGATIVES = 10  # only the worst violations of each constraint count
TEXT_TO_PHOTO, STRUCTURE = 1.5, 0.05  # the weights in the authors' published code, as is the first margin tried


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Euclidean distances between unit vectors, in float32: bfloat16 is too coarse for a margin."""
    with torch.autocast("cpu", enabled=False):
        return (2 - 2 * a @ b.T).clamp_min(1e-6).sqrt()


def violations(distance: Tensor, margin: float) -> Tensor:
    """Each row's hinge loss over its nearest wrong columns. The diagonal holds the matches."""
    wrong = distance + torch.full((len(distance),), math.inf).diag()  # (batch, batch)
    nearest = wrong.topk(min(NEGATIVES, len(distance) - 1), largest=False).values
    return (margin + distance.diagonal()[:, None] - nearest).relu().sum(1)  # (batch,)


def objective(photo: Tensor, text: Tensor, sibling: Tensor, has_sibling: Tensor, margin: float) -> Tensor:
    """Ranking in both directions, and a caption nearer to its photo's other caption than to the rest."""
    ranking = [
        violations(across, margin) + TEXT_TO_PHOTO * violations(across.T, margin)
        for across in (distances(photo, text), distances(photo, sibling))
    ]
    structure = violations(distances(text, sibling), margin) * has_sibling
    return torch.stack(ranking).mean() + STRUCTURE * structure.mean()


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    width = tower_width(dim)
    photos, texts = tensor(pairs.photo), tensor(pairs.text)
    with seeded(seed):
        photo = standardised_mlp(photos.shape[1], HIDDEN, width, settings["dropout"])
        text = standardised_mlp(texts.shape[1], HIDDEN, width, settings["dropout"])

        def loss() -> Tensor:
            rows, first, second = pairs.sample_rows(BATCH)
            a = F.normalize(photo(photos[rows]).float())
            b, sibling = F.normalize(text(texts[torch.cat([first, second])]).float()).chunk(2)
            return objective(a, b, sibling, first != second, settings["margin"])

        minimise([photo, text], loss, settings["steps"], RATE)
    length = math.sqrt(width)  # entries of about unit size, like the other baselines' codes
    return embed_towers(lambda x: length * F.normalize(photo(x)), lambda y: length * F.normalize(text(y)), dim)


DSPN = Baseline(
    name="dspn",
    source="Wang, Li and Lazebnik (2016), Learning deep structure-preserving image-text embeddings, CVPR",
    simplification=(
        "The loss and its weights follow the authors' code. The branches are narrower and normalised at their end, "
        "and the batches smaller. The structure constraint applies to "
        "captions only, because no two photos share a caption."
    ),
    ladders={
        "margin": Ladder(0.05, (0.005, 0.015, 0.05, 0.15, 0.3, 0.6, 1, 2)),
        "dropout": dropout_from(0.5),
        "steps": Ladder.of_steps(250),
    },
    fit=fit,
)
