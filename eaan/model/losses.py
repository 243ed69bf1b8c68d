"""The generator's losses other than the adversarial one, as batch means."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Inputs
from eaan.model import attention
from eaan.model.fusion import Side
from eaan.model.network import TrainableNetwork


class Batch(NamedTuple):
    photos: Inputs
    texts: Inputs
    unrelated: Tensor  # (n, n): text j may serve as a negative for photo i
    phrases: Inputs | None  # one short span of each photo's captions
    unrelated_phrases: Tensor  # (n, n)
    photo_target: Tensor  # (n, p): the clean photo's pooled vector
    text_target: Tensor  # (n, t): the mean of its clean captions


def hinge(true: Tensor, false: Tensor, margin: float) -> Tensor:
    """Equation 13, for each pair."""
    return (margin - true + false).clamp(min=0)


def pick_negatives(unrelated: Tensor) -> tuple[Tensor, Tensor]:
    """A random unrelated text for each photo, and whether the batch holds one."""
    return (torch.rand(unrelated.shape, device=unrelated.device) + unrelated).argmax(1), unrelated.any(1)


def contrastive(scores: Tensor, unrelated: Tensor) -> Tensor:
    """Each true pair on the diagonal competes with the unrelated pairs in its row, and in its column."""
    true = torch.arange(len(scores), device=scores.device)
    scores = scores.float().masked_fill(~unrelated & (true[:, None] != true), -torch.inf)
    return (F.cross_entropy(scores, true) + F.cross_entropy(scores.T, true)) / 2


def all_pairs(attended: Side, queries: Tensor) -> Tensor:
    """The evidence in each of `attended` for each query: (n, m)."""
    return attention.evidence(attended.keys @ queries.T, attended.mask[..., None])


def generator_losses(
    network: TrainableNetwork, decoder: nn.Module | None, batch: Batch
) -> tuple[dict[str, Tensor], Tensor]:
    """Each weighted loss by name, and the true pairs' representations."""
    eaan = network.learned_part()
    settings = eaan.settings
    photos, texts = network.encode_photos(batch.photos), network.encode_texts(batch.texts)
    vectors = network(photos, texts)

    negatives, usable = pick_negatives(batch.unrelated)
    false = network(photos, texts.take(negatives), attend=not settings.asymmetric)
    violations = hinge(eaan.siamese(vectors), eaan.siamese(false), settings.margin)
    losses = {"hinge": (violations * usable).sum() / usable.sum().clamp(min=1)}

    regions, words = network.learned_side(photos), network.learned_side(texts)
    if settings.attention_weight and eaan.visual:
        losses["regions"] = settings.attention_weight * contrastive(all_pairs(regions, words.query), batch.unrelated)
    if settings.attention_weight and eaan.textual:
        losses["words"] = settings.attention_weight * contrastive(all_pairs(words, regions.query).T, batch.unrelated)
    if batch.phrases is not None:
        scores = all_pairs(regions, eaan.encode_texts(batch.phrases).query)
        losses["phrases"] = settings.phrase_weight * contrastive(scores, batch.unrelated_phrases)
    if settings.reconstruction_weight and decoder is not None:
        targets = eaan.photo_scale(batch.photo_target), eaan.text_scale(batch.text_target)
        guesses = decoder(vectors).float().split([target.shape[1] for target in targets], dim=1)
        errors = F.mse_loss(guesses[0], targets[0]) + F.mse_loss(guesses[1], targets[1])
        losses["reconstruction"] = settings.reconstruction_weight * errors
    if settings.alignment_weight:
        cosines = F.normalize(network.photo_alone(photos)) @ F.normalize(network.text_alone(texts)).T
        losses["alignment"] = settings.alignment_weight * contrastive(cosines / network.temperature, batch.unrelated)
    return losses, vectors
