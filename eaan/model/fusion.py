"""Equation 11: a photo's and a text's summaries become one vector.

A fusion owns its first weights, its warm start, and its rule for a missing modality.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Encoded
from eaan.model import attention
from eaan.model.cca import canonical_axes
from eaan.model.dropout import Dropout
from eaan.model.layers import mlp, start_for_tanh
from eaan.model.scaling import Whitener
from eaan.model.settings import Settings

CCA_SHARE, CCA_GAIN, CCA_RIDGE = 0.625, 1.5, 0.15  # the other dimensions are left to what one modality alone holds
TANH_GAIN = 0.7  # in its place, to stay near the linear part of a tanh
SMALL_START = 0.2  # keeps random directions from drowning the learned ones
GATE, GATE_WIDTH = 0.1, 0.05  # the cosine with its photo at which a caption counts by half, and how sharply


class Widths(NamedTuple):
    """Of one modality's features."""

    token: int
    pooled: int


@dataclass(frozen=True, kw_only=True)
class Side(Encoded):
    """An EAAN's standardised features of photos or of texts. A branch that is switched off leaves its tensor empty."""

    keys: Tensor  # (n, length, c): what the other modality attends to
    query: Tensor  # (n, c): how this modality attends to the other


class Sample(NamedTuple):
    """Pooled vectors of training pairs, for what is fitted in closed form."""

    photos: Tensor  # (n, p)
    captions: Tensor  # (m, t)
    owner: Tensor  # (m,) each caption's photo


def canonical_rows(sample: Sample, photo: nn.Module, text: nn.Module, most: int) -> tuple[Tensor, Tensor]:
    """Each whitened modality's leading canonical projections, as rows, weighted by their correlations."""
    x, y = photo(sample.photos), text(sample.captions)
    ridge = max(CCA_RIDGE, x.shape[1] / len(x))  # few photos overfit
    photo_axes, text_axes, correlations = canonical_axes(x, y, sample.owner, torch.full((len(y),), 1 / len(y)), ridge)
    kept = min(most, len(x) - 1)
    return (photo_axes * correlations).T[:kept], (text_axes * correlations).T[:kept]


class Fusion(nn.Module):
    """A subclass has a `forward(photo, text)`. By default it sees attended tokens, and zeros for what is missing."""

    sees_pooled = False  # else a modality alone is the mean of its tokens

    def __init__(self, settings: Settings, photo_dim: int, text_dim: int) -> None:
        super().__init__()
        self.photo_dim, self.text_dim = photo_dim, text_dim
        self.drop = Dropout(settings.dropout)

    def initialise(self, head: nn.Sequential) -> None:
        """Set the first weights, and those of the head that reads the output."""

    def whiten(self, modality: str, pooled: Tensor) -> None:
        """The warm start's first half, from standardised pooled vectors."""

    def align(self, sample: Sample) -> None:
        """Its second half, from what the fusion sees of each modality alone."""

    def summary(self, modality: str, side: Side, weights: Tensor | None) -> Tensor:
        """What `forward` gets of one modality. There are no weights where the other is missing."""
        return attention.weighted_sum(side.tokens, attention.uniform(side.mask) if weights is None else weights)

    def joint(self, photos: Side, texts: Side, alpha: Tensor, beta: Tensor) -> Tensor:
        return self(self.summary("photo", photos, alpha), self.summary("text", texts, beta)).float()

    def photo_alone(self, photos: Side) -> Tensor:
        photo = self.summary("photo", photos, None)
        return self(photo, photo.new_zeros(len(photo), self.text_dim)).float()

    def text_alone(self, texts: Side) -> Tensor:
        text = self.summary("text", texts, None)
        return self(text.new_zeros(len(text), self.photo_dim), text).float()


class TanhFusion(Fusion):
    """The paper's: an MLP over the attended tokens, with a tanh after every layer."""

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo.token, text.token)
        self.mlp = mlp((photo.token + text.token, *settings.hidden, settings.dim), nn.Tanh)

    def initialise(self, head: nn.Sequential) -> None:
        start_for_tanh(self.mlp)
        start_for_tanh(head)

    def align(self, sample: Sample) -> None:
        """The same warm start as the skip's, in the first layer. The later ones begin by passing its CCA on."""
        first, *later = weights = [next(layer.parameters()) for layer in self.mlp[::2]]
        whiteners = Whitener(self.photo_dim), Whitener(self.text_dim)
        for whitener, rows in zip(whiteners, sample[:2], strict=True):
            whitener.fit(rows)
        axes = canonical_rows(sample, *whiteners, int(CCA_SHARE * min(map(len, weights))))
        kept = len(axes[0])
        blocks = first.split([self.photo_dim, self.text_dim], dim=1)
        for block, own, whitener in zip(blocks, axes, whiteners, strict=True):
            block[:kept] = TANH_GAIN * own
            block.copy_(whitener(block))  # whitening is symmetric, so this whitens the layer's input
        for weight in later:
            weight[:kept] = torch.eye(kept, weight.shape[1])
        weights[-1][kept:] *= SMALL_START

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        return torch.tanh(self.mlp(self.drop(torch.cat([photo, text], dim=1))))


class OpenFusion(Fusion):
    """It sees each modality's whitened pooled vector after its attended tokens."""

    sees_pooled = True

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, sum(photo), sum(text))
        self.whiteners = nn.ModuleDict({"photo": Whitener(photo.pooled), "text": Whitener(text.pooled)})

    def whiten(self, modality: str, pooled: Tensor) -> None:
        whitener = self.whiteners[modality]
        assert isinstance(whitener, Whitener)
        whitener.fit(pooled)

    def summary(self, modality: str, side: Side, weights: Tensor | None) -> Tensor:
        tokens = super().summary(modality, side, weights)
        return torch.cat([tokens, self.whiteners[modality](side.pooled).expand(len(tokens), -1)], dim=1)


class SkipFusion(OpenFusion):
    """The repaired fusion: an MLP with a linear skip, and no final tanh."""

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.mlp = mlp((self.photo_dim + self.text_dim, *settings.hidden, settings.dim), nn.GELU)
        self.skip = nn.Linear(self.photo_dim + self.text_dim, settings.dim, bias=False)

    def initialise(self, head: nn.Sequential) -> None:
        self.skip.weight.data *= SMALL_START
        next(self.mlp[-1].parameters()).data *= 0.1

    def align(self, sample: Sample) -> None:
        """The skip starts as the canonical projections, so that training begins with a shared space."""
        skip = self.skip.weight
        axes = canonical_rows(sample, self.whiteners["photo"], self.whiteners["text"], int(CCA_SHARE * len(skip)))
        skip[: len(axes[0])] = 0
        for end, own in zip((self.photo_dim, skip.shape[1]), axes, strict=True):
            skip[: len(own), end - own.shape[1] : end] = CCA_GAIN * own

    def summary(self, modality: str, side: Side, weights: Tensor | None) -> Tensor:
        """With nothing to attend by, the pooled vector stands alone."""
        if weights is None:
            return F.pad(self.whiteners[modality](side.pooled), (side.tokens.shape[2], 0))
        return super().summary(modality, side, weights)

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        both = self.drop(torch.cat([photo, text], dim=1))
        return self.mlp(both) + self.skip(both)


class TrustingFusion(SkipFusion):
    """The skip fusion, with a learned gate on each modality. A caption that does not fit its photo is left out."""

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.gates = nn.ModuleList([mlp((width, 32, 1), nn.GELU) for width in (self.photo_dim, self.text_dim)])

    def joint(self, photos: Side, texts: Side, alpha: Tensor, beta: Tensor) -> Tensor:
        sides = self.summary("photo", photos, alpha), self.summary("text", texts, beta)
        both = self(*(2 * gate(side).sigmoid() * side for gate, side in zip(self.gates, sides, strict=True))).float()
        alone = self.photo_alone(photos)
        agreement = F.cosine_similarity(alone, self.text_alone(texts)).detach()[:, None]
        return torch.lerp(alone.expand_as(both), both, ((agreement - GATE) / GATE_WIDTH).sigmoid())
