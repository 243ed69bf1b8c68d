"""The two parts that let one recipe serve clean captions and noisy tags.

Word attention has an empty slot, so a text that the photo does not bear out gets little weight in all. The fusion
keeps the photo's own geometry, and adds the text by that weight. `training/social_start.py` fits their fixed axes.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.model import attention
from eaan.model.fusion import CCA_GAIN, CCA_SHARE, OpenFusion, Sample, Side, Widths, canonical_rows
from eaan.model.layers import mlp
from eaan.model.settings import Settings

AXES = 64  # canonical axes between photos and words. So few cannot remember which photo had which tag
TOWER_START = 0.02  # random directions would drown the weak canonical ones of a small dataset
REGION_GAIN, WORD_GAIN, SENTENCE_GAIN = 0.6, 0.7, 1.5  # beside the photo's unit vector; chosen on validation data


class SlotAttention(attention.Branch):
    """Equations 6 to 9, with a cosine in the canonical axes as the logit, and an empty slot in the softmax."""

    word_axes: Tensor
    photo_axes: Tensor

    def __init__(self, settings: Settings, word_dim: int, photo_dim: int) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("word_axes", torch.randn(word_dim, AXES) / word_dim**0.5)
        self.register_buffer("photo_axes", torch.randn(photo_dim, AXES) / photo_dim**0.5)
        self.context = nn.Linear(AXES, AXES, bias=False)
        nn.init.eye_(self.context.weight)

    def keys(self, tokens: Tensor) -> Tensor:
        return F.normalize(tokens @ self.word_axes, dim=-1)

    def query(self, context: Tensor) -> Tensor:
        return attention.SCALE * F.normalize(self.context(context @ self.photo_axes), dim=-1)

    def word_weights(self, logits: Tensor, mask: Tensor) -> Tensor:
        """They sum to less than one. A gate saturates, so the best word does not crowd out other good ones."""
        cosines = logits / attention.SCALE
        gates = mask * torch.sigmoid((cosines - self.settings.gate_threshold) / self.settings.gate_width)
        return gates / (self.settings.empty_slot + gates.sum(1, keepdim=True))


class ProjectedFusion(OpenFusion):
    """Equation 11 as a fixed projection of unwhitened features, plus a small trained MLP.

    Search needs whitened features, which classify badly. So a photo alone and a text alone have a space of their own.
    """

    photo_axes: Tensor
    mean: Tensor
    projection: Tensor

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.settings = settings
        width = AXES + sum(photo) + sum(text)
        self.register_buffer("photo_axes", torch.randn(photo.pooled, AXES) / photo.pooled**0.5)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("projection", torch.randn(width, settings.dim))
        self.mlp = mlp((settings.dim, *settings.hidden, settings.dim), nn.GELU)
        self.photo_tower = nn.Linear(photo.pooled, settings.dim, bias=False)
        self.text_tower = nn.Linear(text.pooled, settings.dim, bias=False)

    def initialise(self, head: nn.Sequential) -> None:
        for tower in (self.photo_tower, self.text_tower):
            tower.weight.data *= TOWER_START

    def align(self, sample: Sample) -> None:
        most = int(CCA_SHARE * self.settings.dim)
        rows = canonical_rows(sample, self.whiteners["photo"], self.whiteners["text"], most)
        for tower, own in zip((self.photo_tower, self.text_tower), rows, strict=True):
            longest = own.norm(dim=1).max().clamp(min=1e-6)  # short rows would be lost in the optimiser's first steps
            tower.weight[: len(own)] = CCA_GAIN * own / longest

    def parts(self, photos: Side, texts: Side, alpha: Tensor, beta: Tensor) -> Tensor:
        """What is projected: (n, width). The regions were chosen by the text, so they count as much as it does."""
        photo = F.normalize(photos.pooled)
        correlated = self.settings.correlated_weight * F.normalize(photos.pooled @ self.photo_axes)
        of_photo = torch.cat([photo, correlated], dim=1).expand(len(beta), -1)

        counted = beta.sum(1, keepdim=True)
        regions = REGION_GAIN * counted * F.normalize(attention.weighted_sum(photos.tokens, alpha))  # equation 5
        words = WORD_GAIN * attention.weighted_sum(F.normalize(texts.tokens, dim=-1), beta)  # equation 10
        sentence = SENTENCE_GAIN * counted * F.normalize(texts.pooled)
        of_text = torch.cat([regions, words, sentence], dim=1)
        return torch.cat([of_photo, self.settings.text_weight * of_text], dim=1)

    def joint(self, photos: Side, texts: Side, alpha: Tensor, beta: Tensor) -> Tensor:
        projected = (self.parts(photos, texts, alpha, beta) - self.mean) @ self.projection
        return (projected + self.settings.residual_weight * self.mlp(self.drop(projected))).float()

    def photo_alone(self, photos: Side) -> Tensor:
        return self.photo_tower(self.drop(self.whiteners["photo"](photos.pooled))).float()

    def text_alone(self, texts: Side) -> Tensor:
        return self.text_tower(self.drop(self.whiteners["text"](texts.pooled))).float()
