"""`eaan evaluate`: finished runs on test splits, beside what their own encoders do without training."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eaan.data.dataset import Dataset
from eaan.encoders.spec import Encoders
from eaan.errors import EaanError
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures, prepare_set
from eaan.experiments.measures import measure
from eaan.experiments.methods import Method, PooledFeatures, anchor_alone, frozen, of_run
from eaan.experiments.near_misses import read_near_misses
from eaan.experiments.parts import one_at_a_time
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.progress import Progress, quiet
from eaan.workspace.measure_table import MEASURES
from eaan.workspace.method_table import METHODS
from eaan.workspace.outcomes import Outcomes, ScoredPhoto, SetOutcomes
from eaan.workspace.results import Provenance, Results, Row, Score
from eaan.workspace.runs import Run


class Contender(NamedTuple):
    row: Row
    method: Callable[[EvaluationSet], Method]  # a control is standardised on each set's own training photos


def scores_of(seeds: Sequence[Measures]) -> dict[str, Score]:
    if unknown := seeds[0].keys() - MEASURES.keys():
        raise ValueError(f"The table of measures lacks {sorted(unknown)}.")
    return {name: Score.of(np.array([seed[name] for seed in seeds], dtype=float)) for name in seeds[0]}


def prepare_sets(datasets: Sequence[Dataset], trained_on: set[str], probe_photos: int | None) -> list[EvaluationSet]:
    if len({data.name for data in datasets}) < len(datasets):
        raise EaanError("Two datasets have the same name. Save one of them under another.")
    return [prepare_set(data, trained_on, probe_photos) for data in datasets]


def sets_for(runs: Sequence[Run], datasets: Sequence[Dataset], probe_photos: int | None) -> list[EvaluationSet]:
    """With the splits that the runs were trained on, and without the photos that any of them saw."""
    fingerprints = {record.fingerprint for run in runs for record in run.config.data}
    trained_on = set().union(*(run.trained_on() for run in runs))
    return prepare_sets([data.as_stored(fingerprints) for data in datasets], trained_on, probe_photos)


def _fixed(row: Row, method: Method) -> Contender:
    return Contender(row, lambda test_set: method)


def _alone(run: Run, experiment: str) -> Contender | None:
    anchor = Encoders(anchor=run.config.encoders.anchor)
    if not anchor.pairs:
        return None
    row = Row(id=f"pretrained:{anchor.titles}", experiment=experiment, about=METHODS["pretrained"].about)
    return _fixed(row, anchor_alone(run))


def _features(run: Run, row_id: str, experiment: str) -> Contender:
    encoders = run.config.encoders
    row = Row(id=row_id, experiment=experiment, about=f"The frozen features of {encoders.titles}, with no training.")
    return Contender(row, lambda test_set: frozen(PooledFeatures(encoders, test_set.train or test_set.test)))


def contenders(runs: Sequence[Run], experiment: str) -> list[Contender]:
    """The runs, then each one's controls: its anchor alone, and its encoders' features side by side."""
    kinds = list(dict.fromkeys(run.config.encoders for run in runs if run.config.trained))
    titles = [kind.titles for kind in kinds]
    scored: list[Contender] = []
    controls: dict[str, Contender] = {}
    for run in runs:
        if not run.config.trained:
            row = Row(
                id=f"run:{run.name}", experiment=experiment, about=METHODS["pretrained"].about, weights=[run.digest]
            )
            scored.append(_fixed(row, of_run(run)))
            continue
        place = kinds.index(run.config.encoders)
        which = titles[place] if titles.count(titles[place]) == 1 else f"{titles[place]}, {place + 1}"
        features = _features(run, f"concatenated:{which}" if len(kinds) > 1 else "concatenated", experiment)
        own = [one for one in (_alone(run, experiment), features) if one]
        controls |= {one.row.id: one for one in own}
        data = " + ".join(record.name for record in run.config.data)
        about = f"{run.config.variant}, trained on {run.summary.training_photos:,} photos of {data}."
        if parent := run.config.parent:
            about += f" It started from {parent.name}, and has seen {run.summary.photos_seen:,} photos in all."
        if is_published(run.config.settings):
            about += f" {PUBLISHED_NOTE}"
        row = Row(id=f"run:{run.name}", experiment=experiment, control_id=own[0].row.id, about=about)
        row.variant, row.seeds, row.weights = run.config.variant, [run.config.seed], [run.digest]
        row.parent = parent.digest if parent else ""
        scored.append(_fixed(row, of_run(run)))
    return [*scored, *controls.values()]


def _parts(run: Run) -> Iterator[Contender]:
    alone = _alone(run, "parts")
    if not (alone and run.config.trained):
        raise EaanError(f"{run.name} has no anchor with trained parts beside it, so it has no parts to add.")
    yield alone
    for part, method in one_at_a_time(run):
        yield _fixed(Row(id=part, experiment="parts", about=METHODS[part].about, control_id=alone.row.id), method)


def evaluate(
    runs: Sequence[Run],
    datasets: Sequence[Dataset],
    probe_photos: int | None = None,
    progress: Progress = quiet,
    near_misses: Path | None = None,
    parts: bool = False,
) -> Results:
    """With `parts`, the first run is also scored with its parts added to its anchor one at a time."""
    test_sets = sets_for(runs, datasets, probe_photos)
    if near_misses:
        misses = read_near_misses(near_misses, [photo for test_set in test_sets for photo in test_set.test])
        for test_set in test_sets:
            test_set.add_near_misses(misses)
    scored = [*contenders(runs, "runs"), *(_parts(runs[0]) if parts else ())]
    outcomes = {one.name: SetOutcomes(photos=list(map(ScoredPhoto.of, one.test))) for one in test_sets}
    for done, (row, method) in enumerate(scored):
        progress("Scoring", done, len(scored))
        for one in test_sets:
            details = Details()
            row.scores[one.name] = scores_of([measure(method(one), one, progress, details)])
            row.class_precision[one.name] = details.class_precision
            outcomes[one.name].methods[row.id] = details.cases
    return Results(
        kind="evaluation",
        made_by=[Provenance()],
        test_sets=[test_set.record() for test_set in test_sets],
        rows=[row for row, _ in scored],
        outcomes=Outcomes(test_sets=outcomes),
    )
