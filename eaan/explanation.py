"""What `explain` returns. It stands apart from the model so that stored ones open without torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PhraseMap:
    """Where the model looks for a few words, read on their own."""

    text: str
    regions: np.ndarray  # (m, m) over the whole upright photo; sums to 1
    evidence: float  # how well the best regions answer the words; its scale is the run's own
    found: bool | None  # None where the run cannot tell
    outline: np.ndarray | None = None  # bool, in the photo's shape; None until it has been traced


@dataclass(frozen=True)
class Explanation:
    regions: np.ndarray  # (m, m) over the whole upright photo; sums to 1
    words: list[str]
    word_weights: np.ndarray  # sums to 1
    match: float  # higher where the caption fits the photo
    vector: np.ndarray  # the pair's embedding
    words_cut: int  # words past the encoder's limit, which were not read
    phrases: list[PhraseMap]  # the things that the caption names, in its order
