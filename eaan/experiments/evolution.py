"""`eaan evolve`: Algorithm 1, resumable at any moment."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import optuna
from optuna.trial import TrialState

from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.experiments.cluster import Workers
from eaan.experiments.fitness import FITNESS, Validation
from eaan.experiments.genes import breed
from eaan.experiments.methods import of_run
from eaan.files import claim, differences, digest, discard, list_as_ours, write_bytes
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet
from eaan.training.lineage import encoders_of
from eaan.training.loop import data_changes, train
from eaan.training.trainer import Diverged
from eaan.workspace.results import Provenance
from eaan.workspace.runs import WEIGHTS, DataRecord
from eaan.workspace.search_space import Choice, Gene, Genome, check_genes, gene_set
from eaan.workspace.studies import (
    JOURNAL,
    STUDY,
    VARIANT,
    Individual,
    Study,
    best_of,
    individual_of,
    open_storage,
    read_individuals,
    trial_folder,
    winner_folder,
)

REPEATS = 3  # seeds of the unchanged settings, which show how much fitness varies by chance


class Trial(NamedTuple):
    genes: Genome
    seed: int


class Scored(NamedTuple):
    fitness: float | None
    seconds: float
    error: str = ""


@dataclass(frozen=True)
class Scorer:
    """Trains and scores one genome. Workers get a copy, and reach the photos and the folder by their paths."""

    datasets: Sequence[Dataset]
    study: Study
    out: Path
    validation: Validation
    progress: Progress

    @classmethod
    def of(cls, datasets: Sequence[Dataset], study: Study, out: Path, progress: Progress = quiet) -> "Scorer":
        return cls(datasets, study, out.resolve(), Validation.of(datasets, study.settings.max_photos), progress)

    def __call__(self, trial: Trial) -> Scored:
        started, settings = time.monotonic(), self.study.settings.changed(**trial.genes)
        folder = trial_folder(self.out, *trial)
        try:
            run = train(self.datasets, folder, settings, self.study.variant, trial.seed, self.progress, wait=True)
        except Diverged as error:
            return Scored(None, time.monotonic() - started, str(error))
        fitness = self.validation.score(self.study.fitness, of_run(run))
        if not math.isfinite(fitness):
            return Scored(None, time.monotonic() - started, "Its fitness is not a number.")
        return Scored(fitness, time.monotonic() - started)


def plan_study(
    datasets: Sequence[Dataset],
    settings: Settings,
    variant: str = VARIANT,
    genes: dict[str, Gene] | None = None,
    population: int = 8,
    generations: int = 6,
    seed: int = 0,
    fitness: str | None = None,
) -> Study:
    genes = gene_set("default", settings) if genes is None else genes
    if population < 2 or generations < 1:
        raise EaanError("Evolution needs a population of two or more, and one generation or more.")
    check_genes(genes, settings)
    for name, gene in genes.items():
        for value in gene.values() if isinstance(gene, Choice) else ():
            encoders_of(settings.changed(**{name: value}))  # refuses an unknown encoder
    validation = Validation.of(datasets, settings.max_photos)
    if not fitness and validation.captions_give_the_class() and not validation.held_out.why_no_retrieval():
        fitness = "recall"
    fitness = validation.choose(fitness)
    if fitness == "spare-recall" and "max_photos" in genes:
        raise EaanError("The fitness spare-recall scores the photos beyond max_photos, which so cannot be a gene.")
    return Study(
        variant=variant,
        settings=settings,
        data=[DataRecord.of(data) for data in datasets],
        genes=genes,
        population=population,
        generations=generations,
        seed=seed,
        fitness=fitness,
        fitness_title=FITNESS[fitness][0],
        fitness_photos=len(validation.set_for(fitness).test),
        search="evolution",
        made_by=Provenance(),
    )


def evolve(
    datasets: Sequence[Dataset], out: Path, study: Study, workers: Workers | None = None, progress: Progress = quiet
) -> list[Individual]:
    """Run the study in `out`, or go on with it. A larger number of generations extends it."""
    workers, out = workers or Workers(), out.resolve()
    with claim(out, "study"):
        study = _start_or_resume(out, study)
        trials = optuna.create_study(
            storage=open_storage(out), study_name="eaan", direction="maximize", load_if_exists=True
        )
        scorer = Scorer.of(datasets, study, out, progress if workers == Workers() else quiet)
        for generation in range(study.generations):
            progress("Generations", generation, study.generations)
            _enqueue(trials, study, generation)
            _score_waiting(trials, scorer, workers)
        everyone = read_individuals(out)
        if best := best_of(everyone):
            study.winner = best.id
            study.write(out / STUDY)
        elif study.search == "evolution":
            raise EaanError(f"Every individual failed, so narrow the genes' ranges. The last: {everyone[-1].error}")
        if not study.repeats:
            progress("Measuring the noise between seeds", 0, REPEATS)
            repeats = sorted(
                workers.run(scorer, [Trial({}, study.seed + n) for n in range(REPEATS)]), key=lambda r: r[0].seed
            )
            study.repeats = [scored.fitness for _, scored in repeats if scored.fitness is not None]
            study.write(out / STUDY)
        discard(out / "trials")
        progress("Generations", study.generations, study.generations)
    return everyone


def _start_or_resume(out: Path, study: Study) -> Study:
    if (out / STUDY).exists():
        stored = Study.read(out / STUDY)
        # A variant is only a name for settings, and they are compared.
        free = {"variant", "data", "fitness_photos", "generations", "made_by", "repeats", "winner"}
        changed = data_changes(stored.data, study.data)
        changed += differences(stored.model_dump(exclude=free), study.model_dump(exclude=free))
        if changed:
            raise EaanError(f"{out} holds another study: {'; '.join(changed)}. Undo that, or choose a new folder.")
        if study.generations > stored.generations:
            stored.generations, stored.made_by = study.generations, study.made_by
        study = stored
    study.write(out / STUDY)
    list_as_ours(out / JOURNAL)
    if (out / JOURNAL).exists() and not (journal := (out / JOURNAL).read_bytes()).endswith(b"\n"):
        # Optuna skips a torn last line when it reads, but would append the next record to it.
        write_bytes(out / JOURNAL, journal[: journal.rfind(b"\n") + 1])
    return study


def _enqueue(trials: optuna.Study, study: Study, generation: int) -> None:
    known = [individual_of(trial) for trial in trials.get_trials(deepcopy=False)]
    parents = [one for one in known if one.generation == generation - 1 and study.search == "evolution"]
    children = breed(study.genes, study.population, study.seed, generation, parents)
    for number, child in enumerate(children, generation * study.population):
        if number >= len(known):
            record = {"id": number, "generation": generation, **child._asdict(), "seconds": 0, "error": ""}
            trials.enqueue_trial(child.genes, user_attrs=record)


def _score_waiting(trials: optuna.Study, scorer: Scorer, workers: Workers) -> None:
    """Score every unfinished individual, those that a kill left running included."""
    study = scorer.study
    # Asking for the queued genes by name records them as the trial's parameters, for Optuna's own tools.
    choices = {name: optuna.distributions.CategoricalDistribution(gene.values()) for name, gene in study.genes.items()}
    for _ in trials.get_trials(deepcopy=False, states=[TrialState.WAITING]):
        trials.ask(dict(choices))
    everyone = [individual_of(trial) for trial in trials.get_trials(deepcopy=False)]
    known = {digest(one.genes): Scored(one.fitness, 0, one.error) for one in everyone if one.status != "running"}
    unfinished = [one for one in everyone if one.status == "running"]

    def record(genes: Genome, scored: Scored) -> None:
        for one in [one for one in unfinished if one.genes == genes]:
            one.fitness = scored.fitness
            if best_of(everyone) is one:  # before the journal shows it, so that the best shown is always a run
                _keep_winner(scorer, one)
            trial = optuna.Trial(trials, trials.trials[one.id]._trial_id)
            trial.set_user_attr("seconds", round(scored.seconds, 1))
            trial.set_user_attr("error", scored.error)
            trials.tell(trial, scored.fitness, TrialState.FAIL if scored.fitness is None else None)
            unfinished.remove(one)
            scored = scored._replace(seconds=0)

    if best := best_of(everyone):
        _keep_winner(scorer, best)
    for one in list(unfinished):
        if digest(one.genes) in known:
            record(one.genes, known[digest(one.genes)])
    distinct = {digest(one.genes): Trial(one.genes, study.seed) for one in unfinished}
    for trial, scored in workers.run(scorer, list(distinct.values())):
        record(trial.genes, scored)
    discard(scorer.out / "trials")


def _keep_winner(scorer: Scorer, best: Individual) -> None:
    """Make the best individual so far an ordinary run. An earlier winner stays, since it may be in use."""
    study, out = scorer.study, scorer.out
    target, trained = winner_folder(out, best.id), trial_folder(out, best.genes, study.seed)
    if not target.exists():
        if not (trained / WEIGHTS).exists():  # the user has removed it
            scorer(Trial(best.genes, study.seed))
        list_as_ours(target, "run/")
        target.parent.mkdir(exist_ok=True)
        trained.rename(target)
