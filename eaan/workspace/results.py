"""The results file, which every experiment writes and every table and chart reads."""

import math
import platform
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, computed_field, model_validator

from eaan.files import Stored, write_text
from eaan.migrations.results import RESULTS_MIGRATIONS
from eaan.workspace import registry
from eaan.workspace.datasets import list_datasets
from eaan.workspace.method_table import EXPERIMENTS, METHODS, row_title
from eaan.workspace.outcomes import OUTCOMES, Outcomes

RESULTS = "results.json"
FROM_PYTHON = "# made from Python"  # in place of a command
SCORED_GALLERY = "gallery-examples"  # built-in results that illustrate, and are no evidence
Confusion = dict[str, dict[str, int]]  # how many photos of each true class were taken for each class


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
    unpaired_error: float = 0  # a bound on the standard error that the draws leave out, where some were not stored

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
            error += first.unpaired_error + second.unpaired_error
            photos = _paired_margin(error, min(first.trials, second.trials))
        if same_seeds and len(first.seeds) == len(second.seeds):
            seeds = _seed_margin(np.subtract(first.seeds, second.seeds).tolist())
        else:
            seeds = math.hypot(_seed_margin(first.seeds), _seed_margin(second.seeds))
        return cls(value=first.value - second.value, margin=math.hypot(photos, seeds))

    @property
    def ends(self) -> tuple[float, float]:
        """Of its interval, or the difference itself where it has none."""
        margin = self.margin if self.margin > 0 else 0
        return self.value - margin, self.value + margin

    def verdict(self, higher_is_better: bool = True) -> str:
        if np.isnan(self.margin):
            return "no interval"
        if abs(self.value) <= self.margin:
            return "no clear difference"
        return "better" if (self.value > 0) == higher_is_better else "worse"


class Row(BaseModel):
    """One method in one experiment. Code knows it by its ids; the titles are for people, and for `--json`."""

    id: str  # see `method_table`
    experiment: str
    control_id: str = ""  # of the row that stands beside this one
    variant: str = ""  # of a finished run
    parent: str = ""  # and the digest of the run that it started from
    about: str = ""
    limits: list[str] = []  # known faults of this row
    seeds: list[int] = []
    weights: list[str] = []  # digests of the runs that were scored
    recipes: list[str] = []  # for each seed, a digest of the settings, data and versions behind its scores
    x: float | None = None  # the swept value, in a sweep
    scores: dict[str, dict[str, Score]] = {}  # dataset, then measure
    class_precision: dict[str, list[float]] = {}  # by dataset, the average precision of each of its classes
    confusion: dict[str, Confusion] = {}  # by dataset, from the class names
    is_reference: bool = False  # the user chose to compare the others with it

    @model_validator(mode="after")
    def _is_known(self) -> Self:
        if self.method not in METHODS or self.experiment not in EXPERIMENTS:
            raise ValueError(f"there is no method {self.method!r} of an experiment {self.experiment!r}")
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def name(self) -> str:
        return row_title(self.experiment, self.id, self.x)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def group(self) -> str:
        return EXPERIMENTS[self.experiment].title

    @computed_field  # type: ignore[prop-decorator]
    @property
    def control(self) -> str:
        return self.control_id and row_title(self.experiment, self.control_id, self.x)

    @property
    def method(self) -> str:
        return self.id.partition(":")[0]

    @property
    def place(self) -> tuple[str, str, float | None]:
        """No two rows of a file have the same."""
        return self.experiment, self.id, self.x

    @property
    def is_control(self) -> bool:
        return METHODS[self.method].role == "control"

    def is_copy_of(self, other: "Row") -> bool:
        """A method that several experiments need stands in each."""
        return (self.id, self.name, self.recipes) == (other.id, other.name, other.recipes)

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
    """The running command, with datasets by name, so that a shared file shows no local path."""
    program = Path(sys.argv[0])
    if program.stem != "eaan" and program.parts[-2:] != ("eaan", "__main__.py"):
        return FROM_PYTHON
    saved = {str(path): name for name, path in list_datasets().items()}
    words = [word for argument in sys.argv[1:] for word in argument.split("=", argument.startswith("--"))]
    words = [saved.get(word, word) for word in words if word != "--json"]
    shown = ["eaan"]
    for word in words:
        folder = "" if shown[-1] in ("--out", "--tuned-in") else "DATA/"  # results do not lie among the data
        shown.append(folder + Path(word).name if Path(word).is_absolute() else word)
    return shlex.join(shown)


def _versions() -> dict[str, str]:
    from eaan.device import device_title  # it imports torch, which only those who make results have loaded

    packages = {package: version(package) for package in ("eaan-explorer", "torch", "timm", "transformers", "numpy")}
    return {"python": platform.python_version(), **packages, "device": device_title()}


class Provenance(BaseModel):
    command: str = Field(default_factory=_command)
    versions: dict[str, str] = Field(default_factory=_versions)


class Results(Stored):
    migrations = RESULTS_MIGRATIONS
    format: int = 3
    kind: Literal["evaluation", "ablation", "robustness", "noisy data"]
    made_by: list[Provenance]
    trained_on: str = ""
    test_sets: list[TestSet]
    rows: list[Row]
    outcomes: Outcomes | None = Field(None, exclude=True, repr=False)  # of a fresh evaluation, for a file of their own

    def rows_of(self, experiment: str) -> list[Row]:
        return [row for row in self.rows if row.experiment == experiment]

    def control_of(self, row: Row) -> Row | None:
        """A run's control. A control has none."""
        return next((other for other in self.rows_of(row.experiment) if other.id == row.control_id), None)

    def write(self, path: Path) -> None:
        if self.outcomes:
            self.outcomes.write(path.with_name(OUTCOMES))
        write_text(path, self.model_dump_json() + "\n")  # indented, the draws would take a line each

    def experiments(self) -> list[str]:
        return list(dict.fromkeys(row.experiment for row in self.rows))


def find_results(name: str) -> Path:
    """The folder of results, by their name, their folder or their file."""
    path = Path(name).expanduser()
    return registry.find("results", path.parent if path.name == RESULTS and path.is_file() else name)


def list_results() -> dict[str, Path]:
    return registry.listed("results")
