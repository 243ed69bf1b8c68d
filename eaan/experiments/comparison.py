"""Does evolution help? Its winner against random search's at the same budget, and against the defaults."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.experiments.cluster import Workers
from eaan.experiments.evaluation_set import Details, EvaluationSet, prepare_set
from eaan.experiments.evolution import Scorer, Trial, evolve
from eaan.experiments.fitness import FITNESS, NOISE
from eaan.experiments.labelling import classification
from eaan.experiments.measures import embed_splits
from eaan.experiments.methods import of_run
from eaan.files import claim, digest, discard
from eaan.progress import Progress, quiet
from eaan.workspace.results import Provenance, Score
from eaan.workspace.runs import open_run
from eaan.workspace.search_space import Genome
from eaan.workspace.studies import (
    COMPARISON,
    DRAWN,
    EVOLVED,
    STUDY,
    UNCHANGED,
    Comparison,
    Study,
    best_of,
    read_individuals,
    trial_folder,
)

FRESH_SEEDS = 3
ON_TEST = {  # each fitness's counterpart on the test split
    "map": "mAP",
    "noisy-map": "mAP under noise",
    "few-label-map": "few-label mAP",
    "recall": "mean hit rate",
    "spare-recall": "mean hit rate",
    "match": "match",
}


@dataclass(frozen=True)
class Tester:
    """Trains one genome, and gives its fitness and then its score on test photos, with that score's draws."""

    scorer: Scorer
    test_set: EvaluationSet | None

    def __call__(self, trial: Trial) -> tuple[float | None, np.ndarray | None]:
        fitness, name = self.scorer(trial).fitness, self.scorer.study.fitness
        if fitness is None or self.test_set is None:
            return fitness, None
        method = of_run(open_run(trial_folder(self.scorer.out, *trial)))
        if not name.endswith("map"):
            return fitness, FITNESS[name][1](method, self.test_set)
        vectors = embed_splits(method, self.test_set)
        if name == "noisy-map":
            noisy = replace(self.test_set, noise=NOISE)
            vectors[2] = method.embed(*noisy.features(method.encoders, noisy.test))
        found = classification(self.test_set, vectors, Details())
        return fitness, found["few-label mAP" if name == "few-label-map" else "mAP"]


def _test_set_for(datasets: Sequence[Dataset], fitness: str) -> EvaluationSet | None:
    """Of the first dataset whose test split supports the fitness. No dataset's test photo is trained or chosen on."""
    for data in datasets:
        with suppress(EaanError):  # it has no test photos
            test_set = prepare_set(data, set())
            if test_set.classes if fitness.endswith("map") else not test_set.why_no_retrieval():
                return replace(test_set, notes={})
    return None


def compare(datasets: Sequence[Dataset], out: Path, workers: Workers, progress: Progress = quiet) -> Comparison:
    """`out` holds a finished evolution. A winner's own score is the best of many, so each is retrained."""
    study, evolved = Study.read(out / STUDY), read_individuals(out)
    budget = len({digest(one.genes) for one in evolved})  # elites are not trained twice
    test_set = _test_set_for(datasets, study.fitness)
    if (out / COMPARISON).exists():
        stored = Comparison.read(out / COMPARISON)
        if stored.budget == budget and (stored.test_set or not test_set):
            return stored
    changes = {"search": "random", "population": budget, "generations": 1, "winner": None}

    def searching(stage: str, done: int, total: int) -> None:
        progress(f"Random search: {stage.lower()}", done, total)

    with claim(out, "study"):  # which makes the random search a part of it
        drawn = evolve(datasets, out / f"random-search-{budget}", study.model_copy(update=changes), workers, searching)
    genes: dict[str, Genome] = {UNCHANGED: {}}
    for name, individuals in ((EVOLVED, evolved), (DRAWN, drawn)):
        if best := best_of(individuals):
            genes[name] = best.genes
    seeds = [study.seed + 100 + n for n in range(FRESH_SEEDS)]
    trials = {digest([genome, seed]): Trial(genome, seed) for genome in genes.values() for seed in seeds}
    comparison = Comparison(made_by=Provenance(), seeds=seeds, genes=genes, fitness={}, budget=budget)
    if test_set:
        comparison.test_set, comparison.measure = test_set.record(), ON_TEST[study.fitness]
    with claim(out, "study"):
        tester, tested = Tester(Scorer.of(datasets, study, out), test_set), {}
        for trial, result in workers.run(tester, list(trials.values())):
            tested[digest(trial)] = result
            progress("Retraining the winners", len(tested), len(trials))
        for name, genome in genes.items():
            results = [tested[digest([genome, seed])] for seed in seeds]
            comparison.fitness[name] = [fitness for fitness, _ in results if fitness is not None]
            if test_set and len(comparison.fitness[name]) == len(seeds):
                comparison.scores[name] = Score.of(np.array([draws for _, draws in results], dtype=float))
        comparison.write(out / COMPARISON)
        discard(out / "trials")
    return comparison
