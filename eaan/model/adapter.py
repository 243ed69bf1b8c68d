"""What fine-tuning adds to a pretrained model: residuals that move a photo's vectors towards the user's texts.

Texts stay as they are, and so does a photo that is unlike all the training photos. So what the model knew stays valid.
"""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Encoded

KERNEL_SHARPNESS = 1.5


class KernelResidual(nn.Module):
    """A sum of learned values, each weighted by an RBF kernel between the input and a landmark.

    A linear residual may follow it.
    """

    landmarks: Tensor  # (m, dim) unit vectors from the training photos
    values: Tensor  # (m, dim), zero until trained
    linear: Tensor | None  # (dim, dim), likewise

    def __init__(self, landmarks: Tensor, has_linear: bool) -> None:
        super().__init__()
        self.register_buffer("landmarks", landmarks)
        self.register_buffer("values", torch.zeros_like(landmarks))
        self.register_buffer("linear", torch.zeros(landmarks.shape[1], landmarks.shape[1]) if has_linear else None)

    def kernel(self, vectors: Tensor) -> Tensor:
        """(..., dim) to (..., m). Both are centred first, since the photos of one field all point one way."""
        mean = self.landmarks.mean(0)
        cosines = F.normalize(vectors - mean, dim=-1) @ F.normalize(self.landmarks - mean).T
        return torch.exp(KERNEL_SHARPNESS * (cosines - 1))

    def forward(self, vectors: Tensor) -> Tensor:
        return self.with_linear(vectors, self.kernel(vectors) @ self.values, self.linear)

    def with_linear(self, vectors: Tensor, shift: Tensor, linear: Tensor | None) -> Tensor:
        return shift if linear is None else shift + (vectors + shift - self.landmarks.mean(0)) @ linear


class Adapter(nn.Module):
    reach: Tensor  # the cosine distance to the nearest landmark within which a photo is adapted in full
    words: Tensor  # (words, dim) unit vectors of the user's words that the vocabulary lacked

    def __init__(self, photos: Tensor, regions: Tensor, words: Tensor) -> None:
        super().__init__()
        self.pooled, self.regions = KernelResidual(photos, has_linear=True), KernelResidual(regions, has_linear=False)
        self.register_buffer("reach", torch.ones(()))
        self.register_buffer("words", words)

    def gate(self, pooled: Tensor) -> Tensor:
        """(n, 1): 1 within its reach, falling to 0 at twice that distance."""
        distance = 1 - (pooled @ self.pooled.landmarks.T).amax(1, keepdim=True)
        return (2 - distance / self.reach).clamp(0, 1)

    def forward(self, photos: Encoded) -> Encoded:
        with torch.autocast(photos.pooled.device.type, enabled=False):  # bfloat16 would round small distances away
            gate = self.gate(photos.pooled)
            pooled = F.normalize(photos.pooled + gate * self.pooled(photos.pooled))
        if not photos.tokens.numel():  # of photos that meet no text
            return replace(photos, pooled=pooled)
        regions = photos.tokens + (gate[..., None] * self.regions(photos.tokens)).to(photos.tokens.dtype)
        return replace(photos, pooled=pooled, tokens=regions)
