"""Measures of what the joint vectors say about labels and tags. Each gives its value, then its bootstrap draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eaan.data.dataset import Photo
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures, table_of
from eaan.experiments.tags import given_terms, has_own_tags, hidden_tags
from eaan.metrics.classification import average_precision, mean_average_precision, precision_recall_f1
from eaan.metrics.neighbours import BITS, few_rows, neighbour_votes, shared_bits
from eaan.metrics.probe import best_threshold, fit_probe
from eaan.metrics.resampling import percent, with_least_spread
from eaan.workspace.outcomes import Case

REPEATS = 5  # of the classification probe, the few labelled photos and the codes' directions
MAX_KNOWN = 5000  # training photos that neighbours and codes are looked up among
_LISTED = 6  # names in one answer


class Probed(NamedTuple):
    measures: Measures
    scores: np.ndarray  # (test photos, names)
    chosen: np.ndarray


def probed_splits(test_set: EvaluationSet) -> tuple[list[Photo], ...]:
    """Training, validation and test photos. Without validation photos, training ones stand in."""
    if test_set.classes or test_set.tags:
        return test_set.train, test_set.val or test_set.train, test_set.test
    return (test_set.test,) * 3


def classification(test_set: EvaluationSet, vectors: Sequence[np.ndarray], details: Details) -> Measures:
    truths = [table_of(test_set.classes, [photo.labels for photo in split]) for split in probed_splits(test_set)]
    weights = test_set.resamples(by_caption=True)
    repeats = [_probed(vectors, truths, [0, 0], weights, seed) for seed in range(REPEATS)]
    precisions = [average_precision(truths[2], one.scores) for one in repeats]
    details.class_precision = np.round(100 * np.mean(precisions, axis=0), 2).tolist()
    chosen = np.mean([one.chosen for one in repeats], axis=0) > 0.5
    details.cases["labels"] = _cases(test_set, test_set.classes, truths[2], chosen, (chosen == truths[2]).all(1))
    found = {name: np.mean([one.measures[name] for one in repeats], axis=0) for name in repeats[0].measures}
    found |= _with_little_training(vectors[0], truths[0], vectors[2], truths[2], weights)
    return {name: with_least_spread(values, weights, max(1, truths[2].sum(1).mean())) for name, values in found.items()}


def _with_little_training(
    known: np.ndarray, labels: np.ndarray, asked: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> Measures:
    """A probe with all the labels can make up for a poor arrangement of the vectors. These cannot."""
    few, codes = [], []
    relevant = labels[:MAX_KNOWN].astype(np.float32) @ truth.T > 0  # (known, asked): they share a class
    for seed in range(REPEATS):
        rows = few_rows(labels, seed)
        few.append(mean_average_precision(truth, fit_probe(known[rows], labels[rows], seed)(asked), weights))
        precisions = average_precision(relevant, shared_bits(known[:MAX_KNOWN], asked, seed))
        codes.append(percent(weights, np.nan_to_num(precisions), relevant.any(0)))
    votes = neighbour_votes(known[:MAX_KNOWN], labels[:MAX_KNOWN], asked)
    return {
        "few-label mAP": np.mean(few, axis=0),
        "neighbour mAP": mean_average_precision(truth, votes, weights),
        f"{BITS}-bit retrieval mAP": np.mean(codes, axis=0),
    }


def tagging(test_set: EvaluationSet, vectors: Sequence[np.ndarray], details: Details) -> Measures:
    splits, own = probed_splits(test_set), has_own_tags(test_set.train)
    truths = [table_of(test_set.tags, [hidden_tags(photo, own) for photo in split]) for split in splits]
    given = [table_of(test_set.tags, [given_terms(photo) for photo in split]) for split in splits[1:]]
    found, _, chosen = _probed(vectors, truths, given, test_set.resamples(by_caption=True), seed=0)
    cases = _cases(test_set, test_set.tags, truths[2], chosen, (chosen & truths[2]).any(1))
    details.cases["tags"] = [case for case in cases if truths[2][case.photo].any()]
    return {f"tag {name}": found[name] for name in ("mAP", "micro-F1", "macro-F1", "macro-F1 of the means")}


def _probed(
    vectors: Sequence[np.ndarray],
    truths: Sequence[np.ndarray],
    barred: Sequence[np.ndarray | int],
    weights: np.ndarray,
    seed: int,
) -> Probed:
    probe = fit_probe(vectors[0], truths[0], seed)
    val, test = (np.where(bar, 0, probe(rows)) for rows, bar in zip(vectors[1:], barred, strict=True))
    chosen = test >= best_threshold(truths[1], val)
    found = {"mAP": mean_average_precision(truths[2], test, weights)}
    return Probed(found | precision_recall_f1(truths[2], chosen, weights), test, chosen)


def _cases(
    test_set: EvaluationSet, names: Sequence[str], truth: np.ndarray, chosen: np.ndarray, hits: np.ndarray
) -> list[Case]:
    def listed(among: np.ndarray) -> str:
        shown = [names[column] for column in np.flatnonzero(among)[:_LISTED]]
        return ", ".join(shown) + (", …" if among.sum() > _LISTED else "")

    kinds = {"Right": truth & chosen, "Missed": truth & ~chosen, "Wrongly gave": chosen & ~truth}
    answers = (
        " ".join(f"{kind}: {listed(table[row])}." for kind, table in kinds.items() if table[row].any())
        for row in range(len(truth))
    )
    return [
        Case(row, photo.captions[0], bool(hit), answer or "Rightly gave none.")
        for row, (photo, hit, answer) in enumerate(zip(test_set.test, hits, answers, strict=True))
    ]
