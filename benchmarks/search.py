"""Search over a million synthetic vectors."""

from collections.abc import Iterator

import numpy as np
from safetensors.numpy import save_file

from benchmarks.timing import Ratio, medians
from eaan.explore import index
from eaan.explore.gallery import BUILT_IN, find_gallery, open_embedded
from eaan.home import workspace
from eaan.metrics.retrieval import unit
from eaan.workspace.runs import find_run


def synthetic_vectors(count: int) -> np.ndarray:
    """Clustered like real ones: topics blend the gallery's vectors, and points scatter with its covariance."""
    real, random = (
        open_embedded(find_gallery(BUILT_IN), find_run("default")).vectors("joint", 1000),
        np.random.default_rng(0),
    )
    spread = (real - real.mean(0)) / np.float32(len(real) ** 0.5)
    topics = (
        real[random.integers(len(real), size=5000)]
        + 0.6 * random.standard_normal((5000, len(real)), np.float32) @ spread
    )
    chunks = (
        topics[random.integers(len(topics), size=len(rows))]
        + 0.6 * random.standard_normal((len(rows), len(real)), np.float32) @ spread
        for rows in np.array_split(np.arange(count), 20)
    )
    return np.vstack([unit(chunk).astype(np.float16) for chunk in chunks])


def searching() -> Iterator[Ratio]:
    stored, file = synthetic_vectors(1_000_100), workspace() / "vectors.safetensors"
    save_file({"joint": stored[100:]}, file)
    index.build_index(file, "joint", np.arange(len(stored) - 100), ["joint"])
    vectors, queries = unit(stored[100:].astype(np.float32)), stored[:100].astype(np.float32)
    found, exact = [], []
    ours, theirs = medians(
        lambda: found.append(index.search(file, "joint", queries[len(found)][None], 10)[0][0]),
        lambda: exact.append(np.argpartition(-(vectors @ queries[len(exact)]), 10)[:10]),
        repeats=len(queries) - 1,
    )
    recall = np.mean([np.isin(best, rows) for best, rows in zip(exact, found, strict=True)])
    work = f"Search 1,000,000 synthetic vectors, at recall@10 {recall:.3f}"
    yield Ratio(work, ours, "exact NumPy search", theirs, "at least 30× faster, at 0.99")
