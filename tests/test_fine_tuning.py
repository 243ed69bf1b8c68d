"""The adapter, what a fine-tune inherits, and the verdict that ends training."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from opening import open_page
from torch.nn import functional as F

import eaan
from eaan.encoders.base import Encoded
from eaan.encoders.stacks import photo_stack
from eaan.experiments.methods import anchor_alone
from eaan.model.adapter import Adapter
from eaan.model.pretrained import Pretrained
from eaan.model.weights import assign
from eaan.training import adapting, calibration
from eaan.training.map_check import map_agreement
from eaan.workspace.reading_scale import ReadingScale
from eaan.workspace.runs import Calibration, find_run, read_history
from eaan.workspace.verdicts import stored_verdict

NAMES = {"building": "type_a", "wild animal": "type_b"}  # which tell the pretrained model nothing


def photos_near(centre, count=20):
    pooled = F.normalize(centre + 0.05 * torch.randn(count, 16))
    return Encoded(pooled, F.normalize(torch.randn(count, 4, 16), dim=-1), torch.ones(count, 4, dtype=torch.bool), 2)


def test_an_adapter_starts_as_the_identity_and_never_changes_an_unfamiliar_photo():
    torch.manual_seed(0)
    train, near, far = photos_near(torch.eye(16)[0]), photos_near(torch.eye(16)[0]), photos_near(torch.eye(16)[1])
    adapter = Adapter(train.pooled, train.tokens[0], torch.zeros(0, 16))
    adapter.reach.fill_(adapting._reach(train.pooled))
    torch.testing.assert_close(vars(adapter(near)), vars(near))
    adapter.pooled.values.normal_()
    adapter.regions.values.normal_()
    torch.testing.assert_close(vars(adapter(far)), vars(far))
    assert F.cosine_similarity(adapter(near).pooled, near.pooled).max() < 0.9

    stacked, loaded = Pretrained(16), Pretrained(16)
    stacked.adapters.extend([adapter, Adapter(far.pooled[:5], far.tokens[0], far.pooled[:3])])
    assign(loaded, stacked.state_dict())
    torch.testing.assert_close(vars(loaded.encode_photos({"anchor": near})), vars(adapter(near)))
    assert len(loaded.stored_vocabulary()["anchor"].pooled) == 1 + 3


def test_near_copies_do_not_shrink_an_adapters_reach():
    torch.manual_seed(0)
    distinct = photos_near(torch.eye(16)[0]).pooled
    assert adapting._reach(distinct.repeat(2, 1)) > adapting._reach(distinct) / 2


def test_a_map_should_rise_over_all_of_a_thing_and_not_at_one_place(monkeypatch):
    """Two photos of four like regions, and a noun for each. Both changes add as much to a photo's own noun."""
    nouns, regions = torch.eye(4)[:2], torch.eye(4)[2:, None].expand(2, 4, 4)
    examples = SimpleNamespace(
        draw=lambda *_: np.arange(2),
        photos=lambda *_: SimpleNamespace(tokens=regions),
        nouns=None,
        network=SimpleNamespace(pretrained=SimpleNamespace(query=lambda vectors: vectors)),
    )
    monkeypatch.setattr(adapting, "_drawn", lambda *_: (nouns, ~torch.eye(2, dtype=torch.bool)))

    def loss(*amounts):
        return adapting._region_loss(examples, lambda _: torch.tensor(amounts)[:, None] * nouns[:, None], None, 1)

    assert loss(2, 2, 2, 2) < loss(0, 0, 0, 0) < loss(8, 0, 0, 0)


@pytest.fixture(scope="module")
def folders(small):
    """Class folders without captions: 14 photos to train on, 4 to validate and 12 to test."""
    photos = [replace(one, captions=(), phrases=(), labels=(NAMES[one.labels[0]],)) for one in small.photos[::2]]
    return replace(small, photos=tuple(photos))


@pytest.fixture(scope="module")
def tuned(folders, home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adapting, "MOST_STEPS", 100)
        return eaan.train(folders, home / "runs" / "tuned", start="default", settings={"steps": 2})


def test_a_fine_tune_learns_class_folders_and_their_words(tuned, folders):
    comparison = stored_verdict(tuned).comparison
    accuracy = comparison.measures["class-name accuracy"]
    assert (comparison.verdict, comparison.photos, comparison.ranked) == ("better", 12, "classes")
    assert accuracy.value > 90 > 60 > accuracy.reference_value
    assert tuned.vocabulary[:-2] == find_run("default").vocabulary
    assert set(tuned.vocabulary[-2:]) == {"type a", "type b"}
    assert len(tuned.network().stored_vocabulary()["anchor"].pooled) == len(tuned.vocabulary)
    assert eaan.load(tuned.folder).name_place(folders.photos[0].path, 0.5, 0.5)


def test_a_fine_tune_adapts_many_photos_as_it_does_a_few(tuned, folders):
    model, files = eaan.load(tuned.folder), [photo.path for photo in folders.photos[:12]]
    np.testing.assert_allclose(model.embed(files)[:2], model.embed(files[:2]), atol=1e-4)


def test_a_fine_tune_keeps_its_parents_thresholds_and_its_control_is_not_adapted(tuned, folders):
    parent = find_run("default")
    kept = {"presence", "reading", "closeness"}
    assert tuned.calibration.model_dump(include=kept) == parent.calibration.model_dump(include=kept)
    photos = photo_stack(parent.config.encoders, folders.photos[:2])
    np.testing.assert_array_equal(anchor_alone(tuned).embed(photos, None), anchor_alone(parent).embed(photos, None))


def test_the_train_page_leads_with_the_verdict_and_shows_the_real_rates(tuned):
    app = open_page("train", training="tuned")
    assert "Better than its parent" in app.subheader[0].value
    assert app.metric[0].label == "Class-name accuracy"
    html = " ".join(one.proto.body for one in app.get("html"))
    assert html.count("From place 2 to 1.") == 3
    assert "0.002 for the adapter, and 0.0006 for the network" in html


def test_the_curve_and_the_card_give_one_figure(small_run):
    (kept,) = [row for row in read_history(small_run.folder) if row["step"] == small_run.summary.step]
    assert kept["validation match"] == small_run.summary.validation["match"]


@pytest.mark.parametrize(
    ("inherited", "own", "expected"),
    [(None, 200, 92), (None, 50, None), (90, 200, 90), (50, 200, 92), (150, 100, 92), (50, 60, 50)],
)
def test_an_inherited_threshold_gives_way_only_where_it_fails_and_a_new_one_works(inherited, own, expected):
    stored = Calibration(weights="", presence=inherited)
    calibration._set_presence(stored, np.full(10, own), np.arange(101))
    assert stored.presence == expected


def test_an_inherited_reading_gives_way_only_where_it_misreads():
    def scale(true, mismatched):
        return ReadingScale.of("fit", true + np.linspace(-1, 1), mismatched + np.linspace(-1, 1))

    assert [scale(5, 0).suits(scale(*means)) for means in ((9, 0), (0, -5), (15, 10))] == [True, False, False]


def test_a_small_run_whose_maps_are_wrong_cannot_say_found(small, small_run, tmp_path, monkeypatch):
    for name in ("FEWEST_PHOTOS", "FEWEST_PHRASES", "OWN_FOUND"):
        monkeypatch.setattr(calibration, name, 0)
    run = find_run(shutil.copytree(small_run.folder, tmp_path / "run"))
    calibration.calibrate(run, [small])
    assert run.calibration.presence is None
    assert "Its maps are unreliable" in run.limits()[-1]
    photos = small.split("val")[:2]
    assert map_agreement(find_run("default"), photos, [["a tower"], ["the sky", "a wall"]], print) == 100
