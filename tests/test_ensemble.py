"""The default's network against plain computations, and fine-tuning."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from scipy.special import softmax
from torch.nn import functional as F

import eaan
from eaan.data.vocabulary import frequent_nouns
from eaan.encoders.base import Encoded, padded
from eaan.encoders.spec import EncoderPair, EncoderSpec
from eaan.errors import EaanError
from eaan.experiments import ensemble_fit
from eaan.experiments.evaluation import evaluate
from eaan.experiments.methods import of_run
from eaan.metrics.retrieval import unit
from eaan.model import ensemble, projection
from eaan.model.attention import smoothed
from eaan.model.eaan import EAAN
from eaan.model.fusion import Sample
from eaan.model.pretrained import SCALE, Pretrained
from eaan.model.settings import ENSEMBLE_WEIGHTS
from eaan.model.variants import variant_settings
from eaan.training.loop import train
from eaan.workspace.runs import find_run

OWN = EncoderSpec(kind="", family="timm", title="", revision="", pooled_dim=6, token_dim=6)


def regions(width, grid):
    return Encoded(
        torch.randn(3, width), torch.randn(3, grid**2, width), torch.ones(3, grid**2, dtype=torch.bool), grid
    )


def network_and_inputs(own_grid=14, anchor_grid=14, **weights):
    """A network wide enough to keep all of its anchor's twelve dimensions, and three photos and texts."""
    torch.manual_seed(0)
    network = ensemble.Ensemble(
        Pretrained(12), EAAN(variant_settings("default", dim=13, **weights), EncoderPair(OWN, OWN))
    )
    network.pretrained.vocabulary = F.normalize(torch.randn(9, 12))
    network.projection.fit(Sample(torch.randn(40, 12), torch.randn(40, 12), torch.arange(40)))
    network.learned_share.fill_(1)
    photos = {"own": regions(6, own_grid), "anchor": regions(12, anchor_grid)}
    texts = {role: padded(torch.randn(3, n), [torch.randn(4, n)] * 3) for role, n in (("own", 6), ("anchor", 12))}
    return network.eval().requires_grad_(False), photos, texts


@pytest.mark.parametrize(("own_grid", "anchor_grid", "best"), [(14, 14, 3), (7, 14, 3), (16, 8, 3), (5, 5, 1)])
def test_the_logits_are_the_anchors_plus_the_learned_ones_less_the_distance_from_the_centre(
    own_grid, anchor_grid, best
):
    network, photos, texts = network_and_inputs(own_grid, anchor_grid, anchor_smoothing=0, learned_presence_weight=0)
    settings, grid, encoded_texts = network.settings, max(own_grid, anchor_grid), network.encode_texts(texts)

    def enlarged(role):
        side = photos[role].grid
        tokens = unit(photos[role].tokens[1].numpy()).reshape(side, side, -1)
        return tokens.repeat(grid // side, 0).repeat(grid // side, 1).reshape(grid**2, -1)

    own, words = enlarged("own"), network.pretrained.vocabulary.numpy()
    shared = softmax(own @ own.T / ensemble.AFFINITY_TEMPERATURE, axis=1) @ enlarged("anchor")
    logits = SCALE * shared @ (unit(texts["anchor"].pooled[1].numpy()) - words.mean(0))
    rivals = (SCALE * shared @ (words - words.mean(0)).T).max(1)
    presence = np.sort(logits - np.maximum(rivals - logits, 0))[-best:].mean()
    logits += settings.learned_logits_weight * own @ encoded_texts.learned.query[1].numpy()
    middle = (grid - 1) / 2
    distances = ((np.indices((grid, grid)) - middle) ** 2).sum(0).ravel() / middle**2
    found = network.attention(network.encode_photos(photos), encoded_texts)
    np.testing.assert_allclose(found.regions[1], softmax(logits - settings.centre_prior * distances), atol=1e-4)
    assert found.presence[1] == pytest.approx(presence, abs=1e-3)


@pytest.mark.parametrize("grid", [7, 14, 16])
def test_smoothing_is_a_gaussian_blur_on_any_grid(grid):
    logits = torch.randn(1, grid, grid)
    blurred = gaussian_filter(logits[0], 0.7, mode="constant") / gaussian_filter(
        np.ones((grid, grid)), 0.7, mode="constant"
    )
    np.testing.assert_allclose(smoothed(logits.flatten(1), grid, 0.7).view(grid, grid), blurred, atol=1e-3)


def test_a_photos_cosines_are_the_anchors_less_its_hubness():
    network, photos, texts = network_and_inputs(learned_alone_weight=0)
    cosines = (
        network.photo_alone(network.encode_photos(photos)) @ network.text_alone(network.encode_texts(texts)).T / 13
    )
    photo, text = F.normalize(photos["anchor"].pooled), F.normalize(texts["anchor"].pooled)
    bank = torch.cat([network.projection.bank @ network.projection.axes.T, network.pretrained.vocabulary])
    hubness = (photo @ bank.T).sort(descending=True).values[:, : projection.NEIGHBOURS].mean(1, keepdim=True)
    torch.testing.assert_close(cosines, photo @ text.T - network.settings.hubness_weight * hubness, atol=1e-4, rtol=0)


def test_the_vocabulary_holds_frequent_nouns_once():
    captions = ["A brown dog jumps over a red traffic light", "Two dogs near a traffic light", "A cat and a dog"]
    assert frequent_nouns([caption] for caption in [*captions * 3, "a llama"]) == ["dog", "traffic light", "cat"]


@pytest.fixture(scope="module")
def few(small):
    """Eight photos to train on and eight to validate, with one caption each."""
    photos = (*small.split("train")[::4], small.split("train")[1], *small.split("val"))
    return replace(small, photos=tuple(replace(photo, captions=photo.captions[:1]) for photo in photos))


def test_fine_tuning_records_its_parent_and_is_judged_on_test_photos_only(cli, few, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.cli.train.read_all", lambda *_: [few])
    result, parent = (
        cli("train", "few", "--from=default", "--steps=4", "--out", tmp_path, "--json"),
        find_run("default"),
    )
    run = find_run(tmp_path)
    assert result["parent"] == {"name": "default", "digest": parent.digest}
    assert result["terms"] == parent.config.terms != []
    assert run.trained_on() > parent.trained_on() | {photo.digest for photo in few.split("train")[1:]}
    assert run.summary.photos_seen == parent.summary.photos_seen + 8
    assert (result["comparison"]["photos"], result["comparison"]["run"], result["validation_photos"]) == (0, {}, 8)
    assert eaan.load(tmp_path).locate(few.photos[0].path, "a red bus").found is False
    assert "takes 5 test photos" in cli("train", "few", "--from=default", "--steps=4", "--out", tmp_path)
    assert "must keep its dim" in cli("train", "few", "--from=default", "--set=dim=8", "--out", tmp_path / "other")


def test_the_starting_weights_are_kept_when_training_only_harms(few, tmp_path):
    parent = find_run("vta-wgan")
    run = train([few], tmp_path, parent.config.settings.changed(steps=10, learning_rate=1.0), parent=parent)
    assert (run.summary.step, run.summary.steps_run) == (0, 10)
    for name, weights in parent.network().state_dict().items():
        assert torch.equal(run.network().state_dict()[name], weights)


def test_training_from_scratch_on_a_few_photos_keeps_the_pretrained_alignment(few, tmp_path):
    run = train([few], tmp_path, variant_settings("default", steps=10), "default")
    assert (run.config.parent, run.config.anchor_from.name) == (None, "default")
    assert run.summary.validation["text to photo R@1"] == 100
    held_out = replace(few, photos=tuple(replace(photo, split="test") for photo in few.split("val")))
    results = evaluate([run], [held_out], parts=True)
    ours, alone = (row.scores["small"] for row in results.rows[:2])
    assert results.rows[1].name == "SigLIP 2 alone"
    assert ours["text to photo R@1"].value >= alone["text to photo R@1"].value
    assert results.rows[-1].scores["small"]["pointing"] == ours["pointing"]  # all parts together are the run
    with pytest.raises(EaanError, match="no anchor"):
        evaluate([find_run("vta-wgan")], [held_out], parts=True)


def test_a_caption_that_does_not_fit_is_left_out_of_the_pairs_vector():
    network, photos, texts = network_and_inputs()

    def captions(cosine, own=texts["own"]):
        return network.encode_texts(
            {"own": own, "anchor": replace(texts["anchor"], pooled=cosine * photos["anchor"].pooled)}
        )

    photo, fitting, wrong, other = (
        network.encode_photos(photos),
        captions(1),
        captions(-1),
        captions(-1, texts["own"].take([1, 2, 0])),
    )
    network.procrustes.normal_()
    torch.testing.assert_close(network.gated(photo, fitting), network(photo, fitting))
    torch.testing.assert_close(network.gated(photo, wrong), network.gated(photo, other))
    assert not torch.allclose(network(photo, wrong), network(photo, other))
    network.settings = network.settings.changed(caption_gate=0)
    torch.testing.assert_close(network.gated(photo, wrong), network(photo, wrong))


def test_fitting_moves_only_the_weights_that_clearly_gain_and_writes_a_new_run(cli, few, tmp_path, monkeypatch):
    def peaked(method, photos):
        """Best where the centre prior is four times its default, and blind to the smoothing."""
        return np.full(9, -abs(method.settings.centre_prior - 1.5))

    def with_weights(run, **weights):
        return SimpleNamespace(settings=run.config.settings.changed(**weights))

    criteria = [
        ensemble_fit.Criterion("peaked", ("anchor_smoothing", "centre_prior"), peaked, ""),
        ensemble_fit.Criterion("absent", ("caption_gate",), lambda method, photos: None, "labels"),
    ]
    monkeypatch.setattr("eaan.cli.ensemble.read_all", lambda *_: [few])
    monkeypatch.setattr(ensemble_fit, "CRITERIA", criteria)
    monkeypatch.setattr(ensemble_fit, "with_weights", with_weights)
    fitted = cli("fit-ensemble", "few", "--out", tmp_path, "--json")["weights"]
    assert [(one["after"], one["gain"]) for one in fitted] == [(0.4, 0), (1.5, 1.12), (1, None)]
    assert json.loads((tmp_path / "config.json").read_text())["settings"]["centre_prior"] == 1.5
    new, old = (eaan.load(run) for run in (tmp_path, "default"))
    assert new.run.digest != old.run.digest == new.run.config.parent.digest
    corners = [model.locate(few.photos[0].path, "a tower").regions[0, 0] for model in (new, old)]
    assert corners[0] < corners[1] / 2
    assert "no ensemble weights" in cli("fit-ensemble", "few", "--run=vta", "--out", tmp_path / "small")


def test_every_ensemble_weight_has_a_criterion_that_can_be_measured(few):
    assert sorted(name for criterion in ensemble_fit.CRITERIA for name in criterion.weights) == sorted(ENSEMBLE_WEIGHTS)
    run = find_run("default")
    photos = ensemble_fit.validation_photos(run, [few])
    measured = [
        criterion.title for criterion in ensemble_fit.CRITERIA if criterion.measure(of_run(run), photos) is not None
    ]
    assert measured == [
        "pointing",
        "mean first-caption hit rate",
        "re-ranked first-caption hit@1",
    ]  # the others take more photos
