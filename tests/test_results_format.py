"""Results that earlier releases stored, and the keys of the shipped ones."""

import json
import shutil
from pathlib import Path

import pytest

from eaan.experiments import ablation, runner
from eaan.experiments.tables import SETUP, Setup
from eaan.experiments.versions import VERSIONS
from eaan.figures.glossary import limits_of
from eaan.home import ASSETS
from eaan.workspace.outcomes import OUTCOMES, Outcomes
from eaan.workspace.results import RESULTS, Results

RELEASED = Path(__file__).parent / "released"
FORMAT_2 = RELEASED / "results" / "format-2"
RETITLED = {
    "Against damage, on validation data": "Against corruption, on validation data",
    "Critic of damage": "Critic of corruption",
    "The default's doubt, on validation data": "The default's caption gate, on validation data",
    "Default, without doubt": "Default, without its caption gate",
    "+ crowding": "+ hubness correction",
}
COMMAND = ["--method=sm", "--method=Linear CCA", "--steps=4", "--set=batch=8", "--set=dim=16", "--set=hidden=16"]


@pytest.mark.parametrize("name", ["ablations", "default-run", "noisy-data", "robustness"])
def test_released_rows_get_ids_and_keep_their_keys(name):
    stored = json.loads((FORMAT_2 / f"{name}.json").read_bytes())["rows"]
    rows = Results.read(FORMAT_2 / f"{name}.json").rows
    assert len({row.place for row in rows}) == len(rows)
    assert "other" not in {row.method for row in rows}
    for old, new in zip(stored, rows, strict=True):
        titles = {key: RETITLED.get(old[key], old[key]) for key in ("name", "group", "control") if key in old}
        assert old | titles | {"recipes": new.recipes} == {key: new.model_dump()[key] for key in old}


def test_released_examples_follow_their_rows():
    rows = Results.read(FORMAT_2 / "examples" / RESULTS).rows
    (examples,) = Outcomes.read(FORMAT_2 / "examples" / OUTCOMES).test_sets.values()
    assert list(examples.methods) == [row.id for row in rows]
    assert (rows[0].id, rows[0].variant, rows[0].control_id) == ("run:default", "default", "pretrained:SigLIP 2")


def test_results_of_the_first_release_name_their_faults_and_tell_runs_apart():
    assert "start from CCA" in limits_of(Results.read(RELEASED / "results" / "ablations.json").rows)[0]
    assert not any(row.limits for row in Results.read(FORMAT_2 / "ablations.json").rows)
    file = json.loads((RELEASED / "results" / "default-run.json").read_bytes())
    file["rows"].insert(0, file["rows"][0])
    names = [row.name for row in Results.parse(json.dumps(file), RELEASED).rows]
    assert names == ["vta-wgan", "vta-wgan (2)", "Concatenated features"]


def test_a_released_folder_goes_on_without_doing_its_work_again(cli, small, tmp_path, monkeypatch):
    def record(self, spec):
        started.append((spec.method, spec.seed, self._folder(spec).name))
        runner.Outcome(measures={}, made_by=self.made_by).write(self.file(spec))

    started, out = [], shutil.copytree(RELEASED / "ablation", tmp_path / "table")
    monkeypatch.setattr(runner.Runner, "__call__", record)
    for name in VERSIONS:
        monkeypatch.setitem(VERSIONS, name, 1)
    before = [row.scores for row in Results.read(out / RESULTS).rows]
    cli("ablate", small.root, "--out", out, *COMMAND, "--seeds=1", "--json")
    assert (started, [row.scores for row in Results.read(out / RESULTS).rows]) == ([], before)

    cli("ablate", small.root, "--out", out, *COMMAND, "--seeds=2", "--json")
    assert {(method, seed) for method, seed, _ in started} == {("network", 1), ("linear-cca", 1)}
    assert len(list(out.glob("units/choice-*"))) == 2  # so that the baseline is not tuned again

    monkeypatch.setitem(VERSIONS, "scoring", 2)
    cli("ablate", small.root, "--out", out, *COMMAND, "--seeds=1", "--json")
    assert ("network", 0, "sm-2199ca-seed0") in started  # the stored run is scored again


def test_the_shipped_rows_have_todays_keys():
    folder = ASSETS / "results" / "ablations"
    setup = Setup.read(folder / SETUP)
    plan = [one for part in ablation.PARTS.values() for one in part(ablation.Planner(setup.changes, 3))]
    planned = {one.row.place: [setup.recipe(spec) for spec in one.specs] for one in plan}
    rows = [row for row in Results.read(folder / RESULTS).rows if row.experiment != "junk-tags"]  # keyed on those tags
    assert [row.place for row in rows if row.recipes != planned[row.place]] == []
