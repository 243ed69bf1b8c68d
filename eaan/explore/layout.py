"""The two-dimensional map: a quick layout, UMAP's, and the place of a new point."""

import warnings

import numpy as np

from eaan.metrics.retrieval import unit

NEIGHBOURS = 15
FEWEST = 20  # below this, UMAP has too little to go on, and the principal components are drawn
PLACED_FROM = 5


def principal_plane(vectors: np.ndarray) -> np.ndarray:
    centred = unit(vectors) - unit(vectors).mean(0)
    sample = centred[:: 1 + len(centred) // 5000]
    plane = centred @ np.linalg.eigh(sample.T @ sample)[1][:, :-3:-1]
    return (10 * plane / max(np.abs(plane).max(), 1e-9)).astype(np.float32)


def umap_layout(vectors: np.ndarray, neighbours: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Coordinates from each vector's nearest neighbours, itself first. Never call this in the server."""
    from umap import UMAP  # compiles for a minute or more on its first use

    start = principal_plane(vectors) + np.random.default_rng(0).normal(0, 1e-3, (len(vectors), 2))
    known = neighbours, np.maximum(1 - cosines, 0).astype(np.float32)
    mapper = UMAP(
        NEIGHBOURS,
        metric="cosine",
        min_dist=0.3,
        init=start,
        random_state=0,
        n_jobs=1,
        precomputed_knn=known,
        force_approximation_algorithm=True,
        compatibility_layout=True,
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that `transform` is unavailable
        return mapper.fit_transform(vectors).astype(np.float32)


def place(points: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """Where a new point goes, given its nearest neighbours' points, nearest first.

    A plain mean could land between two clusters, so neighbours far from the nearest one count for less.
    """
    distances = np.linalg.norm(points - points[0], axis=1)
    weights = np.exp(20 * (cosines - cosines[0])) / (1 + distances**2)
    return weights @ points / weights.sum()
