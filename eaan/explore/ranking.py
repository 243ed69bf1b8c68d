"""Ranking a gallery by a query's vectors and words, and telling which results are close. It needs no model."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from eaan.explore.caption_words import holding
from eaan.explore.clusters import sample_of
from eaan.explore.gallery import Embedded, Hit, Query, Space, can_compare
from eaan.metrics.retrieval import unit
from eaan.workspace.closeness import TextCentre

EXCLUDED_WEIGHT = 0.5  # beside 1 for what is asked for
CANDIDATES = 200  # the fewest that are scored, where words or exclusions may change their order
_SAMPLE = 1000
_QUERIES: dict[Space, str] = {"joint": "photo and text together", "photo": "photo", "text": "text"}
_TARGETS: dict[Space, str] = {"joint": "each photo with its caption", "photo": "each photo", "text": "each caption"}


@dataclass(frozen=True)
class Question:
    wanted: list[Query]  # a photo's vector, a text's, both, or their joint one; none if the text only excludes
    text: str = ""  # less what it excludes
    excluded: dict[str, Query] = field(default_factory=dict)
    centre: TextCentre | None = None  # for comparing texts with captions


class Ranking(NamedTuple):
    """Hits whose scores can be compared with each other."""

    hits: list[Hit]
    among: Space
    close: list[bool] | None  # for each hit; None where the run cannot tell
    scale: str  # what the scores are

    @property
    def nothing_close(self) -> bool:
        return bool(self.close) and not any(self.close or ())

    def by_closeness(self) -> tuple[list[Hit], list[Hit]]:
        """The hits that are close, or may be, and the others."""
        close = list(compress(self.hits, self.close)) if self.close else self.hits
        return close, [hit for hit in self.hits if hit not in close]


def rank(embedded: Embedded, question: Question, among: Space, count: int, allowed: np.ndarray) -> Ranking:
    captions, allowed = embedded.gallery.table["caption"], allowed & embedded.present(among)
    for text in question.excluded:
        allowed = allowed & (holding(captions, text) == 0)
    if not allowed.any():
        return Ranking([], among, None, "")
    scorer = _Scorer(embedded, question, among)
    direction = Query(scorer.combined(scorer.wanted, scorer.excluded), embedded.run.digest, among)
    by_words = among == "text" and bool(question.text)
    if not (by_words or question.excluded):
        hits = embedded.neighbours(direction, count=count, allowed=allowed)
        return Ranking(hits, among, _close(embedded, question, among, hits), _scale(question, among))

    depth = max(CANDIDATES, 4 * count)
    hits = embedded.neighbours(direction, count=depth, allowed=allowed)
    held = holding(captions, question.text) if by_words else None
    if held is not None:
        hits += embedded.neighbours(direction, count=depth, allowed=allowed & (held > 0))
    rows = np.unique(_rows(hits))
    scores = scorer.scores(rows)
    if held is not None:  # hybrid search: a caption that holds the words comes before any that is only near in meaning
        scores = (np.where(held[rows] > 0, scores.clip(min=0), scores) + held[rows]) / 2
    hits = [Hit(int(rows[place]), float(scores[place])) for place in np.argsort(-scores, kind="stable")]
    if question.excluded:
        hits = _without_excluded(embedded, question, "text" if among == "text" else "photo", hits)
    return Ranking(hits[:count], among, _close(embedded, question, among, hits[:count]), _scale(question, among))


def _rows(hits: list[Hit]) -> np.ndarray:
    return np.array([hit.row for hit in hits], dtype=int)


class _Scorer:
    """A question's parts as unit vectors, without those that the run cannot compare with this space."""

    def __init__(self, embedded: Embedded, question: Question, among: Space) -> None:
        self.embedded, self.among = embedded, among
        self.centre = question.centre if among == "text" else None
        self.wanted, self.excluded = (
            [self._unit(one.space, one.vector) for one in queries if can_compare(embedded.run, one.space, among)]
            for queries in (question.wanted, question.excluded.values())
        )

    def _unit(self, space: Space, vectors: np.ndarray) -> np.ndarray:
        return self.centre.centred(vectors) if self.centre and space == "text" else unit(vectors)

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._unit(self.among, self.embedded.vectors_of(self.among, rows))

    @cached_property
    def _sample(self) -> np.ndarray:
        return self._vectors(sample_of(np.flatnonzero(self.embedded.present(self.among)), _SAMPLE))

    def _spread(self, part: np.ndarray) -> float:
        return max(float((self._sample @ part).std()), 1e-3)

    def combined(self, wanted: list[np.ndarray], excluded: list[np.ndarray]) -> np.ndarray:
        """Each part is scaled by the spread of its cosines, which is several times a text's for a photo."""
        if len(wanted) == 1 and not excluded:
            return wanted[0]
        parts = [part / self._spread(part) for part in wanted]
        parts += [-EXCLUDED_WEIGHT * part / self._spread(part) for part in excluded]
        return unit(np.sum(parts, axis=0))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Showing an excluded thing more than the average photo does is penalised. Showing it less gains nothing."""
        vectors = self._vectors(rows)
        if not self.wanted:
            return vectors @ self.combined([], self.excluded)
        wanted = self.combined(self.wanted, [])
        scores = vectors @ wanted
        for part in self.excluded:
            excess = (vectors @ part - (self._sample @ part).mean()).clip(min=0)
            scores = scores - EXCLUDED_WEIGHT * excess * self._spread(wanted) / self._spread(part)
        return scores


def _margins(embedded: Embedded, query: Query, among: Space, hits: list[Hit]) -> np.ndarray | None:
    closeness = embedded.run.calibration.closeness
    if closeness is None:
        return None
    return closeness.margins(query.space, query.vector, among, embedded.vectors_of(among, _rows(hits)))


def _without_excluded(embedded: Embedded, question: Question, among: Space, hits: list[Hit]) -> list[Hit]:
    """Windmills score for "water" too, so a hit stays if what is wanted is much clearer in it than what is not."""
    most = np.zeros(len(hits))
    for query in question.wanted:
        margins = _margins(embedded, query, among, hits) if query.space == "text" else None
        if margins is not None:
            most = margins.clip(min=0) / 2
    kept = np.full(len(hits), True)
    for query in question.excluded.values():
        margins = _margins(embedded, query, among, hits)
        if margins is not None:
            kept &= margins <= most
    return list(compress(hits, kept))


def _close(embedded: Embedded, question: Question, among: Space, hits: list[Hit]) -> list[bool] | None:
    """Close to any part of the query. A text is also close where the caption holds its words, or the photo shows it."""
    margins = [_margins(embedded, query, among, hits) for query in question.wanted]
    if all(margin is None for margin in margins):
        return None
    if [query.space for query in question.wanted] == ["text"]:
        margins.append(holding(embedded.gallery.table["caption"].iloc[_rows(hits)], question.text))
        margins.append(_margins(embedded, question.wanted[0], "photo", hits))
    return np.any([margin > 0 for margin in margins if margin is not None], axis=0).tolist()


def _scale(question: Question, among: Space) -> str:
    if not question.wanted:
        return f"Scores are cosines between the opposite of what is left out and {_TARGETS[among]}."
    asked = " and ".join(_QUERIES[query.space] for query in question.wanted)
    cosines = f"between the query's {asked} and {_TARGETS[among]}"
    penalty = " What is left out lowers them." if question.excluded and among != "joint" else ""
    if among == "text" and question.text:
        return f"Scores are half the cosine {cosines}, plus 0.5 where it holds the words.{penalty}"
    return f"Scores are cosines {cosines}.{penalty}"
