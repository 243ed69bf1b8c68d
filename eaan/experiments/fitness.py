"""One number for choosing settings. Test photos never reach this file's measures."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eaan.data.corruptions import Noise
from eaan.data.dataset import Dataset, Photo, without_known
from eaan.encoders.stacks import photo_stack
from eaan.errors import EaanError
from eaan.experiments.evaluation_set import (
    ACED,
    Details,
    EvaluationSet,
    Measures,
    frequent_labels,
    map_of_words,
    table_of,
)
from eaan.experiments.measures import retrieval
from eaan.experiments.methods import Method
from eaan.metrics.classification import mean_average_precision
from eaan.metrics.neighbours import few_rows
from eaan.metrics.probe import fit_probe
from eaan.model.settings import Settings
from eaan.training.pairs import photo_view
from eaan.training.selection import MAX_VALIDATION, choose_photos, identities

FOLDS = 3
MAX_PHOTOS = 5000
FEW_LABEL_SEEDS = range(100, 110)  # not those of `evaluate`, so that a winner is tested with other labelled photos
NOISE = Noise(deviation=50, share=1)


@dataclass(frozen=True)
class Validation:
    """Labelled training and validation photos for the probe, and validation pairs for the rest."""

    labelled: EvaluationSet
    held_out: EvaluationSet
    untrained: EvaluationSet  # those, and the training pairs that a limit of `max_photos` leaves spare
    few_labels: EvaluationSet  # a probe learns from a few training photos, and is scored on the validation ones

    @classmethod
    def of(cls, datasets: Sequence[Dataset], max_photos: int | None = None) -> "Validation":
        tested = identities([photo for data in datasets for photo in data.split("test")])
        pairs = [p for data in datasets for p in data.without(tested, "train", "val").pairs("train", "val")]
        labelled = sorted((photo for photo in pairs if photo.labels), key=lambda photo: photo.digest)[:MAX_PHOTOS]
        classes = frequent_labels(labelled, max(FOLDS, min(20, len(labelled) // 20)), FOLDS)
        train, val = choose_photos(datasets, Settings())
        spare = without_known(train[max_photos:], identities(train[:max_photos])) if max_photos else []
        untrained = _test_set((val + spare)[:MAX_VALIDATION], [])
        return cls(_test_set(labelled, classes), _test_set(val, []), untrained, _few_labels_set(train, val))

    def set_for(self, name: str) -> EvaluationSet:
        if name == "few-label-map":
            return self.few_labels
        if name.endswith("map"):
            return self.labelled
        return self.untrained if name == "spare-recall" else self.held_out

    def captions_give_the_class(self) -> bool:
        """Then mAP is at its ceiling for any settings."""
        photos, classes = self.labelled.test, self.labelled.classes
        return bool(classes) and map_of_words(photos[::2], photos[1::2], classes) >= ACED

    def choose(self, name: str | None) -> str:
        """Check a fitness by name. The default is mAP where there are labels, and recall elsewhere."""
        name = name or ("map" if len(self.labelled.classes) > 1 else "recall")
        if name not in FITNESS:
            raise EaanError(f"There is no fitness named {name!r}. Choose from {', '.join(FITNESS)}.")
        if name.endswith("map") and not self.set_for(name).classes:
            raise EaanError(
                f"The fitness {name} needs a label that some photos have and others lack. Use recall or match."
            )
        if not name.endswith("map") and (why := self.set_for(name).why_no_retrieval()):
            raise EaanError(f"The fitness {name} cannot be measured on these validation photos: {why}.")
        return name

    def score(self, name: str, method: Method) -> float:
        return round(float(FITNESS[name][1](method, self.set_for(name))[0]), 3)

    def measures(self, names: Iterable[str], method: Method) -> Measures:
        """With their bootstrap draws, by their titles. Retrieval is left out for a method that cannot retrieve."""
        able = [name for name in names if name.endswith("map") or method.towers]
        return {FITNESS[name][0]: FITNESS[name][1](method, self.set_for(name)) for name in able}


def _test_set(photos: list[Photo], classes: list[str]) -> EvaluationSet:
    return EvaluationSet("validation", "", [], [], photos, 0, classes)


def _few_labels_set(train: list[Photo], val: list[Photo]) -> EvaluationSet:
    train, val = ([photo for photo in split if photo.labels] for split in (train, val))
    classes = set(frequent_labels(train, 1, 1)).intersection(frequent_labels(val, FOLDS, FOLDS))
    return replace(_test_set(val, sorted(classes)), train=train)


def _with_few_labels(method: Method, test_set: EvaluationSet) -> np.ndarray:
    labels = table_of(test_set.classes, [photo.labels for photo in test_set.train])
    asked = method.embed(*test_set.features(method.encoders, test_set.test))
    truth, weights, found = _truth(test_set), test_set.resamples(by_caption=True), []
    for seed in FEW_LABEL_SEEDS:
        rows = few_rows(labels, seed)
        known = method.embed(*test_set.features(method.encoders, [test_set.train[row] for row in rows]))
        found.append(mean_average_precision(truth, fit_probe(known, labels[rows], seed)(asked), weights))
    return np.mean(found, axis=0)


def _cross_validated(method: Method, test_set: EvaluationSet, noise: Noise | None) -> np.ndarray:
    photos, texts = test_set.features(method.encoders, test_set.test)
    clean = tested = method.embed(photos, texts)
    if noise:
        tested = method.embed(
            photo_stack(method.encoders, test_set.test, corruptions=noise.corruptions(test_set.test)), texts
        )
    return mean_average_precision(
        _truth(test_set), _held_out_scores(test_set, clean, [tested])[0], test_set.resamples()
    )


def under_corruption(method: Method, test_set: EvaluationSet) -> Measures:
    """Cross-validated mAP, with its bootstrap draws, of probes that learn from clean pairs and meet corrupted ones."""
    photos, texts = test_set.features(method.encoders, test_set.test)
    clean, corruptions = method.embed(photos, texts), [photo_view(photo, 1) for photo in test_set.test]
    views = {
        "mAP, clean": clean,
        "mAP, damaged photo": method.embed(photo_stack(method.encoders, test_set.test, corruptions=corruptions), texts),
        "mAP, wrong caption": method.embed(photos, texts.select(np.roll(np.arange(len(texts)), len(texts) // 2))),
    }
    scores = _held_out_scores(test_set, clean, list(views.values()))
    found = [mean_average_precision(_truth(test_set), one, test_set.resamples()) for one in scores]
    return {"mAP, mean of the three": np.mean(found, axis=0), **dict(zip(views, found, strict=True))}


def _truth(test_set: EvaluationSet) -> np.ndarray:
    return table_of(test_set.classes, [photo.labels for photo in test_set.test])


def _held_out_scores(test_set: EvaluationSet, clean: np.ndarray, views: Sequence[np.ndarray]) -> np.ndarray:
    """(views, photos, classes), each photo by a probe that has not seen its fold."""
    truth = _truth(test_set)
    folds = np.unique([photo.digest for photo in test_set.test], return_inverse=True)[1] % FOLDS
    scores = np.zeros((len(views), *truth.shape))
    for fold in range(FOLDS):
        probe = fit_probe(clean[folds != fold], truth[folds != fold], fold)
        scores[:, folds == fold] = [probe(view[folds == fold]) for view in views]
    return scores


def _retrieved(method: Method, test_set: EvaluationSet, measure: str) -> np.ndarray:
    if method.towers is None:
        raise EaanError("This method has no shared space to retrieve in.")
    vectors = method.towers(*test_set.features(method.encoders, test_set.test))
    if measure != "match":  # scoring pairs takes most of the time, and recall does not use it
        method = replace(method, scores={})
    found = retrieval(method, test_set, *vectors, details=Details())
    return np.mean([values for name, values in found.items() if measure in name and "re-" not in name], axis=0)


FITNESS: dict[str, tuple[str, Callable[[Method, EvaluationSet], np.ndarray]]] = {
    "map": ("Cross-validated mAP", lambda method, photos: _cross_validated(method, photos, None)),
    "noisy-map": ("Cross-validated mAP under noise", lambda method, photos: _cross_validated(method, photos, NOISE)),
    "few-label-map": ("Validation few-label mAP", _with_few_labels),
    "recall": ("Mean validation recall", lambda method, photos: _retrieved(method, photos, "R@")),
    "spare-recall": ("Mean recall on untrained photos", lambda method, photos: _retrieved(method, photos, "R@")),
    "match": ("Validation matching accuracy", lambda method, photos: _retrieved(method, photos, "match")),
}
