"""The rules that all layouts share: splits, duplicates, the cache, confinement and descriptions."""

import json
import shutil
from pathlib import Path

import pytest

from eaan.data.check import summarise
from eaan.data.reading import LAYOUTS, ReadOptions, read_dataset, save_description, saved_datasets
from eaan.errors import EaanError


def with_splits(splits):
    table = "file,split\n" + "\n".join(f"{n}.jpg,{split}" for n, split in enumerate(splits))
    return {f"{n}.jpg": n for n in range(len(splits))} | {"t.csv": table}


@pytest.mark.parametrize(
    ("splits", "counts"),
    [
        ([""] * 50, [40, 5, 5]),
        ([""] * 3, [1, 1, 1]),
        ([""] * 2, [2, 0, 0]),
        (["train"] * 20, [20, 0, 0]),
        (["Training", "train."] * 9 + ["TEST", "test", "ｔｅｓｔ"], [16, 2, 3]),
        (["train"] * 18 + ["dev"] * 3, [16, 3, 2]),
        (["train"] * 5 + ["fold 1"] * 10, [4, 1, 10]),
        (["train"] * 9 + ["holdout"] * 3, [8, 1, 3]),
        (["train"] * 9 + [""] * 3, [8, 1, 3]),
        (["train"] * 9 + ["test", "extra", ""], [8, 1, 1]),
        ([""] * 9 + ["test"] * 3, [8, 1, 3]),
    ],
)
def test_split_sizes(make, splits, counts):
    assert list(summarise(read_dataset(make(with_splits(splits))))["splits"].values()) == counts


def test_the_few_captioned_photos_reach_every_split(make):
    dataset = read_dataset(make({f"{n}.jpg": n for n in range(30)} | {f"{n}.txt": "a" for n in range(3)}))
    assert [len(dataset.pairs(split)) for split in ("train", "val", "test")] == [1, 1, 1]


def test_identical_files_share_a_split_and_the_summary_says_so(make):
    files = with_splits(["train", "test", "val", "train"]) | {"1.jpg": 0}
    summary = json.loads(json.dumps(summarise(read_dataset(make(files)))))
    assert summary["splits"] == {"train": 1, "val": 1, "test": 2}
    assert (summary["photos"], summary["captions"], summary["uncaptioned"]) == (4, 0, 4)
    assert summary["duplicates"] == [["0.jpg", "1.jpg"]]
    assert any("0.jpg = 1.jpg in test" in note for note in summary["notes"])


def test_only_changed_photos_are_decoded_again(make, jpeg):
    root = make({"a.jpg": 1, "b.jpg": 2, "bad.jpg": "text"})
    reports = []
    first = read_dataset(root, progress=lambda *report: reports.append(report))
    assert reports[-1] == ("Checking photos", 3, 3) and [s.where for s in first.skipped] == ["bad.jpg"]
    reports.clear()
    assert read_dataset(root, progress=lambda *report: reports.append(report)) == first
    assert reports[-1] == ("Checking photos", 1, 1)  # a failure is tried again
    (root / "bad.jpg").write_bytes(jpeg(3))
    assert len(read_dataset(root).photos) == 3


def test_a_damaged_cache_changes_nothing(make, own_workspace):
    root = make({"a.jpg": 1})
    first = read_dataset(root)
    (cache,) = (own_workspace / "cache").glob("*.sqlite")
    cache.write_bytes(b"junk" * 500)
    assert read_dataset(root) == first


@pytest.mark.parametrize("folder", ["set", "home/uploads/one"])
def test_nothing_leads_outside_a_confined_folder(make, folder):
    outside = make({"secret.jpg": 9}, f"{folder}/../outside").resolve()
    names = ["a.jpg", "../outside/secret.jpg", f"{outside}/secret.jpg", "link.jpg", "linked/secret.jpg"]
    root = make({"a.jpg": 1, "t.csv": "\n".join(["file", *names])}, folder)
    (root / "link.jpg").symlink_to(outside / "secret.jpg")
    (root / "linked").symlink_to(outside)
    (root / "loop").symlink_to(root)
    dataset = read_dataset(root, ReadOptions(confined=folder == "set"))
    assert [photo.id for photo in dataset.photos] == ["a.jpg"]
    assert {f"t.csv, row {n}" for n in (3, 4, 5, 6)} <= {skip.where for skip in dataset.skipped}
    if folder == "set":
        assert len(read_dataset(root).photos) == 4  # the two paths name one file


def test_a_confined_table_cannot_be_a_link_or_a_description(make):
    outside = make({"t.csv": "file\na.jpg", "a.jpg": 1})
    description = json.dumps({"format": 1, "name": "x", "path": str(outside)})
    root = make({"a.jpg": 1, "x.eaan.json": description}, "home/uploads/one")
    (root / "t.csv").symlink_to(outside / "t.csv")
    with pytest.raises(EaanError, match="outside the dataset's folder"):
        read_dataset(root / "t.csv")
    with pytest.raises(EaanError, match="was uploaded"):
        read_dataset(root / "x.eaan.json")


def test_a_description_keeps_the_column_choice(make, own_workspace):
    root = make({"a.jpg": 1, "t.csv": "file,de,en\na.jpg,Hund,dog"})
    saved = save_description("my pets", root, ReadOptions(columns={"caption": ["en"]}))
    assert saved_datasets() == {"my pets": own_workspace / "datasets" / "my pets.eaan.json"}
    assert sorted(file.name for file in root.iterdir()) == ["a.jpg", "t.csv"]
    dataset = read_dataset(saved, ReadOptions(columns={"labels": ["de"]}))
    assert (dataset.name, dataset.photos[0].captions, dataset.label_counts) == ("my pets", ("dog",), {"Hund": 1})
    assert read_dataset(save_description("copy", saved)).photos[0].captions == ("dog",)
    saved.write_text(saved.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(EaanError, match="newer format version"):
        read_dataset(saved)
    with pytest.raises(EaanError, match="cannot name a dataset"):
        save_description("../elsewhere", root)


def test_a_description_of_format_1_opens(make):
    root = make({"a.jpg": 1, "t.csv": "file,de,en\na.jpg,Hund,dog"})
    saved = shutil.copy(Path(__file__).parents[1] / "released" / "dataset" / "pets.eaan.json", root.parent)
    assert read_dataset(saved).photos[0].captions == ("dog",)


@pytest.mark.parametrize(
    ("files", "inside", "options", "message"),
    [
        ({}, "", {}, "holds no photo files"),
        ({}, "gone", {}, "does not exist"),
        ({"a.jpg": "text"}, "", {}, "no usable photo.*not a photo in a known format"),
        ({"a.jpg": 1}, "a.jpg", {}, "Give a folder"),
        ({"a.jpg": 1}, "", {"layout": "kitti"}, "not a layout"),
        ({"a.jpg": 1}, "", {"columns": {"caption": ["x"]}}, "for a table only"),
    ],
)
def test_an_unusable_dataset_names_the_cause(make, files, inside, options, message):
    with pytest.raises(EaanError, match=message):
        read_dataset(make(files) / inside, ReadOptions(**options))


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"sidecar", "classes", "photos"}))
def test_the_wrong_layout_is_a_message(make, layout):
    with pytest.raises(EaanError, match="set"):
        read_dataset(make({"a.jpg": 1}), ReadOptions(layout=layout))
