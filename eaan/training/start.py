"""A network's first weights: another run's, and what is fitted in closed form before the first step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from eaan.device import CPU
from eaan.encoders.base import Inputs
from eaan.encoders.cache import Features
from eaan.encoders.extraction import text_features
from eaan.encoders.spec import Role
from eaan.model import attention
from eaan.model.eaan import EAAN
from eaan.model.ensemble import Ensemble
from eaan.model.fusion import Sample, Side
from eaan.model.network import Network, TrainableNetwork
from eaan.model.pretrained import Pretrained
from eaan.model.weights import Weights, assign
from eaan.training.pairs import Pairs
from eaan.training.social_start import fit_social_parts

SAMPLE = 4096  # rows for the statistics
SAMPLE_TOKENS = 25_000
FITTED_PHOTOS = 20_000  # for CCA and the projection's axes
PROCRUSTES_PHOTOS = 1024
FULL_SHARE_PHOTOS = 5000  # an EAAN that has seen this many counts in full beside the anchor


@dataclass(frozen=True)
class StartingPoint:
    """What a run starts from, beside its own data."""

    parent: Network | None = None  # when fine-tuning
    keeps_anchor: bool = False  # the parent has this run's anchor, with all that was fitted over it
    projection_source: Network | None = None  # an ensemble over the same anchor, whose projection is taken
    vocabulary: tuple[str, ...] = ()
    photos_seen: int = 0  # by the EAAN, in its parents and in this run


@torch.no_grad()
def starting_network(pairs: Pairs, start: StartingPoint) -> TrainableNetwork:
    own, anchor = pairs.encoders.own, pairs.encoders.anchor
    assert own
    learned = EAAN(pairs.settings, own)
    if start.parent:
        assign(learned, _weights_of(start.parent.learned_part()))
    else:
        _fit_scales(learned, pairs)
        if pairs.settings.warm_start:
            fit_social_parts(learned, pairs)
    if not anchor:
        return learned

    ensemble = Ensemble(Pretrained(anchor.photo.pooled_dim), learned)
    if start.parent and start.keeps_anchor:
        assign(ensemble, _weights_of(start.parent))
        return ensemble
    if start.projection_source:
        assign(ensemble.pretrained, _weights_of(start.projection_source.pretrained_part()))
        ensemble.projection.copy_from(_weights_of(start.projection_source))
    else:
        ensemble.pretrained.vocabulary = F.normalize(text_features(anchor.text, start.vocabulary).pooled())
        ensemble.projection.fit(_pooled_sample(pairs, "anchor"))
    ensemble.learned_share.fill_(min(1, start.photos_seen / FULL_SHARE_PHOTOS) ** 0.5)
    _align_with_anchor(ensemble, pairs)
    return ensemble


def _weights_of(network: Network) -> Weights:
    return {name: tensor.cpu() for name, tensor in network.state_dict().items()}


def _pooled_sample(pairs: Pairs, role: Role) -> Sample:
    counts = torch.from_numpy(pairs.captions.counts[:FITTED_PHOTOS])
    photos = pairs.photos.features[role].pooled(slice(len(counts)))
    captions = pairs.captions.features.features[role].pooled(slice(int(counts.sum())))
    return Sample(photos, captions, torch.repeat_interleave(counts))


def _fit_scales(network: EAAN, pairs: Pairs) -> None:
    random, settings = np.random.default_rng(0), network.settings
    for modality, features, pooled_scale, token_scale in (
        ("photo", pairs.photos.own, network.photo_scale, network.region_scale),
        ("text", pairs.captions.features.own, network.text_scale, network.word_scale),
    ):
        rows = random.permutation(len(features))
        pooled, sample = features.pooled(rows[:SAMPLE]), features.take(rows[: SAMPLE_TOKENS // features.lengths.max()])
        pooled_scale.fit(pooled)
        token_scale.fit(sample.tokens[sample.mask].float())
        if settings.warm_start:
            network.fusion.whiten(modality, pooled_scale(pooled))
    if settings.warm_start and network.fusion.sees_pooled:
        photos, captions, owner = _pooled_sample(pairs, "own")
        network.fusion.align(Sample(network.photo_scale(photos), network.text_scale(captions), owner))
    elif settings.warm_start:
        network.fusion.align(_mean_token_sample(network, pairs))


def _mean_token_sample(network: EAAN, pairs: Pairs) -> Sample:
    def means(features: Features, count: int, encode: Callable[[Inputs], Side]) -> Tensor:
        chunks = (features.take(slice(first, min(first + 64, count))).to(CPU) for first in range(0, count, 64))
        sides = (encode({"own": chunk}) for chunk in chunks)
        return torch.cat([attention.weighted_sum(side.tokens, attention.uniform(side.mask)) for side in sides])

    counts = torch.from_numpy(pairs.captions.counts[:FITTED_PHOTOS])
    network.eval()
    photos = means(pairs.photos.own, len(counts), network.encode_photos)
    captions = means(pairs.captions.features.own, int(counts.sum()), network.encode_texts)
    network.train()
    return Sample(photos, captions, torch.repeat_interleave(counts))


def _align_with_anchor(ensemble: Ensemble, pairs: Pairs) -> None:
    learned = ensemble.learned.eval()
    alone, joint, targets = [], [], []
    count = min(len(pairs), PROCRUSTES_PHOTOS)
    for rows in np.array_split(np.arange(count), -(-count // 32)):
        photos = pairs.photos.take(rows, CPU)
        texts = pairs.captions.features.take(pairs.captions.firsts[rows], CPU)
        alone += [learned.photo_alone(learned.encode_photos(photos)), learned.text_alone(learned.encode_texts(texts))]
        joint.append(alone[-2] + alone[-1])
        for inputs, mean in zip((photos, texts), ensemble.projection.means, strict=True):
            targets.append(F.normalize(inputs["anchor"].pooled) - mean)
    ensemble.fit_procrustes(torch.cat(alone), torch.cat(targets))
    ensemble.learned_norm.copy_(torch.cat(joint).norm(dim=1).mean())
    next(learned.head[-1].parameters()).zero_()  # zero-initialise the last layer: the head has not seen these vectors
    learned.train()
