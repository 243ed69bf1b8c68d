"""Runs, baselines and controls behind one interface, so that each measure is written once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from eaan.baselines.base import Baseline, Embed, PooledPairs
from eaan.data.corruptions import Noise
from eaan.data.dataset import Photo
from eaan.device import CPU
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import Stack, photo_stack, text_stack
from eaan.model import attention
from eaan.model.applying import Chosen, OfPair, embed_features, for_each_pair, for_each_photo, presence_scores
from eaan.model.live import LiveNetwork
from eaan.model.network import Network
from eaan.workspace.runs import Run

PerPhoto = Callable[[Stack, Stack, Chosen], Iterator[np.ndarray] | list[np.ndarray]]  # each photo with its chosen texts


@dataclass(frozen=True)
class Method:
    encoders: Encoders
    embed: Callable[[Stack | None, Stack | None], np.ndarray]  # None: that modality is missing
    towers: Callable[[Stack, Stack], tuple[np.ndarray, np.ndarray]] | None = None  # for retrieval
    scores: dict[str, PerPhoto] = field(default_factory=dict)  # of pairs; without a "match", the towers' cosine is it
    reranks: bool = False  # whether the match score can order a shortlist
    regions: PerPhoto | None = None
    presence: PerPhoto | None = None
    threshold: float | None = None  # its own, on the presence
    table: Callable[[Stack, Stack], np.ndarray] | None = None  # (photos, texts): it retrieves by these, not by cosine
    regions_by_spelling: Callable[[Stack, Sequence[str], Chosen], list[np.ndarray]] | None = None  # with no encoder
    write: Callable[[Stack], list[str]] | None = None  # a caption for each photo
    outline: Callable[[Image.Image, str], np.ndarray] | None = None  # of a phrase on a photo


def of_network(network: Network, encoders: Encoders, attend: bool = True) -> Method:
    def per_photo(ask: OfPair) -> PerPhoto:
        return partial(for_each_photo, network, ask=ask)

    scores = {}
    if encoders.own:  # a pretrained model alone matches by its towers' cosine
        siamese = network.learned_part().siamese
        scores["match"] = per_photo(lambda photo, texts: network.match(photo, texts, attend))
        scores["siamese head alone"] = per_photo(lambda photo, texts: siamese(network(photo, texts, attend)))
    points = network.points and attend
    return Method(
        encoders,
        partial(for_each_pair, network, ask=partial(network.probe_input, attend=attend)),
        lambda photos, texts: (embed_features(network, photos, None), embed_features(network, None, texts)),
        scores,
        attend and network.weighs_evidence,
        per_photo(lambda photo, texts: network.attention(photo, texts).regions) if points else None,
        partial(presence_scores, network) if points else None,
        outline=LiveNetwork(network, encoders).outline if points else None,
    )


def of_run(run: Run, attend: bool = True) -> Method:
    return replace(of_network(run.network(), run.config.encoders, attend), threshold=run.calibration.presence)


def anchor_alone(run: Run) -> Method:
    """As it was pretrained, without the run's adapters."""
    pretrained = run.network().pretrained_part()
    del pretrained.adapters[:]
    return of_network(pretrained, Encoders(anchor=run.config.encoders.anchor))


class PooledFeatures:
    """Pooled vectors, standardised on the training pairs. A missing modality is zeros."""

    def __init__(self, encoders: Encoders, train: Sequence[Photo], noise: Noise | None = None) -> None:
        captions = [photo.captions[: 1 if encoders.anchor else None] for photo in train]  # an anchor reads slowly
        photo = photo_stack(encoders, train, corruptions=noise.corruptions(train) if noise else None).pooled().numpy()
        text = text_stack(encoders, [text for some in captions for text in some]).pooled().numpy()
        self.encoders = encoders
        self.scales = [
            (rows.mean(0), np.maximum(rows.std(0), 0.1 * rows.std(0).mean() + 1e-3)) for rows in (photo, text)
        ]
        photo, text = ((rows - mean) / spread for rows, (mean, spread) in zip((photo, text), self.scales, strict=True))
        self.pairs = PooledPairs(photo, text, np.arange(len(train)).repeat(list(map(len, captions))))

    def __call__(self, photos: Stack | None, texts: Stack | None) -> list[np.ndarray]:
        count = len(photos or texts or ())
        return [
            (features.pooled().numpy() - mean) / spread if features else np.zeros((count, len(mean)), np.float32)
            for features, (mean, spread) in zip((photos, texts), self.scales, strict=True)
        ]


def frozen(pooled: PooledFeatures, photo: bool = True, text: bool = True) -> Method:
    """The encoders' own features, concatenated."""

    def embed(photos: Stack | None, texts: Stack | None) -> np.ndarray:
        return np.hstack([rows for rows, used in zip(pooled(photos, texts), (photo, text), strict=True) if used])

    return Method(pooled.encoders, embed)


def mean_parts(encoders: Encoders) -> Method:
    """The mean region beside the mean word, which is all that the published fusion gets under uniform attention."""

    def means(stack: Stack) -> Tensor:
        chunks = (stack.own.take(slice(first, first + 64)).to(CPU) for first in range(0, len(stack), 64))
        return torch.cat([attention.weighted_sum(one.tokens, attention.uniform(one.mask)) for one in chunks])

    def embed(photos: Stack | None, texts: Stack | None) -> np.ndarray:
        assert photos and texts  # it has no curves, where a modality goes missing
        return torch.cat([means(photos), means(texts)], dim=1).numpy()

    return Method(encoders, embed)


def fitted(baseline: Baseline, pooled: PooledFeatures, dim: int, settings: dict[str, float], seed: int) -> Method:
    return of_views(baseline.fit(pooled.pairs, dim, settings, seed), pooled)


def of_views(views: Embed, pooled: PooledFeatures) -> Method:
    def towers(photos: Stack, texts: Stack) -> tuple[np.ndarray, np.ndarray]:
        both = views(*pooled(photos, texts))
        return both.photo, both.text

    return Method(pooled.encoders, lambda photos, texts: views(*pooled(photos, texts)).joint, towers)
