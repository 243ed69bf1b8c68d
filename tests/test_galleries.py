import shutil
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from eaan.errors import EaanError
from eaan.explore import index
from eaan.explore.gallery import find_gallery, find_vectors, open_embedded, vectors_name
from eaan.explore.layout import place
from eaan.explore.photo_table import details_of, photo_table, version_of
from eaan.figures.maps import map_figure, map_points
from eaan.files import claim, write_bytes
from eaan.metrics.retrieval import unit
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


def test_embed_makes_a_gallery_whose_map_separates_the_labels(cli, small):
    assert cli("embed", small.root, *SMALL_RUN, "--json")["photos"] == 60
    embedded = open_embedded(find_gallery("small"), find_run("vta-wgan"))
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
    assert embedded.neighbours(embedded.query("photo", 0), "text") == embedded.worst_fits([]).tolist() == []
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
