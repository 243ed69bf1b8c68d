"""The app with a pretrained model that is not built in: a tiny CLIP, on a grid of 4 × 4."""

import shutil
import sys

import pytest

from eaan.data.reading import read_dataset
from eaan.encoders.downloads import HubFiles
from eaan.explore.building import build_gallery
from eaan.ui.common.navigation import PAGES
from eaan.workspace import jobs, registry
from eaan.workspace.runs import find_run
from tests.opening import open_page
from tests.test_own_pages import PHOTOS, click, labelled
from tests.tiny_models import save_clip

VIEWS = [
    *((page, {}) for page in PAGES),
    *(("attention", {"show": tab}) for tab in ("Two captions", "Labels and neighbours", "Faithfulness")),
    *(("map", {"section": tab}) for tab in ("Photos against captions", "Captions that fit worst")),
    *(("ablations", {"tab": tab}) for tab in ("Your pair", "Prior")),
    ("robustness", {"protocol": "Live bench"}),
    ("search", {"search-overlays": True}),
    ("train", {"training": "tiny-clip"}),
]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return f"hf:{save_clip(tmp_path_factory.mktemp('models') / 'tiny-clip')}"


@pytest.fixture(autouse=True)
def idle_jobs(monkeypatch):
    monkeypatch.setattr(jobs, "EAAN", [sys.executable, "-c", "import time; time.sleep(60)"])
    yield
    for job in jobs.list_jobs():
        jobs.stop_job(job.target)
        jobs.dismiss_job(job.target)


def type_in(box, text):
    box.options.append(text)  # AppTest only chooses among the options
    return box.set_value(text)


def test_the_train_form_refuses_an_unfit_model_and_passes_on_a_fit_one(clip, tmp_path):
    app = open_page("train", run="vta-wgan", way="scratch")
    for name, message in (("openai/clip", "Write hf"), (f"hf:{tmp_path}", "has no config")):
        type_in(labelled(app.selectbox, "Anchor"), name)
        click(app, "Start training")
        assert message in app.error[0].value and jobs.list_jobs() == []
    type_in(labelled(app.selectbox, "Anchor"), f' "{clip}" ')
    click(app, "Start training")
    assert f"--set=anchor={clip}" in jobs.list_jobs("train")[0].arguments


def test_a_name_typed_in_the_sidebar_becomes_the_run_and_every_page_works(clip, cli, tmp_path):
    app = open_page("home", run="vta-wgan")
    type_in(app.selectbox(key="run"), clip).run()
    assert app.selectbox(key="run").value == "vta-wgan"
    (job,) = jobs.list_jobs("fetch")
    jobs.stop_job(job.target)
    assert "tiny-clip" in cli(*job.arguments)
    assert app.run().selectbox(key="run").value == "tiny-clip"

    for photo in PHOTOS:
        shutil.copy(photo, tmp_path)
        (tmp_path / photo.name).with_suffix(".txt").write_text(photo.stem.replace("-", " "))
    build_gallery(read_dataset(tmp_path), tmp_path, registry.folder_for("galleries", "few"), find_run("tiny-clip"))
    app.run().selectbox(key="gallery").set_value("few")
    for page, state in VIEWS:
        for key, value in (state | ({"variants": ["tiny-clip"]} if page == "ablations" else {})).items():
            app.session_state[key] = value
        app.query_params = {"q": "a fish"} if page == "search" else {}
        app.switch_page(f"pages/{page}.py").run()
        assert [alert.value for alert in (*app.exception, *app.error)] == [], (page, state)
        assert [app.selectbox(key=key).value for key in ("run", "gallery")] == ["tiny-clip", "few"]
    app.button(key="report").click().run()
    assert not app.exception and not app.error


def test_a_read_only_visitor_names_no_model_and_starts_no_download(monkeypatch):
    absent = [HubFiles("some/model", "c" * 40, ("model.safetensors",), "Some")]
    monkeypatch.setattr("eaan.ui.common.fetching.missing_files", lambda run: absent if run.name == "sm" else [])
    monkeypatch.setattr(sys, "argv", ["app.py", "--read-only"])
    app = open_page("findings", run="sm", **{"typed-run": "hf:some/model"})
    assert not app.selectbox(key="run").proto.accept_new_options
    assert "Run it on your own machine" in app.error[0].value and "does not download" in app.error[1].value
    assert jobs.list_jobs() == []
