"""The process in which FAISS runs: it reads calls from its standard input, and answers on its standard output.

FAISS and torch each bundle an OpenMP runtime, and two in one process can crash it on macOS. So only
`eaan.explore.index` starts this module, and nothing imports it.
"""

import os
import pickle
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import psutil

from eaan.errors import EaanError
from eaan.explore.index import LONGEST_SHORTLIST, index_file, load_vectors
from eaan.files import write_bytes
from eaan.metrics.retrieval import unit

RECALL = 0.995  # of the ten nearest, which an index is tuned to reach
TUNING_QUERIES = 200  # from each space
_CHUNK = 100_000


def build(vectors_file: Path, space: str, rows: np.ndarray, query_spaces: list[str]) -> None:
    """An inverted file of 4-bit product codes, which FAISS scans with SIMD look-ups."""
    stored, random = load_vectors(vectors_file, space), np.random.default_rng(0)
    dim, lists = stored.shape[1], int(len(rows) ** 0.5)
    codes = dim if dim % 2 else dim // 2
    index = faiss.index_factory(dim, f"IVF{lists},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter = 10
    index.train(unit(stored[random.permutation(rows)[: 40 * lists]].astype(np.float32)))

    # Queries come from the other spaces too, and texts lie furthest from the photos' clusters.
    sample = random.choice(rows, TUNING_QUERIES)
    queries = np.vstack([load_vectors(vectors_file, name)[sample] for name in query_spaces]).astype(np.float32)
    queries = unit(queries[queries.any(axis=1)])
    exact = faiss.ResultHeap(len(queries), 11, keep_max=True)
    for first in range(0, len(rows), _CHUNK):
        chunk = rows[first : first + _CHUNK]
        vectors = unit(stored[chunk].astype(np.float32))
        index.add_with_ids(vectors, chunk)
        cosines, places = faiss.knn(queries, vectors, 11, faiss.METRIC_INNER_PRODUCT)
        exact.add_result(cosines, chunk[places])
    exact.finalize()
    _tune_probes(index, queries, exact.I[:, 1:])  # less the query itself
    write_bytes(index_file(vectors_file, space), faiss.serialize_index(index).tobytes())  # faiss#3073: no paths


def _tune_probes(index: faiss.IndexIVF, queries: np.ndarray, nearest: np.ndarray) -> None:
    """Probe the fewest lists that reach the recall, or that come as near to it as all lists do."""

    def recall(probes: int) -> float:
        index.nprobe = probes
        shortlists = index.search(queries, LONGEST_SHORTLIST)[1]
        return float((shortlists[:, None] == nearest[..., None]).any(axis=2).mean())

    goal, probes = RECALL * recall(index.nlist), 1
    while recall(probes) < goal:
        probes = min(index.nlist, int(1.5 * probes) + 1)


@lru_cache(maxsize=6)
def _open(file: str, changed: int) -> faiss.IndexIVF | None:
    try:
        return faiss.deserialize_index(np.fromfile(file, np.uint8))
    except (RuntimeError, MemoryError):
        return None


def shortlist(file: str, changed: int, queries: np.ndarray, count: int, bitmap: np.ndarray | None) -> Any:
    """Each query's best estimated cosines and their rows, padded with -1. None if the index is damaged."""
    index, options = _open(file, changed), None
    if index is None or index.d != queries.shape[1]:
        return None
    if bitmap is not None:  # a filter's survivors may all lie far away, so every list is scanned
        selector = faiss.IDSelectorBitmap(bitmap)
        share = np.bitwise_count(bitmap).sum() / index.ntotal
        options = faiss.SearchParametersIVF(sel=selector, nprobe=index.nprobe if share > 0.99 else index.nlist)
    return index.search(queries, min(count, index.ntotal), params=options)


def _end_with_parent() -> None:
    """A killed job must not leave an index being built."""
    psutil.Process(os.getppid()).wait()
    os._exit(0)


def _serve() -> None:
    calls, answers = sys.stdin.buffer, sys.stdout.buffer
    while calls.peek(1):  # type: ignore[union-attr]
        name, arguments = pickle.load(calls)
        try:
            answer = {"build": build, "shortlist": shortlist}[name](*arguments)  # type: ignore[operator]
        except (EaanError, OSError) as error:
            answer = error
        answers.write(pickle.dumps(answer))
        answers.flush()


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _serve()
