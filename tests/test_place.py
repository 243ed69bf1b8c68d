"""The user's pair and choices outlast looking at other things, and links carry them."""

import io
import os
import shutil

import pytest
from PIL import Image
from streamlit.testing.v1 import AppTest

from eaan.errors import NotReady
from eaan.home import APP_ROOT, ASSETS, workspace
from eaan.ui.common import models, url


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    def later(run):
        raise NotReady("Later.")

    monkeypatch.setattr(models, "model", later)
    monkeypatch.setattr(models, "load_behind", lambda run: None)


@pytest.fixture
def link(monkeypatch):
    """What the address bar was last told."""
    shown = {}
    monkeypatch.setattr(url, "replace_in_link", shown.update)
    return shown


def follow(page, **query):
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120).run().switch_page(f"pages/{page}.py")
    app.query_params = query
    assert not app.run().exception
    return app


def upload(app, colour):
    Image.new("RGB", (64, 48), colour).save(file := io.BytesIO(), "PNG")
    app.file_uploader[0].set_value(("mine.png", file.getvalue(), "image/png")).run()


def caption(app, photo=None):
    if photo:
        app.selectbox(key="chosen-photo").set_value(photo).run()
    return app.text_input(key="caption")


def test_each_photo_keeps_its_own_caption():
    app = follow("attention")
    shipped = caption(app, "espresso").value
    caption(app).set_value("a mug").run()
    assert caption(app, "kitten-with-yarn").value != "a mug"
    upload(app, "red")
    caption(app).set_value("all red").run()
    upload(app, "blue")
    assert caption(app).value == ""
    assert caption(app, "your-earlier-photo").value == "all red"
    assert caption(app, "espresso").value == "a mug"
    next(button for button in app.button if button.label == "Reset").click().run()
    assert caption(app).value == shipped


def test_looking_at_another_photo_leaves_your_pair_on_the_map_and_in_the_report(monkeypatch):
    reported = []
    monkeypatch.setattr("eaan.ui.common.answers.outlined", lambda run, pair: None)
    monkeypatch.setattr("eaan.ui.common.pair_view.show_pair", lambda *arguments, **options: None)
    monkeypatch.setattr("eaan.figures.report.report_html", lambda run, examples, *rest: reported.extend(examples) or "")
    app = follow("attention")
    upload(app, "red")
    caption(app).set_value("all red").run()
    caption(app, "espresso").set_value("a mug").run()
    app.switch_page("pages/map.py").run()
    assert caption(app).value == "all red"
    app.button(key="report").click().run()
    assert [pair.caption for pair, _ in reported[:2]] == ["all red", "a mug"]
    assert caption(app, "espresso").value == "a mug"  # chosen on the Map itself


def test_the_chosen_phrase_is_in_the_link_unless_the_user_typed_it(link):
    app = follow("attention", phrase="a field")
    assert app.pills[0].value == 1 and link["phrase"] == "a field"
    app.pills[0].set_value(0).run()
    assert link["phrase"] == "A brown horse"
    app.query_params = {}
    assert app.switch_page("pages/findings.py").run().switch_page("pages/attention.py").run().pills[0].value == 0
    caption(app).set_value("my secret").run()
    assert link["phrase"] is None
    assert "no phrase named a unicorn" in follow("attention", phrase="a unicorn").warning[0].value


def test_the_labels_filter_is_in_the_link_and_holds_across_pages(link):
    app = follow("map", labels="bird,Plant,unicorn")
    assert app.multiselect[0].value == ["bird", "plant"] and link["labels"] == "bird,plant"
    assert "unicorn" in app.warning[0].value
    app.query_params = {}
    assert app.switch_page("pages/search.py").run().multiselect[0].value == ["bird", "plant"]
    app.multiselect[0].set_value([]).run()
    assert link["labels"] is None


@pytest.mark.parametrize(
    ("page", "key", "kind", "log"),
    [("train", "training", "runs", "history.jsonl"), ("evolution", "study", "studies", "journal.log")],
)
def test_coming_back_shows_the_users_latest(link, page, key, kind, log):
    built_in = min((ASSETS / kind).iterdir(), key=lambda folder: sum(file.stat().st_size for file in folder.rglob("*")))
    for time, name in enumerate(("older", "newer"), 1):
        shutil.copytree(built_in, workspace() / kind / name)
        os.utime(workspace() / kind / name / log, (time, time))
    app = follow(page)
    assert app.selectbox(key=key).value == link[key] == "newer"
    app.selectbox(key=key).set_value(built_in.name).run()
    assert link[key] == built_in.name
    app.switch_page("pages/home.py").run().switch_page(f"pages/{page}.py").run()
    assert app.selectbox(key=key).value == built_in.name  # their own choice stands until they make something new
    os.utime(workspace() / kind / "older" / log, (3, 3))
    app.switch_page("pages/home.py").run().switch_page(f"pages/{page}.py").run()
    assert app.selectbox(key=key).value == "older"
