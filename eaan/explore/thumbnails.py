"""A gallery's thumbnails, by their pictures' digests. They share one SQLite file, since each is about a disk block."""

import io
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from PIL import Image

from eaan.errors import DiskFull
from eaan.files import discard, list_as_ours

THUMBNAILS = "thumbnails.sqlite"
FILES = (THUMBNAILS, f"{THUMBNAILS}-journal")
SIDE, USUAL_BYTES = 288, 5500
MIME = "image/avif"  # half the size of JPEG at this quality


def thumbnail_of(photo: Image.Image) -> bytes:
    small, file = photo.copy(), io.BytesIO()
    small.thumbnail((SIDE, SIDE))
    small.save(file, "AVIF", quality=45, speed=9, max_threads=1)
    return file.getvalue()


def _reading(folder: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{(folder / THUMBNAILS).resolve().as_uri()}?mode=ro", uri=True, timeout=1))


def stored_thumbnail(folder: Path, picture: str) -> bytes | None:
    with suppress(sqlite3.Error), _reading(folder) as database:
        for (data,) in database.execute("SELECT avif FROM thumbnails WHERE picture = ?", [picture]):
            return data
    return None


def stored_pictures(folder: Path) -> set[str]:
    """For the process that has claimed the folder. A damaged file is deleted, so that it is made again."""
    if (folder / THUMBNAILS).exists():
        with suppress(sqlite3.DatabaseError), _writing(folder) as database:
            return {picture for (picture,) in database.execute("SELECT picture FROM thumbnails")}
        discard(folder / THUMBNAILS)
    return set()


@contextmanager
def _writing(folder: Path) -> Iterator[sqlite3.Connection]:
    for name in FILES:
        list_as_ours(folder / name)
    try:
        with closing(sqlite3.connect(folder / THUMBNAILS, timeout=60)) as database, database:
            database.execute("PRAGMA page_size = 1024")  # larger pages would be left part empty
            database.execute("PRAGMA auto_vacuum = FULL")
            database.execute("CREATE TABLE IF NOT EXISTS thumbnails (picture TEXT PRIMARY KEY, avif BLOB)")
            yield database
    except sqlite3.OperationalError as error:
        raise DiskFull(f"{folder / THUMBNAILS} could not be written: {error}.") from None


def store_thumbnails(folder: Path, thumbnails: Mapping[str, bytes]) -> None:
    if thumbnails:
        with _writing(folder) as database:
            database.executemany("REPLACE INTO thumbnails VALUES (?, ?)", thumbnails.items())


def keep_thumbnails(folder: Path, pictures: Iterable[str]) -> None:
    """Delete all others."""
    if others := stored_pictures(folder).difference(pictures):
        with _writing(folder) as database:
            database.executemany("DELETE FROM thumbnails WHERE picture = ?", zip(others))
