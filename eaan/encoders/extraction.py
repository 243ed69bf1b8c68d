"""Features of a dataset's photos and texts, from the cache or, once, from the encoder."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from functools import cache

import numpy as np
from rich.filesize import decimal

from eaan.data.assembly.inspection import decode_unchanged
from eaan.data.corruptions import REVISION, Corruption
from eaan.data.dataset import Photo
from eaan.encoders.base import Encoded
from eaan.encoders.cache import Features, cached, require_room, uncached
from eaan.encoders.cache_space import trim
from eaan.encoders.loading import features_key, photo_encoder, prepare, text_encoder
from eaan.encoders.photo import Pixels
from eaan.encoders.spec import EncoderSpec
from eaan.files import digest
from eaan.prefetch import prefetched
from eaan.progress import Progress, duration, quiet

CHUNK = 128  # records written at a time
LONG_JOB = 500  # photos, from which the time is said beforehand
Corruptions = Sequence[Corruption | None] | None


def _keys(photos: Sequence[Photo], corruptions: Corruptions) -> list[str]:
    views = zip(photos, corruptions or [None] * len(photos), strict=True)
    return [
        photo.digest if corruption is None else digest([photo.digest, *corruption, REVISION])
        for photo, corruption in views
    ]


def plan_photos(
    specs: Collection[EncoderSpec], photos: Sequence[Photo], progress: Progress = quiet, corruptions: Corruptions = None
) -> None:
    """Before any encoder starts: refuse features that would not fit, and say what a long extraction will take."""
    prepare(specs, progress)
    keys = _keys(photos, corruptions)
    if not any(uncached(spec, features_key(spec), keys) for spec in specs):
        return
    trim()
    counts = {spec: len(uncached(spec, features_key(spec), keys)) for spec in specs}
    size = sum(2 * count * (spec.pooled_dim + spec.grid**2 * spec.token_dim) for spec, count in counts.items())
    require_room(size)
    if max(counts.values()) >= LONG_JOB:
        seconds = sum(count * _seconds_each(spec, photos[:4]) for spec, count in counts.items() if count)
        logging.getLogger("eaan").warning(
            f"Encoding {max(counts.values()):,} photos will take {duration(seconds)}, "
            f"and {decimal(size)} in the feature cache."
        )


def _seconds_each(spec: EncoderSpec, photos: Sequence[Photo]) -> float:
    encoder = photo_encoder(spec)
    encoder([encoder.prepare(decode_unchanged(photos[0]))])  # the first pass is slower
    started = time.perf_counter()
    encoder([encoder.prepare(decode_unchanged(photo)) for photo in photos])
    return (time.perf_counter() - started) / len(photos)


def photo_features(
    spec: EncoderSpec, photos: Sequence[Photo], progress: Progress = quiet, corruptions: Corruptions = None
) -> Features:
    """One record a photo, corrupted first where `corruptions` say so."""
    keys = _keys(photos, corruptions)
    view_of = dict(zip(keys, zip(photos, corruptions or [None] * len(photos), strict=True), strict=True))

    def compute(missing: list[str]) -> Iterator[Encoded]:
        encoder = photo_encoder(spec)

        def pixels_of(key: str) -> Pixels:
            photo, corruption = view_of[key]
            pixels = decode_unchanged(photo)
            return encoder.prepare(corruption.photo(pixels, photo.digest) if corruption else pixels)

        batches = prefetched(missing, pixels_of, CHUNK)
        for first in range(0, len(missing), CHUNK):
            progress("Encoding photos", first, len(missing))
            yield encoder(next(batches))
        progress("Encoding photos", len(missing), len(missing))

    return cached(spec, features_key(spec), keys, lambda key: spec.grid**2, compute)


def text_features(spec: EncoderSpec, texts: Sequence[str], progress: Progress = quiet) -> Features:
    """One record a text."""
    by_length = sorted(set(texts), key=lambda text: (len(text), text))  # batches need little padding
    text_of = {digest(text): text for text in by_length}

    encoder = cache(lambda: text_encoder(spec))  # loaded only if a text is missing
    prepare([spec], progress)

    def compute(missing: list[str]) -> Iterator[Encoded]:
        for first in range(0, len(missing), CHUNK):
            progress("Encoding text", first, len(missing))
            yield encoder()([text_of[key] for key in missing[first : first + CHUNK]])
        progress("Encoding text", len(missing), len(missing))

    def length(key: str) -> int:
        return encoder().words_read(text_of[key])

    row_of = {text: row for row, text in enumerate(by_length)}
    rows = np.array([row_of[text] for text in texts], dtype=np.int64)
    return cached(spec, features_key(spec), list(text_of), length, compute).select(rows)
