"""The examples behind an evaluation, on the Ablations page."""

import json
import shutil

import pytest

from eaan.files import file_digest
from eaan.home import ASSETS
from eaan.manifest import Manifest
from eaan.workspace import registry
from eaan.workspace.outcomes import OUTCOMES, Case, Outcomes, ScoredPhoto, SetOutcomes
from eaan.workspace.results import RESULTS, Results, Row
from eaan.workspace.results import TestSet as Scored
from eaan.workspace.runs import find_run
from tests.opening import open_page


@pytest.fixture
def photo(tmp_path):
    """Of results in which run a alone finds the cup, and run b alone the spoon and the table."""
    photo = shutil.copy(ASSETS / "gallery" / "images" / "espresso.webp", tmp_path / "espresso.webp")
    texts = "<b>a cup", "a spoon", "a table"
    scored = ScoredPhoto(path=str(photo), digest=file_digest(photo), credit="", boxes={"<b>a cup": [(0.2, 0, 1, 0.5)]})
    methods = {
        f"run:{name}": {
            "pointing": [Case(0, text, (text == texts[0]) == (name == "a"), "", (0.5, 0.25)) for text in texts]
        }
        for name in "ab"
    }
    folder = registry.folder_for("results", "cases")
    Results(
        kind="evaluation",
        made_by=[],
        test_sets=[Scored(name="cups", fingerprint="", photos=1, left_out=0, classes=["x", "y"], notes=[])],
        rows=[
            Row(id=f"run:{name}", experiment="runs", weights=weights, class_precision={"cups": [80, 30]})
            for name, weights in (("a", [find_run("sm").digest]), ("b", []))
        ],
        outcomes=Outcomes(test_sets={"cups": SetOutcomes(photos=[scored], methods=methods)}),
    ).write(folder / RESULTS)
    assert {file.name for file in Manifest(folder, "results").files()} == {RESULTS, OUTCOMES}
    yield photo
    shutil.rmtree(folder)


def figures(app):
    return [one.proto.body for one in app.get("html") if 'class="case"' in one.proto.body]


def test_misses_and_wins_are_listed_with_their_boxes_and_open_in_attention(photo):
    app = open_page("ablations", run="vta-wgan", tab="Examples", scored="cases")
    assert ["a spoon" in one for one in figures(app)] == [True, False]
    (figure,) = figures(app.selectbox(key="rival").select("b").run())
    assert "&lt;b&gt;a cup" in figure and "left:20.0%;top:0.0%;width:80.0%;height:50.0%" in figure
    assert any("in 1 of 3 cases, and the other way round in 2" in one.value.replace("\\", "") for one in app.markdown)
    next(button for button in app.button if button.label == "Open in sm").click().run()
    assert (app.title[0].value, app.text_input(key="caption").value) == ("Attention", "<b>a cup")
    assert app.selectbox(key="run").value == "sm"


def test_a_photo_that_changed_after_scoring_is_not_shown(photo):
    shutil.copy(ASSETS / "gallery" / "images" / "moose.webp", photo)
    app = open_page("ablations", run="vta-wgan", tab="Examples", scored="cases")
    assert ["<img" not in one and "moved or changed" in one for one in figures(app)] == [True, True]


def test_classes_are_charted_from_the_weakest(photo):
    app = open_page("ablations", run="vta-wgan", tab="Examples", scored="cases", question="AP by class")
    assert json.loads(app.get("plotly_chart")[0].proto.spec)["layout"]["yaxis"]["ticktext"] == ["y", "x"]


def test_the_shipped_examples_are_the_gallerys_own():
    (file,) = (ASSETS / "results").glob(f"*/{OUTCOMES}")
    (scored,) = Outcomes.read(file).test_sets.values()
    assert all(file_digest(file.parent / photo.path) == photo.digest and photo.credit for photo in scored.photos)
    assert all((file.parent / photo.path).resolve().is_relative_to(ASSETS / "gallery") for photo in scored.photos)
