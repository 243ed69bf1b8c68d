"""The ensemble's small space: axes of the pretrained model's, fitted in closed form on training pairs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.model.fusion import Sample

BANK = 2000  # training captions kept to measure hubness
NEIGHBOURS = 8  # of a photo, among those and the vocabulary


class Projection(nn.Module):
    """d - 1 axes, and a last coordinate that is left for the hubness correction."""

    axes: Tensor  # (a, d - 1), the most useful first
    bank: Tensor  # (captions, d - 1), along those axes
    means: Tensor  # (2, a) the mean photo and the mean caption
    rotation: Tensor  # (d, d) spreads the variance over all coordinates, and changes no cosine

    def __init__(self, width: int, dim: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.zeros(width, dim - 1))
        self.register_buffer("bank", torch.zeros(0, dim - 1))
        self.register_buffer("means", torch.zeros(2, width))
        self.register_buffer("rotation", torch.eye(dim))

    def fit(self, sample: Sample) -> None:
        """The axes hold the most of both sides' vectors, and of what a photo and its caption have in common.

        The vectors are not centred or whitened first: either loses retrieval.
        """
        photos, captions = F.normalize(sample.photos), F.normalize(sample.captions)
        self.means = torch.stack([photos.mean(0), captions.mean(0)])
        shared = (photos - self.means[0])[sample.owner].T @ (captions - self.means[1]) / len(captions)
        moments = photos.T @ photos / len(photos) + captions.T @ captions / len(captions) + shared + shared.T
        self.axes = _columns(torch.linalg.eigh(moments).eigenvectors.flip(1), self.axes.shape[1])
        self.bank = self(captions[torch.randperm(len(captions))[:BANK]])
        self.rotation = _random_rotation(len(self.rotation))

    def copy_from(self, weights: dict[str, Tensor]) -> None:
        """Take the projection among another ensemble's weights, which may have another width."""
        width = self.axes.shape[1]
        self.means = weights["projection.means"]
        self.axes = _columns(weights["projection.axes"], width)
        self.bank = F.normalize(_columns(weights["projection.bank"], width))
        self.rotation = _random_rotation(len(self.rotation))

    def forward(self, vectors: Tensor) -> Tensor:
        """(n, a) to unit vectors (n, d - 1)."""
        return F.normalize(vectors @ self.axes)

    def hubness(self, photos: Tensor, vocabulary: Tensor) -> Tensor:
        """Each projected photo's mean cosine with its nearest texts. Uncorrected, a hub answers too many queries."""
        cosines = photos @ torch.cat([self.bank, self(vocabulary)]).T
        return cosines.topk(min(NEIGHBOURS, cosines.shape[1])).values.mean(1, keepdim=True)

    def output(self, vectors: Tensor, last: Tensor | float) -> Tensor:
        """(n, d - 1) and a last coordinate become (n, d), with coordinates of about unit size."""
        column = last + torch.zeros_like(vectors[:, :1])
        return len(self.rotation) ** 0.5 * torch.cat([vectors, column], dim=1) @ self.rotation


def _columns(matrix: Tensor, count: int) -> Tensor:
    """The first columns, with zeros where there are too few."""
    return F.pad(matrix[:, :count], (0, max(0, count - matrix.shape[1]))).contiguous()


def _random_rotation(dim: int) -> Tensor:
    return torch.linalg.qr(torch.randn(dim, dim)).Q.contiguous()
