"""Multi-label measures, in percent."""

import numpy as np


def average_precision(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each class's average precision: (n, classes) to (classes,), NaN for a class with no positive.

    With `weights` of shape (draws, n), which count each row, it gives (draws, classes). That makes a
    bootstrap cost one sort, where scikit-learn would sort again for each draw.
    """
    counts = np.ones((1, len(truth))) if weights is None else weights
    result = np.empty((len(counts), truth.shape[1]))
    for column, (positive, score) in enumerate(zip(truth.T, scores.T, strict=True)):
        order = np.argsort(-score)
        ranked, hits = counts[:, order], np.flatnonzero(positive[order])
        last_tied = np.searchsorted(-score[order], -score[order][hits], side="right") - 1
        found = ranked[:, hits].cumsum(1)[:, np.searchsorted(hits, last_tied, side="right") - 1]
        precision = found / np.maximum(ranked.cumsum(1)[:, last_tied], 1)
        with np.errstate(invalid="ignore"):
            result[:, column] = (precision * ranked[:, hits]).sum(1) / ranked[:, hits].sum(1)
    return result[0] if weights is None else result


def mean_average_precision(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A draw that holds no positive of any class says nothing, and gets the value of all the rows."""
    precisions = average_precision(truth, scores, weights)
    if weights is not None and (empty := np.isnan(precisions).all(1)).any():
        precisions[empty] = average_precision(truth, scores)
    return 100 * np.nanmean(precisions, axis=-1)


def precision_recall_f1(truth: np.ndarray, chosen: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Micro and macro figures for each row of `weights`.

    Macro-F1 is the mean of the classes' F1. The paper's tables have the F1 of macro-P and macro-R, which is higher.
    """
    hits, guessed, real = (weights @ table.astype(weights.dtype) for table in (truth & chosen, chosen, truth))
    figures = {}
    for name, top, bottom in (("P", hits, guessed), ("R", hits, real), ("F1", 2 * hits, guessed + real)):
        figures[f"micro-{name}"] = 100 * top.sum(1) / np.maximum(bottom.sum(1), 1)
        figures[f"macro-{name}"] = 100 * (top / np.maximum(bottom, 1)).mean(1)
    precision, recall = figures["macro-P"], figures["macro-R"]
    figures["macro-F1 of the means"] = 2 * precision * recall / np.maximum(precision + recall, 1e-9)
    return figures
