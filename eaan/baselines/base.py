"""What a baseline takes and gives: arrays of frozen, standardised features in, arrays of codes out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.errors import EaanError
from eaan.training.pairs import photo_weights


def tensor(features: np.ndarray) -> Tensor:
    return torch.from_numpy(np.require(features, np.float32, ["C", "W"]))


@dataclass
class PooledPairs:
    """Training features. Every photo has at least one caption."""

    photo: np.ndarray  # (n_photos, p)
    text: np.ndarray  # (n_captions, t)
    owner: np.ndarray  # (n_captions,) the row of `photo` that each caption describes

    def __post_init__(self) -> None:
        if len(self.photo) < 2:
            raise EaanError("A baseline needs at least two training photos.")
        every_photo = np.arange(len(self.photo))
        if len(self.owner) != len(self.text) or not np.array_equal(np.unique(self.owner), every_photo):
            raise EaanError("Every caption must belong to a photo, and every photo needs a caption.")

    @cached_property
    def caption_counts(self) -> Tensor:
        return torch.from_numpy(np.bincount(self.owner))  # (n_photos,)

    @cached_property
    def chances(self) -> Tensor:
        weights = photo_weights(self.caption_counts.numpy())
        return tensor(weights / weights.sum())  # (n_photos,)

    @cached_property
    def _caption_rows(self) -> tuple[Tensor, Tensor]:
        """The rows of `text` grouped by photo, and where each photo's group starts."""
        grouped = torch.from_numpy(np.argsort(self.owner, kind="stable"))
        return grouped, self.caption_counts.cumsum(0) - self.caption_counts

    def sample_rows(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Up to `size` distinct photos, a caption of each, and a second (the same if it has no other)."""
        photos = torch.multinomial(self.chances, min(size, len(self.photo)))
        grouped, starts = self._caption_rows
        counts, starts = self.caption_counts[photos], starts[photos]
        first = (torch.rand(len(photos)) * counts).long()
        second = (first + 1 + (torch.rand(len(photos)) * (counts - 1)).long()) % counts
        return photos, grouped[starts + first], grouped[starts + second]

    def sample(self, size: int) -> tuple[Tensor, Tensor]:
        """Photos drawn as EAAN draws them, each with one of its captions: (batch, p) and (batch, t)."""
        photos, captions, _ = self.sample_rows(size)
        return tensor(self.photo[photos.numpy()]), tensor(self.text[captions.numpy()])

    def sample_photos(self, size: int) -> Tensor:
        return tensor(self.photo[self.sample_rows(size)[0].numpy()])

    def sample_texts(self, size: int) -> Tensor:
        return tensor(self.text[self.sample_rows(size)[1].numpy()])

    @torch.no_grad()
    def mapped(self, photo: "Tower", text: "Tower") -> "PooledPairs":
        """The same pairs as a trained stage sees them, to train the next stage on."""
        return PooledPairs(photo(tensor(self.photo)).numpy(), text(tensor(self.text)).numpy(), self.owner)


@dataclass
class Views:
    joint: np.ndarray  # (n, dim)
    photo: np.ndarray  # (n, k) from the photo alone, comparable by cosine with `text`
    text: np.ndarray  # (n, k) from the text alone


Embed = Callable[[np.ndarray, np.ndarray], Views]  # aligned rows; a missing modality is a row of zeros
Tower = Callable[[Tensor], Tensor]  # one modality's features to its code
Fuse = Callable[[Tensor, Tensor], Tensor]  # both modalities' features to one code


Point = dict[str, float]  # a value for each setting


class Ladder(NamedTuple):
    """The values that tuning may give one setting, in rising order."""

    start: float
    values: tuple[float, ...]

    @classmethod
    def around(cls, start: float, factor: float) -> "Ladder":
        return cls(start, tuple(float(f"{start * factor**power:.3g}") for power in range(-4, 5)))

    @classmethod
    def of_steps(cls, start: int) -> "Ladder":
        """Training doubles in length until it has converged."""
        return cls(start, tuple(start * 2**power for power in range(5)))

    def ends_at(self, value: float) -> bool:
        """Whether tuning was stopped by the range. Nothing lies beyond zero, or a switch's other side."""
        return value in (self.values[0], self.values[-1]) and value not in (self.start, 0) and len(self.values) > 2


def dropout_from(start: float) -> Ladder:
    return Ladder(start, (0, 0.1, 0.3, 0.5, 0.7, 0.85))


@dataclass
class Described:
    name: str  # its id in the table of methods
    source: str
    simplification: str
    ladders: dict[str, Ladder]  # in the order in which they are tuned

    @property
    def about(self) -> str:
        return f"Our reimplementation, after {self.source} {self.simplification}"


@dataclass
class Baseline(Described):
    fit: Callable[[PooledPairs, int, Point, int], Embed]  # pairs, dim, settings, seed


@dataclass
class Counted:
    """An `Embed` that knows its size."""

    embed: Embed
    parameters: int

    def __call__(self, photo: np.ndarray, text: np.ndarray) -> Views:
        return self.embed(photo, text)


def parameters_of(*modules: nn.Module) -> int:
    return sum(weight.numel() for module in modules for weight in module.parameters())


def present(features: Tensor) -> Tensor:
    return (features != 0).any(1, keepdim=True)  # (n, 1)


def tower_width(dim: int) -> int:
    return max(dim // 2, 1)


def embed_towers(photo_tower: Tower, text_tower: Tower, dim: int) -> Embed:
    """Two codes side by side. A missing modality's half is zero, as are any columns left up to `dim`."""

    @torch.no_grad()
    def embed(photo: np.ndarray, text: np.ndarray) -> Views:
        x, y = tensor(photo), tensor(text)
        a, b = photo_tower(x) * present(x), text_tower(y) * present(y)
        joint = F.pad(torch.cat([a, b], 1), (0, dim - a.shape[1] - b.shape[1]))
        return Views(joint.numpy(), a.numpy(), b.numpy())

    return embed


@torch.no_grad()
def embed_shared(fuse: Fuse, pairs: PooledPairs) -> Embed:
    """One shared code, inferred from both modalities and from each alone.

    Each kind of code is centred on its own training mean, or cosines would mostly measure that offset.
    """

    def codes(x: Tensor, y: Tensor) -> list[Tensor]:
        return [fuse(x, y), fuse(x, torch.zeros_like(y)), fuse(torch.zeros_like(x), y)]

    means = [code.mean(0) for code in codes(*pairs.sample(1024))]

    @torch.no_grad()
    def embed(photo: np.ndarray, text: np.ndarray) -> Views:
        found = codes(tensor(photo), tensor(text))
        return Views(*((code - mean).numpy() for code, mean in zip(found, means, strict=True)))

    return embed
