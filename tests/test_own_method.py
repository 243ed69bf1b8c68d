"""A user's fusion and vectors, and whose code runs."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import eaan
from eaan.errors import EaanError
from eaan.experiments.evaluation_set import prepare_set
from eaan.experiments.vectors import Vectors
from eaan.home import APP_ROOT
from eaan.manifest import Manifest
from eaan.model.fusion_files import pinned
from eaan.training import loop
from eaan.ui.common import models
from eaan.workspace.results import Results
from eaan.workspace.runs import open_run

QUICK = ["--steps=2", "--set=batch=8", "--set=dim=16", "--set=corrupted_share=0", "--set=phrase_weight=0"]
CODE, COMMANDS = re.findall(r"```\w+\n(.*?)```", (APP_ROOT / "docs" / "own-method.md").read_text("utf-8"), re.S)
AWKWARD = """
import torch
from torch import nn

class Fusion(nn.Module):
    def __init__(self, photo_dim, text_dim, dim):
        super().__init__()
        self.skip, self.norm = nn.Linear(photo_dim, dim), nn.BatchNorm1d(dim)
        self.tied, self.frozen = self.skip, nn.Linear(text_dim, dim, bias=False).requires_grad_(False)
        self.ramp = torch.linspace(1, 2, dim)
        self.register_buffer("index", torch.tensor(4097))

    def forward(self, photo, text):
        return self.norm(self.skip(photo) * self.frozen(text))

    def text_alone(self, text):
        return self.ramp.repeat(len(text), 1)
"""


@pytest.fixture(autouse=True)
def cheaply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 2)


@pytest.fixture
def trained(small, quick):
    def train(code, **more):
        Path("mine.py").write_text(code)
        settings = quick.changed(steps=2, corrupted_share=0, phrase_weight=0, **pinned({"fusion": "mine.py"}))
        return loop.train([small], Path("run").resolve(), settings, **more)

    return train


def test_the_manuals_example(cli, small):
    assert len((CODE + COMMANDS).splitlines()) < 20
    Path("my_fusion.py").write_text(CODE)
    train, ablate = (
        [str(small.root) if word == "built-in" else word for word in shlex.split(line)[1:]] + QUICK
        for line in COMMANDS.splitlines()
    )
    assert cli(*train, "--json")["steps_run"] == 2
    assert re.search(r"small: .* VTA\+WGAN: my_fusion\.py\.", cli(*ablate, "--seeds=1"))
    before = Results.read(Path("my-table/results.json")).rows
    vectors = eaan.load(Path("my-run")).embed(captions=["a dog", "a castle"])
    assert not np.allclose(*vectors)

    Path("my_fusion.py").write_text(CODE.replace("a + b + a * b", "a * b"))
    after = {row.name: row for row in Results.model_validate(cli(*ablate, "--seeds=1", "--json")).rows}
    assert [after[row.name].weights == row.weights for row in before] == [True, False]
    assert "settings.fusion was 'my_fusion.py@" in cli(*train)
    np.testing.assert_array_equal(eaan.load(Path("my-run")).embed(captions=["a dog", "a castle"]), vectors)

    child = eaan.train(small, "child", start=Path("my-run"), settings={"steps": 1})
    assert (child.folder / child.config.settings.fusion_file.in_run).read_text() == CODE
    assert set(Manifest(child.folder.resolve(), "run").files()) == set(child.folder.resolve().glob("[!.]*"))


def test_a_run_cannot_make_its_own_code_run(cli, small, trained, tmp_path, monkeypatch):
    marker = tmp_path / "ran"
    run = trained(
        f"{CODE}\nFusion.forward, plain = (lambda *a: open({str(marker)!r}, 'w').close() or plain(*a)), Fusion.forward"
    )
    file = run.config.settings.fusion_file
    monkeypatch.setattr(models, "read_only", lambda: True)
    with pytest.raises(EaanError, match="read-only app runs none"):
        models.model(run)
    assert models.load_behind(run) is None

    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "another person"))
    monkeypatch.setattr(models, "read_only", lambda: False)
    marker.unlink()
    shutil.copytree(run.folder, forged := tmp_path / "forged")
    (forged / file.in_run).write_text(CODE)
    for attempt in (open_run(run.folder).network, lambda: eaan.load(run.folder), lambda: models.model(run)):
        with pytest.raises(EaanError, match=rf"mine\.py \(digest {file.digest}\)"):
            attempt()
    with pytest.raises(EaanError, match="not the file that the run was trained with"):
        eaan.load(forged, trust_code=True)
    with pytest.raises(EaanError, match="Bad setting"):  # as a stored study or run would name it
        run.config.settings.changed(fusion=str(run.folder / file.in_run))
    assert not marker.exists() and not file.copy.parent.exists()

    explain = ["explain", small.photos[0].path, "a dog", "--run", run.folder, "--json"]
    assert "add --trust-code" in cli(*explain)
    assert "match" in cli(*explain, "--trust-code")
    eaan.load(run.folder).embed(captions="a dog")
    assert marker.exists()


def test_buffers_and_frozen_and_tied_layers_come_back(trained, monkeypatch):
    monkeypatch.setattr(loop, "LOG_STEPS", 1)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    model = eaan.load(trained(AWKWARD))
    own = model.network.fusion.own
    assert own.index == 4097 and own.norm.running_mean.any()
    np.testing.assert_allclose(model.embed(captions="a dog")[0], torch.linspace(1, 2, 32))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Fusion", "class Other", "must define"),
        ("a * b", "a * c", "mine.py, line 12: NameError"),
        ("a * b", "a * (", "mine.py, line 12: SyntaxError"),
        ("a + b + a * b", "photo", r"here \(3, 32\), not shape \(3, \d+\)"),
        ("a * b", "nn.Linear(32, 32)(b)", "saved and loaded"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_is_written(trained, old, new, message):
    with pytest.raises(EaanError, match=message):
        trained(CODE.replace(old, new))
    assert not Path("run").exists()


def test_vectors_from_elsewhere_are_a_row(small):
    photos = small.photos[::-1]
    truth = np.array([[photo.labels == ("building",), 1] for photo in photos], dtype=float)
    own = np.eye(len(photos))
    np.savez("exact.npz", path=[f"./{p.id}" for p in photos], vector=truth, photo_vector=own, text_vector=own)
    noise = np.random.default_rng(0).normal(size=truth.shape)
    pd.DataFrame({"path": [str(p.path) for p in photos], "vector": list(noise)}).to_parquet("noise.parquet")
    results = eaan.ablate(small, "table", methods=["exact.npz", "noise.parquet"])
    exact, random = (row.scores["small"] for row in results.rows)
    assert exact["mAP"].value == exact["text to photo R@1"].value == 100
    assert random["mAP"].value < 85 and "match" not in random

    ids = [photo.id for photo in photos]
    for message, columns in {
        "no row for 1 of the": {"path": ids[1:], "vector": truth[1:]},
        "twice": {"path": [ids[1], *ids[1:]], "vector": truth},
        "not finite": {"path": ids, "vector": truth * np.nan},
        "one row of numbers": {"path": ids, "vector": truth.T},
        "list of strings": {"path": [photo.path for photo in photos], "vector": truth},
    }.items():
        np.savez("bad.npz", **columns)
        with pytest.raises(EaanError, match=message):
            Vectors(Path("bad.npz"), [small]).measure(prepare_set(small, set()))
    with pytest.raises(EaanError, match=r"no method named 'tensr'.* tensor"):
        eaan.ablate(small, "table", methods="tensr")
