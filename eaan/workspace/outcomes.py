"""What an evaluation found for each photo and phrase: the examples behind its figures.

They hold the user's captions and the photos' paths, so they are kept beside the results file, which holds neither.
"""

from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel

from eaan.data.dataset import Box, Photo
from eaan.files import Stored, write_text
from eaan.migrations.results import OUTCOMES_MIGRATIONS

OUTCOMES = "outcomes.json"


class Case(NamedTuple):
    """One question that a measure put to a method. Every method gets the same questions, in the same order."""

    photo: int  # its place among the test photos
    text: str  # the phrase or caption that was asked about
    hit: bool
    answer: str  # in words
    point: tuple[float, float] | None = None  # where it pointed, as fractions


Cases = dict[str, list[Case]]  # by measure


class ScoredPhoto(BaseModel):
    path: str  # whole, or from the results' folder
    digest: str
    credit: str
    boxes: dict[str, list[Box]]  # by phrase

    @classmethod
    def of(cls, photo: Photo) -> Self:
        boxes: dict[str, list[Box]] = {}
        for phrase in photo.phrases:
            boxes.setdefault(phrase.text, []).extend(phrase.boxes)
        return cls(path=str(photo.path.absolute()), digest=photo.digest, credit=photo.credit, boxes=boxes)


class SetOutcomes(BaseModel):
    photos: list[ScoredPhoto]
    methods: dict[str, Cases] = {}  # by the row's id


class Outcomes(Stored):
    migrations = OUTCOMES_MIGRATIONS
    format: int = 2
    test_sets: dict[str, SetOutcomes]

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json() + "\n")


def misses(cases: list[Case]) -> list[Case]:
    return [case for case in cases if not case.hit]


def wins(first: list[Case], second: list[Case]) -> list[tuple[Case, Case]]:
    """The questions that the first method gets right and the second wrong."""
    return [(own, other) for own, other in zip(first, second, strict=True) if own.hit and not other.hit]
