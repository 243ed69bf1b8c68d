"""Keeping the feature cache within its limit, and giving back what removed items and killed jobs took. No torch here.

Each index notes which item used which records, and when. Records are moved only while no process reads them.
"""

import json
import os
import sqlite3
import time
import weakref
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from eaan.errors import EaanError
from eaan.files import claimed_items, digest, discard
from eaan.home import cache_dir
from eaan.manifest import Manifest

VALUES, INDEX, READERS = "values.f16", "index.sqlite", "readers.sqlite"
LIMIT_GB = 20


def limit_bytes() -> float:
    value = os.environ.get("EAAN_CACHE_GB") or LIMIT_GB
    with suppress(ValueError):
        if float(value) >= 0:
            return 1e9 * float(value)
    raise EaanError(f"EAAN_CACHE_GB is {value!r}. Set it to a number of gigabytes, or unset it.")


class ReadLock:
    """No record of the folder moves while this lives. It is SQLite's shared lock, which also ends with the process."""

    def __init__(self, folder: Path) -> None:
        reader = sqlite3.connect(folder / READERS, timeout=600, isolation_level=None, check_same_thread=False)
        weakref.finalize(self, reader.close)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sqlite_master").fetchall()


def note_use(index: sqlite3.Connection, keys: Sequence[str]) -> None:
    """For the item that is being written, if there is one."""
    item = next(map(str, claimed_items()), "")
    with index:
        index.execute("CREATE TABLE IF NOT EXISTS uses (name TEXT PRIMARY KEY, item, time, keys)")
        name, now = digest([item, keys]), time.time()
        if not index.execute("UPDATE uses SET time = ? WHERE name = ?", (now, name)).rowcount:
            index.execute("INSERT INTO uses VALUES (?, ?, ?, ?)", (name, item, now, json.dumps(keys)))


class _Record(NamedTuple):
    start: int
    end: int


@dataclass
class _Store:
    """One encoder's folder."""

    folder: Path
    finished: dict[str, _Record] = field(default_factory=dict)  # in the file's order
    kept: set[str] = field(default_factory=set)


class _Use(NamedTuple):
    time: float
    item: str
    name: str
    keys: list[str]
    store: _Store


def trim() -> int:
    """Drop unfinished records, removed items' and, past the limit, the least recently used. Returns the bytes freed.

    The latest item keeps all of its records, so that a large job can resume.
    """
    files = Manifest(cache_dir().resolve(), "cache").files()
    stores = [_Store(file.parent) for file in files if file.name == VALUES]
    uses = sorted((use for store in stores for use in _read(store)), key=lambda use: -use.time)
    uses = [use for use in uses if not use.item or Path(use.item).exists()]
    room, kept_uses = limit_bytes(), []
    for use in uses:
        new = {key for key in use.keys if key in use.store.finished} - use.store.kept
        size = 2 * sum(use.store.finished[key].end - use.store.finished[key].start for key in new)
        if size <= room or (use.item and use.item == uses[0].item):
            room -= size
            use.store.kept |= new
            kept_uses.append(use)
    return sum(_compact(store, {use.name for use in kept_uses if use.store is store}) for store in stores)


def _read(store: _Store) -> list[_Use]:
    """A folder without uses is damaged, or an earlier version's, and keeps nothing."""
    with suppress(OSError, sqlite3.Error), closing(sqlite3.connect(store.folder / INDEX, timeout=600)) as index:
        rows = index.execute("SELECT key, start, done FROM records ORDER BY start").fetchall()
        size = (store.folder / VALUES).stat().st_size // 2
        ends = [start for _, start, _ in rows[1:]] + [size]
        store.finished = {row[0]: _Record(row[1], end) for row, end in zip(rows, ends, strict=False) if row[2]}
        uses = index.execute("SELECT time, item, name, keys FROM uses")
        return [_Use(when, item, name, json.loads(keys), store) for when, item, name, keys in uses]
    return []


def _compact(store: _Store, uses: set[str]) -> int:
    file = store.folder / VALUES
    with suppress(OSError, sqlite3.Error):  # it is being read, or cannot be written
        size = file.stat().st_size
        records = {key: record for key, record in store.finished.items() if key in store.kept}
        freed = size - 2 * sum(end - start for start, end in records.values())
        if freed <= 0:
            return 0
        with closing(sqlite3.connect(store.folder / READERS, timeout=0, isolation_level=None)) as readers:
            readers.execute("BEGIN EXCLUSIVE")
            now = _Store(store.folder)
            _read(now)
            if now.finished != store.finished:  # another process was at work meanwhile
                return 0
            if records:
                _move_down(store.folder, records, uses)
            else:
                discard(store.folder / INDEX)
                discard(file)
        return freed
    return 0


def _move_down(folder: Path, records: dict[str, _Record], uses: set[str]) -> None:
    """In place, so it needs no room. Until the end the index lists no record, so a kill only loses them."""
    with closing(sqlite3.connect(folder / INDEX, timeout=600)) as index, (folder / VALUES).open("r+b") as values:
        lengths = dict(index.execute("SELECT key, length FROM records"))
        with index:
            index.execute("DELETE FROM records")
            names = [name for (name,) in index.execute("SELECT name FROM uses") if name not in uses]
            index.executemany("DELETE FROM uses WHERE name = ?", zip(names))
        rows, place = [], 0
        for key, (start, end) in records.items():
            if start != place:
                values.seek(2 * start)
                data = values.read(2 * (end - start))
                values.seek(2 * place)
                values.write(data)
            rows.append((key, place, lengths[key]))
            place += end - start
        values.truncate(2 * place)
        os.fsync(values.fileno())
        with index:
            index.executemany("INSERT INTO records VALUES (?, ?, ?, 1)", rows)
