"""The bootstrap over test photos. A measure gives its value, then its value on every draw."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

DRAWS = 200


def groups_of(keys: Sequence[Sequence[Hashable]]) -> np.ndarray:
    """For each row, the first row that it is linked to by shared keys, directly or through other rows."""
    first: dict[Hashable, int] = {}
    links = np.array([(row, first.setdefault(key, row)) for row, own in enumerate(keys) for key in own])
    graph = csr_array((np.ones(len(links)), links.T), shape=(len(keys), len(keys)))
    labels = connected_components(graph, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def resamples(groups: np.ndarray) -> np.ndarray:
    """How often each row counts, (1 + draws, n): first once each, then in each draw.

    A group's rows count as often as its first, so they come and go together, and all other rows keep their draws.
    """
    count = len(groups)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    return np.vstack([np.ones(count), draws[:, groups]]).astype(np.float32)


def percent(weights: np.ndarray, hits: np.ndarray, trials: np.ndarray | None = None) -> np.ndarray:
    """A rate for each row of `weights`. By default each photo is one trial."""
    trials = np.ones(len(hits)) if trials is None else trials
    totals = weights @ trials
    rates = 100 * (weights @ hits) / np.maximum(totals, 1)
    rates[totals == 0] = rates[0]  # a draw without a trial says nothing
    if not trials.any():
        return rates
    return with_least_spread(rates, weights[:, trials > 0], trials[trials > 0].mean())


def with_least_spread(values: np.ndarray, weights: np.ndarray, trials_each: float = 1) -> np.ndarray:
    """Spread the draws at least as far as one trial moves a rate. A score of 100 would else seem certain."""
    groups = len({column.tobytes() for column in weights.T})
    missing = (100 / (groups * trials_each)) ** 2 - np.var(values[1:])
    if missing <= 0:
        return values
    noise = np.random.default_rng(1).standard_normal(len(values) - 1)
    return values + np.r_[0, np.sqrt(missing) * (noise - noise.mean()) / noise.std()]
