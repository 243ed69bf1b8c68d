import shutil
from collections import OrderedDict, namedtuple
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file

import eaan
from eaan.data.captions import phrases, text_key, words
from eaan.data.photos import load_photo
from eaan.encoders import loading
from eaan.encoders.base import Encoded
from eaan.encoders.cache import cached
from eaan.encoders.catalogue import resolve
from eaan.encoders.extraction import photo_features, text_features
from eaan.encoders.loading import photo_encoder, text_encoder
from eaan.encoders.spec import EncoderSpec
from eaan.errors import EaanError
from eaan.training.loop import train


def test_words_phrases_and_keys():
    assert words("A dog's t-shirt, 犬が 👍🏽 naïve.") == ["A", "dog's", "t-shirt", "犬", "が", "👍🏽", "naïve"]
    assert phrases("A child in a pink dress, and two dogs") == ["a child", "a pink dress", "two dogs"]
    assert text_key("Car,  clock") == text_key("clock, car.") != text_key("car")


def test_vgg19_gives_conv5_4_and_the_last_hidden_layer(tmp_path, small, monkeypatch):
    monkeypatch.setenv("EAAN_PRECISION", "float32")
    reference = torchvision.models.vgg19(init_weights=False).half().float().eval()
    save_file(reference.half().state_dict(), tmp_path / "vgg.safetensors")
    encoder = photo_encoder(resolve(f"vgg19:{tmp_path / 'vgg.safetensors'}", "photo"))
    photo = load_photo(small.photos[0].path).resize((224, 224))
    found = encoder([encoder.prepare(photo)])
    pixels = torchvision.transforms.functional.normalize(
        torchvision.transforms.functional.to_tensor(photo), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    )[None]
    with torch.no_grad():
        conv5_4 = reference.float().features[:36](pixels)
        hidden = reference.classifier[:5](reference.features[36](conv5_4).flatten(1))
    assert found.tokens.shape == (1, 196, 512)
    torch.testing.assert_close(found.tokens[0, 2 * 14 + 5], conv5_4[0, :, 2, 5], atol=1e-5, rtol=1e-3)
    torch.testing.assert_close(found.pooled, hidden, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(
    "text", ["dog 1 2 3\ncat 4 5 6\n", "\ufeff2 3\r\ndog 1 2 3 \r\n\r\ncat\t4\t5\t6\r\n. . . 0 0 1"]
)
def test_glove_files(tmp_path, text):
    (tmp_path / "vectors.txt").write_bytes(text.encode())
    found = text_encoder(resolve(f"glove:{tmp_path / 'vectors.txt'}", "text"))(["Dog unknown cat", "cat"])
    assert found.tokens.tolist() == [[[1, 2, 3], [0, 0, 0], [4, 5, 6]], [[4, 5, 6], [0, 0, 0], [0, 0, 0]]]
    assert found.mask.tolist() == [[True] * 3, [True, False, False]]


def test_a_run_on_glove_notices_a_changed_file(tmp_path, small, quick, monkeypatch):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("a 1 0 2\nthe 0 1 1\nin 3 1 0\n")
    run = train([small], tmp_path / "run", quick.changed(text_encoder=f"glove:{vectors}", lstm=True))
    assert run.config.text_encoder.token_dim == 3
    vectors.write_text("a 1 0 2\nthe 0 1\n")
    monkeypatch.setattr(loading, "_loaded", OrderedDict())  # as in a new process
    with pytest.raises(EaanError, match=r"GloVe.*has changed"):
        eaan.load(run.folder).embed(captions=["a dog"])
    with pytest.raises(EaanError, match="Line 2"):
        text_encoder(resolve(f"glove:{vectors}", "text"))


def test_an_encoder_that_cannot_load_is_named(tmp_path, monkeypatch):
    (tmp_path / "bad.safetensors").write_bytes(b"not weights")
    with pytest.raises(EaanError, match=r"DINOv2-S encoder .*bad.safetensors.* could not be loaded"):
        photo_encoder(resolve(f"dinov2:{tmp_path / 'bad.safetensors'}", "photo"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EaanError, match=r"MiniLM-L6 .* could not be downloaded.*HF_HUB_OFFLINE"):
        text_encoder(resolve("minilm", "text").model_copy(update={"revision": "0" * 40}))
    with pytest.raises(EaanError, match="dinov2, vgg19, siglip"):
        resolve("minilm", "photo")


def test_cached_features_are_the_encoders_and_are_keyed_by_content(small, tmp_path):
    ref, photo = resolve("dinov2", "photo"), small.photos[3]
    stored = photo_features(ref, small.photos[:5]).take(slice(3, 4))
    direct = photo_encoder(ref)([photo_encoder(ref).prepare(load_photo(photo.path))])
    torch.testing.assert_close(stored.tokens, direct.tokens.half(), atol=1e-2, rtol=0)
    assert stored.grid == direct.grid == ref.grid
    moved = photo_features(ref, [replace(photo, id="other", path=tmp_path / "gone.jpg")])
    assert torch.equal(moved.pooled(), stored.pooled)
    texts = text_features(resolve("minilm", "text"), ["two brown dogs", "cat", "two brown dogs"]).take(slice(None))
    assert texts.mask.sum(1).tolist() == [3, 1, 3]


def records(keys):
    for key in keys:
        yield Encoded(
            torch.full((1, 2), float(key)),
            torch.full((1, int(key), 3), -float(key)),
            torch.ones(1, int(key), dtype=torch.bool),
        )


def test_an_interrupted_extraction_resumes():
    ref, keys, asked = (
        EncoderSpec(kind="fake", family="timm", title="", revision="resume", pooled_dim=2, token_dim=3),
        list("31245"),
        [],
    )

    def interrupted(missing):
        yield from records(missing[:2])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached(ref, "", keys, int, interrupted)
    found = cached(ref, "", keys, int, lambda missing: records(asked.extend(missing) or missing)).take(slice(None))
    assert asked == list("245")
    assert found.pooled[:, 0].tolist() == [3, 1, 2, 4, 5]
    np.testing.assert_array_equal(found.tokens[..., 0].sum(1), [-9, -1, -4, -16, -25])


def test_space_is_reserved_before_any_work(monkeypatch):
    ref = EncoderSpec(kind="fake", family="timm", title="", revision="space", pooled_dim=768, token_dim=384)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(10**9))
    with pytest.raises(EaanError, match=r"need 24\.9 GB"):
        cached(ref, "", [str(n) for n in range(163_862)], lambda key: 196, lambda missing: pytest.fail("computed"))


def test_cache_clear_keeps_runs(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("EAAN_HOME", str(tmp_path))
    cached(
        EncoderSpec(kind="fake", family="timm", title="", revision="", pooled_dim=2, token_dim=3),
        "",
        ["4"],
        int,
        records,
    )
    (tmp_path / "runs").mkdir()
    assert cli("cache", "clear", "--json")["freed_bytes"] > 0
    assert [folder.name for folder in tmp_path.iterdir()] == ["runs"]
