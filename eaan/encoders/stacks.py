"""The same photos or texts, cached for each of a run's encoders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from eaan.data.corruptions import Damage
from eaan.data.dataset import Photo
from eaan.encoders.base import Inputs
from eaan.encoders.cache import Features
from eaan.encoders.extraction import photo_features, plan_photos, text_features
from eaan.encoders.spec import Encoders, Role
from eaan.progress import Progress, quiet


@dataclass(frozen=True)
class Stack:
    features: dict[Role, Features]

    @property
    def own(self) -> Features:
        return self.features["own"]

    def __len__(self) -> int:
        return len(next(iter(self.features.values())))

    def select(self, rows: np.ndarray | slice) -> "Stack":
        return Stack({role: features.select(rows) for role, features in self.features.items()})

    def swapped(self, where: np.ndarray, other: "Stack") -> "Stack":
        return Stack({role: features.swapped(where, other.features[role]) for role, features in self.features.items()})

    def take(self, rows: np.ndarray | slice, device: torch.device, dtype: torch.dtype = torch.float32) -> Inputs:
        return {role: features.take(rows).to(device, dtype) for role, features in self.features.items()}

    def pooled(self, rows: np.ndarray | slice = slice(None)) -> Tensor:
        """Every encoder's pooled vector, side by side."""
        return torch.cat([features.pooled(rows) for features in self.features.values()], dim=1)


def photo_stack(
    encoders: Encoders,
    photos: Sequence[Photo],
    progress: Progress = quiet,
    damage: Sequence[Damage | None] | None = None,
) -> Stack:
    plan_photos(encoders.photo.values(), photos, progress, damage)
    return Stack({role: photo_features(spec, photos, progress, damage) for role, spec in encoders.photo.items()})


def text_stack(encoders: Encoders, texts: Sequence[str], progress: Progress = quiet) -> Stack:
    return Stack({role: text_features(spec, texts, progress) for role, spec in encoders.text.items()})
