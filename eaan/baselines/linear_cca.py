"""Regularised canonical correlation analysis, in closed form."""

from dataclasses import dataclass

import torch
from torch import Tensor

from eaan.baselines.base import Baseline, Embed, Ladder, Point, PooledPairs, embed_towers, tensor, tower_width
from eaan.model.cca import canonical_axes


@dataclass
class CanonicalMap:
    mean: Tensor  # (features,)
    weight: Tensor  # (features, k)

    def __call__(self, features: Tensor) -> Tensor:
        return (features - self.mean) @ self.weight


def solve(pairs: PooledPairs, components: int, ridge: float, power: float) -> tuple[CanonicalMap, CanonicalMap, Tensor]:
    """The photo and text projections, each component scaled by correlation ** power, and the correlations.

    Photos are weighted as training draws them.
    """
    x, y, owner = tensor(pairs.photo), tensor(pairs.text), torch.tensor(pairs.owner).long()
    share = (pairs.chances / pairs.caption_counts)[owner]  # (n_captions,), sums to one
    x_mean, y_mean = pairs.chances @ x, share @ y
    photo_axes, text_axes, correlations = canonical_axes(x - x_mean, y - y_mean, owner, share, ridge)
    k = min(components, len(correlations), len(x) - 1)
    scale = correlations[:k] ** power
    photo = CanonicalMap(x_mean, photo_axes[:, :k] * scale)
    text = CanonicalMap(y_mean, text_axes[:, :k] * scale)
    return photo, text, correlations[:k]


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    photo, text, _ = solve(pairs, tower_width(dim), settings["ridge"], settings["power"])
    return embed_towers(photo, text, dim)


LINEAR_CCA = Baseline(
    name="linear-cca",
    source="Hotelling (1936), Relations between two sets of variates, Biometrika",
    simplification=(
        "Not among the paper's baselines. Both covariances get a ridge, and each component is weighted "
        "by a power of its correlation."
    ),
    ladders={"ridge": Ladder.around(0.3, 3), "power": Ladder(1, (0, 0.5, 1, 2, 4, 8))},
    fit=fit,
)
