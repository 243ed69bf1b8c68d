"""What the parts in `model/social.py` fit in closed form, from training pairs and without labels."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.device import CPU
from eaan.model import attention
from eaan.model.cca import canonical_axes
from eaan.model.eaan import EAAN
from eaan.model.fusion import Side
from eaan.model.social import AXES, ProjectedFusion, SlotAttention
from eaan.training.pairs import Pairs

MOST_PHOTOS = 10_000
CHUNK = 128
RIDGE = 1.0  # of features with unit variance. So strong a ridge keeps a photo's own tags from fitting it better
CORRELATION_POWER = 1.5  # an axis counts by its correlation to this power


def fit_social_parts(network: EAAN, pairs: Pairs) -> None:
    slot = network.textual if isinstance(network.textual, SlotAttention) else None
    fusion = network.fusion if isinstance(network.fusion, ProjectedFusion) else None
    if not (slot or fusion):
        return
    network.eval()
    photo_axes, word_axes = _correlated_axes(network, pairs)
    if slot:
        slot.photo_axes.copy_(photo_axes)
        slot.word_axes.copy_(word_axes)
    if fusion:
        fusion.photo_axes.copy_(photo_axes)
        if isinstance(network.visual, attention.CosineAttention) and not network.settings.lstm:
            _regress_regions(network.visual.context, network, pairs)
        _fit_projection(fusion, network, pairs)
    network.train()


def _correlated_axes(network: EAAN, pairs: Pairs) -> tuple[Tensor, Tensor]:
    """CCA between the photos and their bags of words: (photo_dim, AXES) and (word_dim, AXES)."""
    counts = torch.from_numpy(pairs.captions.counts[:MOST_PHOTOS])
    photos = network.photo_scale(pairs.photos.own.pooled(slice(len(counts))))
    sums = []
    for rows in torch.arange(int(counts.sum())).split(CHUNK):
        texts = network.encode_texts({"own": pairs.captions.features.own.take(rows.numpy()).to(CPU)})
        sums.append(attention.weighted_sum(texts.tokens, attention.uniform(texts.mask).sqrt()))
    bags = torch.cat(sums)
    bags = (bags - bags.mean(0)) / bags.std().clamp(min=1e-6)

    owner, shares = torch.repeat_interleave(counts), torch.full((len(bags),), 1 / len(bags))
    ridge = max(RIDGE, photos.shape[1] / len(photos))  # few photos overfit
    photo_axes, word_axes, correlations = canonical_axes(photos, bags, owner, shares, ridge)
    gains = correlations**CORRELATION_POWER
    missing = (0, AXES - len(gains))  # where negative, the weaker axes are cut off
    return F.pad(photo_axes * gains, missing), F.pad(word_axes * gains, missing)


def _sampled_pairs(network: EAAN, pairs: Pairs) -> Iterator[tuple[Side, Side]]:
    """Each photo with one of its captions and a sample of its regions, as a training step sees them."""
    random = np.random.default_rng(0)
    for rows in torch.arange(min(len(pairs), MOST_PHOTOS)).split(CHUNK):
        batch = pairs.batch(rows.numpy(), random, CPU, torch.float32, views=0)
        yield network.encode_photos(batch.photos), network.encode_texts(batch.texts)


def _regress_regions(context: nn.Linear, network: EAAN, pairs: Pairs) -> None:
    """Region attention starts as a ridge regression from a text to its photo's mean region."""
    sampled = [(texts.pooled, photos.tokens.mean(1)) for photos, texts in _sampled_pairs(network, pairs)]
    texts, regions = (torch.cat(side) for side in zip(*sampled, strict=True))
    covariance = texts.T @ texts / len(texts) + RIDGE * torch.eye(texts.shape[1])
    weight = torch.linalg.solve(covariance, texts.T @ regions / len(texts)).T
    context.weight.copy_(weight * context.weight.norm() / weight.norm().clamp(min=1e-6))  # a cosine ignores the scale
    context.bias.zero_()


def _fit_projection(fusion: ProjectedFusion, network: EAAN, pairs: Pairs) -> None:
    """PCA without whitening. A random rotation spreads the variance over the outputs, at the prior's scale."""
    chunks = []
    for photos, texts in _sampled_pairs(network, pairs):
        attended = network.attention(photos, texts)
        chunks.append(fusion.parts(photos, texts, attended.regions, attended.words))
    parts = torch.cat(chunks)
    fusion.mean.copy_(parts.mean(0))
    parts -= fusion.mean

    width, dim = fusion.projection.shape
    kept = min(width, dim)
    principal = torch.svd_lowrank(parts, min(kept + 64, width, len(parts)), niter=6)[2][:, :kept]
    filling = torch.randn(width, kept - principal.shape[1])  # where there are fewer photos than outputs
    axes = torch.linalg.qr(torch.cat([principal, filling], dim=1)).Q
    projection = axes @ nn.init.orthogonal_(torch.empty(kept, dim))
    fusion.projection.copy_(projection / (parts @ projection).std().clamp(min=1e-3))
