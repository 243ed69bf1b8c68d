"""Photo files to a run's vectors, a batch at a time and without the feature cache; and what that will take."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from eaan.data.dataset import Photo
from eaan.data.source import memo
from eaan.errors import EaanError
from eaan.explore.arrays import VECTORS, Arrays
from eaan.metrics.retrieval import unit
from eaan.prefetch import prefetched
from eaan.progress import Progress, duration
from eaan.workspace.runs import Run

if TYPE_CHECKING:
    from PIL import Image

    from eaan.inference import Model

BATCH = 16
Decoded = TypeVar("Decoded")


def load_model(run: Run, progress: Progress) -> "Model":
    from eaan.encoders.loading import prepare
    from eaan.inference import Model  # a gallery that has only moved needs no torch

    prepare(run.config.encoders, progress)
    return Model(run)


def _pace_key(run: Run) -> str:
    return f"seconds a photo: {run.config.encoders.titles}"


def last_pace(run: Run) -> float | None:
    """The seconds that a photo took, when these encoders last ran on this machine."""
    return memo.recall([_pace_key(run)]).get(_pace_key(run))


def batches(
    photos: Sequence[Photo],
    decode: Callable[[Photo], Decoded],
    progress: Progress,
    stage: str,
    disk: str = "",
    paced: Run | None = None,
) -> Iterator[tuple[slice, list[Decoded]]]:
    """The next batch is decoded while the caller works on this one. The first two time the job, for all to see."""
    timed, started = 2 * BATCH, 0.0  # a first batch, which loads the encoders, and one that is timed
    long_job = len(photos) > 2 * timed
    decoded = prefetched(photos, decode, BATCH)
    for first in range(0, len(photos), BATCH):
        if long_job and first == timed:
            pace = (time.monotonic() - started) / BATCH
            progress("Timing the first photos", timed, timed)
            stage = f"{stage} ({duration(pace * len(photos))}{f', {disk} of disk' if disk else ''})"
            if paced:
                memo.remember({_pace_key(paced): pace})
        if long_job and first < timed:
            progress("Timing the first photos", first, timed)
        else:
            progress(stage, first, len(photos))
        started = time.monotonic()
        yield slice(first, first + BATCH), next(decoded)
    if photos:
        progress(stage, len(photos), len(photos))


def embed_photos(model: "Model", images: Sequence["Image.Image"], captions: Sequence[str]) -> Arrays:
    """As a gallery stores them."""
    arrays = model.embed_pairs(images, captions)
    for space in VECTORS:
        arrays[space] = arrays[space].astype(np.float16)
        if not np.isfinite(arrays[space]).all():
            raise EaanError(f"The run {model.run.name} gives vectors that are not finite, so they cannot be searched.")
    return arrays


def worst_later_caption(model: "Model", photo_vector: np.ndarray, later: Sequence[str]) -> tuple[float, int]:
    """The lowest cosine between a photo and one of its later captions, and which one that is."""
    cosines = unit(model.embed_texts(later)) @ unit(photo_vector.astype(np.float32))
    return float(cosines.min()), int(cosines.argmin())
