"""The captions and labels of a gallery that fit their photos worst. All of it comes from stored vectors."""

import numpy as np
import pandas as pd

from eaan.explore.gallery import Embedded, can_compare
from eaan.metrics.retrieval import unit

FEWEST_PHOTOS = 3  # with a label, for the others to tell what it looks like
MOST_LABELS = 1000  # the commonest
_RIDGE, _CHUNK = 1.0, 10_000


def worst_captions(embedded: Embedded) -> pd.DataFrame:
    """Indexed by row, worst first: each photo's `doubtful` caption, and its `fit`.

    That is the cosine with the photo, which later captions have too, or the match score where a run has no such cosine.
    """
    rows, table = np.flatnonzero(embedded.captioned), embedded.gallery.table
    fits, captions = embedded.match[rows], table["caption"].iloc[rows].tolist()
    if can_compare(embedded.run, "photo", "text"):
        fits = np.vecdot(unit(embedded.vectors_of("photo", rows)), unit(embedded.vectors_of("text", rows)))
        for place in np.flatnonzero(embedded.later_fit[rows] < fits):
            row = rows[place]
            fits[place], captions[place] = embedded.later_fit[row], table["later"].iat[row][embedded.later_place[row]]
    return pd.DataFrame({"doubtful": captions, "fit": fits}, index=rows).sort_values("fit", kind="stable")


def unchecked_later_captions(embedded: Embedded) -> int:
    """How many embedded photos have later captions without a score."""
    has_later = embedded.gallery.table["later"].map(len).to_numpy() > 0
    return int((has_later & embedded.captioned & np.isnan(embedded.later_fit)).sum())


def worst_labels(embedded: Embedded) -> pd.DataFrame:
    """Indexed by row, worst first: each photo's `doubtful` label, a `likelier` one, and how far it is ahead as `fit`.

    A ridge regression from the other photos predicts each photo's labels, so their names need not mean anything.
    """
    labels = embedded.gallery.table["labels"][embedded.present("photo")].explode().dropna()
    counts = labels.value_counts()
    names = counts.index[counts >= FEWEST_PHOTOS][:MOST_LABELS]
    if not len(names):
        return pd.DataFrame({"doubtful": [], "likelier": [], "fit": []})
    rows, places = np.unique(labels.index, return_inverse=True)
    has, codes = np.zeros((len(rows), len(names)), bool), names.get_indexer(labels)
    has[places[codes >= 0], codes[codes >= 0]] = True
    vectors = unit(embedded.vectors_of("photo", rows))
    vectors = unit(vectors - vectors.mean(0))
    chunks = [slice(first, first + _CHUNK) for first in range(0, len(rows), _CHUNK)]
    shares = has.mean(0, dtype=np.float32)
    inverse = np.linalg.inv(vectors.T @ vectors + _RIDGE * np.eye(vectors.shape[1], dtype=np.float32))
    weights = inverse @ sum(vectors[chunk].T @ (has[chunk] - shares) for chunk in chunks)
    found = []
    for chunk in chunks:
        leverage = np.vecdot(vectors[chunk] @ inverse, vectors[chunk])[:, None]
        predicted = shares + (vectors[chunk] @ weights - leverage * (has[chunk] - shares)) / (1 - leverage)  # left out
        own, others = np.where(has[chunk], predicted, np.inf), np.where(has[chunk], 0, predicted)
        fits = own.min(1) - others.max(1).clip(min=0)
        likelier = np.where(others.max(1) > own.min(1).clip(min=0), names[others.argmax(1)], "")
        found.append(pd.DataFrame({"doubtful": names[own.argmin(1)], "likelier": likelier, "fit": fits}, rows[chunk]))
    table = pd.concat(found)
    return table[np.isfinite(table["fit"])].sort_values("fit", kind="stable")
