"""`eaan fit-ensemble`: a run's ensemble weights, by greedy coordinate search on validation photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.experiments.evaluation_set import (
    MIN_NEGATIVES,
    MIN_POSITIVES,
    Details,
    EvaluationSet,
    Measures,
    frequent_labels,
)
from eaan.experiments.fitness import under_corruption
from eaan.experiments.grounding import pointing, presence
from eaan.experiments.measures import retrieval
from eaan.experiments.methods import Method
from eaan.experiments.parts import with_weights
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet
from eaan.training.selection import choose_photos
from eaan.workspace.runs import Run

FACTORS = (0, 0.5, 2)  # of a weight, tried in each round
ROUNDS = 3
SURE = 0.975  # the share of bootstrap draws in which a change must gain


class Criterion(NamedTuple):
    """What some weights are chosen by."""

    title: str
    weights: tuple[str, ...]
    measure: Callable[[Method, EvaluationSet], np.ndarray | None]  # its value and draws; None without the data for it
    needs: str


class FittedWeight(NamedTuple):
    name: str
    before: float
    after: float
    chosen_by: str
    gain: float | None  # on the photos that chose it, so it is optimistic; None where it could not be measured


def _retrieval(method: Method, photos: EvaluationSet) -> Measures:
    if not method.towers or photos.why_no_retrieval():
        return {}
    return retrieval(method, photos, *method.towers(*photos.features(method.encoders, photos.test)), details=Details())


def _mean_recall(method: Method, photos: EvaluationSet) -> np.ndarray | None:
    found = _retrieval(replace(method, scores={}), photos)
    recalls = [values for name, values in found.items() if name != "match"]
    return np.mean(recalls, axis=0) if recalls else None


def _classification(method: Method, photos: EvaluationSet) -> np.ndarray | None:
    return under_corruption(method, photos)["mAP, mean of the three"] if photos.classes else None


CRITERIA = (
    Criterion(
        "pointing",
        ("affinity_weight", "anchor_smoothing", "centre_prior", "learned_logits_weight"),
        lambda method, photos: pointing(method, photos, Details()).get("pointing"),
        "boxes",
    ),
    Criterion(
        "objects found",
        ("rival_weight", "learned_presence_weight"),
        lambda method, photos: presence(method, photos, Details()).get("objects found"),
        "boxes of labelled classes",
    ),
    Criterion(
        "mean first-caption hit rate", ("hubness_weight", "learned_alone_weight"), _mean_recall, "captions that differ"
    ),
    Criterion(
        "re-ranked first-caption hit@1",
        ("learned_match_weight",),
        lambda method, photos: _retrieval(method, photos).get("text to photo R@1, re-ranked"),
        "captions that differ",
    ),
    Criterion(
        "mAP, clean and corrupted",
        ("caption_weight", "concept_weight", "learned_joint_weight", "caption_gate"),
        _classification,
        "labels",
    ),
)


def fit_ensemble(run: Run, photos: EvaluationSet, progress: Progress = quiet) -> list[FittedWeight]:
    """A weight changes only where that is a clear gain on these photos."""
    photos.features(run.config.encoders, photos.test, progress)
    weights: dict[str, float] = {}
    fitted = []
    for done, criterion in enumerate(CRITERIA):
        progress("Fitting the ensemble", done, len(CRITERIA))
        for name in criterion.weights:
            fitted.append(_fit_one(run, weights, name, criterion, photos))
            weights[name] = fitted[-1].after
    return fitted


def validation_photos(run: Run, datasets: Sequence[Dataset]) -> EvaluationSet:
    """Those that the run was not trained on."""
    if not (run.config.trained and run.config.encoders.anchor):
        raise EaanError(f"{run.name} is no ensemble of a pretrained model and an EAAN, so it has no ensemble weights.")
    _, photos = choose_photos(datasets, Settings(), run.trained_on())
    classes = frequent_labels(photos, MIN_POSITIVES, MIN_NEGATIVES)
    return EvaluationSet("validation", "", [], [], photos, 0, classes)


def _fit_one(
    run: Run, weights: dict[str, float], name: str, criterion: Criterion, photos: EvaluationSet
) -> FittedWeight:
    def measured(value: float) -> np.ndarray | None:
        return criterion.measure(with_weights(run, **weights | {name: value}), photos)

    start = value = getattr(run.config.settings, name)
    first = best = measured(value)
    if first is None or best is None:
        return FittedWeight(name, start, start, f"not fitted: it takes {criterion.needs}", None)
    tried = {value}
    for _ in range(ROUNDS):
        candidates = sorted(set(_neighbours(name, value)) - tried)
        tried.update(candidates)
        gains = {one: found - best for one in candidates if (found := measured(one)) is not None}
        clear = {one: gain for one, gain in gains.items() if np.mean(gain[1:] > 0) >= SURE}
        if not clear:
            break
        value = max(clear, key=lambda one: clear[one][0])
        best = best + clear[value]
    return FittedWeight(name, start, value, criterion.title, round(float(best[0] - first[0]), 2))


def _neighbours(name: str, value: float) -> list[float]:
    """From zero, the search goes on at the default. Values past a setting's bounds are left out."""
    field = Settings.model_fields[name]
    most = min((bound.le for bound in field.metadata if hasattr(bound, "le")), default=np.inf)
    return [min(factor * value, most) for factor in FACTORS] if value else [field.default]
