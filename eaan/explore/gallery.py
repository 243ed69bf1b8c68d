"""A gallery: a dataset's photos, and their vectors and maps for each run that has embedded them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import ConfigDict
from safetensors import SafetensorError

from eaan.errors import EaanError
from eaan.explore import index
from eaan.explore.arrays import EmbeddingInfo, read_arrays
from eaan.explore.layout import PLACED_FROM, place
from eaan.explore.photo_table import OWN
from eaan.files import Stored
from eaan.home import cache_dir
from eaan.migrations.galleries import GALLERY_MIGRATIONS, table_before_3
from eaan.workspace import registry
from eaan.workspace.runs import Run, list_runs, open_run

GALLERY, BUILT_IN = "gallery.json", "built-in"
Space = Literal["joint", "photo", "text"]
SPACES: dict[Space, str] = {"joint": "Photo and caption", "photo": "Photo only", "text": "Caption only"}
_ONE: dict[Space, str] = {"joint": "a photo and its caption", "photo": "a photo", "text": "a text"}


class NeedsEmbedding(EaanError):
    """Embedding the gallery again cures it. The app and the commands each add their own way to do that."""


class GalleryInfo(Stored):
    model_config = ConfigDict(frozen=True)
    migrations = GALLERY_MIGRATIONS
    format: int = 3
    source: Path  # what `read_dataset` is given; the built-in gallery's is relative to its folder
    root: Path  # which the photos' paths start from
    version: str  # of the photo table; the other files carry it in their names
    photos: int
    details: str = ""  # see `details_of`


class Query(NamedTuple):
    """A vector that knows its space."""

    vector: np.ndarray
    weights: str  # the digest of the run that made it
    space: Space


class Hit(NamedTuple):
    row: int
    score: float


def can_compare(run: Run, first: Space, second: Space) -> bool:
    return first == second or ({first, second} == {"photo", "text"} and run.config.settings.shared_space)


@dataclass(frozen=True)
class Gallery:
    folder: Path
    info: GalleryInfo

    @property
    def name(self) -> str:
        return registry.name_of(self.folder, "galleries")

    @property
    def source(self) -> Path:
        return (self.folder / self.info.source).resolve()

    @cached_property
    def root(self) -> Path:
        return (self.folder / self.info.root).resolve()

    @property
    def table_file(self) -> Path:
        return self.folder / f"{self.info.version}.parquet"

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a photo: see `photo_table`."""
        try:
            table = pd.read_parquet(self.table_file)
        except (OSError, ValueError):
            raise NeedsEmbedding(f"The table of the gallery {self.name} is missing or damaged.") from None
        return table if "picture" in table else table_before_3(table)

    @property
    def knows_pictures(self) -> bool:
        """False for a gallery of an earlier release, until it is updated."""
        return bool(self.table["picture"].iat[0])

    @property
    def own_columns(self) -> dict[str, str]:
        """The user's name for each of their columns, and its name in the table."""
        return {name.removeprefix(OWN): name for name in self.table if name.startswith(OWN)}

    @cached_property
    def _label_rows(self) -> pd.Series:
        return self.table["labels"].explode().dropna()

    @cached_property
    def labels(self) -> list[str]:
        """Most frequent first."""
        return self._label_rows.value_counts().index.tolist()

    def with_labels(self, labels: list[str]) -> np.ndarray:
        """A mask of the photos that have any of these labels; of all photos, for no labels."""
        mask = np.full(len(self.table), not labels)
        mask[self._label_rows.index[self._label_rows.isin(labels)]] = True
        return mask

    def first_label(self, labels: list[str]) -> pd.Series:
        """By row, each photo's first label among these, as a category. Photos with none are absent."""
        held = self._label_rows[self._label_rows.isin(labels)]
        return held[~held.index.duplicated()].astype(pd.CategoricalDtype(labels))

    def row_of(self, photo_id: str) -> int | None:
        rows = np.flatnonzero(self.table["id"] == photo_id)
        return int(rows[0]) if len(rows) else None

    def path(self, row: int) -> Path:
        return self.root / self.table["path"].iat[row]


@dataclass(frozen=True, eq=False)
class Embedded:
    """A gallery as one run sees it. A photo without a caption is in the photo-only space, and in no other."""

    gallery: Gallery
    run: Run
    file: Path
    info: EmbeddingInfo
    maps: dict[str, np.ndarray]  # (n, 2) for each space, NaN where a row has no vector
    match: np.ndarray  # (n,), NaN without a caption
    later_fit: np.ndarray  # see `eaan.explore.arrays`
    later_place: np.ndarray

    @property
    def pending(self) -> int:
        """How many photos have not been embedded yet."""
        return int((~self.present("photo")).sum())

    @cached_property
    def _done(self) -> np.ndarray:
        return ~np.isnan(self.maps["photo"][:, 0])

    @cached_property
    def captioned(self) -> np.ndarray:
        return ~np.isnan(self.match)

    @property
    def uncaptioned(self) -> np.ndarray:
        return self.present("photo") & ~self.captioned

    def present(self, space: Space) -> np.ndarray:
        """A mask of the rows that have a vector in this space."""
        return self._done if space == "photo" else self.captioned

    @property
    def fullest_space(self) -> Space:
        """The space that says most while it holds every photo."""
        return "photo" if self.uncaptioned.any() else "joint"

    def query(self, space: Space, row: int) -> Query:
        return Query(self.vectors_of(space, np.array([row]))[0], self.run.digest, space)

    def vectors(self, space: Space, most: int) -> np.ndarray:
        return self.vectors_of(space, np.flatnonzero(self.present("photo"))[:most])

    def vectors_of(self, space: Space, rows: np.ndarray | slice) -> np.ndarray:
        return index.stored_vectors(self.file, space)[rows].astype(np.float32)

    def mapped(self, space: Space, labels: list[str]) -> np.ndarray:
        """The rows that are on this map and pass the label filter."""
        return np.flatnonzero(self.gallery.with_labels(labels) & ~np.isnan(self.maps[space][:, 0]))

    def neighbours(
        self, query: Query, among: Space | None = None, count: int = 12, allowed: np.ndarray | None = None
    ) -> list[Hit]:
        """The nearest photos in one space, by default the query's own. Cosines from two spaces are never mixed."""
        among = among or query.space
        if query.weights != self.run.digest:
            raise EaanError("The query and the gallery were embedded by different runs.")
        if not can_compare(self.run, query.space, among):
            raise EaanError(f"The run {self.run.name} cannot compare {_ONE[query.space]} with {_ONE[among]}.")
        allowed = self.present(among) if allowed is None else self.present(among) & allowed
        mask = None if allowed.all() else allowed
        ((rows, scores),) = index.search(self.file, among, query.vector[None], count, mask)
        return [Hit(int(row), float(score)) for row, score in zip(rows, scores, strict=True)]

    def place(self, query: Query) -> np.ndarray | None:
        """Where the query falls on the map of its own space; None if that map is empty."""
        return self.place_among(query.space, self.neighbours(query, count=PLACED_FROM))

    def place_among(self, space: Space, hits: list[Hit]) -> np.ndarray | None:
        if not hits:
            return None
        rows, scores = zip(*hits[:PLACED_FROM], strict=True)
        return place(self.maps[space][list(rows)], np.array(scores))


def list_galleries() -> dict[str, Path]:
    return registry.listed("galleries")


def open_gallery(folder: Path) -> Gallery:
    return Gallery(folder, GalleryInfo.read(folder / GALLERY))


def find_gallery(name: str) -> Gallery:
    return open_gallery(registry.find("galleries", name))


def own_folder(gallery: Gallery) -> Path:
    """Where new vectors go. Those for the built-in gallery go to the workspace, not to the installation."""
    return cache_dir() / "built-in-gallery" if registry.is_built_in(gallery.folder) else gallery.folder


def vectors_name(gallery: Gallery, run: Run) -> str:
    return f"{gallery.info.version}-{run.digest}.safetensors"


def find_vectors(gallery: Gallery, run: Run) -> Path | None:
    name = vectors_name(gallery, run)
    return next((file for file in (own_folder(gallery) / name, gallery.folder / name) if file.exists()), None)


def runs_with_vectors(gallery: Gallery, opener: Callable[[Path], Run] = open_run) -> dict[str, Path]:
    """The known runs that have embedded this gallery."""
    found = {}
    for name, folder in list_runs().items():
        with suppress(EaanError):  # a damaged run is no use here, and must not hide the others
            if find_vectors(gallery, opener(folder)):
                found[name] = folder
    return found


def complete_runs(gallery: Gallery) -> set[str]:
    """The names of the runs that have embedded every photo."""
    names = set()
    for name, folder in runs_with_vectors(gallery).items():
        with suppress(EaanError):
            if not open_embedded(gallery, open_run(folder)).pending:
                names.add(name)
    return names


def open_embedded(gallery: Gallery, run: Run) -> Embedded:
    """What is stored. `eaan.explore.changes` tells whether the dataset still agrees with it."""
    path = find_vectors(gallery, run)
    if path is None:
        raise NeedsEmbedding(f"The gallery {gallery.name} has not been embedded with the run {run.name}.")
    try:
        arrays, info = read_arrays(path, vectors=False)
    except SafetensorError:
        raise NeedsEmbedding(f"The vectors of the gallery {gallery.name} are damaged.") from None
    if info.weights != run.digest or len(arrays["match"]) != gallery.info.photos:
        raise NeedsEmbedding(f"The vectors of the gallery {gallery.name} were made with other weights or photos.")
    maps = {space: arrays[f"map.{space}"] for space in map(str, SPACES)}
    return Embedded(gallery, run, path, info, maps, arrays["match"], arrays["later.fit"], arrays["later.place"])
