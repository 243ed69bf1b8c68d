"""Vectors that were computed elsewhere, scored by the same probes on the same photos."""

import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from eaan.data.dataset import Dataset, Photo
from eaan.encoders.spec import Encoders
from eaan.errors import EaanError
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures
from eaan.experiments.labelling import probed_splits
from eaan.experiments.measures import recall_and_match, vector_measures
from eaan.experiments.methods import Method
from eaan.experiments.photo_measures import photo_probe, published_recall
from eaan.files import file_digest
from eaan.metrics.retrieval import unit

TOWERS = ("photo_vector", "text_vector")


def about_vectors(file: Path) -> str:
    if not file.is_file():
        raise EaanError(f"There is no file of vectors {file}.")
    return f"Vectors computed elsewhere (digest {file_digest(file)}). What they were trained on is not known."


class Vectors:
    """A `path` and a `vector` for each photo and, for retrieval, a `photo_vector` and a `text_vector`.

    Where photos have several captions, the published recall also takes `caption_vectors`, one for each.
    """

    def __init__(self, file: Path, datasets: Sequence[Dataset]) -> None:
        columns = _columns(file)
        if not {"path", "vector"} <= columns.keys():
            raise EaanError(f"{file} needs a `path` and a `vector` for each photo. It has: {', '.join(columns)}.")
        paths = [_key(path) for path in columns["path"].astype(str).ravel()]
        self.file, self.rows = file, {path: row for row, path in enumerate(paths)}
        if len(self.rows) < len(paths):
            twice = next(path for row, path in enumerate(paths) if self.rows[path] != row)
            raise EaanError(f"{file} lists {twice} twice. Give one row a photo, made with its first caption.")
        self.tables = {name: self._table(name, columns[name]) for name in ("vector", *TOWERS) if name in columns}
        widths = [self.tables[name].shape[1] for name in TOWERS if name in self.tables]
        if widths and (len(widths) == 1 or widths[0] != widths[1]):
            raise EaanError(f"For retrieval, {file} needs both {' and '.join(TOWERS)}, of the same width.")
        self.captions = columns.get("caption_vectors")
        self.owners: dict[str, set[str]] = {}
        for photo in (photo for data in datasets for photo in data.photos):
            self.owners.setdefault(_key(photo.id), set()).add(photo.digest)

    def _table(self, name: str, values: np.ndarray) -> np.ndarray:
        try:
            table = np.array(list(values), dtype=np.float32)
        except (ValueError, TypeError):
            table = np.zeros(0, np.float32)
        if table.ndim != 2 or len(table) != len(self.rows) or not table.size:
            raise EaanError(f"In {self.file}, `{name}` must hold one row of numbers for each path, all of one length.")
        return table

    def _row(self, photo: Photo) -> int | None:
        for whole in (photo.path.absolute(), photo.path.resolve()):
            if (row := self.rows.get(_key(str(whole)))) is not None:
                return row
        if _key(photo.id) in self.rows and len(self.owners[_key(photo.id)]) > 1:
            raise EaanError(f"Two datasets have a photo {photo.id}. Give whole paths in {self.file}.")
        return self.rows.get(_key(photo.id))

    def of(self, photos: Sequence[Photo], name: str = "vector") -> np.ndarray:
        rows = [self._row(photo) for photo in photos]
        if lacking := [photo.id for photo, row in zip(photos, rows, strict=True) if row is None]:
            raise EaanError(
                f"{self.file} has no row for {len(lacking):,} of the {photos[0].split} photos, such as {lacking[0]}. "
                "A path is whole, or relative to the dataset's folder."
            )
        table = self.tables[name][np.array(rows)]
        if not (finite := np.isfinite(table).all(1)).all():
            raise EaanError(f"In {self.file}, the `{name}` of {photos[finite.argmin()].id} is not finite.")
        return table

    def _of_every_caption(self, photos: Sequence[Photo]) -> np.ndarray | None:
        if self.captions is None:
            return self.of(photos, "text_vector") if all(len(photo.captions) == 1 for photo in photos) else None
        found, width = [], self.tables["photo_vector"].shape[1]
        for photo in photos:
            try:
                own = np.array(list(self.captions[self._row(photo)])[: len(photo.captions)], dtype=np.float32)
            except (ValueError, TypeError, IndexError):
                own = np.zeros(0, np.float32)
            if own.shape != (len(photo.captions), width) or not np.isfinite(own).all():
                raise EaanError(
                    f"In {self.file}, the `caption_vectors` of {photo.id} must be {width} finite numbers "
                    f"for each of its {len(photo.captions)} captions."
                )
            found.append(own)
        return np.concatenate(found)

    def measure_photos(self, test_set: EvaluationSet, details: Details) -> Measures:
        """As `photo_measures.measure_photos`, but for class names, of which it has no vectors."""
        found: Measures = {}
        if "photo_vector" not in self.tables:
            return found
        photos = self.of(test_set.test, "photo_vector")
        texts = None if test_set.why_no_retrieval() else self._of_every_caption(test_set.test)
        if texts is not None:
            distinct, columns = np.unique(texts, axis=0, return_inverse=True)  # so that identical ones tie exactly
            found |= published_recall(test_set, (unit(photos) @ unit(distinct).T)[:, columns])
        if test_set.can_probe_photos:
            found |= photo_probe(test_set, self.of(test_set.train, "photo_vector"), photos, details)
        return found

    def measure(self, test_set: EvaluationSet, details: Details | None = None) -> Measures:
        details = details or Details()
        found = vector_measures(test_set, [self.of(photos) for photos in probed_splits(test_set)], details)
        if TOWERS[0] in self.tables and not test_set.why_no_retrieval():
            cosine_only = Method(Encoders(), lambda photos, texts: np.zeros(0))
            found |= recall_and_match(
                cosine_only, test_set, *(self.of(test_set.test, name) for name in TOWERS), details=details
            )
        return found


def _key(path: str) -> str:
    return str(PurePosixPath(path.replace("\\", "/")))


def _columns(file: Path) -> dict[str, np.ndarray]:
    try:
        if file.suffix.lower() == ".parquet":
            return {str(name): column.to_numpy() for name, column in pd.read_parquet(file).items()}
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            return dict(arrays)
    except (ValueError, OSError, zipfile.BadZipFile) as error:
        hint = " Save the paths as a list of strings." if "pickle" in str(error) else ""
        raise EaanError(f"{file} could not be read: {error}.{hint}") from None
