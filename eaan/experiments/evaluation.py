"""`eaan evaluate`: finished runs on test splits, beside what their own encoders do without training."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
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
from eaan.experiments.photo_measures import measure_photos
from eaan.experiments.vectors import Vectors, about_vectors
from eaan.model.settings import Settings
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.progress import Progress, quiet
from eaan.training.lineage import encoders_of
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


def _label(encoders: Encoders, among: Iterable[Encoders]) -> str:
    """Their titles, with a number where other encoders have the same."""
    namesakes = [other for other in dict.fromkeys(among) if other.titles == encoders.titles]
    return encoders.titles if len(namesakes) == 1 else f"{encoders.titles}, {namesakes.index(encoders) + 1}"


def _alone(run: Run, runs: Sequence[Run], experiment: str) -> Contender | None:
    if not run.config.encoders.anchor:
        return None
    anchors = [Encoders(anchor=one.config.encoders.anchor) for one in runs if one.config.encoders.anchor]
    label = _label(Encoders(anchor=run.config.encoders.anchor), anchors)
    row = Row(id=f"pretrained:{label}", experiment=experiment, about=METHODS["pretrained"].about)
    return _fixed(row, anchor_alone(run))


def _features_id(method: str, encoders: Encoders, among: Sequence[Encoders]) -> str:
    return f"{method}:{_label(encoders, among)}" if len(set(among)) > 1 else method


def _features(encoders: Encoders, row_id: str, experiment: str) -> Contender:
    """Frozen features: both side by side, or the photo's or the text's alone."""
    row = Row(id=row_id, experiment=experiment)
    photo, text = row.method != "text-features", row.method != "photo-features"
    which = "frozen" if photo and text else "frozen photo" if photo else "frozen text"
    row.about = f"The {which} features of {encoders.titles}, with no training."
    return Contender(
        row, lambda test_set: frozen(PooledFeatures(encoders, test_set.train or test_set.test), photo, text)
    )


def _row_of(run: Run, experiment: str) -> Row:
    row = Row(id=_row_id(run), experiment=experiment, about=METHODS["pretrained"].about, weights=[run.digest])
    if not run.config.trained:
        return row
    data = " + ".join(record.name for record in run.config.data)
    row.about = f"{run.config.variant}, trained on {run.summary.training_photos:,} photos of {data}."
    row.variant, row.seeds = run.config.variant, [run.config.seed]
    if parent := run.config.parent:
        row.about += f" It started from {parent.name}, and has seen {run.summary.photos_seen:,} photos in all."
        row.parent = parent.digest
    if is_published(run.config.settings):
        row.about += f" {PUBLISHED_NOTE}"
    return row


def contenders(runs: Sequence[Run], experiment: str) -> list[Contender]:
    """The runs, then each trained one's controls: its anchor alone, and its encoders' features side by side."""
    trained = [run for run in runs if run.config.trained]
    kinds = [run.config.encoders for run in trained]
    scored: list[Contender] = []
    controls: dict[str, Contender] = {}
    for run in runs:
        row = _row_of(run, experiment)
        if run.config.trained:
            features = _features(
                run.config.encoders, _features_id("concatenated", run.config.encoders, kinds), experiment
            )
            own = [one for one in (_alone(run, trained, experiment), features) if one]
            controls |= {one.row.id: one for one in own}
            row.control_id = own[0].row.id
        scored.append(_fixed(row, of_run(run)))
    return [*scored, *controls.values()]


def _parts(run: Run) -> Iterator[Contender]:
    alone = _alone(run, [run], "parts")
    if not (alone and run.config.trained):
        raise EaanError(f"{run.name} has no anchor with trained parts beside it, so it has no parts to add.")
    yield alone
    for part, method in one_at_a_time(run):
        yield _fixed(Row(id=part, experiment="parts", about=METHODS[part].about, control_id=alone.row.id), method)


def _score_method(contender: Contender, progress: Progress, test_set: EvaluationSet, details: Details) -> Measures:
    method, reads_photos = contender.method(test_set), contender.row.method != "text-features"
    found = measure_photos(method, test_set, details, progress) if reads_photos else {}
    return found | measure(method, test_set, progress, details)


def _score_vectors(vectors: Vectors, test_set: EvaluationSet, details: Details) -> Measures:
    return vectors.measure_photos(test_set, details) | vectors.measure(test_set, details)


def _single_sides(runs: Sequence[Run], test_sets: Sequence[EvaluationSet]) -> Iterator[Contender]:
    """What the photo and the text say alone, by the first trained run's encoders, wherever a probe is scored."""
    kinds = [run.config.encoders for run in runs if run.config.trained]
    encoders = (kinds or [run.config.encoders for run in runs] or [encoders_of(Settings())])[0]
    if any(one.can_probe_photos for one in test_sets):
        yield _features(encoders, _features_id("photo-features", encoders, kinds), "runs")
    if any(one.classes for one in test_sets):
        yield _features(encoders, _features_id("text-features", encoders, kinds), "runs")


def _row_id(source: Run | Path) -> str:
    return f"run:{source.name}" if isinstance(source, Run) else f"vectors:{source.name}"


def evaluate(
    sources: Sequence[Run | Path],
    datasets: Sequence[Dataset],
    probe_photos: int | None = None,
    progress: Progress = quiet,
    near_misses: Path | None = None,
    parts: bool = False,
    reference: Run | Path | None = None,
) -> Results:
    """Runs and files of vectors. With `parts`, the first run is also scored with its parts added one at a time."""
    named = [*sources, reference] if reference else sources
    runs = list({run.name: run for run in named if isinstance(run, Run)}.values())
    files = list(dict.fromkeys(file for file in named if isinstance(file, Path)))
    if len({file.name for file in files}) < len(files):
        raise EaanError("Two files of vectors have the same name. Rename one of them.")
    if parts and not runs:
        raise EaanError("Only a run has parts to add one at a time.")
    test_sets = sets_for(runs, datasets, probe_photos)
    if near_misses:
        misses = read_near_misses(near_misses, [photo for test_set in test_sets for photo in test_set.test])
        for test_set in test_sets:
            test_set.add_near_misses(misses)

    scored: list[tuple[Row, Callable[[EvaluationSet, Details], Measures]]] = []
    for file in files:  # first, so that a bad file fails at once
        row = Row(id=_row_id(file), experiment="runs", about=about_vectors(file))
        scored.append((row, partial(_score_vectors, Vectors(file, datasets))))
    for one in (*contenders(runs, "runs"), *_single_sides(runs, test_sets), *(_parts(runs[0]) if parts else ())):
        scored.append((one.row, partial(_score_method, one, progress)))

    outcomes = {one.name: SetOutcomes(photos=list(map(ScoredPhoto.of, one.test))) for one in test_sets}
    for done, (row, score) in enumerate(scored):
        progress("Scoring", done, len(scored))
        row.is_reference = reference is not None and row.id == _row_id(reference)
        for test_set in test_sets:
            details = Details()
            row.scores[test_set.name] = scores_of([score(test_set, details)])
            row.class_precision[test_set.name] = details.class_precision
            row.confusion[test_set.name] = details.confusion
            outcomes[test_set.name].methods[row.id] = details.cases
    return Results(
        kind="evaluation",
        made_by=[Provenance()],
        test_sets=[test_set.record() for test_set in test_sets],
        rows=[row for row, _ in scored],
        outcomes=Outcomes(test_sets=outcomes),
    )
