"""Measures in which the photo's own caption cannot help: retrieval over all captions, class names, and a probe."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from eaan.data.class_names import class_text
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.experiments import labelling
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures, table_of
from eaan.experiments.measures import RECALL_AT
from eaan.experiments.methods import Method
from eaan.metrics.classification import average_precision, mean_average_precision
from eaan.metrics.probe import fit_probe
from eaan.metrics.recall import recall_at
from eaan.metrics.resampling import percent, with_least_spread
from eaan.metrics.retrieval import ranks, unit
from eaan.progress import Progress, quiet
from eaan.workspace.outcomes import Case


def cosines(method: Method, test_set: EvaluationSet, texts: Sequence[str], progress: Progress = quiet) -> np.ndarray:
    """(test photos, texts). Each different text is read once, so that identical ones tie exactly."""
    assert method.towers
    columns = {text: column for column, text in enumerate(dict.fromkeys(texts))}
    photos = photo_stack(method.encoders, test_set.test, progress)
    photo_vectors, text_vectors = method.towers(photos, text_stack(method.encoders, list(columns), progress))
    return (unit(photo_vectors) @ unit(text_vectors).T)[:, [columns[text] for text in texts]]


def measure_photos(method: Method, test_set: EvaluationSet, details: Details, progress: Progress = quiet) -> Measures:
    found = zero_shot(method, test_set, details, progress)
    if test_set.can_probe_photos:
        splits = test_set.train, test_set.test
        known, asked = (method.embed(photo_stack(method.encoders, photos, progress), None) for photos in splits)
        found |= photo_probe(test_set, known, asked, details)
    return found


def zero_shot(method: Method, test_set: EvaluationSet, details: Details, progress: Progress = quiet) -> Measures:
    """What a shared space does with no probe."""
    found: Measures = {}
    if method.towers and not test_set.why_no_retrieval():
        captions = [caption for photo in test_set.test for caption in photo.captions]
        found |= published_recall(test_set, cosines(method, test_set, captions, progress))
    if method.towers and test_set.class_names:
        table = cosines(method, test_set, [class_text(name) for name in test_set.class_names], progress)
        found |= class_name_accuracy(test_set, table, details)
    return found


def published_recall(test_set: EvaluationSet, table: np.ndarray) -> Measures:
    """From (photos, all their captions in order). Every caption is a query, and only its own photo is right."""
    counts = np.array([len(photo.captions) for photo in test_set.test])
    photos = np.arange(len(counts))
    owners, weights = photos.repeat(counts), test_set.resamples(by_caption=True)
    by_caption = np.add.reduceat(recall_at(table.T, owners, photos, RECALL_AT), counts.cumsum() - counts)
    by_photo = recall_at(table, photos, owners, RECALL_AT)
    found, every = {}, []
    for direction, hits, trials in (("text to photo", by_caption, counts), ("photo to text", by_photo, None)):
        for column, k in enumerate(RECALL_AT):
            every.append(percent(weights, hits[:, column], trials))
            if k < len(photos):  # else any guess would ace it
                found[f"published {direction} R@{k}"] = every[-1]
    return {"mean recall": np.mean(every, axis=0)} | found


def true_classes(test_set: EvaluationSet) -> np.ndarray:
    """(test photos, class names). A photo without exactly one label has an empty row, and is not asked about."""
    return table_of(test_set.class_names, [photo.labels if len(photo.labels) == 1 else () for photo in test_set.test])


def _accuracy(test_set: EvaluationSet, scores: np.ndarray) -> np.ndarray:
    truth = true_classes(test_set)
    asked = truth.sum(1)
    return percent(test_set.resamples(), asked * (ranks(scores, truth) == 1), asked)


def class_name_accuracy(test_set: EvaluationSet, table: np.ndarray, details: Details) -> Measures:
    """From (photos, class names)."""
    truth, names = true_classes(test_set), test_set.class_names
    places, rivals = ranks(table, truth), np.where(truth, -np.inf, table).argmax(1)
    confusion: dict[str, Counter[str]] = {}
    cases = details.cases["class name"] = []
    for row, column in np.argwhere(truth).tolist():
        hit = bool(places[row] == 1)
        chosen = names[column if hit else rivals[row]]
        confusion.setdefault(names[column], Counter())[chosen] += 1
        cases.append(Case(row, names[column], hit, f"Taken for {chosen}."))
    details.confusion = {name: dict(confusion[name]) for name in sorted(confusion)}
    return {"class-name accuracy": _accuracy(test_set, table)}


def photo_probe(test_set: EvaluationSet, known: np.ndarray, asked: np.ndarray, details: Details) -> Measures:
    """The usual probe, on the vectors of the training photos and the test photos without their captions."""
    names = test_set.class_names or test_set.photo_classes
    labels = table_of(names, [photo.labels for photo in test_set.train])
    repeats = [fit_probe(known, labels, seed)(asked) for seed in range(labelling.REPEATS)]
    found: Measures = {}
    if test_set.class_names:
        found["photo probe accuracy"] = np.mean([_accuracy(test_set, scores) for scores in repeats], axis=0)
    if test_set.photo_classes:
        columns, weights = [names.index(name) for name in test_set.photo_classes], test_set.resamples()
        truth = table_of(test_set.photo_classes, [photo.labels for photo in test_set.test])
        values = np.mean([mean_average_precision(truth, scores[:, columns], weights) for scores in repeats], axis=0)
        found["photo probe mAP"] = with_least_spread(values, weights)
        if not test_set.classes:  # no joint probe has given these
            precisions = [average_precision(truth, scores[:, columns]) for scores in repeats]
            details.class_precision = np.round(100 * np.mean(precisions, axis=0), 2).tolist()
    return found
