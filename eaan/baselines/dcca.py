"""Deep CCA: two networks trained so that their outputs have the largest total canonical correlation."""

import torch
from torch import Tensor

from eaan.baselines.base import Baseline, Embed, Ladder, Point, PooledPairs, dropout_from, embed_towers, tower_width
from eaan.baselines.linear_cca import solve
from eaan.baselines.training import minimise, seeded, standardised_mlp
from eaan.model.cca import whitener

RATE = 2e-3
HIDDEN = 768
BATCH = 512  # several times the code's width, or the batch covariances are poor estimates
RIDGE = 1e-3


def total_correlation(a: Tensor, b: Tensor, ridge: float) -> Tensor:
    """The trace norm of Σaa^(-1/2) Σab Σbb^(-1/2), for (batch, k) outputs."""
    a, b = a.double(), b.double()  # autocast leaves float64 alone
    a, b = a - a.mean(0), b - b.mean(0)
    n = len(a) - 1
    whitened = whitener(a.T @ a / n, ridge).T @ (a.T @ b / n) @ whitener(b.T @ b / n, ridge)  # (k, k)
    return torch.linalg.svdvals(whitened).sum()


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    width = tower_width(dim)
    with seeded(seed):
        photo = standardised_mlp(pairs.photo.shape[1], HIDDEN, width, settings["dropout"])
        text = standardised_mlp(pairs.text.shape[1], HIDDEN, width, settings["dropout"])

        def loss() -> Tensor:
            x, y = pairs.sample(BATCH)
            return -total_correlation(photo(x), text(y), settings["ridge"])

        minimise([photo, text], loss, settings["steps"], RATE)
    # The loss is blind to a rotation of either output; linear CCA puts the two in one space.
    align_photo, align_text, _ = solve(pairs.mapped(photo, text), width, RIDGE, power=2)
    return embed_towers(lambda x: align_photo(photo(x)), lambda y: align_text(text(y)), dim)


DCCA = Baseline(
    name="dcca",
    source="Andrew, Arora, Bilmes and Livescu (2013), Deep canonical correlation analysis, ICML",
    simplification=(
        "ReLU networks with dropout are trained by Adam on large minibatches, in place of autoencoder "
        "pre-training and full-batch L-BFGS. The final components are weighted by their squared correlation."
    ),
    ladders={"ridge": Ladder.around(0.3, 5), "dropout": dropout_from(0.3), "steps": Ladder.of_steps(150)},
    fit=fit,
)
