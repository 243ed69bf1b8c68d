"""Is this run better than that one, on these photos?"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eaan.data.class_names import class_text
from eaan.data.dataset import Dataset, Photo
from eaan.errors import EaanError
from eaan.experiments.evaluation import scores_of
from eaan.experiments.evaluation_set import Details, EvaluationSet, prepare_set
from eaan.experiments.grounding import pointing
from eaan.experiments.measures import retrieval
from eaan.experiments.methods import of_run
from eaan.experiments.photo_measures import cosines, true_classes, zero_shot
from eaan.metrics.retrieval import ranks
from eaan.progress import Progress, quiet
from eaan.workspace.outcomes import ScoredPhoto
from eaan.workspace.results import Difference, Score
from eaan.workspace.runs import Run
from eaan.workspace.verdicts import DECIDING, MeasureChange, PhotoChange, RunComparison, RunVerdict, overall_verdict

SAME_COSINE = 1e-3  # weights are stored in half precision
BESIDE = ("match", "text to photo R@1")  # they decide nothing


class NothingToCompare(EaanError):
    """The photos support no measure."""


class _Answers(NamedTuple):
    scores: dict[str, Score]
    table: np.ndarray  # (test photos, what each is ranked against)


def compare_runs(run: Run, reference: Run, photos: Sequence[Photo], progress: Progress = quiet) -> RunComparison:
    """By the measures that need no probe. Photos that either run was trained on are left out.

    Raises `NothingToCompare`, with the reason, where the photos support no such measure.
    """
    tested = tuple(replace(photo, split="test") for photo in photos)
    test_set = prepare_set(Dataset("This set", Path(), "", tested), run.trained_on() | reference.trained_on())
    why_no_retrieval = test_set.why_no_retrieval()
    if why_no_retrieval and not test_set.class_names:
        raise NothingToCompare(f"The runs cannot be compared on these photos: {why_no_retrieval}.")
    if why_no_retrieval:
        texts, right = [class_text(name) for name in test_set.class_names], true_classes(test_set)
    else:
        texts, right = [photo.captions[0] for photo in test_set.test], test_set.related().T

    own, other = (_answers(one, test_set, texts, progress) for one in (run, reference))
    measures = {
        name: MeasureChange(
            value=score.value,
            reference_value=other.scores[name].value,
            difference=Difference.between(score, other.scores[name]),
        )
        for name, score in own.scores.items()
        if name in other.scores
    }
    differences = {name: change.difference for name, change in measures.items()}
    same_scores = not any(differences[name].value for name in DECIDING if name in differences)
    same_cosines = np.allclose(own.table, other.table, atol=SAME_COSINE)
    verdict: RunVerdict = "unchanged" if same_scores and same_cosines else overall_verdict(differences)

    places, before = (ranks(one.table if why_no_retrieval else one.table.T, right) for one in (own, other))
    changes = _changes(test_set, places, before, by_class=bool(why_no_retrieval)) if verdict != "unchanged" else []
    return RunComparison(
        verdict=verdict,
        photos=len(test_set.test),
        measures=measures,
        ranked="classes" if why_no_retrieval else "photos",
        better=[one for one in changes if one.place < one.reference_place],
        worse=[one for one in changes if one.place > one.reference_place],
    )


def _answers(run: Run, test_set: EvaluationSet, texts: Sequence[str], progress: Progress) -> _Answers:
    method = of_run(run)
    found = zero_shot(method, test_set, Details(), progress)
    found |= {name: values for name, values in pointing(method, test_set, Details()).items() if name in DECIDING}
    if method.towers and not test_set.why_no_retrieval():
        towers = method.towers(*test_set.features(method.encoders, test_set.test))
        retrieved = retrieval(replace(method, reranks=False), test_set, *towers, details=Details())
        found |= {name: retrieved[name] for name in BESIDE if name in retrieved}
    return _Answers(scores_of([found]), cosines(method, test_set, texts))


def _changes(test_set: EvaluationSet, places: np.ndarray, before: np.ndarray, by_class: bool) -> list[PhotoChange]:
    """The greatest first, by ratio: from place 9 to 1 is more than from 90 to 70."""
    changes = []
    for row in np.argsort(-np.abs(np.log(places / before)), kind="stable"):
        photo = test_set.test[row]
        text = ", ".join(photo.labels) if by_class else photo.captions[0]
        changes.append(
            PhotoChange(photo=ScoredPhoto.of(photo), text=text, place=places[row], reference_place=before[row])
        )
    return changes
