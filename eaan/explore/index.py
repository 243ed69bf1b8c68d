"""Nearest neighbours by cosine: exact in NumPy or, among many vectors, from a shortlist that FAISS draws up."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from eaan.errors import EaanError
from eaan.metrics.retrieval import unit

EXACT_LIMIT = 50_000  # up to this many vectors, search is exact
SHORTLIST, LONGEST_SHORTLIST = 64, 1024  # candidates that an index gives, which are then scored exactly
_ERRORS_APART = 1.5
_QUERIES_AT_ONCE = 256
_HELPER_TURN = threading.Lock()
Nearest = tuple[np.ndarray, np.ndarray]  # rows and their cosines, the nearest first


def index_file(vectors_file: Path, space: str) -> Path:
    return vectors_file.with_suffix(f".{space}.faiss")


def load_vectors(vectors_file: Path, space: str) -> np.ndarray:
    with safe_open(vectors_file, "np") as file:
        return file.get_tensor(space)


class _Loaded:
    def __init__(self, vectors_file: Path, space: str) -> None:
        self.stored = load_vectors(vectors_file, space)
        self.index_file = str(index_file(vectors_file, space))

    @cached_property
    def units(self) -> np.ndarray:
        return unit(self.stored.astype(np.float32))


@lru_cache(maxsize=6)
def _versions(vectors_file: Path, space: str) -> dict[int, _Loaded]:
    return {}


def _loaded(vectors_file: Path, space: str) -> _Loaded:
    """Only a file's latest version is kept, since a gallery is saved many times while it is embedded."""
    versions, changed = _versions(vectors_file, space), vectors_file.stat().st_mtime_ns
    loaded = versions.get(changed)
    if loaded is None:
        versions.clear()
        loaded = versions[changed] = _Loaded(vectors_file, space)
    return loaded


def stored_vectors(vectors_file: Path, space: str) -> np.ndarray:
    """As they are stored, (n, d). The array is shared, and must not be changed."""
    return _loaded(vectors_file, space).stored


def build_index(vectors_file: Path, space: str, rows: np.ndarray, query_spaces: Sequence[str]) -> None:
    """Store an index of these rows beside the vectors, if they are too many for exact search."""
    if len(rows) > EXACT_LIMIT:
        _in_helper("build", vectors_file, space, rows, list(query_spaces))


def search(
    vectors_file: Path, space: str, queries: np.ndarray, count: int, allowed: np.ndarray | None = None
) -> list[Nearest]:
    """For each query, its nearest vectors. `allowed` is a mask over the rows."""
    if not np.isfinite(queries).all():
        raise EaanError("The query's vector is not finite, so it has no neighbours.")
    loaded, queries = _loaded(vectors_file, space), unit(queries.astype(np.float32))
    if queries.shape[1] != loaded.stored.shape[1]:
        raise EaanError("The query and the gallery were embedded by different runs.")
    found = _by_index(loaded, queries, count, allowed, max(SHORTLIST, 4 * count))
    return nearest(loaded.units, queries, count, allowed) if found is None else found


def _by_index(
    loaded: _Loaded, queries: np.ndarray, count: int, allowed: np.ndarray | None, depth: int
) -> list[Nearest] | None:
    """A shortlist is lengthened until its last estimate is too low for the error of estimates to matter."""
    shortlists = _shortlists(loaded.index_file, queries, depth, allowed)
    if shortlists is None:
        return None
    found: list[Nearest] = []
    for query, estimates, shortlist in zip(queries, *shortlists, strict=True):
        rows = shortlist[shortlist >= 0]
        vectors = loaded.stored[rows].astype(np.float32)
        cosines = vectors @ query / np.sqrt(np.vecdot(vectors, vectors)).clip(min=1e-12)
        order, longer = (-cosines).argsort()[:count], None
        if len(rows) == depth < LONGEST_SHORTLIST:
            errors = cosines - estimates
            if cosines[order[-1]] - estimates[-1] < _ERRORS_APART * (errors @ errors / depth) ** 0.5:
                longer = _by_index(loaded, query[None], count, allowed, 4 * depth)
        found += longer or [(rows[order], cosines[order])]
    return found


def nearest(units: np.ndarray, queries: np.ndarray, count: int, allowed: np.ndarray | None = None) -> list[Nearest]:
    """Exact search among unit vectors, by unit queries."""
    rows, found = np.arange(len(units)) if allowed is None else np.flatnonzero(allowed), []
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        for every in queries[first : first + _QUERIES_AT_ONCE] @ units.T:
            cosines = every if allowed is None else every[rows]
            best = np.argpartition(-cosines, count)[:count] if count < len(rows) else np.arange(len(rows))
            best = best[np.lexsort((best, -cosines[best]))]
            found.append((rows[best], cosines[best]))
    return found


def _shortlists(file: str, queries: np.ndarray, count: int, allowed: np.ndarray | None) -> Any:
    """Estimated cosines and rows. None where there is no index, or a damaged one, which only costs time."""
    try:
        changed = os.stat(file).st_mtime_ns  # noqa: PTH116 (building a Path is a tenth of a search)
    except FileNotFoundError:
        return None
    bitmap = None if allowed is None else np.packbits(allowed, bitorder="little")
    return _in_helper("shortlist", file, changed, queries, count, bitmap)


@cache
def _helper() -> Any:
    """Plain pipes: a round trip through an executor's threads and queues takes longer than the search."""
    command = [sys.executable, "-P", "-m", "eaan.explore.faiss_process"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _in_helper(name: str, *arguments: Any) -> Any:
    with _HELPER_TURN:
        helper = _helper()
        try:
            helper.stdin.write(pickle.dumps((name, arguments)))
            helper.stdin.flush()
            answer = pickle.load(helper.stdout)
        except BaseException as error:  # after an interrupt too, or the next call would get this one's answer
            helper.kill()
            _helper.cache_clear()
            if isinstance(error, OSError | EOFError):
                raise EaanError("The process that holds the search index ended. Try again.") from None
            raise
    if isinstance(answer, Exception):
        raise answer
    return answer
