"""The feature cache: for each encoder, one memory-mapped file of float16 records and an index by content.

A record is a pooled vector followed by its tokens. Room for all missing records is reserved before any is
computed, and a record counts only once it is on disk, so an interrupted extraction goes on where it stopped.
A record never ends in zero bits (a last value of 0 is stored as −0), which tells it from room that lost its contents.
Whatever is lost, of the values or the index, is computed again.
"""

import errno
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from rich.filesize import decimal
from torch import Tensor

from eaan.encoders.base import Encoded, nearest_regions
from eaan.encoders.cache_space import INDEX, READERS, VALUES, ReadLock, note_use
from eaan.encoders.spec import EncoderSpec
from eaan.errors import EaanError
from eaan.files import digest, free_bytes, list_as_ours
from eaan.home import cache_dir

LAYOUT = 2  # raise this when a record changes, or what an encoder computes from the same spec
_SPARE_BYTES = 200_000_000
_DAMAGED = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR  # the last: not our table
_REMEDY = "Free some space, clear the cache, or set EAAN_HOME to another disk."
_Count = TypeVar("_Count", int, np.ndarray)


@dataclass(frozen=True)
class Features:
    """Some records of the cache, in a given order. Only the rows asked for are read into memory."""

    spec: EncoderSpec
    values: np.ndarray  # the whole mapped file
    starts: np.ndarray  # (n,)
    lengths: np.ndarray  # (n,) tokens in each record
    lock: ReadLock | None = None  # keeps the records in their places

    def __len__(self) -> int:
        return len(self.starts)

    def select(self, rows: np.ndarray | slice) -> "Features":
        return replace(self, starts=self.starts[rows], lengths=self.lengths[rows])

    def swapped(self, where: np.ndarray, other: "Features") -> "Features":
        """These records, with those of `other` (from the same encoder) in their place where `where` is set."""
        starts, lengths = (np.where(where, other.starts, self.starts), np.where(where, other.lengths, self.lengths))
        return replace(self, values=max(self.values, other.values, key=len), starts=starts, lengths=lengths)

    def take_regions(self, positions: np.ndarray, grid: int) -> Encoded:
        """Only these regions of every photo. The positions are in order, on a grid that may be another encoder's."""
        own = nearest_regions(self.spec.grid, grid)[positions]
        windows = np.lib.stride_tricks.sliding_window_view(self.values, self.spec.token_dim)
        tokens = torch.from_numpy(windows[self.starts[:, None] + self.spec.pooled_dim + own * self.spec.token_dim])
        mask = torch.ones(tokens.shape[:2], dtype=torch.bool)
        return Encoded(self.pooled(), tokens, mask, grid if len(positions) == grid**2 else 0)

    def pooled(self, rows: np.ndarray | slice = slice(None)) -> Tensor:
        windows = np.lib.stride_tricks.sliding_window_view(self.values, self.spec.pooled_dim)
        return torch.from_numpy(windows[self.starts[rows]]).float()

    def take(self, rows: np.ndarray | slice) -> Encoded:
        starts, lengths, size = self.starts[rows] + self.spec.pooled_dim, self.lengths[rows], self.spec.token_dim
        longest = lengths.max()
        values = np.empty((len(starts), longest * size), dtype=np.float16)
        for row, start, end in zip(values, starts, lengths * size, strict=True):
            row[:end], row[end:] = self.values[start : start + end], 0
        tokens = torch.from_numpy(values).view(len(starts), longest, size)
        return Encoded(
            self.pooled(rows), tokens, torch.from_numpy(np.arange(longest) < lengths[:, None]), self.spec.grid
        )


def cached(
    spec: EncoderSpec,
    features_key: str,
    keys: Sequence[str],
    length: Callable[[str], int],
    compute: Callable[[list[str]], Iterator[Encoded]],
) -> Features:
    """The records for `keys`. `length` counts a missing record's tokens; `compute` yields them in order."""
    if not keys:
        return Features(spec, np.zeros(spec.pooled_dim, np.float16), *np.zeros((2, 0), np.int64))
    folder = _folder(spec, features_key)
    with suppress(OSError):  # a cache that cannot be written may hold them all already
        for name in (INDEX, VALUES, READERS):
            list_as_ours(folder / name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            return _complete(folder, spec, keys, length, compute)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                raise
            (folder / INDEX).unlink(missing_ok=True)
            return _complete(folder, spec, keys, length, compute)
    except (OSError, sqlite3.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise EaanError(f"The features could not be kept in {cache_dir()}: {reason}. {_REMEDY}") from error


def _folder(spec: EncoderSpec, features_key: str) -> Path:
    return cache_dir() / "features" / f"{spec.kind}-{digest([LAYOUT, features_key])[:12]}"


def uncached(spec: EncoderSpec, features_key: str, keys: Sequence[str]) -> set[str]:
    """The keys that have no finished record."""
    folder, records = _folder(spec, features_key), {}
    if (folder / INDEX).exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / INDEX, timeout=600)) as index:
            records = _look_up(index, folder / VALUES, spec, keys)
    return set(keys) - {key for key, (_, _, done) in records.items() if done}


def require_room(size: int) -> None:
    """Refuse features of this many bytes, if they would fill the cache's disk."""
    free = free_bytes(cache_dir())
    if size + _SPARE_BYTES > free:
        raise EaanError(
            f"The features need {decimal(size)} in {cache_dir()}, and {decimal(_SPARE_BYTES)} must stay free, "
            f"where {decimal(free)} is free now. {_REMEDY}"
        )


def _complete(
    folder: Path,
    spec: EncoderSpec,
    keys: Sequence[str],
    length: Callable[[str], int],
    compute: Callable[[list[str]], Iterator[Encoded]],
) -> Features:
    file, lock = folder / VALUES, ReadLock(folder)
    with closing(sqlite3.connect(folder / INDEX, timeout=600)) as index:
        index.execute("CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, start, length, done)")
        records = _look_up(index, file, spec, keys)
        with suppress(sqlite3.OperationalError):  # a cache that cannot be written
            note_use(index, keys)
        if new := {key: length(key) for key in dict.fromkeys(keys) if key not in records}:
            _reserve(index, file, spec, new)
            records = _look_up(index, file, spec, keys)
        starts, lengths, done = np.array([records[key] for key in keys], dtype=np.int64).T
        values = np.memmap(file, np.float16, "r", shape=_stored(file)).view(np.ndarray)
        lasts = _end(spec, starts, lengths) - 1
        done[done == 1] = values.view(np.uint16)[lasts[done == 1]] != 0
        if missing := {keys[row]: int(starts[row]) for row in np.flatnonzero(done == 0).tolist()}:
            _fill(index, file, list(missing.items()), compute(list(missing)))
            if _stored(file) < len(values) or not values.view(np.uint16)[lasts].all():
                raise EaanError(f"{file} was changed while features were being written to it. Start again.")
    return Features(spec, values, starts, lengths, lock)


def _end(spec: EncoderSpec, start: _Count, length: _Count) -> _Count:
    return start + spec.pooled_dim + length * spec.token_dim


def _stored(file: Path) -> int:
    """How many values the file has room for."""
    return file.stat().st_size // 2 if file.exists() else 0


def _look_up(
    index: sqlite3.Connection, file: Path, spec: EncoderSpec, keys: Sequence[str]
) -> dict[str, tuple[int, int, int]]:
    """The start, length and state of each record that lies within the file."""
    rows: list[tuple[str, int, int, int]] = []
    for first in range(0, len(keys), 900):  # SQLite limits the values in one statement
        some = keys[first : first + 900]
        rows += index.execute(
            f"SELECT key, start, length, done FROM records WHERE key IN ({','.join('?' * len(some))})", some
        )
    stored = _stored(file)
    return {key: (start, length, done) for key, start, length, done in rows if _end(spec, start, length) <= stored}


def _reserve(index: sqlite3.Connection, file: Path, spec: EncoderSpec, new: dict[str, int]) -> None:
    with index:  # committed before the file grows again, and hides that these records were cut off
        index.execute("BEGIN IMMEDIATE")
        sizes = spec.pooled_dim, spec.token_dim, _stored(file)
        index.execute("DELETE FROM records WHERE start + ? + length * ? > ?", sizes)
    with index:
        index.execute("BEGIN IMMEDIATE")  # one process at a time extends the file
        last = index.execute("SELECT start, length FROM records ORDER BY rowid DESC LIMIT 1").fetchone()
        if last is None:
            file.unlink(missing_ok=True)  # not written over, since another process may have it mapped
            file.touch()
        end = _end(spec, *last) if last else 0
        for key, length in new.items():
            if index.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, 0)", (key, end, length)).rowcount:
                end = _end(spec, end, length)
        _extend(file, 2 * end)


def _extend(file: Path, size: int) -> None:
    present = file.stat().st_size
    if size <= present:
        return
    require_room(size - present)
    # Not opened for appending: where a file system cannot allocate, as on NFSv3, glibc reads and writes each block.
    with file.open("r+b") as values:
        try:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(values.fileno(), present, size - present)
        except OSError as error:
            if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):  # from other C libraries, on such file systems
                values.truncate(present)
                raise
        values.truncate(size)


def _fill(index: sqlite3.Connection, file: Path, places: list[tuple[str, int]], batches: Iterator[Encoded]) -> None:
    waiting = iter(places)
    with file.open("r+b") as values:
        for batch in batches:
            written = []
            for pooled, tokens, mask, (key, start) in zip(
                batch.pooled, batch.tokens, batch.mask, waiting, strict=False
            ):
                record = torch.cat([pooled, tokens[mask].flatten()]).half()
                if not record.isfinite().all():
                    raise EaanError("The encoder gave features that are not finite. Check its weights.")
                if record[-1] == 0:
                    record[-1] = -0.0
                values.seek(2 * start)
                values.write(record.numpy().data)
                written.append((key,))
            values.flush()
            os.fsync(values.fileno())
            with index:
                index.executemany("UPDATE records SET done = 1 WHERE key = ?", written)
