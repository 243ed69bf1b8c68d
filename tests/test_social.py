"""The social recipe, on made-up features whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import regex
import torch
from scipy.special import expit
from torch.nn import functional as F

from eaan.data.junk_tags import JunkTags
from eaan.encoders.base import Encoded, padded
from eaan.encoders.spec import EncoderPair, EncoderSpec
from eaan.experiments import ablation
from eaan.explore.probing import corrupt_pair
from eaan.home import ASSETS
from eaan.model.eaan import EAAN
from eaan.model.variants import variant_settings
from eaan.training import lineage
from eaan.training.pairs import Pairs
from eaan.training.trainer import Trainer
from eaan.workspace import studies
from eaan.workspace.runs import find_run
from tests.opening import open_page

SPEC = EncoderSpec(kind="dinov2", family="timm", title="", revision="", pooled_dim=8, token_dim=8)


def sides(network, words):
    """One photo, and a text for each list of word vectors."""
    photo = Encoded(torch.eye(8)[:1], torch.randn(1, 4, 8), torch.ones(1, 4, dtype=torch.bool), 2)
    texts = padded(torch.randn(len(words), 8), words)
    return network.encode_photos({"own": photo}), network.encode_texts({"own": texts})


@pytest.fixture
def network():
    """A word's cosine with the photo is its first coordinate."""
    torch.manual_seed(0)
    network = EAAN(variant_settings("social"), EncoderPair(SPEC, SPEC)).eval().requires_grad_(False)
    network.textual.word_axes = network.textual.photo_axes = torch.eye(8, 64)
    return network


def test_word_weights_are_gates_beside_an_empty_slot(network):
    words = F.normalize(torch.randn(5, 8))
    gates = expit((words[:, 0].numpy() - 0.25) / 0.1)
    found = network.attention(*sides(network, [words])).words[0]
    np.testing.assert_allclose(found, gates / (2 + gates.sum()), rtol=1e-4)


def test_a_text_that_does_not_fit_leaves_the_photos_vector_alone(network):
    axes = torch.eye(8)
    junk, other_junk, fitting = -axes[[0, 0]], axes[1:2] - axes[:1], axes[[0, 0]]
    photo, texts = sides(network, [junk, other_junk, fitting])
    counted, vectors = network.attention(photo, texts).words.sum(1), network(photo, texts)
    assert counted.tolist() == pytest.approx([0, 0, 0.5], abs=1e-3)
    assert (vectors[0] - vectors[1]).norm() < 0.01 * (vectors[0] - vectors[2]).norm()


def test_the_start_keeps_the_distances_between_photos(small):
    """Whitening would not: it is what loses the photo's information."""
    settings = variant_settings("social", text_weight=0, correlated_weight=0, residual_weight=0)
    pairs = Pairs(small.pairs("train"), lineage.encoders_of(settings), settings)
    network = Trainer(pairs, 0).averaged_network
    photos = network.encode_photos(pairs.photos.take(slice(None), network.device))
    texts = network.encode_texts(pairs.captions.features.take(pairs.captions.firsts, network.device))
    vectors = network(photos, texts)
    stretch = torch.pdist(vectors) / torch.pdist(F.normalize(photos.pooled))
    assert stretch.max() / stretch.min() < 1.01
    assert float(vectors.std()) == pytest.approx(1, abs=0.02)  # the prior's scale


def test_junk_tags_are_drawn_by_use_and_tried_on_the_runs_that_were_trained_clean(small):
    photos = small.pairs("train")
    tagged = replace(small, photos=[replace(photo, captions=("nikon, nikon, nikon, sky",)) for photo in photos])
    junk = JunkTags.of(tagged)
    noisy = junk.added_to(photos)
    added = [
        new.captions[0].removeprefix(f"{old.captions[0]} ").split(", ") for old, new in zip(photos, noisy, strict=True)
    ]
    assert {len(tags) for tags in added} == {8}
    assert np.mean(np.array(added) == "nikon") == pytest.approx(0.75, abs=0.1)
    assert junk.added_to(photos[3:4]) == noisy[3:4]

    plan = ablation.Planner({}, 1)
    clean, with_junk = (list(rows)[1].specs[0] for rows in (ablation.social(plan), ablation.junk_tags(plan, junk)))
    assert with_junk.keeps_run and with_junk.run_name == clean.run_name
    assert with_junk.key != list(ablation.junk_tags(plan, JunkTags(uses={"sky": 1})))[1].specs[0].key


def test_figure_1_keeps_what_the_photo_shows_and_fades_the_camera_and_the_awards():
    page = "".join(one.proto.body for one in open_page("attention", show="Noisy tags").get("html"))
    gates = {word: int(gate) for word, gate in regex.findall(r">(\w+) <bdi[^>]*>(\d+)%", page)}
    assert min(gates["horse"], gates["mountains"]) > 5 * max(gates["nikon"], gates["explore"], gates["abigfave"])
    (counted,) = regex.findall(r"counted <b>(\d+)%", page)
    total, slot = sum(gates.values()) / 100, find_run("social").config.settings.empty_slot
    assert int(counted) == pytest.approx(100 * total / (total + slot), abs=2)


def test_the_bench_adds_more_junk_tags_at_each_severity():
    clean, some, more = (corrupt_pair(None, "A horse.", "junk tags", severity)[1] for severity in (0, 1, 4))
    assert clean == "A horse."
    assert more.startswith(some) and (some.count(","), more.count(",")) == (1, 7)


def test_the_run_social_is_the_recorded_studys_winner():
    folder = ASSETS / "studies" / "recorded-social"
    study, best = studies.Study.read(folder / studies.STUDY), studies.best_of(studies.read_individuals(folder))
    assert find_run("social").config.settings == study.settings.changed(**best.genes)
    app = open_page("evolution", study="recorded-social")
    assert app.button(key="use-run").click().run().session_state["run"] == "social"
