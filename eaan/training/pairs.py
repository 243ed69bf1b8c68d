"""Cached features of photo and caption pairs, and the batches drawn from them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from numpy.random import Generator
from scipy import sparse
from torch import Tensor

from eaan.data.captions import phrases, remembered, text_key
from eaan.data.corruptions import SEEN_PHOTO, SEEN_TEXT, Corruption, Noise, seeded
from eaan.data.dataset import Photo
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import Stack, photo_stack, text_stack
from eaan.model.losses import Batch
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet


@remembered
def _seen_corruption(names: Sequence[str], key: str, share: float) -> Corruption | None:
    """Drawn without the run's seed, so that all runs share one cache of corrupted views."""
    random = seeded("training", key)
    corruption = Corruption.at(names[int(random.integers(len(names)))], int(random.integers(1, 6)))
    return corruption if random.random() < share else None


def photo_view(photo: Photo, share: float) -> Corruption | None:
    return _seen_corruption(SEEN_PHOTO, photo.digest, share)


@remembered
def caption_view(caption: str, share: float) -> str:
    corruption = _seen_corruption(SEEN_TEXT, caption, share)
    return corruption.caption(caption) if corruption else caption


def photo_weights(caption_counts: np.ndarray) -> np.ndarray:
    """A photo with more captions has more to teach, and is drawn more often. The baselines draw alike."""
    return caption_counts**0.75


class Texts:
    """Several texts for each photo, and which photos each text belongs to."""

    def __init__(self, encoders: Encoders, photos: Sequence[Photo], texts: Sequence[Sequence[str]], progress: Progress):
        self.flat = list(chain.from_iterable(texts))
        self.features = text_stack(encoders, self.flat, progress)
        self.counts = np.array([len(some) for some in texts])
        self.firsts = self.counts.cumsum() - self.counts
        # Copies of a photo count as one photo, and texts that read the same as one text.
        self.photo_ids = np.unique([photo.digest for photo in photos], return_inverse=True)[1]
        ids: dict[str, int] = {}
        self.text_ids = np.array([ids.setdefault(text_key(text), len(ids)) for text in self.flat])
        owners = self.photo_ids.repeat(self.counts)
        self.owns = sparse.csr_array((np.ones(len(owners), dtype=bool), (owners, self.text_ids)))

    def draw(self, photos: np.ndarray, random: Generator) -> tuple[np.ndarray, Tensor]:
        """One text of each photo, and which of these texts belong to none but other photos."""
        rows = self.firsts[photos] + random.integers(self.counts[photos])
        return rows, torch.from_numpy(~self.owns[self.photo_ids[photos]][:, self.text_ids[rows]].toarray())


class Pairs:
    def __init__(
        self,
        photos: Sequence[Photo],
        encoders: Encoders,
        settings: Settings,
        progress: Progress = quiet,
        noise: Noise | None = None,
    ) -> None:
        self.records, self.settings, self.encoders = photos, settings, encoders
        noisy = noise.corruptions(photos) if noise else [None] * len(photos)
        self.photos = photo_stack(encoders, photos, progress, noisy)
        self.captions = Texts(encoders, photos, [photo.captions for photo in photos], progress)
        weights = photo_weights(self.captions.counts)
        self.chances = weights / weights.sum()
        self.phrases = None
        if settings.phrase_weight and settings.region_attention:
            spans = [[span for text in photo.captions for span in phrases(text) or [text]] for photo in photos]
            self.phrases = Texts(Encoders(encoders.own), photos, spans, progress)
        self.photo_views, self.caption_views = self.photos, self.captions.features
        if settings.corrupted_share:
            # A photo that is noisy in the data gets no other view, which would leak its clean pixels.
            share = settings.corrupted_share
            views = [own or photo_view(photo, share) for photo, own in zip(photos, noisy, strict=True)]
            self.photo_views = photo_stack(encoders, photos, progress, views)
            texts = [caption_view(text, share) for text in self.captions.flat]
            self.caption_views = text_stack(encoders, texts, progress)

    def __len__(self) -> int:
        return len(self.photos)

    def draw(self, random: Generator) -> np.ndarray:
        """A batch of distinct photos."""
        return random.choice(len(self), min(self.settings.batch, len(self)), replace=False, p=self.chances)

    def batch(
        self, photos: np.ndarray, random: Generator, device: torch.device, dtype: torch.dtype, views: float = 0.5
    ) -> Batch:
        """`views` is the chance that a photo or caption with a corrupted view is shown in it."""
        captions, unrelated = self.captions.draw(photos, random)
        grid = self.encoders.grid
        regions = np.sort(random.permutation(grid * grid)[: self.settings.regions_per_step])
        shown = self._either(self.photos, self.photo_views, photos, random, views)
        texts = self._either(self.captions.features, self.caption_views, captions, random, views)
        spans, unrelated_spans = None, unrelated
        if self.phrases:
            rows, unrelated_spans = self.phrases.draw(photos, random)
            spans = self.phrases.features.take(rows, device, dtype)
        return Batch(
            {role: one.take_regions(regions, grid).to(device, dtype) for role, one in shown.features.items()},
            texts.take(slice(None), device, dtype),
            unrelated.to(device),
            spans,
            unrelated_spans.to(device),
            self.photos.own.pooled(photos).to(device),
            self._mean_captions(photos).to(device),
        )

    def _either(self, clean: Stack, corrupted: Stack, rows: np.ndarray, random: Generator, views: float) -> Stack:
        swap = random.random(len(rows)) < views
        return clean.select(rows).swapped(swap, corrupted.select(rows))

    def _mean_captions(self, photos: np.ndarray) -> Tensor:
        counts = self.captions.counts[photos]
        rows = np.arange(counts.sum()) + (self.captions.firsts[photos] - (counts.cumsum() - counts)).repeat(counts)
        return torch.segment_reduce(self.captions.features.own.pooled(rows), "mean", lengths=torch.from_numpy(counts))
