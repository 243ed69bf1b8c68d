"""`eaan robustness`: finished runs, and the frozen features, tested on corrupted photos and captions."""

from collections.abc import Callable, Sequence

import numpy as np

from eaan.data.corruptions import CORRUPTIONS, PHOTO, SEEN, SEVERITIES, SHARES, TEXT, Corruption, seeded
from eaan.data.dataset import Dataset
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.errors import EaanError
from eaan.experiments.evaluation import contenders, sets_for
from eaan.experiments.evaluation_set import EvaluationSet, table_of
from eaan.experiments.methods import Method
from eaan.metrics.classification import mean_average_precision
from eaan.metrics.probe import fit_probe
from eaan.metrics.resampling import percent, with_least_spread
from eaan.metrics.retrieval import unit
from eaan.progress import Progress, quiet
from eaan.training.pairs import caption_view, photo_view
from eaan.workspace.measure_table import OTHER_UNSEEN, WRONG_CAPTION, curve_key
from eaan.workspace.results import Provenance, Results, Score
from eaan.workspace.runs import Run

REPEATS = 3  # of the probe
_NOT_MEASURED = ("tags", "pointing", "retrieval")
_GIVEN_AWAY = "The text gives the class away, so only the photo alone shows what the photo loses."

Scorer = Callable[[np.ndarray], np.ndarray]


def robustness(
    runs: Sequence[Run],
    datasets: Sequence[Dataset],
    corruptions: Sequence[str] = CORRUPTIONS,
    progress: Progress = quiet,
) -> Results:
    if unknown := [name for name in corruptions if name not in CORRUPTIONS]:
        raise EaanError(f"There is no corruption named {unknown[0]!r}. Choose from {', '.join(CORRUPTIONS)}.")
    test_sets, scored = sets_for(runs, datasets, None), contenders(runs, "robustness")
    for test_set in test_sets:
        if test_set.photo_classes and not test_set.classes:
            test_set.classes = test_set.photo_classes
            test_set.notes["classification"] = _GIVEN_AWAY
        test_set.notes = {topic: note for topic, note in test_set.notes.items() if topic not in _NOT_MEASURED}
        for done, (row, method) in enumerate(scored):
            progress("Scoring", done, len(scored))
            row.scores[test_set.name] = _curves(method(test_set), test_set, corruptions, progress)
    records = [test_set.record() for test_set in test_sets]
    return Results(kind="robustness", made_by=[Provenance()], test_sets=records, rows=[row for row, _ in scored])


def _curves(
    method: Method, test_set: EvaluationSet, corruptions: Sequence[str], progress: Progress
) -> dict[str, Score]:
    scores = {}
    for view in ("pair", "photo"):  # the photo alone too, since a clean caption hides a corruption of the photo
        photos, texts = test_set.features(method.encoders, test_set.test, progress)
        clean_vectors = method.embed(photos, texts if view == "pair" else None)
        score = (
            _probe_scorer(method, test_set, view, progress)
            if test_set.classes
            else _drift_scorer(test_set, clean_vectors)
        )
        clean, lost = score(clean_vectors), {}
        scores[curve_key(view, "clean")] = Score.of(clean[None])
        for name in corruptions if view == "pair" else [name for name in corruptions if name in PHOTO]:
            curve = list(map(score, _corrupted(method, test_set, view, name, clean_vectors, progress)))
            scores |= {
                curve_key(view, name, n): Score.of(point[None], keep_draws=False) for n, point in enumerate(curve, 1)
            }
            lost[name] = clean - np.mean(curve, axis=0)
        for kind, seen in (("seen", True), ("unseen", False)):
            if losses := [loss for name, loss in lost.items() if (name in SEEN) == seen]:
                scores[curve_key(view, f"lost, {kind}")] = Score.of(np.mean(losses, axis=0)[None])
                scores[curve_key(view, f"mean, {kind}")] = Score.of((clean - np.mean(losses, axis=0))[None])
        if "wrong caption" in lost:  # the default was designed against it, so it is told apart
            scores[WRONG_CAPTION] = Score.of((clean - lost.pop("wrong caption"))[None])
        if view == "pair" and (losses := [loss for name, loss in lost.items() if name not in SEEN]):
            scores[OTHER_UNSEEN] = Score.of((clean - np.mean(losses, axis=0))[None])
    return scores


def _probe_scorer(method: Method, test_set: EvaluationSet, view: str, progress: Progress) -> Scorer:
    """mAP of probes that learn from clean pairs and from every kind of corruption that training shows."""
    photos, texts = test_set.features(method.encoders, test_set.train, progress)
    noisy = photo_stack(method.encoders, test_set.train, progress, [photo_view(photo, 1) for photo in test_set.train])
    if view == "pair":
        dropped = text_stack(method.encoders, [caption_view(photo.captions[0], 1) for photo in test_set.train])
        every_other = np.arange(len(photos))[:, None] % 2 == 0
        missing = np.where(every_other, method.embed(photos, None), method.embed(None, texts))
        inputs = [method.embed(photos, texts), method.embed(noisy, dropped), missing]
    else:
        inputs = [method.embed(photos, None), method.embed(noisy, None)]
    known, truth = (
        table_of(test_set.classes, [photo.labels for photo in split]) for split in (test_set.train, test_set.test)
    )
    probes = [fit_probe(np.vstack(inputs), np.vstack([known] * len(inputs)), seed) for seed in range(REPEATS)]
    weights = test_set.resamples()

    def score(vectors: np.ndarray) -> np.ndarray:
        values = np.mean([mean_average_precision(truth, probe(vectors), weights) for probe in probes], axis=0)
        return with_least_spread(values, weights)

    return score


def _drift_scorer(test_set: EvaluationSet, clean: np.ndarray) -> Scorer:
    """Without labels: how often a corrupted pair is still nearest to its own clean vector."""
    weights = test_set.resamples()
    return lambda vectors: percent(weights, (unit(vectors) @ unit(clean).T).argmax(1) == np.arange(len(clean)))


def _corrupted(
    method: Method, test_set: EvaluationSet, view: str, name: str, clean: np.ndarray, progress: Progress
) -> list[np.ndarray]:
    """The test pairs' vectors at each severity."""
    photos, texts = test_set.features(method.encoders, test_set.test)
    if name in PHOTO:
        severities = ([Corruption.at(name, severity)] * len(photos) for severity in SEVERITIES)
        views = (photo_stack(method.encoders, test_set.test, progress, corruptions) for corruptions in severities)
        return [method.embed(seen, texts if view == "pair" else None) for seen in views]
    if name in TEXT:
        captions = ([Corruption.at(name, n).caption(photo.captions[0]) for photo in test_set.test] for n in SEVERITIES)
        return [method.embed(photos, text_stack(method.encoders, some, progress)) for some in captions]
    if name == "wrong caption":
        related = test_set.related()
        other = method.embed(photos, texts.select((seeded(name).random(related.shape) - related).argmax(1)))
    else:
        other = method.embed(photos, None) if name == "missing caption" else method.embed(None, texts)
    luck = np.array([[seeded(name, photo.digest).random()] for photo in test_set.test])
    return [np.where(luck < share, other, clean) for share in SHARES]
