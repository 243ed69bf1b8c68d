"""Stored things, read once for all visitors, again when they change, and kept in bounded caches."""

import base64
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from eaan.data.photos import load_photo
from eaan.data.source import memo
from eaan.errors import EaanError
from eaan.explore import gallery as galleries
from eaan.explore import thumbnails
from eaan.explore.changes import Watcher
from eaan.explore.gallery import Embedded, Gallery
from eaan.figures.overlay import fitted, jpeg, jpeg_url
from eaan.files import file_digest
from eaan.ui.common.text import errors_shown, without_paths
from eaan.workspace import runs
from eaan.workspace.outcomes import ScoredPhoto
from eaan.workspace.results import RESULTS, Results, list_results
from eaan.workspace.runs import Run

Loaded = TypeVar("Loaded")


def stamp(file: Path | None) -> int:
    return file.stat().st_mtime_ns if file and file.exists() else 0


@lru_cache(maxsize=32)
def _read(reader: Callable[[Path], Any], path: Path, changed: int) -> Any:
    return reader(path)


def fresh(reader: Callable[[Path], Loaded], path: Path, watched: Path | None = None) -> Loaded:
    return _read(reader, path, stamp(watched or path))


def run(folder: Path) -> Run:
    return fresh(runs.open_run, folder, folder / runs.WEIGHTS)


def gallery(folder: Path) -> Gallery:
    return fresh(galleries.open_gallery, folder, folder / galleries.GALLERY)


@lru_cache(maxsize=12)
def _embedded(gallery: Gallery, run: Run, changed: int) -> Embedded:
    return galleries.open_embedded(gallery, run)


def stored_vectors(gallery: Gallery, run: Run) -> Embedded | None:
    file = galleries.find_vectors(gallery, run)
    return _embedded(gallery, run, stamp(file)) if file else None


@lru_cache(maxsize=8)
def _watcher(gallery: Gallery, changed: int) -> Watcher:
    return Watcher(gallery)


def watcher(gallery: Gallery) -> Watcher:
    return _watcher(gallery, stamp(gallery.folder / galleries.GALLERY))


def embedded(gallery: Gallery, run: Run) -> Embedded | None:
    """None where there are no vectors, or where they would show what the dataset no longer holds."""
    changes = watcher(gallery).changes()
    return None if changes and changes.outdates_results else stored_vectors(gallery, run)


def results(*kinds: str) -> dict[str, Results]:
    """The results files of these kinds. One that cannot be read is reported, and hides no other."""
    found = {}
    for name, folder in list_results().items():
        with errors_shown():
            found[name] = fresh(Results.read, folder / RESULTS)
    return {name: one for name, one in found.items() if one.kind in kinds}


@lru_cache(maxsize=1024)
def _thumbnail(path: Path, changed: tuple[int, ...]) -> bytes:
    return jpeg(fitted(load_photo(path), 360))


def thumbnail(path: Path) -> bytes:
    return _thumbnail(path, tuple(memo.stamp(path)))


def thumbnail_url(gallery: Gallery, row: int) -> str:
    """The stored thumbnail. The built-in gallery has none, nor has one of an earlier release until it is updated."""
    if stored := thumbnails.stored_thumbnail(gallery.folder, gallery.table["picture"].iat[row]):
        return f"data:{thumbnails.MIME};base64,{base64.b64encode(stored).decode()}"
    return jpeg_url(thumbnail(gallery.path(row)))


def scored_picture(photo: ScoredPhoto, folder: Path = Path()) -> bytes | str:
    """Its thumbnail, or why there is none."""
    path = folder / photo.path
    try:
        if path.is_file() and file_digest(path) == photo.digest:
            return thumbnail(path)
    except EaanError as error:
        return without_paths(str(error))
    return f"{path.name} has been moved or changed since it was scored."
