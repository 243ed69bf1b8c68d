"""Filling a planned table of rows, resumably, into one results file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.experiments.cluster import Workers
from eaan.experiments.evaluation import prepare_sets, scores_of
from eaan.experiments.runner import TUNED, Outcome, Runner, RunSpec
from eaan.files import Stored, claim, differences, digest
from eaan.migrations.ablations import rekey, released_runs
from eaan.model.settings import Settings
from eaan.progress import Progress
from eaan.training.selection import choose_photos, identities
from eaan.workspace.results import RESULTS, Provenance, Results, Row

SETUP = "setup.json"


@dataclass(frozen=True)
class Planned:
    row: Row
    specs: list[RunSpec]  # one a seed


class Setup(Stored):
    """What every row in a folder has in common."""

    kind: Literal["ablation", "noisy data"]
    data: dict[str, str]  # name to fingerprint
    changes: dict[str, object]  # to every variant's settings
    probe_photos: int | None

    def recipe(self, spec: RunSpec) -> str:
        return digest([spec.key, self.data, self.probe_photos])

    def begin(self, out: Path) -> None:
        file = out / SETUP
        if not file.exists():
            self.write(file)
        elif changed := differences(Setup.read(file).model_dump(mode="json"), self.model_dump(mode="json")):
            raise EaanError(f"{out} holds another experiment: {'; '.join(changed)}. Undo that, or choose a new folder.")


def fill_table(
    plan: Sequence[Planned],
    datasets: Sequence[Dataset],
    setup: Setup,
    out: Path,
    workers: Workers,
    progress: Progress,
    tuned_in: Path | None = None,
) -> Results:
    """Make the rows that `out` lacks, or whose keys have changed. Other rows stay, and the file is always whole."""
    if (out / SETUP).exists():
        datasets = [data.as_stored(set(Setup.read(out / SETUP).data.values())) for data in datasets]
        setup = setup.model_copy(update={"data": {data.name: data.fingerprint for data in datasets}})
    trained_on = identities(choose_photos(datasets, Settings())[0])
    scored = [data for data in datasets if data.pairs("test")]
    if not scored:
        raise EaanError("No dataset has a test split with captions, so there is nothing to score on.")
    test_sets = prepare_sets(scored, trained_on, setup.probe_photos)
    runner = Runner(
        datasets, test_sets, out.resolve(), Provenance(), released_runs(out), tuned_in and tuned_in.resolve()
    )
    with claim(out, "ablation"):
        results = Results(kind=setup.kind, made_by=[], test_sets=[test_set.record() for test_set in test_sets], rows=[])
        setup.begin(out)
        if (out / RESULTS).exists():
            results = Results.read(out / RESULTS)
            rekey(plan, results.rows, setup, out / "units")
        for planned in plan:
            planned.row.recipes = [setup.recipe(spec) for spec in planned.specs]
        places = {one.row.place: place for place, one in enumerate(plan)}
        current = {row.place: row.recipes for row in results.rows}
        plan = [one for one in plan if current.get(one.row.place) != one.row.recipes]
        count = len(choose_photos(datasets, Settings().changed(**setup.changes))[0])
        results.trained_on = f"{count:,} photos of {' + '.join(data.name for data in datasets)}"
        # Files of vectors come first, so that a bad one fails at once; then every row's first seed, with the
        # tuned ones in front: they take longest, and later seeds need their choice.
        ordered = [spec for row in plan for spec in row.specs]
        ordered.sort(key=lambda spec: (spec.seed, not spec.vectors, (spec.method in TUNED) == bool(spec.seed)))
        specs = {spec.key: spec for spec in ordered}
        missing = [spec for spec in specs.values() if not runner.file(spec).exists()]
        progress("Runs", len(specs) - len(missing), len(specs))
        for done, (spec, _) in enumerate(workers.run(runner, missing), len(specs) - len(missing) + 1):
            _update(results, [planned for planned in plan if spec.key in {s.key for s in planned.specs}], runner)
            progress("Runs", done, len(specs))
        _update(results, plan, runner)
        results.rows.sort(key=lambda row: places.get(row.place, -1))
        results.write(out / RESULTS)
    return results


def _update(results: Results, plan: Sequence[Planned], runner: Runner) -> None:
    rows = {row.place: row for row in results.rows}
    for planned in plan:
        finished = {u.seed: Outcome.read(runner.file(u)) for u in planned.specs if runner.file(u).exists()}
        measured = {seed: outcome for seed, outcome in finished.items() if outcome.measures}
        row = planned.row.model_copy(deep=True)
        row.about = " ".join(dict.fromkeys([row.about, *(outcome.note for outcome in finished.values())])).strip()
        row.seeds, row.weights = (list(measured), [name for outcome in measured.values() for name in outcome.weights])
        for dataset in next((outcome.measures for outcome in measured.values()), {}):
            seeds = [outcome.measures[dataset] for outcome in measured.values()]
            row.scores[dataset] = scores_of([{name: np.array(v) for name, v in seed.items()} for seed in seeds])
        row.recipes = row.recipes if len(finished) == len(planned.specs) else []
        key = row.place
        outdated = key in rows and rows[key].recipes[:1] not in ([], planned.row.recipes[:1])
        if key not in rows or outdated or len(row.seeds) >= len(rows[key].seeds):
            rows[key] = row
        for outcome in finished.values():
            results.made_by += [outcome.made_by] * (outcome.made_by not in results.made_by)
    results.rows = list(rows.values())
    results.write(runner.out / RESULTS)
