"""The shipped runs on real photos."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

import eaan
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.text import TransformerEncoder
from eaan.errors import EaanError
from eaan.home import ASSETS
from eaan.metrics.pointing import peak
from eaan.metrics.retrieval import effective_rank, unit

IMAGES = ASSETS / "gallery" / "images"
DOG, HORSE = IMAGES / "golden-retriever.webp", IMAGES / "horse-snowy-mountains.webp"


@pytest.fixture(scope="module")
def model(home):
    return eaan.load()


def side_by_side(*files):
    photo = Image.new("RGB", (300 * len(files), 300))
    for place, file in enumerate(files):
        photo.paste(ImageOps.fit(Image.open(file), (300, 300)), (300 * place, 0))
    return photo


def test_attention_follows_the_phrase(model):
    for files, sides in (((DOG, HORSE), [False, True]), ((HORSE, DOG), [True, False])):
        assert [
            peak(model.explain(side_by_side(*files), text).regions)[0] > 0.5 for text in ("a dog", "a horse")
        ] == sides


def test_true_captions_win_on_photos_that_it_never_saw(model, gallery_data):
    photos = gallery_data.photos[::20]
    found = [
        [model.explain(photo.path, one.captions[0], phrases=False) for one in (photo, photos[row - 5])]
        for row, photo in enumerate(photos)
    ]
    assert np.mean([true.match > false.match for true, false in found]) > 0.9
    assert effective_rank(np.array([true.vector for true, _ in found])) > 9


def test_the_public_names(model):
    found = model.explain(DOG, "A snowboarding dog's t-shirt, on grass.")
    assert found.words == ["A", "snowboarding", "dog's", "t-shirt", "on", "grass"]
    assert found.regions.shape == (14, 14)
    assert (found.regions.sum(), found.word_weights.sum()) == pytest.approx((1, 1), abs=1e-5)
    both = model.embed(images=[DOG, Image.open(HORSE)], captions=["A snowboarding dog's t-shirt, on grass.", "a horse"])
    assert (both.shape, both.dtype) == ((2, 256), np.float32)
    np.testing.assert_allclose(both[0], found.vector, atol=1e-3)
    np.testing.assert_allclose(both[1], model.embed([HORSE], ["a horse"])[0], atol=1e-3)
    cosines = unit(model.embed(captions=["a dog", "a horse"])) @ unit(model.embed(images=[DOG, HORSE])).T
    assert cosines.argmax(1).tolist() == [0, 1]
    assert model.embed(images=[]).shape == (0, 256)
    beside_a_caption = model.embed_pairs([Image.open(HORSE).convert("RGB")], ["a horse"])["photo"]
    np.testing.assert_allclose(model.embed([HORSE]), beside_a_caption, atol=1e-3)


def test_a_photo_on_its_side_is_explained_upright(model):
    upright, file = side_by_side(DOG, HORSE), io.BytesIO()
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(file, "PNG", exif=exif)
    np.testing.assert_array_equal(
        model.explain(Image.open(file), "a dog").regions, model.explain(upright, "a dog").regions
    )


@pytest.mark.parametrize(
    "caption", ["🐕🌳", "草の上の犬", "собака", "zxqv wrtplk", "...", "007", "$x^2$ <b>", "\u200b", "e" * 5000]
)
def test_any_text_works(model, caption):
    found = model.explain(DOG, caption)
    assert np.isfinite([found.match, *found.vector]).all()
    assert len(found.words) == len(found.word_weights) > 0


def test_bad_input_is_named(model, tmp_path):
    (tmp_path / "notes.jpg").write_text("no photo")
    for message, call in {
        "notes.jpg is not a photo": lambda: model.explain(tmp_path / "notes.jpg", "a dog"),
        "caption is empty": lambda: model.explain(DOG, " \n"),
        "limit is 20,000": lambda: model.explain(DOG, "a " * 20_000),
        "1 images but 2 captions": lambda: model.embed([DOG], ["a", "b"]),
        "images, captions or both": model.embed,
        "not a value of type int": lambda: model.embed([7]),
        "as a list, not as a value of type float": lambda: model.embed(captions=1.5),
        "A caption is a string, not None": lambda: model.embed(captions=["a", None]),
        r"shape \(5, 6, 7\) is not a photo": lambda: model.embed(np.zeros((5, 6, 7))),
        "not normalised": lambda: model.explain(torch.full((3, 8, 8), -1.5), "a dog"),
        "run from nan": lambda: model.embed(np.full((8, 8), np.nan)),
        "has no pixels": lambda: model.embed(Image.new("RGB", (0, 0))),
        "the limit is 200": lambda: model.suggest_labels(DOG, [f"thing {number}" for number in range(201)]),
    }.items():
        with pytest.raises(EaanError, match=message):
            call()


def test_it_works_offline_after_one_start_and_prints_only_json(model, monkeypatch):
    model.explain(DOG, "a dog")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = subprocess.run(
        [sys.executable, "-m", "eaan", "explain", DOG, "a dog", "--json"], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["match"] == pytest.approx(model.explain(DOG, "a dog").match, abs=1e-3)


def test_arrays_and_tensors_are_photos(model):
    pixels = np.array(Image.open(DOG).convert("RGB"))
    tensor = torch.from_numpy(pixels).permute(2, 0, 1)
    expected = model.embed(DOG)
    for same in (pixels, [pixels / 255], tensor, tensor[None] / 255):
        np.testing.assert_allclose(model.embed(same), expected, atol=1e-4)
    assert model.embed(np.stack([pixels, pixels]), np.array(["a dog", "a cat"])).shape == (2, 256)


def test_a_cut_caption_is_counted_and_warned_of(model):
    found = model.explain(DOG, long := "a brown dog " * 40)
    assert (len(found.words), found.words_cut) == (63, 57)  # SigLIP 2 has room for 63 tokens
    assert found.word_weights.sum() == pytest.approx(1)
    with pytest.warns(UserWarning, match="1 of 2 captions were too long"):
        model.embed(captions=[long, "a dog"])


def test_only_new_photos_and_texts_are_encoded(model, monkeypatch):
    model.explain(DOG, "a dog on a sofa")
    encoded, encode = [], TransformerEncoder.__call__
    monkeypatch.setattr(PhotoEncoder, "__call__", lambda *_: pytest.fail("the photo was encoded again"))
    monkeypatch.setattr(
        TransformerEncoder, "__call__", lambda self, texts: encoded.extend(texts) or encode(self, texts)
    )
    model.locate(DOG, "a sofa")
    eaan.load("vta").explain(DOG, "a dog on a sofa")
    assert encoded == []
    model.explain(DOG, "a dog on a rug")
    assert sorted(encoded) == ["a dog on a rug"] * 2 + ["a rug"] * 2  # once for each text encoder


def test_phrases_are_found_or_not_and_labels_suit_the_photo(model):
    found = model.explain(HORSE, "A horse and a bicycle below snowy mountains.")
    assert [(p.text, p.found) for p in found.phrases] == [
        ("A horse", True),
        ("a bicycle", False),
        ("snowy mountains", True),
    ]
    np.testing.assert_allclose(found.phrases[0].regions, model.locate(HORSE, "A horse").regions, atol=1e-4)
    assert not model.locate(IMAGES / "giraffe-head.webp", "an elephant").found
    assert "horse" in [label.text for label in model.suggest_labels(HORSE, count=3)]
    assert model.suggest_labels(DOG, ["a horse", "a dog", "an elephant"])[0].text == "a dog"
