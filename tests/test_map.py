"""What the Map page shows, the user's own columns, and exports."""

import io
import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from eaan.data.dataset import NO_CELLS
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.explanation import PhraseMap
from eaan.explore import drawing, misfits
from eaan.explore.changes import Watcher
from eaan.explore.clusters import clusters_of, name_clusters
from eaan.explore.exporting import export
from eaan.explore.gallery import find_gallery, open_embedded
from eaan.explore.gap import modality_gap
from eaan.figures.maps import colour_choices, colouring
from eaan.home import APP_ROOT, ASSETS, workspace
from eaan.metrics.retrieval import unit
from eaan.ui.common import models
from eaan.ui.map import worst
from eaan.workspace.runs import find_run

TABLE = """file,caption,label,X,code,site
golden-retriever.webp,a dog,animal,1.5,007,=north
ginger-kitten.webp,a cat,animal,NA,12,
lighthouse.webp,,,3,13,coast
"""


@pytest.fixture
def pets(tmp_path, monkeypatch):
    """A gallery that release 0.1.0 wrote, whose table has columns that it dropped."""
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "photos").mkdir()
    for line in TABLE.splitlines()[1:]:
        shutil.copy(ASSETS / "gallery" / "images" / line.split(",")[0], folder)
    (folder / "table.csv").write_text(TABLE)
    stored = shutil.copytree(Path(__file__).parent / "released" / "gallery", workspace() / "galleries" / "pets")
    info = json.loads((stored / "gallery.json").read_text()) | {"source": str(folder), "root": str(folder)}
    (stored / "gallery.json").write_text(json.dumps(info))
    return folder


def opened(gallery="built-in", run="vta-wgan"):
    return open_embedded(find_gallery(gallery), find_run(run))


def map_page(**link):
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=60).switch_page("pages/map.py")
    app.query_params.update(link)
    assert not app.run().exception
    return app


def test_own_columns_are_carried_and_leave_the_fingerprint(pets):
    (pets / "table.csv").write_text(TABLE + "ginger-kitten.webp,a kitten,,2,14,home\n")
    dataset = read_dataset(pets)
    assert dataset.photos[0].columns.filled() == {"X": "1.5", "code": "007", "site": "=north"}
    assert dataset.photos[1].columns.filled() == {"X": "NA", "code": "12", "site": "home"}
    assert dataset.photos[0].columns.headers is dataset.photos[2].columns.headers
    bare = replace(dataset, photos=tuple(replace(photo, columns=NO_CELLS) for photo in dataset.photos))
    assert bare.fingerprint == dataset.fingerprint


def test_a_released_gallery_gains_its_columns_without_new_vectors(pets, cli, tmp_path):
    before = opened("pets")
    assert list(colour_choices(before)) == ["Label", "Match score", "Nothing"]
    assert Watcher(before.gallery).changes() is None
    assert pd.read_parquet(export("pets", tmp_path / "old.parquet", "vta-wgan"))["split"].isna().all()
    stored = before.file.read_bytes()
    cli("embed", "pets", "--run", "vta-wgan")
    after, rows = opened("pets"), np.arange(3)
    assert after.file.read_bytes() == stored
    assert list(colour_choices(after)) == ["Label", "Split", "Match score", "X", "code", "site", "Nothing"]
    by_site = colouring(after, "site", rows, [])
    assert [by_site.names[code] for code in by_site.codes] == ["=north", "other", "coast"]
    by_match = colouring(after, "Match score", rows, [])
    assert by_match.codes[[*np.argsort(after.match[:2]), 2]].tolist() == [0, 31, 32]
    (pets / "table.csv").write_text(TABLE.replace("coast", "cliff"))
    with pytest.raises(EaanError, match="other columns edited"):
        export("pets", tmp_path / "stale.parquet", "vta-wgan")


def test_an_export_holds_the_gallery_and_harms_no_file(pets, cli):
    cli("embed", "pets", "--run", "vta-wgan")
    embedded, out = opened("pets"), pets / "export.parquet"
    assert cli("export", "pets", "--out", out, "--run", "vta-wgan", "--json")["space"] == "photo"
    table = pd.read_parquet(out)
    assert all(Path(path).is_file() for path in table["path"])
    assert table["labels"].map(list).tolist() == [["animal"], ["animal"], []]
    assert (table["own_X"].fillna(0).tolist(), table["code"].tolist()) == ([1.5, 0, 3], ["007", "12", "13"])
    np.testing.assert_array_equal(np.stack(table["vector"]), embedded.vectors("photo", 3))
    np.testing.assert_array_equal(table[["x", "y", "match"]], np.c_[embedded.maps["photo"], embedded.match])
    joint = pd.read_parquet(export("pets", out, "vta-wgan", "joint"))  # the dataset does not take it for a table
    assert joint["vector"].isna().tolist() == joint["x"].isna().tolist() == [False, False, True]
    np.testing.assert_array_equal(joint["vector"][1], embedded.query("joint", 1).vector)
    (other := pets.parent / "mine.parquet").write_text("mine")
    joint.assign(verdict="good").to_parquet(out)
    for file, problem in (
        (other, "no earlier export"),
        (out, "has been changed"),
        (pets / "table.csv", r"ends in \.parquet"),
    ):
        with pytest.raises(EaanError, match=problem):
            export("pets", file, "vta-wgan")
    assert other.read_text() == "mine"


def test_a_gallery_opens_on_a_provisional_layout_until_umap_has_finished(pets, cli, monkeypatch):
    def stopped(*_):
        raise EaanError("Stopped.")

    monkeypatch.setattr(drawing, "FEWEST", 3)
    monkeypatch.setattr(drawing, "umap_layout", stopped)
    assert "Stopped." in cli("embed", pets, "--name", "new", "--run", "vta-wgan")
    assert np.isfinite(opened("new").maps["photo"]).all()
    app = map_page(gallery="new", run="vta-wgan")
    assert "Provisional layout" in app.warning[0].value
    assert app.get("bidi_component")
    monkeypatch.setattr(drawing, "umap_layout", lambda vectors, *_: np.ones((len(vectors), 2)))
    cli("embed", "new", "--run", "vta-wgan")
    assert (opened("new").maps["photo"] == 1).all()
    assert not app.run().warning


def test_clusters_are_named_by_their_subjects():
    points = np.repeat([[0.0, 0], [50, 50], [0, 50]], 4, axis=0) + np.tile([[0, 0], [0.1, 0]], (6, 1))
    captions = ["A dry castle stands under a tree.", "An old castle rises behind a tree."] * 2
    captions += ["Three reef fish swim past a rock.", "A reef fish hides."] * 2 + [""] * 4
    spread = points + np.random.default_rng(0).normal(0, 0.01, points.shape)
    clusters = name_clusters(spread, captions, [[]] * 8 + [["water"]] * 4)
    places = {cluster.name: (round(cluster.x), round(cluster.y)) for cluster in clusters}
    assert places == {"castles": (0, 0), "reef fish": (50, 50), "water": (0, 50)}


def test_a_verb_names_no_cluster():
    captions = ["A red parrot perches on a twig.", "A parrot perches.", "A kingfisher perches."] + ["A bus."] * 3
    points = np.repeat([[0.0, 0], [50, 50]], 3, axis=0) + np.random.default_rng(0).normal(0, 0.01, (6, 2))
    assert {cluster.name for cluster in name_clusters(points, captions, [[]] * 6)} == {"parrots", "bus"}


def test_names_follow_the_filter():
    embedded = opened()
    every, some = (clusters_of(embedded, "joint", embedded.mapped("joint", labels)) for labels in ([], ["building"]))
    assert any("fish" in cluster.name for cluster in every)
    assert some and not any("fish" in cluster.name for cluster in some)


def test_the_gap_is_drawn_to_its_true_size():
    embedded = opened(run="default")
    gap = modality_gap(embedded, np.arange(len(embedded.match)))
    photos, captions = (unit(embedded.vectors(space, 1000)) for space in ("photo", "text"))
    assert gap.distance == pytest.approx(np.linalg.norm(photos.mean(0) - captions.mean(0)))
    assert (gap.captions - gap.photos).mean(0) == pytest.approx([gap.distance, 0], abs=1e-4)
    drawn = json.loads(map_page(section="Photos against captions").get("bidi_component")[0].proto.json)
    assert ["default", gap.distance, True] in drawn["beside"]["bars"]


def test_the_worst_captions_are_paged_and_exported_with_what_was_not_found(monkeypatch):
    def explain(photo, caption):
        return SimpleNamespace(phrases=[PhraseMap(caption[:9], None, 0, False), PhraseMap("seen", None, 9, True)])

    monkeypatch.setattr(models, "model", lambda run: SimpleNamespace(explain=explain))
    monkeypatch.setattr(models, "load_behind", lambda run: None)
    embedded, app = opened(run="default"), map_page(section="Captions that fit worst")
    app.session_state[f"worst-{embedded.file.name}-Captions-[]"] = 2
    found = misfits.worst_captions(embedded)
    rows, caption = found.index, found["doubtful"].iat[8]
    cards = [html.proto.body for html in app.run().get("html") if 'class="hit"' in html.proto.body]
    assert f'data-row="{rows[8]}"' in cards[0]
    assert f"Not found: “{caption[:9]}”<" in cards[0]
    table = pd.read_csv(io.BytesIO(worst._csv(embedded, found, app.session_state[f"not-found-{embedded.file.name}"])))
    assert table["phrases_checked"].tolist() == [True] * 16 + [False] * (len(rows) - 16)
    assert (table["doubtful"][8], table["not_found"][8]) == (caption, caption[:9])


def test_a_wrong_later_caption_is_found_without_encoding_its_photo(pets, cli, monkeypatch):
    monkeypatch.setattr("eaan.inference.Model.embed_pairs", None)
    (pets / "table.csv").write_text(TABLE + "ginger-kitten.webp,a kitten,,,,\nginger-kitten.webp,a bus in town,,,,\n")
    cli("embed", "pets", "--run", "vta-wgan")
    assert misfits.worst_captions(opened("pets"))["doubtful"].tolist() == ["a bus in town", "a dog"]
    (pets / "table.csv").write_text(TABLE + "ginger-kitten.webp,a plate of food,,,,\n")
    assert "captions or labels edited: 1" in Watcher(find_gallery("pets")).changes().sentence
    cli("embed", "pets", "--run", "vta-wgan")
    assert misfits.worst_captions(opened("pets"))["doubtful"].iat[0] == "a plate of food"


def test_wrong_labels_come_first_with_the_likelier_one():
    embedded = opened(run="default")
    table = embedded.gallery.table
    planted = {embedded.gallery.row_of(f"images/{name}.webp") for name in ("goldfish", "trout", "clownfish")}
    table["labels"] = [["building"] if row in planted else labels for row, labels in enumerate(table["labels"])]
    first = misfits.worst_labels(embedded)[: worst.PAGE].filter(planted, axis=0)
    assert (set(first.index), set(first["doubtful"]), set(first["likelier"])) == (
        planted,
        {"building"},
        {"aquatic life"},
    )
    cards = map_page(section="Captions that fit worst", check="Labels").get("html")
    assert any("Looks more like" in html.proto.body for html in cards)
