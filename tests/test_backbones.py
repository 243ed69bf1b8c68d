"""Any pretrained model, each against its own library's output."""

import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import eaan
from eaan.encoders.catalogue import BUILT_IN, resolve, resolve_anchor
from eaan.encoders.downloads import fetch
from eaan.encoders.live import encode_photos, encode_texts
from eaan.encoders.loading import text_encoder
from eaan.encoders.sources import location_of
from eaan.errors import EaanError
from eaan.home import ASSETS
from eaan.metrics.retrieval import unit
from eaan.workspace.runs import find_run
from tests import tiny_models

IMAGES = ASSETS / "gallery" / "images"
PHOTO = Image.open(IMAGES / "horse-snowy-mountains.webp").convert("RGB")
TEXTS = ["A horse, below snowy mountains.", "a dog"]
QUICK = ["--steps=10", "--set=batch=16"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return tiny_models.save_clip(tmp_path_factory.mktemp("models") / "tiny-clip")


def assert_same_direction(ours, theirs, least=0.999):
    assert (unit(np.asarray(ours)) * unit(theirs.detach().numpy())).sum(-1).min() > least


def test_a_clip_alone_gives_its_own_vectors(clip):
    from transformers import CLIPModel, CLIPProcessor

    inputs = CLIPProcessor.from_pretrained(clip)(text=TEXTS, images=PHOTO, padding=True, return_tensors="pt")
    theirs, model = CLIPModel.from_pretrained(clip)(**inputs), eaan.load(f"hf:{clip}")
    assert PHOTO.width != PHOTO.height  # so the vector is of CLIP's centre crop
    assert_same_direction(model.embed(PHOTO), theirs.image_embeds)
    assert_same_direction(model.embed([PHOTO] * 12), theirs.image_embeds)  # so many go without their regions
    assert_same_direction(model.embed(captions=TEXTS), theirs.text_embeds)
    found = model.explain(PHOTO, TEXTS[0])
    assert found.match == pytest.approx((theirs.text_embeds[0] @ theirs.image_embeds[0]).item(), abs=0.02)
    assert found.regions.shape == (4, 4)
    assert model.words_cut("word " * 30) == 11  # 75 tokens, of a letter each
    assert len(model.suggest_labels(PHOTO)) == 8
    assert find_run(f"hf:{clip}") == model.run


def test_the_first_siglip_gives_its_own_vectors(monkeypatch):
    from tokenizers import Tokenizer
    from transformers import AutoImageProcessor, SiglipModel

    monkeypatch.setenv("EAAN_PRECISION", "float32")
    photo, text = resolve_anchor("hf:google/siglip-base-patch16-224")
    assert (photo.revision, photo.grid, photo.pooled_dim) == (BUILT_IN["siglip"].revision, 14, 768)
    tokenizer = Tokenizer.from_file(str(location_of(text) / "tokenizer.json"))
    tokenizer.enable_padding(pad_id=1, length=64)
    pixels = AutoImageProcessor.from_pretrained(location_of(photo))(PHOTO, return_tensors="pt").pixel_values
    with torch.no_grad():
        theirs = SiglipModel.from_pretrained(location_of(photo))(torch.tensor([tokenizer.encode(TEXTS[0]).ids]), pixels)
    assert_same_direction(encode_photos(photo, [PHOTO]).pooled, theirs.image_embeds)
    assert_same_direction(encode_texts(text, TEXTS[:1]).pooled, theirs.text_embeds)


def test_a_resnet_gives_timms_features_and_trains_beside_another_sentence_encoder(cli, small, tmp_path, monkeypatch):
    import timm

    monkeypatch.setenv("EAAN_PRECISION", "float32")
    spec = resolve("timm:resnet18.a1_in1k", "photo")
    resnet = timm.create_model(f"local-dir:{location_of(spec)}", pretrained=True).eval()
    config, ours = timm.data.resolve_model_data_config(resnet), encode_photos(spec, [PHOTO])
    cropped = resnet.forward_features(timm.data.create_transform(**config)(PHOTO)[None])
    assert_same_direction(ours.pooled, cropped.mean((2, 3)), 0.99)
    squashed = timm.data.create_transform(**config | {"crop_mode": "squash", "crop_pct": 1})(PHOTO)
    assert_same_direction(ours.tokens[0, 2 * 7 + 5], resnet.forward_features(squashed[None])[0, :, 2, 5])

    encoders = "photo_encoder=timm:resnet18.a1_in1k", "text_encoder=hf:sentence-transformers/all-MiniLM-L6-v2"
    changes = [f"--set={change}" for change in (*encoders, "corrupted_share=0", "max_photos=12")]
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 2)
    cli("train", small.root, "--variant=vta-wgan", *QUICK, *changes, "--out", tmp_path)
    model = eaan.load(tmp_path)
    assert (model.run.config.photo_encoder, len(spec.revision)) == (spec, 40)
    assert model.explain(PHOTO, "a horse").regions.shape == (7, 7)
    built_in, named = (
        encode_texts(one, ["two brown dogs"]) for one in (BUILT_IN["minilm"], model.encoders.text["own"])
    )
    torch.testing.assert_close((named.pooled, named.tokens), (built_in.pooled, built_in.tokens))


def test_a_run_over_another_anchor_borrows_nothing_and_stands_beside_it(cli, clip, small, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 2)
    cli("train", small.root, f"--set=anchor=hf:{clip}", *QUICK, "--out", tmp_path / "run")
    model, alone = eaan.load(tmp_path / "run"), eaan.load(f"hf:{clip}")
    assert (model.run.config.anchor_from, model.run.config.terms) == (None, [])
    assert model.explain(PHOTO, "a horse").regions.shape == (14, 14)  # the finer of its two grids
    stored = model.network.pretrained_part().vocabulary[:3]
    assert_same_direction(alone.embed(captions=model.vocabulary[:3]), stored)
    rows = eaan.evaluate(small, [model.run, f"hf:{clip}"]).rows
    by_itself, as_anchor = (row for row in rows if "tiny-clip" in row.name and "features" not in row.name)
    assert by_itself.scores["small"]["text to photo R@1"] == as_anchor.scores["small"]["text to photo R@1"]


@pytest.mark.parametrize(("tower", "grid"), [("transformer", 4), ("resnet", 2), ("timm", 10)])
def test_open_clip_gives_its_own_vectors(tower, grid, tmp_path):
    import open_clip

    folder = tiny_models.save_open_clip(tmp_path / tower, tower)
    theirs, _, transform = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    photo, text = resolve_anchor(f"open_clip:{folder}")
    assert (photo.grid, photo.token_dim) == (grid, 24)
    assert_same_direction(
        encode_photos(photo, [PHOTO]).pooled, theirs.eval().encode_image(transform(PHOTO)[None]), 0.99
    )
    tokens = open_clip.get_tokenizer(f"local-dir:{folder}")(TEXTS)
    assert_same_direction(encode_texts(text, TEXTS).pooled, theirs.encode_text(tokens))


def _edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def _without_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["visual_projection.weight"]
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "weights are pickled"),
        (lambda folder: _edit_config(folder, model_type="mine", auto_map={"AutoModel": "a.B"}), "code of its own"),
        (lambda folder: _edit_config(folder, model_type="bert"), "of type bert"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json is damaged"),
        (lambda folder: [file.unlink() for file in folder.glob("tok*")], "no tokenizer"),
        (_without_a_weight, "lack visual_projection"),
        (shutil.rmtree, "is not a folder"),
    ],
)
def test_an_unfit_model_is_told_why(spoil, message, clip, tmp_path):
    spoil(shutil.copytree(clip, tmp_path / "model"))
    with pytest.raises(EaanError, match=message):
        eaan.load(f"hf:{tmp_path / 'model'}")


def test_siglip_2_gets_whole_strings_as_its_own_tokenizer_gives_them():
    from tokenizers import Tokenizer

    spec = resolve_anchor("siglip2").text
    encoder = text_encoder(spec)
    own = Tokenizer.from_file(str(fetch(spec.hub_files._replace(names=("tokenizer.json",))) / "tokenizer.json"))
    own.no_padding()
    for text in ("雪山の前に立つ馬", "一只金毛猎犬", "A dog's t-shirt, on grass."):
        assert encoder._ids(encoder._pieces(text)) == own.encode(text.lower()).ids
    assert own.token_to_id("<eos>") not in encoder.tokenize("a <eos> dog")[:-1]
