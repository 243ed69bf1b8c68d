"""Tuning a method on validation data. Each setting is followed for as long as it gains, its number of steps too."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from eaan.baselines.base import Ladder, Point
from eaan.experiments.fitness import FITNESS, Validation
from eaan.experiments.methods import Method
from eaan.files import Stored, digest
from eaan.training.trainer import Diverged

LEAST_GAIN = 0.2  # in points of the validation figure; less is within the noise of one fit


class Goal(NamedTuple):
    purpose: str
    fitnesses: tuple[str, ...]  # their mean is climbed

    def among(self, figures: dict[str, float]) -> dict[str, float]:
        return {title: figures[title] for name in self.fitnesses if (title := FITNESS[name][0]) in figures}


class TunedSettings(Stored):
    points: list[Point]  # one for each goal
    note: str


def climb(ladders: dict[str, Ladder], score: Callable[[Point], float]) -> Point:
    """Each setting in turn moves up its ladder, or else down it, for as long as that gains."""
    point = {name: ladder.start for name, ladder in ladders.items()}
    for name, (start, values) in ladders.items():
        at = values.index(start)
        for onward in (values[at + 1 :], values[:at][::-1]):
            for value in onward:
                if not score(point | {name: value}) > score(point) + LEAST_GAIN:
                    break
                point = point | {name: value}
            if point[name] != start:
                break
    return point


def goals_of(validation: Validation, apart: bool) -> list[Goal]:
    """Classification and retrieval, as far as the data can measure them: `apart`, or as one goal."""
    names = [validation.choose(None), *([] if validation.held_out.why_no_retrieval() else ["recall"])]
    names = list(dict.fromkeys(names))
    if apart and len(names) > 1:
        return [Goal("For classification", ("map",)), Goal("For retrieval", ("recall",))]
    return [Goal("For all measures", tuple(names))]


def tune(
    ladders: dict[str, Ladder], fit: Callable[[Point], Method], validation: Validation, goals: Sequence[Goal]
) -> TunedSettings:
    names, tried = {name for goal in goals for name in goal.fitnesses}, dict[str, dict[str, float] | None]()

    def figures(point: Point) -> dict[str, float] | None:
        if digest(point) not in tried:
            try:
                measured = validation.measures(names, fit(point))
                tried[digest(point)] = {title: float(values[0]) for title, values in measured.items()}
            except Diverged:
                tried[digest(point)] = None
        return tried[digest(point)]

    def score(goal: Goal, point: Point) -> float:
        if (found := figures(point)) is None or not all(map(math.isfinite, found.values())):
            return -math.inf
        counted = list(goal.among(found).values())
        return sum(counted) / max(1, len(counted))

    points, notes = [], []
    for goal in goals:
        points.append(point := climb(ladders, partial(score, goal)))
        if (found := figures(point)) is None:
            raise Diverged("Training diverged at every setting.")
        notes.append(_note(goal, point, found, ladders))
    return TunedSettings(points=points, note=f"Tuned in {len(tried)} fits. {' '.join(notes)}")


def _note(goal: Goal, point: Point, figures: dict[str, float], ladders: dict[str, Ladder]) -> str:
    settings = ", ".join(f"{name} {value:g}" for name, value in point.items())
    by = ", ".join(f"{title} {value:.1f}" for title, value in goal.among(figures).items())
    note = f"{goal.purpose}: {settings} ({by or 'no validation figure applies'})."
    if ended := [name for name, value in point.items() if ladders[name].ends_at(value)]:
        note += f" Still gaining at the end of its range: {', '.join(ended)}."
    return note
