"""What `explain` returns. It stands apart from the model so that stored ones open without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from eaan.data.phrases import has_subject


@dataclass(frozen=True)
class PhraseMap:
    """Where the model looks for a few words, read on their own."""

    text: str
    regions: np.ndarray  # (m, m) over the whole upright photo; sums to 1
    evidence: float  # how well the best regions answer the words; its scale is the run's own
    found: bool | None  # None where the run cannot tell
    outline: np.ndarray | None = None  # bool, in the photo's shape; None until it has been traced

    @property
    def needs_outline(self) -> bool:
        return self.found is not False and self.outline is None


@dataclass(frozen=True)
class Explanation:
    caption: str
    regions: np.ndarray  # (m, m) over the whole upright photo; sums to 1
    words: list[str]
    word_weights: np.ndarray  # sums to 1
    match: float  # higher where the caption fits the photo
    similarity: float  # of the whole photo and the whole caption, as a logit
    evidence: float  # as a phrase's, for the whole caption
    vector: np.ndarray  # the pair's embedding
    words_cut: int  # words past the encoder's limit, which were not read
    phrases: list[PhraseMap]  # the things that the caption names, in its order
    denied: list[PhraseMap]  # and those that it says are not there
    text_share: float = 1.0  # how much the whole text counted; less only where attention can turn to no word
    is_placeholder: bool = False  # the anchor reads the caption as it does "asdf", which fits any photo

    @property
    def fit(self) -> float:
        """What the reading goes by. Unlike the match, it is as high for a true word as for a true sentence."""
        return fit_of(self.caption, self.similarity, [phrase.evidence for phrase in self.phrases] or [self.evidence])

    def phrases_at(self, x: float, y: float) -> list[str]:
        """Those whose outline holds a place, given as fractions of the photo. The smallest comes first."""
        areas = {}
        for phrase in self.phrases:
            if phrase.outline is not None:
                height, width = phrase.outline.shape
                if phrase.outline[min(int(y * height), height - 1), min(int(x * width), width - 1)]:
                    areas[phrase.text] = phrase.outline.sum()
        return sorted(areas, key=areas.__getitem__)


def fit_of(caption: str, similarity: float, evidence: Sequence[float]) -> float:
    """With each phrase's evidence. One missed phrase costs only its share, unless it is the subject of a sentence."""
    return similarity + (min(fmean(evidence), evidence[0]) if has_subject(caption) else fmean(evidence))
