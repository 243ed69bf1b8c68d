"""Recall at k, as papers on photo and text retrieval count it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import comb

_CHUNK = 512  # queries at once


def recall_at(scores: np.ndarray, queries: np.ndarray, items: np.ndarray, cutoffs: Sequence[int]) -> np.ndarray:
    """(queries, cutoffs): whether an item with the query's own id is among its first k. `scores` is (queries, items).

    Identical captions tie, and a sort would break the tie by their order in the file. This is the mean over all orders.
    """
    found = np.empty((len(queries), len(cutoffs)))
    for start in range(0, len(queries), _CHUNK):
        rows = slice(start, start + _CHUNK)
        table, own = np.where(np.isnan(scores[rows]), -np.inf, scores[rows]), queries[rows, None] == items
        best = np.where(own, table, -np.inf).max(1, keepdims=True)
        tied, tied_others = (table == best).sum(1, keepdims=True), ((table == best) & ~own).sum(1, keepdims=True)
        places_left = (np.array(cutoffs) - (table > best).sum(1, keepdims=True)).clip(0, tied)
        found[rows] = 1 - comb(tied_others, places_left) / comb(tied, places_left)
    return found
