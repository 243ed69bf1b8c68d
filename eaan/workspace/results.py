"""The results file, which every experiment writes and every table and chart reads."""

import math
import platform
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from eaan.files import Stored, write_text
from eaan.workspace import registry
from eaan.workspace.outcomes import OUTCOMES, Outcomes

RESULTS = "results.json"
SCORED_GALLERY = "gallery-examples"  # built-in results that illustrate, and are no evidence
PARTS_GROUP = "Our parts, one at a time"
SURVEY_GROUP = "The survey's families"
CONTROL = "Concatenated features"  # the row of both frozen features, with no training
MEAN_PARTS = "Mean region and mean word"  # all that the published fusion sees, when attention is uniform
UNTRAINED_PUBLISHED = "The published network, untrained"
_FORMAT_1_DEFAULT = "595a42d4713c4be855e0bd23"  # its weights' digest
_FORMAT_1_TITLES = {r" \(default\)": "", r"^Default\b": "VTA+WGAN", "on SigLIP$": "on SigLIP 1", "^Less ": "Without "}

_FORMAT_1_POINTING = "Here a peak in an outer region counted at the photo's edge, which lowers pointing."
_FORMAT_1_LIMITS = {  # by an expression for the row's group and name
    "published|AAN$": "Here the published recipe's critic did not learn, and it saw half as many pairs as ours.",
    "Without alignment$": "Here “Without alignment” also drops the start from CCA.",
    "Without open fusion$": "Here “Without open fusion” also drops the warm start.",
    "^Baselines (?!VTA)": "Here the baselines had short fits, on grids of four settings.",
    "^Robustness": "Here contrast was blended towards grey, and not towards each channel's mean.",
}


def _t_95(count: float) -> float:
    from scipy.special import stdtrit  # slow to import, and the first page needs none

    return float(stdtrit(count - 1, 0.975))


def _seed_margin(values: Sequence[float]) -> float:
    """Half the width of Student's 95% interval for their mean. One seed shows no spread, nor do equal ones."""
    if len(set(values)) < 2:
        return 0.0
    return _t_95(len(values)) * float(np.std(values, ddof=1)) / math.sqrt(len(values))


def _rate_margin(percent: float, trials: float) -> float:
    """The distance to the farther end of Wilson's 95% interval."""
    if math.isinf(trials):
        return 0.0
    rate, pull = min(abs(percent) / 100, 1), _t_95(trials) ** 2 / trials
    return 100 * (pull * abs(rate - 0.5) + math.sqrt(pull * rate * (1 - rate) + pull**2 / 4)) / (1 + pull)


def _paired_margin(error: float, trials: float) -> float:
    """Half the width of a difference's 95% interval, from the paired bootstrap's standard error.

    A bootstrap cannot draw what the sample lacks, so one more win and one more loss join it, after Bonett and Price.
    """
    return _t_95(trials) * math.sqrt(error**2 + 2 * (100 / trials) ** 2)


class Score(BaseModel):
    """One measure of one method."""

    value: float
    seeds: list[float]  # the value for each training seed
    sampling_error: float  # the bootstrap's standard error over test photos
    draws: list[float]  # the value on each resample; all methods in a file share the resamples

    @classmethod
    def of(cls, resampled: np.ndarray, keep_draws: bool = True) -> "Score":
        """From (seeds, 1 + draws) values, whose first column is the test set as it is."""
        value, *draws = resampled.mean(0)
        return cls(
            value=round(value, 3),
            seeds=resampled[:, 0].round(3).tolist(),
            sampling_error=round(float(np.std(draws, ddof=1)), 3) if draws else 0.0,
            draws=np.round(draws, 2).tolist() if keep_draws else [],
        )

    @property
    def trials(self) -> float:
        """The effective sample size: how many independent trials give a rate of this value this error."""
        if not self.sampling_error:
            return math.inf
        rate, error = abs(self.value) / 100, self.sampling_error / 100
        return max(rate * (1 - rate) / error**2, 1 / error, 2)  # near 0 and 1, the error is one trial's worth

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval, over test photos and seeds."""
        return math.hypot(_rate_margin(self.value, self.trials), _seed_margin(self.seeds))


class Difference(BaseModel):
    """With half the width of its 95% interval.

    Each source of error has its own quantile, and the margins add in squares. That holds the truth 95% of the time
    or more, whichever source is the larger; one pooled t falls short of that with three seeds.
    """

    value: float
    margin: float  # not a number where there is no interval

    @classmethod
    def between(cls, first: Score, second: Score, same_seeds: bool = True) -> "Difference":
        """The paired bootstrap over test photos, and Student's t over seeds, paired where the two share them."""
        photos = math.nan
        if first.draws and second.draws:
            error = float(np.std(np.subtract(first.draws, second.draws), ddof=1))
            photos = _paired_margin(error, min(first.trials, second.trials))
        if same_seeds and len(first.seeds) == len(second.seeds):
            seeds = _seed_margin(np.subtract(first.seeds, second.seeds).tolist())
        else:
            seeds = math.hypot(_seed_margin(first.seeds), _seed_margin(second.seeds))
        return cls(value=first.value - second.value, margin=math.hypot(photos, seeds))

    @classmethod
    def over_seeds(cls, first: Sequence[float], second: Sequence[float]) -> "Difference":
        """The paired t interval alone, for scores on the same seeds that have no bootstrap."""
        gaps = np.subtract(first, second).tolist()
        return cls(value=float(np.mean(gaps)), margin=_seed_margin(gaps) if len(gaps) > 1 else math.nan)

    def verdict(self, higher_is_better: bool = True) -> str:
        if np.isnan(self.margin):
            return "no interval"
        if abs(self.value) <= self.margin:
            return "no clear difference"
        return "better" if (self.value > 0) == higher_is_better else "worse"


class Row(BaseModel):
    """One method."""

    name: str
    group: str
    about: str = ""
    limits: list[str] = []  # known faults of this row
    seeds: list[int] = []
    weights: list[str] = []  # digests of the runs that were scored
    control: str = ""  # the name of the row that stands beside this one
    recipes: list[str] = []  # for each seed, a digest of the code, settings and data behind its scores
    x: float | None = None  # the swept value, in a sweep
    scores: dict[str, dict[str, Score]] = {}  # dataset, then measure
    class_precision: dict[str, list[float]] = {}  # by dataset, the average precision of each of its classes

    @property
    def is_control(self) -> bool:
        """Whether it is there for methods to be compared with, and is not itself on trial."""
        if self.group == "Controls":
            return self.name != "VTA+WGAN"
        return self.name in (CONTROL, MEAN_PARTS, UNTRAINED_PUBLISHED, "SigLIP 2 alone") or not (
            self.seeds or self.control
        )

    def minus(self, other: "Row", dataset: str, measure: str) -> Difference:
        first, second = self.scores[dataset][measure], other.scores[dataset][measure]
        return Difference.between(first, second, same_seeds=self.seeds == other.seeds)


class TestSet(BaseModel):
    name: str
    fingerprint: str
    photos: int
    left_out: int  # because a run was trained on them
    classes: list[str]
    notes: list[str]


def _command() -> str:
    """The running command, with dataset folders by name, so that a shared file shows no local path."""
    words = [word for argument in sys.argv[1:] for word in argument.split("=", argument.startswith("--"))]
    shown = (f"DATA/{Path(word).name}" if Path(word).is_absolute() else word for word in words if word != "--json")
    return shlex.join(["eaan", *shown])


def _versions() -> dict[str, str]:
    packages = ("eaan-explorer", "torch", "timm", "transformers", "numpy")
    return {"python": platform.python_version(), **{package: version(package) for package in packages}}


class Provenance(BaseModel):
    command: str = Field(default_factory=_command)
    versions: dict[str, str] = Field(default_factory=_versions)


class Results(Stored):
    format: int = 2
    kind: Literal["evaluation", "ablation", "robustness", "noisy data"]
    made_by: list[Provenance]
    trained_on: str = ""
    test_sets: list[TestSet]
    rows: list[Row]
    outcomes: Outcomes | None = Field(None, exclude=True, repr=False)  # of a fresh evaluation, for a file of their own

    @model_validator(mode="after")
    def _from_format_1(self) -> Self:
        """There, "default" meant the run and the variant that are now `vta-wgan`, and some rows had faults."""
        if self.format == 1:
            for row in self.rows:
                if self.kind in ("ablation", "noisy data"):
                    for old, new in _FORMAT_1_TITLES.items():
                        row.name = re.sub(old, new, row.name)
                elif row.name == "default" and row.weights == [_FORMAT_1_DEFAULT]:
                    row.name = "vta-wgan"
                limits = [one for rows, one in _FORMAT_1_LIMITS.items() if re.search(rows, f"{row.group} {row.name}")]
                points = any("pointing" in scores for scores in row.scores.values())
                row.limits = [*limits, _FORMAT_1_POINTING] if points else limits
                row.about = re.sub(r"^default, trained", "vta-wgan, trained", row.about)
                row.about = re.sub(r"^The default\b", "VTA+WGAN", row.about)
            for made in self.made_by:
                made.command = re.sub(r"--run default\b(?![-/.])", "--run vta-wgan", made.command)
            self.format = 2
        return self

    def control_of(self, row: Row) -> Row | None:
        """A run's control. A control has none."""
        name = row.control or (CONTROL if row.weights else "")
        return next((other for other in self.rows if (other.name, other.group) == (name, row.group)), None)

    def write(self, path: Path) -> None:
        if self.outcomes:
            self.outcomes.write(path.with_name(OUTCOMES))
        write_text(path, self.model_dump_json() + "\n")  # indented, the draws would take a line each

    def groups(self) -> list[str]:
        return list(dict.fromkeys(row.group for row in self.rows))


def curve_key(view: str, name: str, severity: int | None = None) -> str:
    """A robustness measure's name. The view is `pair`, or `photo` for the photo alone."""
    return f"{view}/{name}" if severity is None else f"{view}/{name}/{severity}"


def list_results() -> dict[str, Path]:
    return registry.listed("results")
