import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import eaan
from eaan.api.training import plan_run
from eaan.errors import EaanError
from eaan.home import ASSETS
from eaan.model.settings import Settings
from eaan.workspace.results import Results
from eaan.workspace.runs import CALIBRATION, CONFIG, WEIGHTS, DataRecord, RunConfig, find_run, open_run

RELEASED = Path(__file__).parent / "released"
SETTINGS = st.builds(
    Settings,
    dim=st.integers(2, 4096),
    hidden=st.lists(st.integers(1, 2048), max_size=3).map(tuple),
    sigma=st.floats(0, 1e6),
    learning_rate=st.floats(1e-12, 10),
    steps=st.none() | st.integers(1, 10**9),
    lstm=st.booleans(),
)


@pytest.fixture(scope="module")
def copy(small_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format")
    return lambda: shutil.copytree(small_run.folder, folder, dirs_exist_ok=True)


@given(changed=SETTINGS, name=st.text())
@settings(max_examples=40)
def test_a_config_comes_back_as_it_was_written(copy, small_run, changed, name):
    data, file = [DataRecord(name=name, fingerprint="f", photos=1)], copy() / CONFIG
    config = small_run.config.model_copy(update={"settings": changed, "data": data})
    config.write(file)
    assert RunConfig.read(file) == config


@given(name=st.sampled_from([CONFIG, WEIGHTS]), kept=st.floats(0, 0.995))
@settings(max_examples=40)
def test_a_truncated_file_gets_a_message(copy, name, kept):
    file = copy() / name
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(EaanError, match=f"{name} is damaged"):
        open_run(file.parent)


@given(
    foreign=st.recursive(
        st.none() | st.integers() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("format"), inner),
        max_leaves=6,
    )
)
@settings(max_examples=40)
def test_a_foreign_config_gets_a_message(copy, foreign):
    file = copy() / CONFIG
    file.write_text(json.dumps(foreign))
    with pytest.raises(EaanError, match=CONFIG):
        open_run(file.parent)


def test_a_newer_format_and_a_missing_run(copy, tmp_path):
    file = copy() / CONFIG
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 4}))
    with pytest.raises(EaanError, match="newer format version 4"):
        open_run(file.parent)
    with pytest.raises(EaanError, match=r"no run named 'nope'.*default"):
        find_run("nope")
    with pytest.raises(EaanError, match="not a run folder"):
        find_run(tmp_path)


def test_the_released_default_gives_the_outputs_that_it_gave(tmp_path, monkeypatch):
    monkeypatch.setenv("EAAN_PRECISION", "float32")
    folder = shutil.copytree(ASSETS / "runs" / "vta-wgan", tmp_path / "old", ignore=lambda *_: [CALIBRATION])
    shutil.copy(RELEASED / "run" / CONFIG, folder)
    model, expected = eaan.load(folder), json.loads((RELEASED / "run" / "outputs.json").read_text())
    photo, caption = ASSETS / "gallery" / "images" / "espresso.webp", "a cup on a red saucer"
    found = model.explain(photo, caption)
    assert model.run.digest == expected.pop("digest")
    outputs = vars(found) | {"photo": model.embed(photo), "text": model.embed(captions=caption)}
    for name, values in expected.items():
        np.testing.assert_allclose(np.ravel(outputs[name]), values, atol=2e-4, err_msg=name)
    assert [phrase.found for phrase in found.phrases] == [None, None]
    assert model.run.config.variant == "vta-wgan"
    assert model.run.config.settings == Settings(steps=300)  # so the defaults never change


def test_the_default_gives_the_outputs_of_format_2(monkeypatch):
    """They were computed in float32 by the release that wrote its files."""
    monkeypatch.setenv("EAAN_PRECISION", "float32")
    model, expected = eaan.load(), json.loads((RELEASED / "run" / "default-outputs.json").read_text())
    photo, caption = ASSETS / "gallery" / "images" / "espresso.webp", "A cup, on a red saucer."
    found = model.explain(photo, caption, phrases=False)
    assert model.run.digest == expected.pop("digest")
    outputs = vars(found) | {"photo": model.embed(photo), "text": model.embed(captions=caption)}
    for name, values in expected.items():
        np.testing.assert_allclose(np.ravel(outputs[name]), values, atol=1e-3, err_msg=name)


def test_the_switches_of_format_1_become_choices_in_its_files_only():
    settings = RunConfig.read(RELEASED / "as-published.json").settings
    assert (settings.fusion, settings.attention) == ("tanh", "gated")
    with pytest.raises(EaanError, match="open_fusion"):
        Settings().changed(open_fusion=False)


def test_released_results_call_the_old_default_by_its_new_name():
    ablations, evaluation = (
        Results.read(RELEASED / "results" / f"{name}.json") for name in ("ablations", "default-run")
    )
    assert [row.name for row in ablations.rows][3:] == ["VTA+WGAN", "VTA+WGAN, attention off", "Without alignment"]
    run, control = evaluation.rows
    assert (run.name, evaluation.control_of(run), evaluation.control_of(control)) == ("vta-wgan", control, None)
    assert run.scores["coco"]["mAP"].value == pytest.approx(67.4, abs=0.05)
    assert "--run vta-wgan" in evaluation.made_by[0].command


def test_a_folder_resumes_from_its_stored_settings(tmp_path):
    shutil.copy(RELEASED / "as-published.json", tmp_path / CONFIG)
    stored = RunConfig.read(tmp_path / CONFIG).settings
    assert plan_run(tmp_path, "as-published", None, {"steps": 300}, False).settings == stored
    assert plan_run(tmp_path, None, None, {}, False) == (None, "as-published", stored)
    assert plan_run(tmp_path / "new", "as-published", None, {"steps": 300}, False).settings != stored
