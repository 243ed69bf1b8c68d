import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from eaan.data.corruptions import PHOTO, TEXT, Corruption, Noise
from eaan.data.dataset import Phrase
from eaan.data.photos import load_photo
from eaan.errors import EaanError
from eaan.experiments import ablation, measures, runner
from eaan.experiments.evaluation import contenders, evaluate, scores_of
from eaan.experiments.evaluation_set import Details, prepare_set
from eaan.experiments.fitness import Validation
from eaan.experiments.grounding import presence
from eaan.experiments.measures import retrieval
from eaan.experiments.methods import Method, of_run
from eaan.experiments.near_misses import read_near_misses
from eaan.experiments.robustness import _drift_scorer, robustness
from eaan.experiments.tags import hidden_tags
from eaan.experiments.versions import VERSIONS
from eaan.metrics import probe
from eaan.metrics.pointing import inside
from eaan.model.settings import Settings
from eaan.training import loop
from eaan.training.selection import identities
from eaan.workspace.outcomes import OUTCOMES, Outcomes
from eaan.workspace.results import Results
from eaan.workspace.runs import find_run

QUICK = ["--steps=4", "--set=batch=8", "--set=dim=16", "--set=hidden=16"]


@pytest.fixture
def tiny(small, tmp_path_factory, monkeypatch):
    """A folder with the fewest photos that can score a class, for the tests that encode each many times."""
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    photos = [*small.split("train")[::4], *small.split("val")[::2]]
    by_label = sorted(small.split("test"), key=lambda photo: photo.labels)
    rows = [(str(p.path), p.captions[0], p.labels[0], p.split) for p in [*photos, *by_label[:10], *by_label[-3:]]]
    (folder := tmp_path_factory.mktemp("data") / "tiny").mkdir()
    pd.DataFrame(rows, columns=["file", "caption", "label", "split"]).to_csv(folder / "photos.csv", index=False)
    return folder


def test_evaluate_gives_every_measure(cli, small, tmp_path):
    results = cli("evaluate", small.root, "--run=vta-wgan", "--out", tmp_path, "--json")
    scores = {name: score["value"] for name, score in results["rows"][0]["scores"]["small"].items()}
    assert results["test_sets"][0]["classes"] == ["building", "wild animal"]
    assert results["made_by"][0]["command"] == f"eaan evaluate DATA/small --run vta-wgan --out {tmp_path.name}"
    assert scores["mAP"] > 95
    assert scores["match"] > 75
    assert scores["pointing, centre"] == 100
    assert scores["pointing"] > scores["pointing, wrong phrase"]
    assert 30 < scores["text to photo R@1"] <= scores["text to photo R@5"] <= scores["text to photo R@10"]
    assert {"micro-P", "macro-R", "tag mAP", "tag micro-F1", "tag macro-F1", "effective rank"} <= set(scores)
    assert min(scores["few-label mAP"], scores["neighbour mAP"], scores["32-bit retrieval mAP"]) > 70

    outcomes = Outcomes.read(tmp_path / OUTCOMES).test_sets["small"]
    cases = outcomes.methods["run:vta-wgan"]
    for question, measure in (("pointing",) * 2, *((way, f"{way} R@1") for way in ("text to photo", "photo to text"))):
        assert 100 * np.mean([case.hit for case in cases[question]]) == pytest.approx(scores[measure], abs=0.01)
    assert all(inside(c.point, outcomes.photos[c.photo].boxes[c.text]) == c.hit for c in cases["pointing"])
    captions = {str(photo.path): photo.captions[0] for photo in small.photos}
    assert all(captions[outcomes.photos[case.photo].path] == case.text for case in cases["labels"])
    assert np.mean(results["rows"][0]["class_precision"]["small"]) == pytest.approx(scores["mAP"], abs=0.01)
    assert not any(caption in (tmp_path / "results.json").read_text() for caption in captions.values())
    assert "already holds results" in cli("evaluate", small.root, "--out", tmp_path)


def test_bare_data_gets_what_applies_and_a_line_on_the_rest(small, small_run):
    bare = replace(
        small, photos=tuple(replace(p, labels=(), phrases=(), captions=p.captions[:1]) for p in small.photos)
    )
    results = evaluate([small_run], [bare])
    assert [note.split(":")[0] for note in results.test_sets[0].notes] == [
        "No classification of pairs",
        "No tag recommendation",
        "No pointing game",
    ]
    assert not any("mAP" in name or "pointing" in name for name in results.rows[0].scores["small"])
    assert "match" in results.rows[0].scores["small"]
    curves = robustness([small_run], [bare], ["wrong caption"]).rows[0].scores["small"]
    assert curves["pair/clean"].value == 100
    clean = np.eye(24)  # half of the corrupted vectors move onto another pair's
    assert _drift_scorer(prepare_set(bare, set()), clean)(clean[np.arange(24) % 12])[0] == 50


def test_photos_that_a_run_was_trained_on_are_counted_and_left_out(small, small_run):
    everything = replace(small, earlier_splits=(), photos=tuple(replace(photo, split="test") for photo in small.photos))
    test = evaluate([small_run], [everything]).test_sets[0]
    assert (test.photos, test.left_out) == (32, 28)


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        ("images/COCO_val2014_000000017273.jpg", "val2017/000000017273.jpg"),
        ("1000268201_693b08cb0e.jpg", "1000268201.jpg"),
    ],
)
def test_public_photos_are_known_by_their_id_whatever_their_bytes(small, trained, tested):
    first, *rest = small.split("test")
    seen = identities([replace(first, id=trained, digest="resized", content="", look="")])
    assert prepare_set(replace(small, photos=(replace(first, id=tested), *rest)), seen).left_out == 1


def test_no_tag_is_both_given_and_asked_for(small):
    photo = replace(small.photos[0], captions=("A dog in New York", "A brown dog runs"), tags=("Dog", "newyork", "pet"))
    assert hidden_tags(photo, own_tags=True) == {"pet"}
    assert hidden_tags(photo, own_tags=False) == {"brown", "runs"}


def test_a_list_of_tags_is_given_by_half_and_asked_for_the_rest(small):
    def listing(row, photo):
        tags = [*photo.labels, f"{photo.labels[0][:4]} photo", "nikon", f"day{row % 3}"][: 4 if row % 6 else 1]
        return replace(photo, captions=(", ".join(tags),), labels=(), phrases=())

    test_set = prepare_set(replace(small, photos=tuple(listing(*one) for one in enumerate(small.photos))), set())
    whole = {photo.id: photo.captions[0].split(", ") for photo in test_set.test}
    assert len(test_set.halves.test) == sum(len(tags) > 1 for tags in whole.values()) < len(whole)
    for photo in test_set.halves.test:
        assert len(photo.tags) == 2
        assert sorted([*photo.captions[0].split(", "), *photo.tags]) == sorted(whole[photo.id])
    found = measures.measure(of_run(find_run("vta-wgan")), test_set, details=(details := Details()))
    assert found["tag mAP"][0] > 50
    assert all(set(case.text.split(", ")) < set(whole[test_set.test[case.photo].id]) for case in details.cases["tags"])
    assert prepare_set(small, set()).halves is None


def test_retrieval_counts_an_identical_caption_as_right(small):
    test_set = prepare_set(small, set())
    test_set.test = [
        replace(photo, captions=(text,))
        for photo, text in zip(test_set.test, ("cat", "Cat", "dog", "cow"), strict=False)
    ]
    photos, texts = np.eye(4, dtype=np.float32), np.eye(4, dtype=np.float32)[[1, 0, 2, 2]]
    assert retrieval(Method(None, None), test_set, photos, texts, details=Details())["text to photo R@1"][0] == 75


def test_choosing_settings_never_reads_test_photos(small):
    validation = Validation.of([small])
    assert identities(validation.labelled.test + validation.held_out.test).isdisjoint(identities(small.split("test")))
    assert len(validation.labelled.test) == 36


def test_ablate_fills_table_iv_and_resumes(cli, small, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    command = ["ablate", small.root, "--out", tmp_path, *QUICK, "--part=table4", "--seeds=2", "--json"]
    first = Results.model_validate(cli(*command))
    assert [row.name for row in first.rows] == ["SM", "VTA", "VTA+GAN", "VTA+WGAN", "VTA+WGAN, attention off"]
    assert all(row.seeds == [0, 1] for row in first.rows)
    assert first.rows[3].weights == first.rows[4].weights
    assert ["pointing" in row.scores["small"] for row in first.rows] == [False, True, True, True, False]

    monkeypatch.setattr(loop, "write_bytes", lambda *_: pytest.fail("a run was trained again"))
    shutil.rmtree(tmp_path / "units")
    assert Results.model_validate(cli(*command)).rows == first.rows
    assert not (tmp_path / "units").exists()  # the rows' recipes hold, so nothing ran

    monkeypatch.setitem(VERSIONS, "scoring", 99)
    monkeypatch.setattr(probe, "STEPS", 3)
    rescored = Results.model_validate(cli(*command[:-2], "--seeds=2", "--json"))
    assert [row.weights for row in rescored.rows] == [row.weights for row in first.rows]
    assert all(new.recipes != old.recipes for new, old in zip(rescored.rows, first.rows, strict=True))
    more = Results.model_validate(cli(*command[:-3], "--part=controls", "--seeds=1", "--json"))
    assert more.experiments() == ["table4", "controls"]
    assert "changes.steps was 4 and is now 5" in cli(*command, "--steps=5")


def test_every_part_plans_rows_that_differ_from_the_default():
    plan = {part: list(rows(ablation.Planner({}, 3))) for part, rows in ablation.PARTS.items()}
    assert len({row.specs[0].settings for row in plan["repairs"]}) == len(plan["repairs"])
    assert plan["table4"][3].specs[0].settings == Settings()
    assert all(row.specs[0].noise.share == 1 for row in plan["corrupted"])
    assert all(row.specs[0].scoring == "validation" for row in plan["tuning"])
    assert {"Bimodal-AE", "M-DBM", "Corr-AE", "DCCA", "DSPN", "CMDN", "Linear CCA"} < {
        row.row.name for row in plan["baselines"]
    }


def test_a_dataset_without_a_test_split_can_join_the_training(small, gallery_data, tmp_path):
    photos = [replace(photo, split="train") for photo in gallery_data.pairs("train")[:4]]
    results = ablation.ablate(
        [small, replace(gallery_data, photos=tuple(photos))], tmp_path, [], methods=["concatenated"]
    )
    assert [one.name for one in results.test_sets] == ["small"]


def test_a_baseline_is_tuned_on_validation_and_scored(small, tmp_path):
    run = runner.Runner([small], [prepare_set(small, set())], tmp_path, runner.Provenance())
    unit = runner.RunSpec(method="linear-cca", settings=Settings(dim=16))
    run(unit)
    outcome = runner.Outcome.read(run.file(unit))
    assert (
        outcome.note.startswith("Tuned in") and "For classification" in outcome.note and "For retrieval" in outcome.note
    )
    assert outcome.measures["small"]["mAP"][0] > 80


def test_a_control_leaves_the_run_that_another_worker_is_training(small, quick, tmp_path):
    run = runner.Runner([small], [prepare_set(small, set())], tmp_path, runner.Provenance())
    control = runner.RunSpec(method="concatenated", settings=quick, scoring="classification")
    (training := tmp_path / "scratch" / control.run_name).mkdir(parents=True)
    run(control)
    assert training.exists()


def test_figure_4_retrains_for_each_share(cli, tiny, tmp_path):
    command = "robustness", tiny, "--retrain", "--method=social", "--method=linear-cca", *QUICK, "--json"
    results = Results.model_validate(cli(*command, "--out", tmp_path / "first"))
    rows = [row for row in results.rows_of("noise-50") if row.id == "social"]
    assert [row.x for row in rows] == [0, 33, 67, 100]
    assert len({row.weights[0] for row in rows}) == 4
    clean, *_, noisy = (row.scores for row in results.rows_of("noise-50") if row.id == "linear-cca")
    assert clean != noisy
    assert len(list((tmp_path / "first" / "units").glob("choice-*"))) == 1  # tuned once, on clean photos

    cli(*command[:3], *command[4:], "--out", tmp_path / "second", "--tuned-in", tmp_path / "first")
    assert not list((tmp_path / "second" / "units").glob("choice-*"))


def test_robustness_curves(cli, tiny, tmp_path):
    names = ["--corruption=occlusion", "--corruption=wrong caption", "--corruption=missing photo"]
    results = Results.model_validate(cli("robustness", tiny, "--run=vta-wgan", "--out", tmp_path, *names, "--json"))
    scores = results.rows[0].scores["tiny"]
    assert [row.name for row in results.rows] == ["vta-wgan", "Concatenated features"]
    assert scores["pair/clean"].value > 95
    unseen = [scores[f"pair/{name}/{n}"].value for name in ("occlusion", "wrong caption") for n in range(1, 6)]
    assert scores["pair/lost, unseen"].value == pytest.approx(scores["pair/clean"].value - np.mean(unseen), abs=0.01)
    assert "photo/occlusion/5" in scores
    assert "photo/wrong caption/5" not in scores


@pytest.mark.parametrize("name", PHOTO)
def test_photo_corruptions_are_seeded_and_grow(name, small):
    photo = load_photo(small.photos[0].path).resize((224, 224))
    mild, again, severe = (np.asarray(Corruption.at(name, n).photo(photo, "key"), float) for n in (1, 1, 5))
    np.testing.assert_array_equal(mild, again)
    assert 0 < np.abs(mild - photo).mean() < np.abs(severe - photo).mean()


def test_contrast_blends_towards_each_channels_own_mean():
    photo = Image.new("RGB", (224, 224), (200, 40, 100))
    photo.paste((100, 40, 0), (0, 0, 112, 224))
    assert Corruption("contrast", 0.2).photo(photo, "key").getpixel((0, 0)) == (140, 40, 40)


def test_the_defences_and_the_published_controls_are_scored(small, tmp_path, monkeypatch):
    monkeypatch.setattr(probe, "STEPS", 20)
    changes = {"steps": 2, "batch": 8, "dim": 16, "hidden": [8], "phrase_weight": 0}
    rows = ablation.ablate([small], tmp_path, ["damage"], 1, changes).rows
    assert [list(row.scores) for row in rows] == [["validation"]] * 3
    assert len({row.weights[0] for row in rows}) == 3
    assert all(row.scores["validation"]["mAP, wrong caption"].draws for row in rows)

    spec = runner.RunSpec(method="mean-parts", settings=Settings())
    method, test_set = runner.CONTROLS["mean-parts"](spec, [small]), prepare_set(small, set())
    photos, texts = test_set.features(method.encoders, test_set.test)
    regions, words = (side.own.take(slice(1)).to("cpu") for side in (photos, texts))
    expected = np.r_[regions.tokens[0].mean(0), words.tokens[0].mean(0)]
    np.testing.assert_allclose(method.embed(photos, texts)[0], expected, atol=1e-4)


@pytest.mark.parametrize("name", TEXT)
def test_text_corruptions_are_seeded_and_leave_some_text(name):
    caption = "a brown dog runs across the wet green grass"
    assert Corruption.at(name, 5).caption(caption) == Corruption.at(name, 5).caption(caption) != caption
    assert all(Corruption.at(name, 5).caption(text) for text in ("a", "dog", "!"))


def test_the_papers_noise_has_its_deviation_and_share(small):
    (damage,) = Noise(deviation=10, share=1).corruptions(small.photos[:1])
    assert np.asarray(damage.photo(Image.new("RGB", (50, 80), "gray"), "key")).std() == pytest.approx(10, abs=0.2)
    assert 20 <= sum(map(bool, Noise(deviation=10, share=0.5).corruptions(small.photos))) <= 40


def test_unknown_names_are_refused(small, small_run, tmp_path):
    with pytest.raises(EaanError, match="table4"):
        ablation.ablate([small], tmp_path, ["table5"])
    with pytest.raises(EaanError, match="gaussian noise"):
        robustness([small_run], [small], ["fog"])
    with pytest.raises(ValueError, match="no method 'photo features'"):
        runner.RunSpec(method="photo features", settings=Settings())
    with pytest.raises(ValueError, match="table of measures lacks"):
        scores_of([{"map": np.ones(1)}])


def test_a_key_changes_with_what_it_depends_on_and_with_nothing_else():
    def keys(versions=None, **changes):
        common = {"settings": Settings(**changes), "versions": VERSIONS | (versions or {})}
        network, baseline = runner.RunSpec(**common), runner.RunSpec(method="dspn", **common)
        return np.array([network.training_key, network.key, baseline.key])

    changed = {"features": [1, 1, 1], "training": [1, 1, 0], "scoring": [0, 1, 1], "dspn": [0, 0, 1], "dcca": [0, 0, 0]}
    assert {name: (keys({name: 99}) != keys()).tolist() for name in changed} == changed
    assert all(keys(dim=8) != keys())

    class Later(Settings):
        new_setting: int = 0

    assert runner.RunSpec.model_construct(settings=Later()).training_key == keys()[0]


def test_each_run_stands_beside_a_control_on_its_own_encoders():
    scored = contenders([find_run("default"), find_run("vta-wgan")], "runs")
    assert [(row.name, row.control) for row, _ in scored] == [
        ("default", "SigLIP 2 alone"),
        ("vta-wgan", "Concatenated features (DINOv2-S and MiniLM-L6)"),
        ("SigLIP 2 alone", ""),
        ("Concatenated features (DINOv2-S, MiniLM-L6 and SigLIP 2)", ""),
        ("Concatenated features (DINOv2-S and MiniLM-L6)", ""),
    ]


def test_what_any_guess_would_ace_is_left_out_with_its_reason(small, small_run):
    same = replace(small, photos=tuple(replace(p, labels=("thing",), captions=("a photo",)) for p in small.photos))
    results = evaluate([small_run], [same])
    assert not any(word in name for name in results.rows[0].scores["small"] for word in ("mAP", "R@", "match"))
    assert "No retrieval or matching: most photos have the same caption." in results.test_sets[0].notes
    assert any(note.startswith("No classification") for note in results.test_sets[0].notes)

    one_class = tuple(replace(p, labels=("thing",)) for p in (*small.split("train"), *small.split("val")[:2]))
    validation = Validation.of([replace(small, photos=one_class)])
    for name, reason in (("map", "others lack"), (None, "only 2 pairs")):
        with pytest.raises(EaanError, match=reason):
            validation.choose(name)


def test_near_misses_are_read_and_scored(small, tmp_path):
    first, second, trained = *small.split("test")[:2], small.split("train")[0]
    lines = [
        {"file_name": first.id, "true": first.captions[0], "false": "a plate of spaghetti"},
        {"file_name": str(first.path), "true": first.captions[0], "false": "a man on a surfboard"},
        {"file_name": second.id, "true": "a plate of spaghetti", "false": second.captions[0]},
        {"file_name": trained.id, "true": "not", "false": "scored"},
    ]
    (file := tmp_path / "misses.jsonl").write_text("\r\n".join(map(json.dumps, lines)) + "\r\n\r\n", "utf-8-sig")
    test_set = prepare_set(small, set())
    test_set.add_near_misses(read_near_misses(file, test_set.test))
    found = measures.near_misses(of_run(find_run("vta-wgan")), test_set, details := Details())
    assert found["near miss"][0] == pytest.approx(200 / 3)
    assert [case.text for case in details.cases["near miss"] if not case.hit] == ["a plate of spaghetti"]
    file.write_text('{"file_name": "a.jpg", "true": "a dog"}')
    with pytest.raises(EaanError, match=r"Line 1 .* a true and a false"):
        read_near_misses(file, test_set.test)


def test_objects_are_counted_as_found_at_five_per_cent_false_alarms(small):
    """Twenty photos of ten classes. Absent ones score 0 to 179, so the threshold is 170.05."""
    large, little = ((0, 0, 1, 1),), ((0, 0, 0.1, 0.1),)
    photos = [
        replace(photo, labels=(f"c{row % 10}",), phrases=(Phrase(f"a c{row % 10}", large if row < 10 else little),))
        for row, photo in enumerate(small.split("test")[:20])
    ]
    scores, present = np.zeros((20, 10)), np.tile(np.eye(10, dtype=bool), (2, 1))
    scores[~present], scores[present] = range(180), [171] * 9 + [170] * 9 + [171] * 2
    method = replace(of_run(find_run("vta-wgan")), presence=lambda *_: scores, threshold=89.5)
    found = presence(method, replace(prepare_set(small, set()), test=photos), details := Details())
    assert [case.photo for case in details.cases["objects found"] if not case.hit] == list(range(9, 18))
    assert [values[0] for values in found.values()] == [55, 90, 100, 50]
