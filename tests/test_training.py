import errno
import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import eaan
from eaan.encoders.catalogue import resolve
from eaan.encoders.spec import EncoderPair, Encoders
from eaan.errors import EaanError
from eaan.files import claim
from eaan.model.variants import VARIANTS, variant_settings
from eaan.training import loop
from eaan.training.damage_critic import DamageCriticTrainer
from eaan.training.loop import CHECKPOINT, train
from eaan.training.pairs import Pairs
from eaan.training.selection import choose_photos
from eaan.training.trainer import Diverged, Trainer
from eaan.training.validation import RETRIEVAL, validate
from eaan.workspace.runs import WEIGHTS, list_runs, read_history

ENCODERS = Encoders(EncoderPair(resolve("dinov2", "photo"), resolve("minilm", "text")))


def test_the_command_trains_a_run_that_learns(cli, gallery_data, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 10)
    changes = [f"--set={change}" for change in ("batch=48", "max_photos=80", "corrupted_share=0")]
    result = cli(
        "train",
        gallery_data.root,
        "--out",
        tmp_path / "learns",
        "--steps",
        40,
        "--variant=vta-wgan",
        *changes,
        "--json",
    )
    model, test = eaan.load(tmp_path / "learns"), gallery_data.pairs("test")[::2]
    photos, texts = model.embed([photo.path for photo in test]), model.embed(captions=[p.captions[0] for p in test])
    found = (texts @ (photos / np.linalg.norm(photos, axis=1, keepdims=True)).T).argmax(1) == np.arange(len(test))
    assert result["validation"]["match"] > 80
    assert found.mean() > 0.25  # chance is 0.04
    assert (result["comparison"]["photos"], result["validation_photos"]) == (10, len(gallery_data.pairs("val")))
    assert result["comparison"]["default"]["text to photo R@1"] >= result["comparison"]["run"]["text to photo R@1"] > 0
    assert list_runs()["learns"] == tmp_path / "learns"
    assert {"hinge", "critic distance", "validation loss"} <= set(read_history(tmp_path / "learns")[-1])


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name not in ("default", "siglip")])
def test_every_variant_takes_a_step(variant, small):
    trainer = Trainer(Pairs(small.pairs("train"), ENCODERS, variant_settings(variant, batch=4)), 0)
    before = trainer.network.fusion.mlp[0].weight.clone()
    losses = trainer.advance()
    assert np.isfinite(losses["loss"])
    assert not torch.equal(before, trainer.network.fusion.mlp[0].weight)
    assert ("adversarial" in losses) == (trainer.settings.regulariser != "none")


def test_gsteps_and_dsteps_alternate(small, quick, monkeypatch):
    trainer, order = Trainer(Pairs(small.pairs("train"), ENCODERS, quick.changed(gsteps=2, dsteps=3)), 0), []
    monkeypatch.setattr(
        trainer, "_descend", lambda optimiser, loss: order.append("gd"[trainer.optimisers.index(optimiser)])
    )
    for _ in range(5):
        trainer.advance()
    assert "".join(order) == "ggdddggdddg"


def test_a_negative_is_never_the_same_photo_or_text(small, quick):
    first, second, third, fourth = small.photos[:4]
    photos = [
        replace(first, captions=("car, clock",)),
        replace(second, captions=("Clock,  car",)),
        replace(third, captions=("a dog",)),
        replace(third, id="copy", captions=("a brown dog",)),
        replace(fourth, captions=("a tree",)),
    ]
    _, unrelated = Pairs(photos, ENCODERS, quick).captions.draw(np.arange(5), np.random.default_rng(0))
    assert unrelated.int().tolist() == [[0, 0, 1, 1, 1]] * 2 + [[1, 1, 0, 0, 1]] * 2 + [[1, 1, 1, 1, 0]]


def test_a_photo_that_any_dataset_holds_out_is_not_trained_on(small, quick):
    leaky = replace(small, photos=tuple(replace(photo, split="train") for photo in small.photos))
    train_photos, _ = choose_photos([leaky, small], quick)
    assert {photo.digest for photo in train_photos} == {photo.digest for photo in small.split("train")}
    train_photos, val_photos = choose_photos([leaky], quick)
    assert (len(train_photos), len(val_photos)) == (54, 6)


def test_a_seed_repeats_and_a_killed_run_resumes_to_the_same_weights(small, quick, tmp_path, spawn, until):
    settings = quick.changed(steps=120, patience=99)
    whole = train([small], tmp_path / "whole", settings)
    script = "import eaan.training.loop, eaan.cli; eaan.training.loop.CHECKPOINT_SECONDS = 0; eaan.cli.main()"
    options = [f"--set={change}" for change in ("batch=16", "dim=32", "hidden=32", "patience=99")]
    process = spawn(
        "-c", script, "train", small.root, "--out", tmp_path / "killed", "--steps=120", "--variant=vta-wgan", *options
    )
    until(lambda: len(read_history(tmp_path / "killed")) >= 4)
    process.kill()
    process.wait()
    assert (tmp_path / "killed" / CHECKPOINT).exists()
    assert not (tmp_path / "killed" / WEIGHTS).exists()
    steps = []
    resumed = train([small], tmp_path / "killed", settings, progress=lambda stage, done, total: steps.append(done))
    assert steps[0] >= 30
    assert resumed.digest == whole.digest
    assert read_history(resumed.folder) == read_history(whole.folder)


def test_another_seed_gives_other_weights(small, quick, small_run, tmp_path):
    assert train([small], tmp_path / "other", quick, seed=1).digest != small_run.digest


def test_it_stops_when_converged_and_keeps_the_best_weights(small, quick, tmp_path, monkeypatch):
    losses = iter([3.0, 2.0, 2.5, 1.9995, 1.0])  # the fourth is too small a gain
    monkeypatch.setattr(Trainer, "validate", lambda *_: next(losses))
    run = train([small], tmp_path / "run", quick.changed(steps=100, patience=2))
    assert (run.summary.ending, run.summary.step, run.summary.steps_run) == ("converged", 40, 80)
    losses = iter([3.0, 2.0])
    shorter = train([small], tmp_path / "shorter", quick.changed(steps=40))
    assert torch.equal(run.network().fusion.skip.weight, shorter.network().fusion.skip.weight)


def test_no_run_is_overwritten(small, quick, small_run, tmp_path):
    with pytest.raises(EaanError, match=r"settings\.margin was 0\.2 and is now 0\.5; seed was 0 and is now 3"):
        train([small], small_run.folder, quick.changed(margin=0.5), seed=3)
    with pytest.raises(EaanError, match=r"the data was small \(60 photos.* is now small \(59 photos"):
        train([replace(small, photos=small.photos[1:])], small_run.folder, quick)
    with claim(small_run.folder, "run"), pytest.raises(EaanError, match="in use"):
        train([small], small_run.folder, quick)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(EaanError, match="holds other files"):
        train([small], tmp_path, quick)
    assert train([small], small_run.folder, quick).digest == small_run.digest


@pytest.mark.parametrize("failing_write", [1, 2, 4, 5, 6])
def test_a_full_disk_at_any_write_leaves_whole_files(failing_write, small, quick, small_run, tmp_path, monkeypatch):
    settings, writes = quick.changed(steps=20), iter(range(1, 99))
    expected = train([small], small_run.folder.with_name("twenty-steps"), settings).digest

    def fsync(descriptor):
        if next(writes) == failing_write:
            os.ftruncate(descriptor, 5)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        with pytest.raises(OSError, match="No space"):
            train([small], tmp_path / "run", settings)
    assert train([small], tmp_path / "run", settings).digest == expected


def test_divergence_and_unusable_data_are_named(small, quick, tmp_path):
    with pytest.raises(Diverged):
        train([small], tmp_path / "a", quick.changed(optimiser="sgd", learning_rate=1e12))
    same = replace(small, photos=tuple(replace(photo, captions=("photo",)) for photo in small.photos))
    with pytest.raises(EaanError, match="captions that differ"):
        train([same], tmp_path / "b", quick)


def test_weights_of_another_network_are_refused(small_run, tmp_path):
    folder = shutil.copytree(small_run.folder, tmp_path / "mixed")
    config = json.loads((folder / "config.json").read_text())
    config["settings"]["dim"] = 64
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(EaanError, match="do not fit"):
        eaan.load(folder)


def test_no_product_gets_an_operand_that_mps_miscomputes(small, quick):
    """MPS gets a matrix with a stride of 0 wrong (pytorch/pytorch#180201)."""
    products, broadcast = [], []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), options=None):
            if function.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.bmm, torch.ops.aten.addmm):
                products.append(function)
                sizes = [pair for one in arguments[-2:] for pair in zip(one.shape, one.stride(), strict=True)]
                broadcast.extend(function for size, stride in sizes if size > 1 and stride == 0)
            return function(*arguments, **(options or {}))

    trainer = Trainer(Pairs(small.pairs("train"), ENCODERS, quick.changed(asymmetric=True)), 0)
    trainer.dtype, pairs, network = torch.float32, trainer.pairs, trainer.averaged_network
    photo = network.encode_photos(pairs.photos.take(slice(1), network.device))
    texts = network.encode_texts(pairs.captions.features.take(slice(3), network.device))
    with Watch():
        trainer.advance()
        for attend in (True, False):
            network.match(photo, texts, attend)
    assert products
    assert broadcast == []


def test_two_validation_pairs_give_no_figure_and_no_percentile(small, quick, tmp_path):
    few = replace(small, photos=(*small.split("train"), *small.split("val")[:2]))
    run = train([few], tmp_path / "run", quick)
    assert (list(run.summary.validation), run.summary.true_scores) == (["loss"], [])
    assert "only 2 validation photos" in run.limits()[0]


@pytest.mark.parametrize("variant", ["vta-wgan", "no-alignment", "closed-fusion", "cold-start"])
def test_only_the_cold_start_lacks_the_start_from_cca(variant, small):
    photos = [replace(photo, captions=photo.captions[:1]) for photo in small.pairs("train")]
    network = Trainer(
        pairs := Pairs(photos, ENCODERS, variant_settings(variant, corrupted_share=0)), 0
    ).averaged_network
    network.shared_space = True  # so that retrieval is measured
    assert (validate(network, pairs).figures[RETRIEVAL] > 18) == (variant != "cold-start")  # chance is 3.6


@pytest.mark.parametrize(("rate", "learns"), [(1e-3, True), (None, False)])
def test_the_published_critic_learns_whatever_sigma_is(rate, learns, small):
    assert variant_settings("as-published").critic_rate
    settings = variant_settings("published-hand-set", sigma=0.001, critic_rate=rate, batch=8, hidden=[64], dsteps=5)
    trainer = Trainer(Pairs(small.pairs("train"), ENCODERS, settings), 0)
    distances = [trainer.advance()["critic distance"] for _ in range(8)]
    assert (np.mean(distances[4:]) > 0.3) == learns


def test_the_critic_of_damage_is_shown_the_same_pairs_clean(small, monkeypatch):
    shown = []
    monkeypatch.setattr("eaan.model.adversarial.gradient_penalty", lambda critic, *both: shown.append(both) or 0)
    DamageCriticTrainer(
        Pairs(small.pairs("train"), ENCODERS, variant_settings("damage-critic", batch=16, dropout=0)), 0
    ).advance()
    ((vectors, clean),) = shown
    assert 0 < torch.isclose(vectors, clean, atol=0.05).all(1).sum() < 16
