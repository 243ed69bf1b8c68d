"""A gallery's maps: a quick layout while it is embedded, UMAP's at the end, and places for a few new photos."""

from pathlib import Path

import numpy as np

from eaan.explore import index
from eaan.explore.arrays import VECTORS, Arrays, EmbeddingInfo
from eaan.explore.clusters import sample_of
from eaan.explore.layout import FEWEST, NEIGHBOURS, PLACED_FROM, place, principal_plane, umap_layout
from eaan.metrics.retrieval import unit
from eaan.progress import Progress

MOST_PLACED = 0.2  # of a map's photos; with more, UMAP draws it again


def rows_in(arrays: Arrays, space: str) -> np.ndarray:
    return np.flatnonzero(arrays["photo"].any(axis=1) if space == "photo" else ~np.isnan(arrays["match"]))


def expect_new(info: EmbeddingInfo, new: int, total: int) -> None:
    """Decide whether so many new photos can be placed on the maps as they are."""
    if info.placed + new > MOST_PLACED * total:
        info.provisional = total >= FEWEST


def extend_maps(arrays: Arrays, info: EmbeddingInfo) -> None:
    """Give every vector a place."""
    for space in VECTORS:
        points, rows = arrays[f"map.{space}"], rows_in(arrays, space)
        unplaced = np.isnan(points[rows, 0])
        new, known = rows[unplaced], sample_of(rows[~unplaced], index.EXACT_LIMIT)
        if not len(new):
            continue
        if info.provisional or len(known) < FEWEST:
            points[rows] = principal_plane(arrays[space][rows].astype(np.float32))
            info.provisional |= len(rows) >= FEWEST
            continue
        known_vectors, new_vectors = (unit(arrays[space][some].astype(np.float32)) for some in (known, new))
        for row, (nearest, cosines) in zip(new, index.nearest(known_vectors, new_vectors, PLACED_FROM), strict=True):
            points[row] = place(points[known[nearest]], cosines)
        info.placed += len(new) if space == "photo" else 0


def finish_maps(file: Path, arrays: Arrays, info: EmbeddingInfo, progress: Progress) -> None:
    """`file` holds these vectors, and UMAP gets its neighbours from there."""
    for done, space in enumerate(VECTORS):
        progress("Drawing maps", done, len(VECTORS))
        rows = rows_in(arrays, space)
        if len(rows) >= FEWEST:
            vectors = arrays[space][rows].astype(np.float32)
            neighbours = _neighbours(file, space, vectors, rows, len(arrays["match"]))
            arrays[f"map.{space}"][rows] = umap_layout(vectors, *neighbours)
    info.provisional, info.placed = False, 0
    progress("Drawing maps", len(VECTORS), len(VECTORS))


def _neighbours(
    file: Path, space: str, vectors: np.ndarray, rows: np.ndarray, total: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `rows`' nearest among them, as UMAP takes them: -1 where there is none."""
    places = np.full(total, -1)
    places[rows] = np.arange(len(rows))
    neighbours, cosines = np.full((len(rows), NEIGHBOURS), -1), np.full((len(rows), NEIGHBOURS), -np.inf)
    for row, (found, scores) in enumerate(index.search(file, space, vectors, NEIGHBOURS, places >= 0)):
        neighbours[row, : len(found)], cosines[row, : len(found)] = places[found], scores
    return neighbours, cosines
