"""Features of a dataset's photos and texts, from the cache or, once, from the encoder."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import torch

from eaan.data.assembly.inspection import decode_unchanged
from eaan.data.corruptions import REVISION, Damage
from eaan.data.dataset import Photo
from eaan.encoders.base import Encoded
from eaan.encoders.cache import Features, cached
from eaan.encoders.loading import features_key, photo_encoder, text_encoder
from eaan.encoders.photo import Pixels
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec
from eaan.encoders.text import TextEncoder
from eaan.files import digest
from eaan.progress import Progress, quiet

CHUNK = 128  # records written at a time


def photo_features(
    spec: EncoderSpec,
    photos: Sequence[Photo],
    progress: Progress = quiet,
    damage: Sequence[Damage | None] | None = None,
) -> Features:
    """One record a photo, corrupted first where `damage` says so."""
    views = list(zip(photos, damage or [None] * len(photos), strict=True))
    keys = [photo.digest if harm is None else digest([photo.digest, *harm, REVISION]) for photo, harm in views]
    view_of = dict(zip(keys, views, strict=True))

    def compute(missing: list[str]) -> Iterator[Encoded]:
        location_of(spec, progress)
        encoder = photo_encoder(spec)

        def prepare(key: str) -> Pixels:
            photo, harm = view_of[key]
            pixels = decode_unchanged(photo)
            return encoder.prepare(harm.photo(pixels, photo.digest) if harm else pixels)

        with ThreadPoolExecutor(torch.get_num_threads()) as decoders:
            for first in range(0, len(missing), CHUNK):
                progress("Encoding photos", first, len(missing))
                yield encoder(list(decoders.map(prepare, missing[first : first + CHUNK])))
        progress("Encoding photos", len(missing), len(missing))

    return cached(spec, features_key(spec), keys, lambda key: spec.grid**2, compute)


def text_features(spec: EncoderSpec, texts: Sequence[str], progress: Progress = quiet) -> Features:
    """One record a text."""
    by_length = sorted(set(texts), key=lambda text: (len(text), text))  # batches need little padding
    text_of = {digest(text): text for text in by_length}

    @cache
    def encoder() -> TextEncoder:
        location_of(spec, progress)
        return text_encoder(spec)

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
