"""What a baseline takes that reads regions and words, and not only pooled vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch

from eaan.baselines.base import Described, Point, PooledPairs
from eaan.device import CPU
from eaan.encoders.base import Encoded
from eaan.encoders.cache import Features
from eaan.model.scaling import Standardiser

Fitted = TypeVar("Fitted")
REGIONS_PER_STEP = 49  # as the attention network samples them
SCALE_ROWS = 128


@dataclass(frozen=True)
class PartPairs:
    pairs: PooledPairs  # which draws the rows, as for every other baseline
    photos: Features
    texts: Features
    captions: Sequence[str]  # of `texts`

    def sample(self, size: int) -> tuple[Encoded, np.ndarray]:
        """Some regions of distinct photos, and the row of a caption of each."""
        photos, captions, _ = self.pairs.sample_rows(size)
        grid = self.photos.spec.grid
        regions = torch.randperm(grid * grid)[:REGIONS_PER_STEP].sort().values.numpy()
        return self.photos.select(photos.numpy()).take_regions(regions, grid).to(CPU), captions.numpy()


@dataclass
class PartBaseline(Described, Generic[Fitted]):
    fit: Callable[[PartPairs, int, Point, int], Fitted]  # pairs, dim, settings, seed


def part_scale(features: Features) -> Standardiser:
    sample, scale = (
        features.take(torch.randperm(len(features))[:SCALE_ROWS].numpy()),
        Standardiser(features.spec.token_dim),
    )
    scale.fit(sample.tokens[sample.mask].float())
    return scale
