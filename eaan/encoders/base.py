"""What every frozen encoder gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from eaan.encoders.spec import Role


@dataclass(frozen=True)
class Rows:
    """Tensors whose first axis runs over the same photos or texts."""

    def take(self, index: Tensor | slice | list[int]) -> Self:
        tensors = {name: value[index] for name, value in vars(self).items() if isinstance(value, Tensor)}
        nested = {name: value.take(index) for name, value in vars(self).items() if isinstance(value, Rows)}
        return replace(self, **tensors, **nested)


@dataclass(frozen=True)
class Encoded(Rows):
    """Features of photos, whose tokens are regions, or of texts, whose tokens are words."""

    pooled: Tensor  # (n, pooled_dim)
    tokens: Tensor  # (n, length, token_dim), zero where padded
    mask: Tensor  # (n, length), False where padded
    grid: int = 0  # regions on a side; 0 for words, and for a sample of the regions
    foreign: Tensor | None = None  # (n,) True for a text that is not English, where a network needs to know

    def to(self, device: torch.device, dtype: torch.dtype = torch.float32) -> "Encoded":
        # Moved, then cast: a copy from MPS that also casts can overwrite its source (pytorch/pytorch#189563).
        pooled, tokens = self.pooled.to(device).float(), self.tokens.to(device).to(dtype)
        foreign = None if self.foreign is None else self.foreign.to(device)
        return Encoded(pooled, tokens, self.mask.to(device), self.grid, foreign)

    def on_grid(self, grid: int) -> "Encoded":
        if grid == self.grid:
            return self
        nearest = torch.from_numpy(nearest_regions(self.grid, grid))
        return Encoded(self.pooled, self.tokens[:, nearest], self.mask[:, nearest], grid)


Inputs = dict[Role, Encoded]  # the same photos or texts, through each of a run's encoders


def with_languages(inputs: Inputs, foreign: np.ndarray) -> Inputs:
    return {role: replace(texts, foreign=torch.tensor(foreign, dtype=torch.bool)) for role, texts in inputs.items()}


def nearest_regions(source: int, target: int) -> np.ndarray:
    """For each region of the target grid, the source grid's region under its centre."""
    line = ((np.arange(target) + 0.5) * source / target).astype(np.int64)
    return (source * line[:, None] + line).ravel()


def padded(pooled: Tensor, tokens: Sequence[Tensor], grid: int = 0) -> Encoded:
    stacked = nn.utils.rnn.pad_sequence(list(tokens), batch_first=True)
    lengths = torch.tensor([len(one) for one in tokens])
    return Encoded(pooled, stacked, torch.arange(stacked.shape[1]) < lengths[:, None], grid)


class Tower(nn.Module):
    """A library's model, and how to get its pooled vectors (n, p) and its tokens (n, length, t) from it."""

    def __init__(self, model: nn.Module, compute: Callable[..., tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self.model, self.compute = model, compute

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.compute(*inputs)
