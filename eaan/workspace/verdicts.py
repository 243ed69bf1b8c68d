"""One run against another: a verdict from several measures, in a form that a run's files can hold."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from eaan.files import Stored
from eaan.workspace.outcomes import ScoredPhoto
from eaan.workspace.results import Difference
from eaan.workspace.runs import Run

VERDICT = "verdict.json"
RunVerdict = Literal["better", "worse", "no clear difference", "unchanged"]
# Where they disagree, the first counts.
DECIDING = ("mean recall", "class-name accuracy", "mAP", "pointing", "photo probe mAP")


def overall_verdict(differences: Mapping[str, Difference]) -> RunVerdict:
    """That of the first deciding measure with a clear difference."""
    for measure in DECIDING:
        verdict = differences[measure].verdict() if measure in differences else ""
        if verdict in ("better", "worse"):
            return "better" if verdict == "better" else "worse"
    return "no clear difference"


class MeasureChange(BaseModel):
    value: float
    reference_value: float
    difference: Difference  # the first less the second


class PhotoChange(BaseModel):
    """Where the right answer came, from 1: the photo when its caption is searched, or else its class among all."""

    photo: ScoredPhoto
    text: str  # that caption, or the class
    place: int
    reference_place: int


class RunComparison(BaseModel):
    verdict: RunVerdict
    photos: int  # how many were scored
    measures: dict[str, MeasureChange]  # by id
    ranked: Literal["photos", "classes"]  # what a place is among
    better: list[PhotoChange]  # the greatest change first
    worse: list[PhotoChange]


class TrainingVerdict(Stored):
    """A finished run against the one that it started from."""

    weights: str  # the run's digest
    reference: str  # in words, such as "its parent, default"
    comparison: RunComparison | None = None  # with only the few photos that changed most
    better_photos: int = 0  # how many there were in all
    worse_photos: int = 0
    why_not: str = ""  # where there is no comparison


def stored_verdict(run: Run) -> TrainingVerdict | None:
    file = run.folder / VERDICT
    verdict = TrainingVerdict.read(file) if file.exists() else None
    return verdict if verdict and verdict.weights == run.digest else None
