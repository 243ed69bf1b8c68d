"""The measures of section IV and ours. Each gives its value, then its value on every bootstrap draw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eaan.encoders.stacks import text_stack
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures
from eaan.experiments.grounding import outlines, pointing, presence
from eaan.experiments.labelling import classification, probed_splits, tagging
from eaan.experiments.methods import Method
from eaan.metrics.bleu import bleu_4
from eaan.metrics.resampling import percent
from eaan.metrics.retrieval import effective_rank, ranks, unit
from eaan.progress import Progress, quiet
from eaan.workspace.outcomes import Case

RECALL_AT = (1, 5, 10)
RERANKED = 20
NEGATIVES = 3  # for each true caption in the matching test


def measure(
    method: Method, test_set: EvaluationSet, progress: Progress = quiet, details: Details | None = None
) -> Measures:
    """Everything that applies to this method and this dataset."""
    details = details or Details()
    found = vector_measures(test_set, embed_splits(method, test_set, progress), details)
    found |= _tagging_by_halves(method, test_set, progress, details)
    if method.towers and not test_set.why_no_retrieval():
        towers = method.towers(*test_set.features(method.encoders, test_set.test))
        found |= recall_and_match(method, test_set, *towers, details=details)
    if method.write:
        written = method.write(test_set.features(method.encoders, test_set.test)[0])
        found["BLEU-4"] = bleu_4(written, [photo.captions for photo in test_set.test], test_set.resamples())
    for more in (near_misses, pointing, presence, outlines):
        found |= more(method, test_set, details)
    return found


def vector_measures(test_set: EvaluationSet, vectors: Sequence[np.ndarray], details: Details) -> Measures:
    """What takes only the joint vectors of `probed_splits`."""
    found = {"effective rank": np.array([effective_rank(vectors[2])])}
    if test_set.classes:
        found |= classification(test_set, vectors, details)
    if test_set.tags:
        found |= tagging(test_set, vectors, details)
    return found


def _tagging_by_halves(method: Method, test_set: EvaluationSet, progress: Progress, details: Details) -> Measures:
    if not test_set.halves:
        return {}
    halves = replace(test_set.halves, noise=test_set.noise)
    found = tagging(halves, embed_splits(method, halves, progress), details)
    rows = {photo.id: row for row, photo in enumerate(test_set.test)}
    details.cases["tags"] = [case._replace(photo=rows[halves.test[case.photo].id]) for case in details.cases["tags"]]
    return found


def recall_and_match(
    method: Method, test_set: EvaluationSet, photos: np.ndarray, texts: np.ndarray, *, details: Details
) -> Measures:
    certain = tuple(f"R@{k}" for k in RECALL_AT if k >= len(test_set.test))  # every photo is among so many
    retrieved = retrieval(method, test_set, photos, texts, details=details)
    return {name: values for name, values in retrieved.items() if not name.endswith(certain)}


def embed_splits(method: Method, test_set: EvaluationSet, progress: Progress = quiet) -> list[np.ndarray]:
    return [method.embed(*test_set.features(method.encoders, photos, progress)) for photos in probed_splits(test_set)]


def retrieval(
    method: Method, test_set: EvaluationSet, photos: np.ndarray, texts: np.ndarray, *, details: Details
) -> Measures:
    """Recall both ways, and how often the true caption outscores a random one."""
    weights, related, rows = test_set.resamples(by_caption=True), test_set.related(), np.arange(len(photos))
    if method.table:
        similarity = method.table(*test_set.features(method.encoders, test_set.test))
    else:
        similarity = unit(photos) @ unit(texts).T  # (photos, texts)
    found: Measures = {}
    captions = [photo.captions[0] for photo in test_set.test]
    for direction, table, right, rival in (
        ("text to photo", similarity.T, related.T, "First came the photo of"),
        ("photo to text", similarity, related, "First came"),
    ):
        place, firsts = ranks(table, right), np.where(right, -np.inf, table).argmax(1)
        found |= {f"{direction} R@{k}": percent(weights, place <= k) for k in RECALL_AT}
        details.cases[direction] = [
            Case(row, captions[row], at == 1, f"Place {at}. {rival} “{captions[first]}”" if at > 1 else "Place 1.")
            for row, (at, first) in enumerate(zip(place.tolist(), firsts, strict=True))
        ]

    draw = np.random.default_rng(0).random(related.shape, dtype=np.float32) + related
    negatives = np.argsort(draw, axis=1)[:, :NEGATIVES]
    scores = {"match": similarity}
    if method.scores:
        wanted, shortlist = np.eye(len(rows), dtype=bool), np.zeros_like(related)
        wanted[rows[:, None], negatives] = True
        if method.reranks:
            shortlist[np.argsort(-similarity, axis=0)[:RERANKED], rows] = True
        scores = _pair_scores(method, test_set, wanted, shortlist)
        if shortlist.any():
            place = ranks(np.where(shortlist, scores["match"], -np.inf).T, related.T)
            found["text to photo R@1, re-ranked"] = percent(weights, place == 1)
    fair = ~related[rows[:, None], negatives]
    for name, table in scores.items():
        wins = (table.diagonal()[:, None] > table[rows[:, None], negatives]) & fair
        found[name] = percent(weights, wins.sum(1), fair.sum(1))
        if name == "match":
            beaten = (fair & ~wins).any(1).tolist(), negatives[rows, (fair & ~wins).argmax(1)]
            details.cases[name] = [
                _contest(row, captions[row], captions[other], not lost)
                for row, (lost, other) in enumerate(zip(*beaten, strict=True))
            ]
    return found


def _contest(row: int, true: str, false: str, won: bool) -> Case:
    return Case(row, true, won, "The true caption won." if won else f"It lost to “{false}”")


def _pair_scores(
    method: Method, test_set: EvaluationSet, wanted: np.ndarray, shortlist: np.ndarray
) -> dict[str, np.ndarray]:
    """Tables of (photos, texts), filled where `wanted` is set, and the match score's for the shortlist too."""
    features = test_set.features(method.encoders, test_set.test)
    tables = {name: np.full(wanted.shape, -np.inf, dtype=np.float32) for name in method.scores}
    for name, score in method.scores.items():
        filled = wanted | shortlist if name == "match" else wanted
        tables[name][filled] = np.concatenate(list(score(*features, [np.flatnonzero(row) for row in filled])))
    return tables


def near_misses(method: Method, test_set: EvaluationSet, details: Details) -> Measures:
    """How often the true caption outscores one that is only slightly false."""
    if not (test_set.near_misses and method.towers):
        return {}
    rows, trials = list(test_set.near_misses), np.array([len(some) for some in test_set.near_misses.values()])
    photos = test_set.features(method.encoders, [test_set.test[row] for row in rows])[0]
    texts = text_stack(
        method.encoders, [text for some in test_set.near_misses.values() for two in some for text in two]
    )
    chosen = np.split(np.arange(len(texts)), 2 * trials.cumsum()[:-1])
    if "match" in method.scores:
        scores = list(method.scores["match"](photos, texts, chosen))
    else:
        seen, read = map(unit, method.towers(photos.select(np.arange(len(rows)).repeat(2 * trials)), texts))
        scores = [(seen[own] * read[own]).sum(1) for own in chosen]
    wins = np.array([np.sum(one[::2] > one[1::2]) for one in scores])
    details.cases["near miss"] = [
        _contest(row, true, false, won)
        for row, one in zip(rows, scores, strict=True)
        for (true, false), won in zip(test_set.near_misses[row], (one[::2] > one[1::2]).tolist(), strict=True)
    ]
    return {"near miss": percent(test_set.resamples()[:, rows], wins, trials)}
