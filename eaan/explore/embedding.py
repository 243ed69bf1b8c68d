"""Filling in what one run's file lacks for a gallery. It is saved as it grows, so it can be searched and resumed."""

import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from rich.filesize import decimal

from eaan.data.assembly.inspection import decode_unchanged
from eaan.data.dataset import Photo
from eaan.explore import drawing, encoding, index, thumbnails
from eaan.explore.arrays import VECTORS, EmbeddingInfo, blank_arrays, read_arrays, write_arrays
from eaan.explore.gallery import Gallery, NeedsEmbedding, open_embedded, vectors_name
from eaan.progress import Progress, duration
from eaan.workspace.runs import Run

if TYPE_CHECKING:
    from eaan.inference import Model

SAVE_EVERY = 20.0  # seconds, and at least this many times as long as saving takes
_ROW_BYTES = 300  # of the table, the maps and the indexes


def disk_needed(run: Run, photos: int, new_thumbnails: int) -> int:
    """The whole file of vectors counts, since it is replaced by a copy."""
    return photos * (2 * len(VECTORS) * run.config.settings.dim + _ROW_BYTES) + new_thumbnails * thumbnails.USUAL_BYTES


def forecast(run: Run, photos: int) -> str:
    """For a page, before a new gallery is made."""
    pace, disk = encoding.last_pace(run), decimal(disk_needed(run, photos, photos))
    if pace is None:
        return (
            f"{photos:,} photos take about {disk} of disk. The job times its first photos, and says how long it takes."
        )
    return f"{photos:,} photos take {duration(pace * photos)} on this machine, and about {disk} of disk."


class Embedding:
    def __init__(
        self, gallery: Gallery, photos: Sequence[Photo], run: Run, folder: Path, lacking: set[str], progress: Progress
    ) -> None:
        """`lacking` are the pictures that need a thumbnail."""
        self.photos, self.run, self.lacking, self.progress = photos, run, lacking, progress
        self.file = folder / vectors_name(gallery, run)
        try:
            self.arrays, self.info = read_arrays(open_embedded(gallery, run).file)
        except NeedsEmbedding:
            self.arrays, self.info = (
                blank_arrays(len(photos), run.config.settings.dim),
                EmbeddingInfo(weights=run.digest),
            )
        self._thumbnails: dict[str, bytes] = {}
        self._unsaved, self._save_at = False, 0.0

    @cached_property
    def model(self) -> "Model":
        return encoding.load_model(self.run, self.progress)

    def complete(self) -> None:
        new = np.flatnonzero(~self.arrays["photo"].any(axis=1))
        drawing.expect_new(self.info, len(new), len(self.photos))
        try:
            self._fill(new, encode=True)
            self._fill(np.array([row for row in range(len(self.photos)) if self._lacks_more(row)], int), encode=False)
        finally:
            self._save()
        if self.file.exists():  # else it is among the assets, and complete
            self._build_indexes()
            if self.info.provisional:
                drawing.finish_maps(self.file, self.arrays, self.info, self.progress)
                write_arrays(self.file, self.arrays, self.info)

    def _lacks_more(self, row: int) -> bool:
        return self.photos[row].picture in self.lacking or self._lacks_later_fit(row)

    def _lacks_later_fit(self, row: int) -> bool:
        wanted = self.run.config.settings.shared_space and len(self.photos[row].captions) > 1
        return wanted and bool(np.isnan(self.arrays["later.fit"][row]))

    def _fill(self, rows: np.ndarray, encode: bool) -> None:
        """Thumbnails, later captions' scores and, with `encode`, vectors."""
        photos = [self.photos[row] for row in rows]

        def decode(photo: Photo) -> tuple[Image.Image | None, bytes]:
            image = decode_unchanged(photo) if encode or photo.picture in self.lacking else None
            return image, thumbnails.thumbnail_of(image) if image and photo.picture in self.lacking else b""

        stage = "Encoding photos" if encode else "Adding thumbnails and later captions"
        disk = decimal(disk_needed(self.run, len(rows) if encode else 0, len(self.lacking)))
        for batch, decoded in encoding.batches(
            photos, decode, self.progress, stage, disk, self.run if encode else None
        ):
            if encode:
                images = [image for image, _ in decoded if image]
                captions = [photo.captions[0] if photo.captions else "" for photo in photos[batch]]
                for name, values in encoding.embed_photos(self.model, images, captions).items():
                    self.arrays[name][rows[batch]] = values
                self._unsaved = True
            for row, (_, thumbnail) in zip(rows[batch], decoded, strict=True):
                self._add_to(row, thumbnail)
            if time.monotonic() > self._save_at:
                self._save()

    def _add_to(self, row: int, thumbnail: bytes) -> None:
        photo, arrays = self.photos[row], self.arrays
        if thumbnail:
            self._thumbnails[photo.picture] = thumbnail
            self.lacking.discard(photo.picture)
        if self._lacks_later_fit(row):
            worst = encoding.worst_later_caption(self.model, arrays["photo"][row], photo.captions[1:])
            arrays["later.fit"][row], arrays["later.place"][row] = worst
            self._unsaved = True

    def _save(self) -> None:
        started = time.monotonic()
        thumbnails.store_thumbnails(self.file.parent, self._thumbnails)
        if self._unsaved:
            drawing.extend_maps(self.arrays, self.info)
            write_arrays(self.file, self.arrays, self.info)
        self._thumbnails, self._unsaved = {}, False
        self._save_at = time.monotonic() + SAVE_EVERY * max(1, time.monotonic() - started)

    def _build_indexes(self) -> None:
        shared = ("photo", "text") if self.run.config.settings.shared_space else ()
        for done, space in enumerate(VECTORS):
            rows = drawing.rows_in(self.arrays, space)
            if len(rows) > index.EXACT_LIMIT and not index.index_file(self.file, space).exists():
                self.progress("Indexing", done, len(VECTORS))
                index.build_index(self.file, space, rows, shared if space in shared else [space])
