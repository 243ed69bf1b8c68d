import os
import re
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from safetensors.numpy import save_file

import eaan
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.explore import building, drawing, embedding, encoding, index, misfits
from eaan.explore.arrays import read_arrays
from eaan.explore.gallery import find_gallery, find_vectors, list_galleries, open_embedded, vectors_name
from eaan.explore.layout import place
from eaan.explore.photo_table import details_of, photo_table, version_of
from eaan.explore.thumbnails import stored_pictures, stored_thumbnail
from eaan.figures.maps import map_figure, map_points
from eaan.files import claim, write_bytes
from eaan.inference import Model
from eaan.metrics.retrieval import unit
from eaan.workspace.registry import folder_for
from eaan.workspace.runs import find_run

SMALL_RUN = ("--run", "vta-wgan")


@pytest.fixture(scope="module")
def built_in(home):
    return open_embedded(find_gallery("built-in"), find_run("vta-wgan"))


def test_search_is_exact_filtered_and_never_pads(tmp_path):
    vectors, file = np.random.default_rng(0).normal(size=(30, 8)).astype(np.float32), tmp_path / "v.safetensors"
    save_file({"joint": vectors}, file)
    ((rows, scores),) = index.search(file, "joint", vectors[:1], 100)
    assert rows.tolist() == np.argsort(-unit(vectors) @ vectors[0]).tolist()
    assert scores[0] == pytest.approx(1)
    assert sorted(index.search(file, "joint", vectors[:1], 10, np.arange(30) % 13 == 3)[0][0]) == [3, 16, 29]
    assert len(index.search(file, "joint", vectors[:1], 10, np.zeros(30, bool))[0][0]) == 0
    with pytest.raises(EaanError, match="not finite"):
        index.search(file, "joint", np.full((1, 8), np.nan), 3)
    assert "faiss" not in sys.modules  # it must never share a process with torch


def test_a_large_index_keeps_its_recall_and_its_filter(tmp_path):
    random, file = np.random.default_rng(0), tmp_path / "写真.safetensors"
    vectors = (
        random.normal(size=(200, 16))[random.integers(200, size=60_000)] + random.normal(0, 0.4, (60_000, 16))
    ).astype(np.float32)
    save_file({"joint": vectors}, file)
    index.build_index(file, "joint", np.arange(60_000), ["joint"])
    assert index.index_file(file, "joint").exists()
    queries = vectors[-50:] + random.normal(0, 0.2, (50, 16))
    exact = np.argsort(-queries @ unit(vectors).T)[:, :10]
    assert (
        np.mean(
            [
                np.isin(best, rows)
                for best, (rows, _) in zip(exact, index.search(file, "joint", queries, 10), strict=True)
            ]
        )
        > 0.97
    )
    assert sorted(index.search(file, "joint", queries[:1], 10, np.arange(60_000) < 3)[0][0]) == [0, 1, 2]
    index._helper().kill()
    with pytest.raises(EaanError, match="Try again"):
        index.search(file, "joint", queries[:1], 1)
    assert index.search(file, "joint", queries[:1], 1)[0][0] == exact[0, :1]


def test_a_damaged_index_falls_back_to_exact_search(tmp_path):
    save_file({"joint": np.eye(4, dtype=np.float32)}, file := tmp_path / "v.safetensors")
    index.index_file(file, "joint").write_text("damaged")
    assert index.search(file, "joint", np.eye(4)[2:3], 1)[0][0].tolist() == [2]


def test_the_built_in_gallery_is_what_its_photos_give(gallery_data):
    version = version_of([photo.digest for photo in gallery_data.photos], photo_table(gallery_data))
    assert version == find_gallery("built-in").info.version
    assert details_of(photo_table(gallery_data)) == find_gallery("built-in").info.details


def test_embed_makes_a_gallery_whose_map_separates_the_labels(cli, small, monkeypatch):
    monkeypatch.setattr("eaan.encoders.extraction.cached", None)  # a gallery fills no feature cache
    assert cli("embed", small.root, *SMALL_RUN, "--json")["photos"] == 60
    embedded = open_embedded(find_gallery("small"), find_run("vta-wgan"))
    assert sum(file.stat().st_size for file in embedded.gallery.folder.glob("*.*") if file.is_file()) < 60 * 9000
    points, animal = embedded.maps["joint"], embedded.gallery.with_labels(["wild animal"])
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, 1]
    assert np.mean(animal == animal[nearest]) > 0.9
    search = ("search", "a stone tower", "--gallery", "small", *SMALL_RUN)
    hits = cli(*search, "--label", "wild animal", "-k", 99, "--json")["results"]
    assert {hit["id"] for hit in hits} == {photo.id for photo in small.photos if photo.labels == ("wild animal",)}


@pytest.mark.parametrize("count", [1, 3])
def test_a_few_photos_without_captions_still_give_a_map(cli, small, tmp_path, count):
    (folder := tmp_path / f"few-{count}").mkdir()
    for photo in small.photos[:count]:
        shutil.copy(photo.path, folder)
    (folder / "broken.jpg").write_text("no photo")
    assert cli("embed", folder, *SMALL_RUN, "--json")["photos"] == count
    embedded = open_embedded(find_gallery(folder.name), find_run("vta-wgan"))
    assert np.isfinite(embedded.maps["photo"]).all()
    assert len(embedded.neighbours(embedded.query("photo", 0))) == count
    assert (
        embedded.neighbours(embedded.query("photo", 0), "text") == misfits.worst_captions(embedded).index.tolist() == []
    )
    assert map_points(embedded, "text", [], 10)[1] == 0
    assert "already shows" in cli("embed", small.root, "--name", folder.name, *SMALL_RUN)


def test_vectors_of_other_weights_are_refused(cli, small, tmp_path):
    for photo in small.photos[:2]:
        shutil.copy(photo.path, tmp_path)
    cli("embed", tmp_path, "--name", "swapped", *SMALL_RUN)
    gallery, other = find_gallery("swapped"), find_run("sm")
    with claim(gallery.folder, "gallery"):
        write_bytes(
            gallery.folder / vectors_name(gallery, other), find_vectors(gallery, find_run("vta-wgan")).read_bytes()
        )
    with pytest.raises(EaanError, match="other weights"):
        open_embedded(gallery, other)
    cli("embed", "swapped", "--run", "sm")
    assert open_embedded(gallery, other).info.weights == other.digest


def test_the_built_in_gallery_finds_what_is_asked_for(cli):
    assert "horse" in cli("search", "a horse in a field", *SMALL_RUN, "--json")["results"][0]["caption"]


def test_a_new_point_joins_its_nearest_cluster(built_in):
    assert place(np.array([[0, 0], [0.2, 0], [30, 30]]), np.array([0.9, 0.88, 0.88])) == pytest.approx(
        [0.08, 0], abs=0.02
    )
    own = built_in.place(built_in.query("joint", 7))
    assert np.linalg.norm(built_in.maps["joint"] - own, axis=1).argmin() == 7


def test_the_reports_map_is_a_sample_coloured_by_label(built_in):
    points, total = map_points(built_in, "joint", [], most=100)
    assert (len(points), total) == (100, built_in.gallery.info.photos)
    assert points.index.max() > 200
    traces = map_figure(built_in, "joint", points).data
    labels = built_in.gallery.table["labels"][points.index].str[0]
    assert sum(len(trace.x) for trace in traces) == 100
    for trace in traces:
        np.testing.assert_array_equal(trace.x, built_in.maps["joint"][labels.index[labels == trace.name], 0])


@pytest.fixture
def library(small, tmp_path, monkeypatch):
    """Five JPEGs in a folder, and the sizes of the batches that get encoded."""
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    (folder := tmp_path / "library").mkdir()
    for number, photo in enumerate(small.photos[::12]):
        load_photo(photo.path).save(folder / f"{number}.jpg")
    encoded, embed_pairs = [], Model.embed_pairs

    def counting(model, photos, captions):
        encoded.append(len(photos))
        return embed_pairs(model, photos, captions)

    monkeypatch.setattr(Model, "embed_pairs", counting)
    return folder, encoded


def best_for(photo):
    found = eaan.search(photo=photo, gallery="library", run="vta-wgan")
    return found.results[0].id, len(found.results), " ".join(found.notes)


def with_exif(file, tag, value):
    """As a photo manager does it: the picture's own bytes stay."""
    exif = Image.Exif()
    exif[tag] = value
    segment, data = exif.tobytes(), file.read_bytes()
    file.write_bytes(data[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + data[2:])


def test_only_new_pictures_are_encoded_and_other_runs_keep_the_rest(library, cli, small):
    folder, encoded = library
    cli("embed", folder, *SMALL_RUN)
    cli("embed", folder, "--run", "sm")
    with_exif(folder / "0.jpg", 0x4746, 5)  # a star rating
    assert best_for(folder / "0.jpg") == ("0.jpg", 5, "")
    (folder / "1.jpg").rename(folder / "9.jpg")
    (folder / "2.jpg").unlink()
    cli("embed", folder, *SMALL_RUN)
    assert (encoded, best_for(folder / "9.jpg")[0]) == ([5, 5], "9.jpg")
    shutil.copy(small.photos[1].path, folder / "new.webp")
    with_exif(folder / "3.jpg", 0x0112, 6)  # turned on its side
    cli("embed", folder, *SMALL_RUN)
    assert (encoded[2:], best_for(folder / "new.webp")[0]) == ([2], "new.webp")
    gallery = find_gallery("library")
    assert open_embedded(gallery, find_run("sm")).pending == 2
    assert stored_pictures(gallery.folder) == set(gallery.table["picture"])
    thumbnail = load_photo(stored_thumbnail(gallery.folder, gallery.table["picture"][gallery.row_of("3.jpg")]))
    upright = load_photo(folder / "3.jpg")
    assert thumbnail.width / thumbnail.height == pytest.approx(upright.width / upright.height, abs=0.02)


def test_files_of_equal_size_and_date_are_told_apart(library, cli):
    folder, encoded = library
    first, second = files = folder / "0.jpg", folder / "4.jpg"
    size = max(file.stat().st_size for file in files)

    def write(file, data):
        file.write_bytes(data.ljust(size, b"\0"))
        os.utime(file, (1e9, 1e9))

    one, other = (file.read_bytes() for file in files)
    write(first, one), write(second, other)
    cli("embed", folder, *SMALL_RUN)
    write(first, other), write(second, one)
    with pytest.raises(EaanError, match="photos edited"):
        best_for(one)
    cli("embed", folder, *SMALL_RUN)
    assert (best_for(one)[0], encoded) == ("4.jpg", [5])


def test_a_gallery_is_searched_while_it_is_embedded_and_goes_on_after_a_stop(library, cli, monkeypatch):
    (folder, encoded), seen = library, []
    monkeypatch.setattr(encoding, "BATCH", 1)
    monkeypatch.setattr(embedding, "SAVE_EVERY", 0)

    def progress(stage, done, total):
        seen.append(stage)
        if done == 3:
            seen.append(best_for(folder / "1.jpg"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        building.build_gallery(
            read_dataset(folder), folder, folder_for("galleries", "library"), find_run("vta-wgan"), progress
        )
    *_, stage, (best, count, notes) = seen
    assert re.fullmatch(r"Encoding photos \(under a minute, [\d.]+ kB of disk\)", stage)
    assert (best, count, "left out: 2" in notes) == ("1.jpg", 3, True)
    assert "not been embedded" in cli("export", "library", "--out", folder / "all.parquet", *SMALL_RUN)
    cli("embed", "library", *SMALL_RUN)
    assert (sum(encoded), best_for(folder / "4.jpg")) == (5, ("4.jpg", 5, ""))


def test_a_gallery_that_will_not_fit_is_refused_before_any_encoding(library, cli, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=20_000))
    assert re.search(r"needs about 3\d\.\d kB .* 20\.0 kB is free", cli("embed", library[0], *SMALL_RUN))
    assert (library[1], "library" in list_galleries()) == ([], False)


def test_a_corrected_table_elsewhere_updates_the_gallery_of_its_photos(library, cli, tmp_path):
    folder, encoded = library
    table = "file,caption\n" + "".join(f"{number}.jpg,photo {number}\n" for number in range(5))
    (folder / "table.csv").write_text(table)
    cli("data", "check", folder, "--save", "library")
    cli("embed", "library", *SMALL_RUN)
    cli("remove", "dataset", "library", "--yes")
    corrected = shutil.copytree(folder, tmp_path / "corrected")
    (corrected / "table.csv").write_text(table.replace("photo 3", "a tower"))
    cli("embed", corrected, "--name", "library", *SMALL_RUN)
    assert (encoded, find_gallery("library").table["caption"][3]) == ([5, 1], "a tower")


def test_a_few_new_photos_join_the_maps_as_they_are(built_in):
    arrays, info = read_arrays(built_in.file)
    arrays["map.photo"][7] = np.nan
    drawing.expect_new(info, 1, 248)
    drawing.extend_maps(arrays, info)
    moves = np.linalg.norm(arrays["map.photo"] - built_in.maps["photo"], axis=1)
    assert (info.provisional, info.placed, np.flatnonzero(moves).tolist(), moves[7] < 1) == (False, 1, [7], True)
    drawing.expect_new(info, 50, 248)
    assert info.provisional


def test_label_sorts_photos_by_class_name_and_reuses_a_gallerys_vectors(library, cli, tmp_path):
    folder, encoded = library
    out = folder / "labels.csv"
    command = ("label", folder, "--labels", "building; wild animal, =sandwich", "--out", out, *SMALL_RUN)
    assert cli(*command, "--json")["counts"] == {"building": 3, "wild animal": 2, "=sandwich": 0}
    table = pd.read_csv(out)
    assert table[["file_name", "label"]].iloc[4].tolist() == ["4.jpg", "wild animal"]
    assert table.filter(like="score:").sum(axis=1).tolist() == pytest.approx([1] * 5, abs=0.001)
    assert table["score"].equals(table.filter(like="score:").max(axis=1))
    assert (read_dataset(folder).label_counts, len(read_dataset(out).label_counts)) == ({}, 2)
    assert "exists" in cli(*command)
    assert "from 2 to" in cli("label", folder, "--labels", "dog, Dog", "--out", tmp_path / "other.csv")
    cli("embed", folder, *SMALL_RUN)
    cli(*command, "--overwrite")
    assert (pd.read_csv(out).equals(table), encoded) == (True, [5, 5])
