"""The pages where users work on their own data, without a browser. Jobs are recorded, and not started."""

import hashlib
import io
import json
import shutil
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from eaan.data.description import open_description
from eaan.errors import EaanError
from eaan.home import ASSETS
from eaan.training.lineage import SHAPE
from eaan.ui.evolution.study_form import genes_in
from eaan.ui.train import training
from eaan.workspace import jobs, registry, studies
from eaan.workspace.datasets import list_datasets
from eaan.workspace.results import RESULTS, Results
from tests.opening import open_page, small_table

PHOTOS = sorted((ASSETS / "gallery" / "images").iterdir())[:8]


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(jobs, "EAAN", [sys.executable, "-c", "import time; time.sleep(60)"])
    monkeypatch.setattr("eaan.ui.common.models.load_behind", lambda run: None)
    yield
    for job in jobs.list_jobs():
        jobs.stop_job(job.target)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "pets").mkdir()
    for photo in PHOTOS:
        shutil.copy(photo, folder)
    return folder


def labelled(elements, label):
    (found,) = [element for element in elements if element.label == label]
    return found


def click(app, label):
    labelled(app.button, label).click().run()
    assert not app.exception


def counts(app):
    return {metric.label: metric.value for metric in app.metric}


def test_the_data_page_counts_and_lists_what_is_left_out(photos):
    shutil.copy(PHOTOS[0], photos / "copy.webp")
    rows = [f"{name};a photo {name};007" for name in (*(photo.name for photo in PHOTOS[:3]), "copy.webp", "gone.jpg")]
    (photos / "table.csv").write_text("\n".join(["File Name;Caption;Remark", *rows]))
    app = open_page("data", folder=str(photos))
    assert counts(app).items() >= {"Photos": "4", "Duplicates": "1", "Skipped": "6"}.items()
    assert [len(table.value) for table in app.dataframe[1:]] == [6, 1]
    labelled(app.multiselect, "Caption").set_value(["Remark"]).run()
    assert set(app.dataframe[0].value["Captions"]) == {"007"}
    click(app, "Make it a gallery")
    assert open_description(list_datasets()["pets"]).options.columns == {"caption": ["Remark"]}
    assert open_page("data").dataframe[0].value["Name"].tolist() == ["pets"]
    for state in ({"folder": str(photos)}, {"source": "A saved dataset"}):
        app = open_page("data", **state)
        assert set(app.dataframe[0].value["Captions"]) == {"007"}
        assert labelled(app.button, "Stop")


def test_an_ambiguous_table_gets_a_picker_and_no_flag(photos):
    rows = [f"{photo.name},first {photo.stem},second {photo.stem}" for photo in PHOTOS]
    (photos / "table.csv").write_text("\n".join(["file,title,description", *rows]))
    app = open_page("data", folder=str(photos))
    assert not app.metric
    assert "--" not in app.warning[0].value.replace("\\", "").replace("\u2060", "")
    labelled(app.selectbox, "The caption column").select("description").run()
    assert app.dataframe[0].value["Captions"].str.startswith("second").all()
    click(app, "Train on it")
    assert f"--from={ASSETS / 'runs' / 'default'}" in jobs.list_jobs()[0].arguments


def test_the_data_page_offers_rival_tables_and_nested_columns(photos):
    for table, language in (("notes", "de"), ("other", "fr")):
        rows = [{"file": one.name, "caption": table, "said": {"en": "english", language: "?"}} for one in PHOTOS]
        (photos / f"{table}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    app = open_page("data", folder=str(photos))
    labelled(app.selectbox, "The table to read").select("other.jsonl").run()
    assert "said.fr" in labelled(app.multiselect, "Caption").options
    labelled(app.multiselect, "Caption").set_value(["said.en"]).run()
    assert app.dataframe[0].value["Captions"].str.startswith("english").all()
    labelled(app.selectbox, "Table").select("notes.jsonl").run()
    assert "said.de" in labelled(app.multiselect, "Caption").options


def test_training_is_checked_before_it_starts_and_begins_with_fine_tuning(photos):
    app = open_page("train")
    labelled(app.multiselect, "Datasets").set_value([str(photos)])
    click(app, "Start training")
    assert "classes or captions" in app.error[0].value
    assert jobs.list_jobs() == []
    app.toggle(key="change-settings").set_value(True).run()
    labelled(app.multiselect, "Datasets").set_value(["built-in"])
    assert set(SHAPE).isdisjoint(training.MAIN_SETTINGS)
    labelled(app.number_input, "Dropout").set_value(1.5)
    click(app, "Start training")
    assert "dropout" in app.error[0].value
    labelled(app.number_input, "Dropout").set_value(0.25)
    for _ in range(2):
        click(app, "Start training")
        assert [error.value for error in app.error] == []
    (job,) = jobs.list_jobs()
    assert f"--from={ASSETS / 'runs' / 'default'}" in job.arguments
    assert [word for word in job.arguments if word.startswith("--set")] == ["--set=dropout=0.25"]
    labelled(app.number_input, "Seed").set_value(5)
    click(app, "Start training")
    assert "other settings" in app.error[0].value
    assert open_page("train").selectbox(key="training").value == "my-run"


def test_train_draws_one_chart_of_several_runs_and_names_their_differences():
    app = open_page("train", training="vta-wgan", beside=["vta"], curve="Validation match")
    (chart,) = app.get("plotly_chart")
    lines = [line["name"] for line in json.loads(chart.proto.spec)["data"]]
    assert lines == ["vta-wgan: validation match", "vta: validation match"]
    differences = app.dataframe[0].value
    assert differences.loc["Regulariser"].tolist() == ["wgan", "none"]
    assert "Dropout" not in differences.index


def offer_experiments(kind):
    import streamlit as st

    from eaan.ui.common import experiments

    st.session_state["own-results"] = True
    experiments.offer([kind], shown_by="results")


@pytest.mark.parametrize("kind", ["evaluate", "ablate", "robustness"])
def test_an_experiment_is_checked_started_and_then_shown(kind, photos, small_folder, monkeypatch):
    monkeypatch.setattr("eaan.ui.common.access.is_direct", lambda *request: True)
    app = AppTest.from_function(offer_experiments, args=[kind], default_timeout=120)
    app.session_state["run"] = "sm"
    labelled(app.run().multiselect, "Datasets").set_value([str(photos)])
    click(app, "Start")
    assert "caption" in app.error[0].value
    assert jobs.list_jobs() == []
    labelled(app.multiselect, "Datasets").set_value([str(small_folder)])
    click(app, "Start")
    (job,) = jobs.list_jobs(kind)
    assert ("--part=table4" if kind == "ablate" else f"--run={ASSETS / 'runs' / 'sm'}") in job.arguments
    jobs.stop_job(job.target)
    job.state = "done"
    job.save()
    assert app.run().session_state["results"] == job.name
    monkeypatch.setattr(sys, "argv", ["app.py", "--read-only"])
    assert not app.run().button


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": "2:1:1"}, "range of margin.*low must be below high"),
        ({"values": None}, "needs a setting"),
        ({}, "twice"),
    ],
)
def test_a_bad_gene_is_named(change, message):
    good = {"setting": "margin", "values": "0.1:1:0.1"}
    with pytest.raises(EaanError, match=message):
        genes_in(pd.DataFrame([good | change, good]))


def test_a_study_is_checked_before_it_starts(photos, small_folder):
    app = open_page("evolution", **{"own-study": True})
    labelled(app.multiselect, "Datasets").set_value([str(photos)])
    app.session_state["own-study"] = True
    click(app, "Start")
    assert "classes or captions" in app.error[0].value
    assert jobs.list_jobs() == []
    labelled(app.multiselect, "Datasets").set_value([str(small_folder)])
    app.checkbox[0].check()
    app.session_state["own-study"] = True
    click(app, "Start")
    assert {"--compare", "--gene=dropout=0:0.6:0.1"} < set(jobs.list_jobs()[0].arguments)


def test_the_winner_is_the_individual_shown_and_a_stopped_study_shows_nothing_running():
    shutil.copytree(ASSETS / "studies" / "recorded-paper", folder := registry.folder_for("studies", "mine"))
    everyone = studies.read_individuals(folder)
    first = studies.best_of([one for one in everyone if one.generation == 0])
    assert first != studies.best_of(everyone)
    if not studies.winner_folder(folder, first.id).exists():
        shutil.copytree(ASSETS / "runs" / "sm", studies.winner_folder(folder, first.id))
    *kept, _ = (folder / studies.JOURNAL).read_text().splitlines(keepends=True)
    (folder / studies.JOURNAL).write_text("".join(kept))
    assert "running" in {one.status for one in studies.read_individuals(folder)}
    app = open_page("evolution", study="mine", **{"study-view": "Table"})
    assert set(app.dataframe[0].value["status"]) == {"done", "waiting"}
    app.session_state["study-view"] = "What mattered"
    assert "Margin M" in app.run().dataframe[0].value["Gene"].tolist()
    assert len(app.get("plotly_chart")) == 1
    app.slider[0].set_value(1).run()
    assert f"mine-winner-{first.id}" not in app.selectbox(key="run").options
    click(app, "Use this winner")
    assert app.selectbox(key="run").value == f"mine-winner-{first.id}"


def test_switching_results_keeps_every_row():
    results = Results.read(ASSETS / "results" / "default-run" / RESULTS)
    row = results.rows[0]
    for name, names in (("one", ["a", "control"]), ("two", ["b", "c", "control"])):
        results.rows = [row.model_copy(update={"id": f"run:{one}"}) for one in names]
        results.write(registry.folder_for("results", name) / RESULTS)
    app = open_page("ablations", results="one")
    assert small_table(app)["Method"].tolist() == ["a", "control"]
    app.selectbox(key="results").select("two").run()
    assert small_table(app)["Method"].tolist() == ["b", "c", "control"]


# The job is the real command, with a small COCO on loopback in place of the real one, and the small run.
LOCAL_COCO = """
import dataclasses, json, os
from eaan.cli import main
from eaan.data.download import SOURCES
from eaan.workspace import runs
host, sums = json.loads(os.environ["LOCAL_COCO"])
source, find = SOURCES["coco-val2017"], runs.find_run
archives = tuple(dataclasses.replace(one, sha256=sums[one.path]) for one in source.archives)
SOURCES["coco-val2017"] = dataclasses.replace(source, host=host, archives=archives)
runs.find_run = lambda name: find("vta-wgan")
main()
"""


def test_the_download_button_fetches_a_dataset_and_makes_its_gallery(tmp_path, monkeypatch, until):
    images = [{"id": n, "file_name": f"{n:012}.jpg"} for n in range(3)]
    captions = {"images": images, "annotations": [{"image_id": n, "caption": f"Photo {n}"} for n in range(3)]}
    zips = {
        "annotations/annotations_trainval2017.zip": {"annotations/captions_val2017.json": json.dumps(captions)},
        "zips/val2017.zip": {f"val2017/{n:012}.jpg": PHOTOS[n].read_bytes() for n in range(3)},
    }
    sums = {}
    for path, members in zips.items():
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        (tmp_path / "host" / path).parent.mkdir(parents=True)
        (tmp_path / "host" / path).write_bytes(data.getvalue())
        sums[path] = hashlib.sha256(data.getvalue()).hexdigest()

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("LOCAL_COCO", json.dumps([f"http://127.0.0.1:{server.server_port}", sums]))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(jobs, "EAAN", [sys.executable, "-c", LOCAL_COCO])
        app = open_page("data", source="COCO")
        click(app, "Accept the terms and download")
        assert labelled(app.button, "Stop")
        until(lambda: jobs.list_jobs()[0].state != "running")
        server.shutdown()
    assert (jobs.list_jobs()[0].state, jobs.list_jobs()[0].error) == ("done", "")
    assert counts(app.run())["Captions"] == "3"
    click(app, "Use this gallery")
    assert app.selectbox(key="gallery").value == "coco-val2017"


def test_visitors_see_no_failure_and_the_owner_dismisses_it(cli, monkeypatch):
    cli("evaluate", "mistyped")
    with monkeypatch.context() as hosted:
        hosted.setattr(sys, "argv", ["app.py", "--read-only"])
        assert not open_page("ablations").error
    app = open_page("ablations")
    assert "mistyped" in app.error[0].value
    click(app, "Dismiss")
    assert (list(app.error), jobs.list_jobs()) == ([], [])


def test_choices_hold_while_a_study_finds_better_individuals(monkeypatch):
    shutil.copytree(ASSETS / "studies" / "recorded", folder := registry.folder_for("studies", "mine"))
    app = open_page("workspace")
    app.selectbox(key="item").select("study: mine").run()
    (winner,) = (folder / "winners").iterdir()
    shutil.copytree(winner, registry.folder_for("runs", "another"))
    assert app.run().selectbox(key="item").value == "study: mine"

    app = open_page("evolution", study="mine")
    shown = labelled(app.button, "Use this winner").id
    better = shutil.copytree(winner, winner.with_name("99"))
    monkeypatch.setattr(studies, "winner_folder", lambda *_: better)
    assert labelled(app.run().button, "Use this winner").id == shown  # or a click that is on its way would be lost
    click(app, "Use this winner")
    assert app.session_state["run"] == "mine-winner-99"
