"""The study folder: `study.json` says what is searched, and Optuna's journal holds every individual."""

import math
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from eaan.errors import EaanError
from eaan.files import Stored, digest
from eaan.migrations.studies import COMPARISON_MIGRATIONS, STUDY_MIGRATIONS, migrated_individual
from eaan.model.settings import Settings
from eaan.workspace.measure_table import measure_of
from eaan.workspace.results import Difference, Provenance, Score, TestSet
from eaan.workspace.runs import DataRecord
from eaan.workspace.search_space import Gene, Genome

if TYPE_CHECKING:
    import optuna

STUDY, JOURNAL, COMPARISON = "study.json", "journal.log", "comparison.json"
EVOLVED, DRAWN, UNCHANGED = "Evolution", "Random search", "Default settings"  # a comparison's contenders
Status = Literal["waiting", "running", "done", "failed"]
VARIANT = "social"  # a study trains many runs, so it starts from the small encoders


class Study(Stored):
    migrations = STUDY_MIGRATIONS
    format: int = 3
    variant: str
    settings: Settings
    data: list[DataRecord]
    genes: dict[str, Gene]
    population: int
    generations: int
    seed: int
    fitness: str
    fitness_title: str
    fitness_photos: int | None = None  # how many it is measured on; format 1 did not say
    search: Literal["evolution", "random"]
    made_by: Provenance
    repeats: list[float] = []  # noqa: RUF012 (the unchanged settings' fitness on several seeds)
    disclosure: str = ""  # what a reader of its verdict must know, such as that other designs were tried first
    winner: int | None = None  # the best individual of a finished search, which winner_folder holds as a run

    @property
    def fitness_label(self) -> str:
        """`fitness_title` is stored, and so serves as the measure's id."""
        return measure_of(self.fitness_title).title


class Individual(BaseModel):
    id: int  # generation × population + its place in the generation
    generation: int
    genes: Genome
    parents: list[int]
    status: Status
    fitness: float | None
    seconds: float  # 0 where the score of an earlier, equal genome was reused
    error: str


class Comparison(Stored):
    """Winners retrained on fresh seeds, and scored on test photos, which chose nothing."""

    migrations = COMPARISON_MIGRATIONS
    format: int = 3
    made_by: Provenance
    seeds: list[int]
    genes: dict[str, Genome]  # by contender
    fitness: dict[str, list[float]]  # on the photos that chose the winners
    budget: int  # how many genomes each search trained
    test_set: TestSet | None = None  # none where no test split could be scored, and before format 3
    measure: str = ""  # the title of the fitness's counterpart there
    scores: dict[str, Score] = {}  # noqa: RUF012 (of the contenders that diverged on no seed)

    def value(self, name: str) -> float:
        return self.scores[name].value if self.test_set else statistics.fmean(self.fitness[name])

    def gap(self, name: str) -> Difference | None:
        """Evolution less another contender. It has an interval only on test photos. None if either diverged."""
        if any(len(self.fitness.get(one, [])) < len(self.seeds) for one in (EVOLVED, name)):
            return None
        if self.test_set:
            return Difference.between(self.scores[EVOLVED], self.scores[name])
        return Difference(value=self.value(EVOLVED) - self.value(name), margin=math.nan)


class _NoLock:
    """One process writes the journal, under the folder's lock. Optuna's own lock would outlive a kill."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_storage(folder: Path) -> "optuna.storages.JournalStorage":
    import optuna
    from optuna.storages.journal import JournalFileBackend

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    backend = JournalFileBackend(str(folder / JOURNAL), lock_obj=_NoLock())  # type: ignore[arg-type]
    try:
        return optuna.storages.JournalStorage(backend)
    except (ValueError, KeyError) as error:
        raise EaanError(f"{folder / JOURNAL} is damaged: {error}") from None


def individual_of(trial: "optuna.trial.FrozenTrial") -> Individual:
    status = {"COMPLETE": "done", "FAIL": "failed"}.get(trial.state.name, trial.state.name.lower())
    return Individual.model_validate(migrated_individual(trial.user_attrs) | {"status": status, "fitness": trial.value})


def read_individuals(folder: Path) -> list[Individual]:
    if not (folder / JOURNAL).exists():
        return []
    storage = open_storage(folder)
    return [
        individual_of(trial) for study in storage.get_all_studies() for trial in storage.get_all_trials(study._study_id)
    ]


def halted(individuals: list[Individual]) -> list[Individual]:
    """As they stand while no process works on the study. The journal leaves those that a stop cut short as running."""
    return [one.model_copy(update={"status": "waiting"}) if one.status == "running" else one for one in individuals]


def trial_folder(study: Path, genes: Genome, seed: int) -> Path:
    return study / "trials" / digest([genes, seed])


def winner_folder(study: Path, individual: int) -> Path:
    return study / "winners" / str(individual)


def distinct_scored(individuals: Sequence[Individual]) -> list[Individual]:
    """One for each genome that has a fitness: an elite's score is a copy, and no second measurement."""
    return list({digest(one.genes): one for one in individuals if one.fitness is not None}.values())


def best_of(individuals: Sequence[Individual]) -> Individual | None:
    scored = [one for one in individuals if one.fitness is not None]
    return max(scored, key=lambda one: (one.fitness, -one.id), default=None)
