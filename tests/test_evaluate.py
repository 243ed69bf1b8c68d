"""Did it help? The field's measures, the one table, and one run against another."""

import shutil
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
import torch

import eaan
from eaan.errors import EaanError
from eaan.experiments import robustness
from eaan.experiments.ablation import noisy_data
from eaan.experiments.evaluation_set import Details, prepare_set
from eaan.experiments.evolution import plan_study
from eaan.experiments.photo_measures import class_name_accuracy, published_recall
from eaan.experiments.two_runs import compare_runs
from eaan.figures.ablations import with_margin
from eaan.figures.scorecard import confusion_table, run_verdicts, score_table
from eaan.metrics.recall import recall_at
from eaan.workspace.measure_table import MEASURES, measure_of
from eaan.workspace.results import Difference, Results
from eaan.workspace.runs import find_run
from eaan.workspace.verdicts import overall_verdict


@pytest.fixture(autouse=True)
def one_probe(monkeypatch):
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)


def test_published_recall_asks_every_caption_and_counts_only_its_own_photo(small):
    test_set = prepare_set(small, set())
    test_set.test = [replace(p, captions=p.captions[:1] * (1 + row % 3)) for row, p in enumerate(test_set.test)]
    own = torch.eye(24).repeat_interleave(1 + torch.arange(24) % 3, dim=1)  # (photos, captions)
    table = own + torch.randn(own.shape, generator=torch.Generator().manual_seed(0))
    expected = {
        f"published {way} R@{k}": 100 * right.gather(1, scores.topk(k).indices).any(1).double().mean().item()
        for way, scores, right in (("text to photo", table.T, own.T), ("photo to text", table, own))
        for k in (1, 5, 10)
    }
    expected["mean recall"] = np.mean(list(expected.values()))
    found = published_recall(test_set, table.numpy())
    assert {name: values[0] for name, values in found.items()} == pytest.approx(expected)


def test_tied_captions_count_as_the_mean_over_their_orders():
    scores, items = np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.1]), np.array([1, 1, 0, 2, 0, 0])
    orders = [np.array(order)[np.argsort(-scores[list(order)], kind="stable")] for order in permutations(range(6))]
    expected = [np.mean([0 in items[order[:k]] for order in orders]) for k in (1, 2, 3, 9)]
    assert recall_at(scores[None], np.array([0]), items, (1, 2, 3, 9))[0] == pytest.approx(expected)


def test_only_the_published_recall_is_called_recall_on_screen():
    called = [name for name in MEASURES if "R@" in measure_of(name).title or "recall" in measure_of(name).title.lower()]
    assert all(name.startswith("published") or name == "mean recall" for name in called)


def test_class_names_give_an_accuracy_and_a_confusion_matrix(small):
    test_set, details = prepare_set(small, set()), Details()
    table = np.array([[photo.labels == (name,) for name in test_set.class_names] for photo in test_set.test], float)
    table[np.flatnonzero(table[:, 0])[:3]] = 0, 1
    assert class_name_accuracy(test_set, table, details)["class-name accuracy"][0] == 87.5
    assert confusion_table(details.confusion).to_numpy().tolist() == [
        [" 1 building", "9", "3"],
        [" 2 wild animal", "·", "12"],
    ]


def test_runs_and_outside_vectors_share_a_table_with_differences_from_the_reference(cli, small, tmp_path):
    own, counts = np.eye(len(small.photos)), max(len(photo.captions) for photo in small.photos)
    columns = {"vector": np.random.default_rng(0).normal(size=(len(own), 4)), "photo_vector": own, "text_vector": own}
    captions, paths = own[:, None].repeat(counts, 1), [photo.id for photo in small.photos]
    np.savez(file := tmp_path / "mine.npz", path=paths, caption_vectors=captions, **columns)
    command = ["evaluate", small.root, "--run", file, "--reference=vta-wgan", "--overwrite", "--out", tmp_path / "out"]
    printed = cli(*command, "--json")
    scores = {row["name"]: row["scores"]["small"] for row in printed["rows"]}
    assert list(scores) == ["mine.npz", "vta-wgan", "Concatenated features", "Photo features", "Text features"]
    gaps = {one["measure"]: one for one in printed["differences"] if one["method"] == "mine.npz"}
    assert gaps["mean recall"]["difference"] == pytest.approx(
        100 - scores["vta-wgan"]["mean recall"]["value"], abs=0.01
    )
    assert (gaps["mAP"]["reference"], gaps["mAP"]["verdict"]) == ("vta-wgan", "worse")
    assert scores["Photo features"]["photo probe mAP"]["value"] == scores["Photo features"]["mAP"]["value"]
    assert "photo probe mAP" not in scores["Text features"]

    table = score_table(results := Results.read(tmp_path / "out" / "results.json"), "runs", "small")
    assert list(table.columns[:3]) == ["Metric", "vta-wgan (reference)", "mine.npz"]
    assert (
        table.iloc[1, 2]
        == with_margin(gaps["mean recall"]["difference"], gaps["mean recall"]["margin"], "+") + " better"
    )
    assert run_verdicts(results)[0].startswith("On small, mine.npz is better than vta-wgan: mean recall +")

    np.savez(file, path=paths, caption_vectors=captions[:, :, :5], **columns)
    assert "caption_vectors" in cli(*command)
    assert "nobody" in cli("evaluate", small.root, "--run=vta-wgan", "--reference=nobody")


def test_classification_is_left_out_where_captions_name_the_class(small, quick, monkeypatch, tmp_path):
    photos = [replace(photo, captions=(f"{photo.captions[0]}, {photo.labels[0]}",)) for photo in small.photos]
    test_set = prepare_set(named := replace(small, photos=tuple(photos)), set())
    assert (test_set.classes, test_set.photo_classes) == ([], ["building", "wild animal"])
    assert "captions give the class away" in test_set.notes["classification"]
    assert prepare_set(small, set()).classes == ["building", "wild animal"]
    assert [plan_study([data], quick).fitness for data in (named, small)] == ["recall", "map"]
    with pytest.raises(EaanError, match="give the class away"):  # before anything is trained
        noisy_data([named], tmp_path)

    monkeypatch.setattr(robustness, "_curves", lambda method, test_set, *_: curves.append(test_set.classes) or {})
    curves = []  # they keep their mAP, since the photo alone is among them
    assert robustness.robustness([find_run("vta-wgan")], [named]).test_sets[0].classes == curves[0] != []


def test_class_folders_are_classified_from_the_photo_alone(small, tmp_path):
    for photo in small.photos:
        (folder := tmp_path / "sorted" / photo.split / photo.labels[0].replace(" ", "_")).mkdir(0o777, True, True)
        shutil.copy(photo.path, folder)
    with pytest.warns(UserWarning):
        results = eaan.evaluate(tmp_path / "sorted", "vta-wgan")
    run = results.rows[0]
    scores = {name: score.value for name, score in run.scores["sorted"].items() if name != "effective rank"}
    assert scores.keys() == {"class-name accuracy", "photo probe accuracy", "photo probe mAP"}
    assert min(scores.values()) > 80
    assert sum(sum(counts.values()) for counts in run.confusion["sorted"].values()) == 24
    assert "class-name accuracy" in results._repr_html_()


def test_two_runs_get_one_verdict_and_the_photos_behind_it(small, small_run):
    trained, photos = find_run("vta-wgan"), small.split("test")
    found, reverse = compare_runs(trained, small_run, small.photos), compare_runs(small_run, trained, small.photos)
    assert (found.verdict, reverse.verdict, found.photos) == ("better", "worse", 32)  # less its 28 training photos
    recall = found.measures["mean recall"]
    assert recall.difference.value == pytest.approx(recall.value - recall.reference_value)
    assert len(found.better) > len(found.worse)
    assert [one.photo for one in found.better] == [one.photo for one in reverse.worse]
    assert all(one.place < one.reference_place for one in found.better)

    same = compare_runs(trained, trained, photos)
    assert (same.verdict, same.better, same.worse) == ("unchanged", [], [])
    with pytest.raises(EaanError, match="only 3 pairs"):
        compare_runs(trained, small_run, photos[:3])


def test_the_first_clear_measure_decides():
    unclear, up, down = (Difference(value=value, margin=2) for value in (1, 5, -5))
    assert overall_verdict({"mean recall": unclear, "pointing": down, "match": up}) == "worse"
    assert overall_verdict({"pointing": down, "mean recall": up}) == "better"
    assert overall_verdict({"mean recall": unclear, "match": up}) == "no clear difference"
