"""What a query is compared with, and galleries whose datasets are edited or moved."""

import json
import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import eaan
from eaan.errors import EaanError
from eaan.explore import changes, searching
from eaan.explore.caption_words import holding
from eaan.explore.changes import Watcher
from eaan.explore.gallery import find_gallery, open_embedded, runs_with_vectors
from eaan.explore.thumbnails import stored_pictures
from eaan.home import APP_ROOT, ASSETS, workspace
from eaan.workspace import runs
from eaan.workspace.closeness import Closeness
from eaan.workspace.runs import find_run

IMAGES = ASSETS / "gallery" / "images"
DOG, CAT, TOWER = "golden-retriever.webp", "ginger-kitten.webp", "lighthouse.webp"
TABLE = f"file,caption,label\n{DOG},a dog,animal\n{CAT},a cat,animal\n{TOWER},,\n"
RUN = ("--run", "vta-wgan")


@pytest.fixture
def pets(tmp_path, monkeypatch, request):
    """A gallery that release 0.1.0 (or 0.2.0) wrote, with vectors of `vta-wgan`, and the folder that it shows."""
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "data" / "pets").mkdir(parents=True)
    for name in (DOG, CAT, TOWER):
        shutil.copy(IMAGES / name, folder)
    (folder / "table.csv").write_text(TABLE)
    released = Path(__file__).parent / "released" / getattr(request, "param", "gallery")
    stored = shutil.copytree(released, workspace() / "galleries" / "pets")
    info = json.loads((stored / "gallery.json").read_text()) | {"source": str(folder), "root": str(folder)}
    (stored / "gallery.json").write_text(json.dumps(info))
    return folder


@pytest.fixture
def find(cli):
    return lambda *query: cli("search", *query, "--gallery", "pets", *RUN, "--json")


def ids(results):
    return [result["id"] for result in results]


def remedy(message):
    """The command that an error ends with."""
    return shlex.split(message[message.index("eaan embed") :])[1:]


def changed(name="pets"):
    return Watcher(find_gallery(name)).changes()


def test_a_text_or_a_photo_meets_photos_alone_so_that_uncaptioned_ones_compete(pets, find):
    model = eaan.load("vta-wgan")
    results = find("a lighthouse by the sea")["results"]
    assert ids(results)[0] == TOWER
    assert results[0].keys() >= {"score", "id", "caption", "credit", "path"}
    text, photos = model.embed(captions="a lighthouse by the sea")[0], model.embed([r["path"] for r in results])
    cosines = photos @ text / np.linalg.norm(photos, axis=1) / np.linalg.norm(text)
    assert [result["score"] for result in results] == pytest.approx(cosines, abs=0.02)
    assert find("--photo", pets / CAT)["results"][0]["score"] == pytest.approx(1, abs=0.01)


def test_captions_and_pairs_rank_only_photos_that_have_a_caption(pets, find):
    by_caption = find("a cat", "--captions")["results"]
    assert (ids(by_caption), by_caption[0]["score"]) == ([CAT, DOG], pytest.approx(1, abs=0.01))
    by_pair = find("a dog", "--photo", pets / DOG)
    assert (ids(by_pair["results"]), ids(by_pair["uncaptioned"])) == ([DOG, CAT], [TOWER])


def test_unlike_vectors_are_never_compared(pets):
    embedded = open_embedded(find_gallery("pets"), find_run("vta-wgan"))
    assert np.isnan(embedded.maps["joint"][:, 0]).tolist() == [False, False, True]
    assert np.isfinite(embedded.maps["photo"]).all()
    with pytest.raises(EaanError, match="different runs"):
        embedded.neighbours(embedded.query("photo", 0)._replace(weights=find_run("sm").digest))
    with pytest.raises(EaanError, match="cannot compare a text with a photo and its caption"):
        embedded.neighbours(embedded.query("text", 0), "joint")


def test_a_run_without_a_shared_space_searches_the_captions_and_says_so():
    model = eaan.load("as-published")
    embedded = open_embedded(gallery := find_gallery("built-in"), model.run)
    answer = searching.search(model, embedded, None, "a horse", 3, gallery.with_labels([]))
    assert answer.ranking.among == "text"
    assert "cannot compare a text with a photo" in answer.notes[0]
    with pytest.raises(EaanError, match="cannot compare"):
        embedded.neighbours(embedded.query("text", 0), "photo")


def calibrated(monkeypatch, thresholds):
    closeness = Closeness(thresholds=thresholds)
    monkeypatch.setattr(runs.Run, "calibration", runs.Calibration(weights="", closeness=closeness))


def test_a_threshold_tells_what_is_close_in_each_kind_of_search(pets, find, monkeypatch):
    kinds = {
        "text to photo": ("a puppy",),
        "text to text": ("a puppy", "--captions"),
        "photo to photo": ("--photo", pets / DOG),
        "photo to text": ("--photo", pets / DOG, "--captions"),
        "joint to joint": ("a puppy", "--photo", pets / DOG),
    }
    for kind, query in kinds.items():
        for thresholds, close in (({}, None), ({kind: -1}, True), ({kind: 1.1}, False)):
            calibrated(monkeypatch, thresholds)
            assert {result["close"] for result in find(*query)["results"]} == {close}


def test_a_released_calibration_keeps_its_threshold(tmp_path):
    (file := tmp_path / "calibration.json").write_text('{"format": 1, "weights": "w", "closeness": 0.5}')
    margins = runs.Calibration.read(file).closeness.margins("text", np.array([2.0, 0]), "photo", np.eye(2))
    assert margins.tolist() == [0.5, -0.5]


@pytest.mark.parametrize(("text", "notes", "headings"), [("a puppy", 1, []), ("a dog", 0, ["Not close"])])
def test_the_page_says_what_is_not_close(pets, monkeypatch, text, notes, headings):
    calibrated(monkeypatch, {"text to photo": 1})  # so only a caption that holds the word makes its photo close
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120)
    app.query_params.update(gallery="pets", run="vta-wgan")
    app.run().switch_page("pages/search.py").run()
    app.text_input(key="search-text").set_value(text).run()
    assert not app.exception
    assert sum("Nothing here is close" in note.value for note in app.info) == notes
    assert [heading.value for heading in app.subheader] == headings


@pytest.fixture(scope="module")
def default():
    model = eaan.load()
    return model, open_embedded(find_gallery("built-in"), model.run)


def asked(default, text, like=None, in_captions=False):
    """The default's answer from the built-in gallery, and the names of its photos."""
    model, embedded = default
    table = embedded.gallery.table
    others = (table["id"] != f"images/{like}.webp").to_numpy()
    photo = like and embedded.query("photo", others.argmin())
    answer = searching.search(model, embedded, photo, text, 5, others, in_captions)
    return answer, [Path(table["id"][hit.row]).stem for hit in answer.ranking.hits]


def test_broad_and_foreign_words_are_close_and_a_look_alike_is_not(default):
    for text in ("person", "man", "собака"):
        assert asked(default, text)[0].ranking.close[0]
    answer, names = asked(default, "an elephant")
    assert (names[0], answer.ranking.nothing_close) == ("rhinoceros", True)


def test_a_word_finds_its_captions_even_where_they_lack_it(default, monkeypatch):
    horses = {"horse-snowy-mountains", "horses-and-foals"}
    for text in ("horse", "Pferd"):
        answer, names = asked(default, text, in_captions=True)
        assert (set(names[:2]), answer.ranking.close[0]) == (horses, True)
    model, embedded = default
    nearest = searching.nearest_captions(model, embedded, "Pferd", 5, embedded.gallery.with_labels([]))
    assert nearest == answer.ranking.hits  # which place the star on the map of captions
    calibrated(monkeypatch, {})
    assert asked(default, "Pferd", in_captions=True)[1][0] in horses


@pytest.mark.parametrize(
    ("text", "held"),
    [("Cat", [1, 0.5, 0, 0]), ("the pony", [0, 0.5, 0, 0]), ("a cat on grass", [0, 0, 0, 0]), ("猫", [0, 0, 0, 1])],
)
def test_a_caption_holds_whole_words_in_either_number(text, held):
    captions = pd.Series(["A cat's bowl (c++)", "Ponies and CATS", "A cathedral, à côté: écat", "黒い猫です"])
    assert holding(captions, text).tolist() == held
    assert not holding(captions, "\\E(").any()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("a street with no cars or people", ("a street", ["cars", "people"])),
        ("animals except dogs, outdoors", ("animals , outdoors", ["dogs"])),
        ("Strand ohne Menschen", ("Strand", ["Menschen"])),
        ("a no parking sign", ("a no parking sign", [])),
        ("a poster in comic sans letters", ("a poster in comic sans letters", [])),
    ],
)
def test_a_query_is_split_at_its_negations(text, parts):
    assert searching.split_query(text) == parts


def test_what_is_negated_is_left_out(default):
    dogs = {"golden-retriever", "german-shepherd", "two-dogs-at-window"}
    assert asked(default, "a bridge")[1][0] == "bridge-at-night"
    assert "bridge-at-night" not in asked(default, "a bridge not at night")[1]
    assert "bridge-at-night" not in asked(default, "a bridge not after dark")[1][:2]  # which its caption does not say
    for text, in_captions in (("no dogs", False), ("animal -dog", False), ("a pet, but not a dog", True)):
        answer, names = asked(default, text, in_captions=in_captions)
        assert len(names) == 5 and dogs.isdisjoint(names)
        assert "Left out" in answer.notes[0]


def test_a_text_that_was_cut_says_what_was_not_read(default):
    answer, _ = asked(default, "The light is soft. " * 20 + "It shows a giraffe.")
    assert answer.notes[0].endswith("…”.")
    assert asked(default, "soft " * 63 + "giraffe")[0].notes[0].endswith("giraffe”.")


def test_words_steer_a_search_for_similar_photos(default):
    assert "windmills-on-canal" not in asked(default, "", like="lighthouse")[1]
    assert all("wind" in name for name in asked(default, "windmill", like="lighthouse")[1][:3])


def test_a_gallery_of_another_run_names_that_run(pets, cli):
    message = cli("search", "a dog", "--gallery", "pets", "--run", "sm")
    named = message.split("Add --run ")[1].split(".")[0]
    assert find_run(named).digest == find_run("vta-wgan").digest


@pytest.mark.parametrize("checked_before", [False, True])
@pytest.mark.parametrize(
    ("edit", "noticed"),
    [
        (lambda pets: (pets / "table.csv").write_text(TABLE.replace("a dog", "a fox")), "captions or labels edited: 1"),
        (lambda pets: shutil.copy2(IMAGES / "koala.webp", pets / DOG), "photos edited"),
        (lambda pets: (pets / CAT).unlink(), "photos gone: 1"),
    ],
)
def test_an_edit_is_noticed_and_one_command_updates(pets, cli, find, edit, noticed, checked_before):
    if checked_before:
        assert changed() is None
    edit(pets)
    message = find("a dog")
    assert noticed in message
    cli(*remedy(message))
    results = find("a dog")["results"]
    assert all(Path(result["path"]).exists() for result in results)
    assert {result["caption"] for result in results if result["id"] == DOG} <= set(
        (pets / "table.csv").read_text().split(",")
    )


def test_touched_and_unrelated_files_raise_no_alarm_and_the_dataset_is_read_once(pets, monkeypatch):
    os.utime(pets / DOG)
    (pets / "README.md").write_text("notes")
    assert changed() is None
    monkeypatch.setattr(changes, "read_dataset", None)
    assert changed() is None


def test_new_photos_leave_the_old_results_usable(pets, find):
    shutil.copy(IMAGES / "koala.webp", pets)
    (pets / "table.csv").write_text(f"{TABLE}koala.webp,a koala,animal\n")
    assert "photos added: 1" in changed().sentence
    assert len(find("a dog")["results"]) == 3


@pytest.mark.parametrize("pets", ["gallery", "gallery-2"], indirect=True)
def test_a_released_gallery_keeps_its_vectors_when_a_photo_is_added(pets, cli, find):
    before = open_embedded(find_gallery("pets"), find_run("vta-wgan")).vectors("photo", 3)
    assert ids(find("a cat", "--captions")["results"]) == [CAT, DOG]
    shutil.copy(IMAGES / "koala.webp", pets)
    (pets / "table.csv").write_text(f"{TABLE}koala.webp,a koala,animal\n")
    cli("embed", "pets", *RUN)
    after = open_embedded(gallery := find_gallery("pets"), find_run("vta-wgan"))
    rows = np.array([gallery.row_of(name) for name in (DOG, CAT, TOWER)])
    np.testing.assert_array_equal(after.vectors_of("photo", rows), before)  # today's encoders round differently
    assert (after.pending, len(stored_pictures(gallery.folder))) == (0, 4)


def test_a_resting_watcher_still_sees_an_edited_table(pets, monkeypatch):
    monkeypatch.setattr(changes, "REST", 1e9)
    assert (watcher := Watcher(find_gallery("pets"))).changes() is None
    (pets / "table.csv").write_text(TABLE.replace("a dog", "a wolf"))
    assert watcher.changes().outdates_results


def test_a_moved_gallery_is_followed_and_keeps_every_run(pets, cli, find, tmp_path):
    cli("embed", "pets", "--run", "sm")
    had, moved = runs_with_vectors(find_gallery("pets")), pets.rename(tmp_path / "elsewhere")
    message = find("a dog")
    assert "no longer in" in message
    command = remedy(message)[:-1]
    assert remedy(cli("embed", "pets", *RUN))[:-1] == command
    (other := tmp_path / "other").mkdir()
    shutil.copy(IMAGES / "koala.webp", other)
    assert "only 0 of the gallery's 3 photos" in cli(*command, other)
    cli(*command, moved)
    assert Path(find("a dog")["results"][0]["path"]) == moved / DOG

    (moved / "images").mkdir()  # nor do vectors depend on a photo's name or labels
    (moved / DOG).rename(moved / "images" / DOG)
    (moved / "table.csv").write_text(TABLE.replace("animal", "pet"))
    cli(*remedy(find("a dog")))
    assert ids(find("a dog", "--label", "pet")["results"]) == [f"images/{DOG}", CAT]
    assert runs_with_vectors(find_gallery("pets")) == had
    assert "sm" in had


def test_a_saved_dataset_comes_before_a_folder_of_its_name_and_follows_a_move(pets, cli, find, monkeypatch, tmp_path):
    monkeypatch.chdir(pets.parent)
    (pets / "table.csv").write_text(f"file,caption,english\n{DOG},un chien,my dog\n{CAT},un chat,my cat\n")
    cli("data", "check", "pets", "--column", "caption=english", "--save", "pets")
    cli("embed", "pets", *RUN)
    assert find("a dog")["results"][0]["caption"] == "my dog"
    moved = pets.rename(tmp_path / "elsewhere")
    cli(*remedy(find("a dog"))[:-1], moved)
    assert find("a dog")["results"][0].items() >= {"caption": "my dog", "path": str(moved / DOG)}.items()


def test_a_photo_outside_the_folder_is_watched_too(pets, cli, tmp_path):
    outside = Path(shutil.move(pets / CAT, tmp_path / "far.webp"))
    (pets / "table.csv").write_text(TABLE.replace(CAT, str(outside)))
    cli("embed", "pets", *RUN)
    assert (changed(), find_gallery("pets").path(1)) == (None, outside)
    shutil.copy(IMAGES / "koala.webp", outside)
    assert "photos edited" in changed().sentence


def test_photos_from_a_parquet_file_are_unpacked_again_and_follow_it(pets, cli, tmp_path):
    (folder := tmp_path / "packed").mkdir()
    images = [{"bytes": (IMAGES / name).read_bytes(), "path": name} for name in (DOG, CAT)]
    pd.DataFrame({"image": images, "caption": ["a dog", "a cat"]}).to_parquet(folder / "photos.parquet")
    cli("embed", folder, *RUN)
    version = find_gallery("packed").info.version
    shutil.rmtree(workspace() / "unpacked")
    assert changed("packed") is None
    assert find_gallery("packed").path(0).exists()
    cli("embed", "packed", "--moved-to", folder.rename(tmp_path / "far"), "--run", "sm")
    assert find_gallery("packed").info.version != version
    assert changed("packed") is None
    assert len(runs_with_vectors(find_gallery("packed"))) == 2


def test_a_renamed_gallery_is_updated_under_its_new_name(pets, cli):
    cli("rename", "gallery", "pets", "our pets")
    assert find_gallery("our pets").name == "our pets"
    (pets / "table.csv").write_text(TABLE.replace("animal", "pet"))
    command = remedy(cli("search", "a dog", "--gallery", "our pets", *RUN))
    assert cli(*command, "--json")["gallery"] == command[1] == "our pets"
    assert find_gallery("our pets").labels == ["pet"]


@pytest.mark.parametrize("pattern", ["*.parquet", "*.safetensors"])
def test_damaged_files_are_repaired_by_the_command_that_the_error_names(pets, cli, find, pattern):
    next(find_gallery("pets").folder.glob(pattern)).write_text("damaged")
    message = find("a dog")
    assert "damaged" in message
    cli(*remedy(message))
    assert ids(find("a dog")["results"])[0] == DOG


def test_a_text_that_the_photo_lacks_still_steers_a_search_by_both(cli):
    photo = ASSETS / "gallery" / "images" / "moose.webp"
    wanted = "a stone cathedral in a city", "a plate of spaghetti"
    first, second = eaan.load().embed([photo] * 2, wanted)
    assert first @ second / (first @ first) > 0.99  # as stored pairs, both captions are left out
    one, other = (cli("search", text, "--photo", photo, "--json")["results"] for text in wanted)
    assert abs(one[0]["score"] - other[0]["score"]) > 0.005 or ids(one) != ids(other)


def test_the_data_page_updates_the_gallery_of_the_same_photos(pets, cli, tmp_path, monkeypatch):
    cli("data", "check", pets, "--save", "pets")
    cli("embed", "pets", *RUN)
    corrected = shutil.copytree(pets, tmp_path / "corrected")
    (corrected / "table.csv").write_text(TABLE.replace("animal", "pet"))
    started = []
    monkeypatch.setattr("eaan.ui.common.access.is_direct", lambda *_: True)
    monkeypatch.setattr("eaan.ui.common.jobs.start", lambda kind, target, arguments, *_: started.append(arguments))
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120).switch_page("pages/data.py")
    app.query_params.update(folder=str(corrected), run="vta-wgan")
    assert app.run().button(key="embed").label == "Update the gallery"
    assert not app.button(key="embed").click().run().error
    cli(*started[0])
    assert (find_gallery("pets").labels, find_gallery("pets").root) == (["pet"], corrected)
