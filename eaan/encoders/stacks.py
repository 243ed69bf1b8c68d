"""The same photos or texts, cached for each of a run's encoders."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from eaan.data.corruptions import Corruption
from eaan.data.dataset import Photo
from eaan.data.language import is_english
from eaan.encoders.base import Inputs, with_languages
from eaan.encoders.cache import Features
from eaan.encoders.extraction import photo_features, plan_photos, text_features
from eaan.encoders.spec import Encoders, Role
from eaan.progress import Progress, quiet


@dataclass(frozen=True)
class Stack:
    features: dict[Role, Features]
    foreign: np.ndarray | None = None  # see `Encoded.foreign`

    @property
    def own(self) -> Features:
        return self.features["own"]

    def __len__(self) -> int:
        return len(next(iter(self.features.values())))

    def select(self, rows: np.ndarray | slice) -> "Stack":
        foreign = None if self.foreign is None else self.foreign[rows]
        return Stack({role: features.select(rows) for role, features in self.features.items()}, foreign)

    def swapped(self, where: np.ndarray, other: "Stack") -> "Stack":
        return Stack({role: features.swapped(where, other.features[role]) for role, features in self.features.items()})

    def take(self, rows: np.ndarray | slice, device: torch.device, dtype: torch.dtype = torch.float32) -> Inputs:
        inputs = {role: features.take(rows) for role, features in self.features.items()}
        if self.foreign is not None:
            inputs = with_languages(inputs, self.foreign[rows])
        return {role: encoded.to(device, dtype) for role, encoded in inputs.items()}

    def pooled(self, rows: np.ndarray | slice = slice(None)) -> Tensor:
        """Every encoder's pooled vector, side by side."""
        return torch.cat([features.pooled(rows) for features in self.features.values()], dim=1)


def photo_stack(
    encoders: Encoders,
    photos: Sequence[Photo],
    progress: Progress = quiet,
    corruptions: Sequence[Corruption | None] | None = None,
) -> Stack:
    plan_photos(encoders.photo.values(), photos, progress, corruptions)
    return Stack({role: photo_features(spec, photos, progress, corruptions) for role, spec in encoders.photo.items()})


def text_stack(encoders: Encoders, texts: Sequence[str], progress: Progress = quiet) -> Stack:
    foreign = np.array([not is_english(text) for text in texts], bool) if encoders.own and encoders.anchor else None
    return Stack({role: text_features(spec, texts, progress) for role, spec in encoders.text.items()}, foreign)
