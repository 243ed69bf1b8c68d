"""The converted encoders against PyTorch in float32."""

import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F

import eaan
from eaan.encoders import conversions, converter, live, loading, runtime
from eaan.encoders.building import build_tower
from eaan.encoders.catalogue import BUILT_IN, resolve, resolve_anchor
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.sources import location_of
from eaan.home import ASSETS
from tests import tiny_models

PHOTOS = [Image.open(ASSETS / "gallery" / "images" / f"{name}.webp").convert("RGB") for name in ("sushi", "lighthouse")]
TEXTS = ["a lighthouse", "Raw fish on rice, served on a wooden board."]


def encoded(spec, rows=slice(None)):
    if spec.text:
        return loading.text_encoder(spec)(TEXTS[rows])
    encoder = loading.photo_encoder(spec)
    return encoder([encoder.prepare(photo) for photo in PHOTOS[rows]])


@pytest.mark.parametrize(
    "spec", [BUILT_IN["dinov2"], BUILT_IN["minilm"], *resolve_anchor("siglip2")], ids=lambda s: s.kind
)
def test_the_defaults_encoders_are_converted_and_a_vector_does_not_depend_on_its_batch(spec):
    assert loading.runtime_name(spec) == "OpenVINO"
    both, alone = encoded(spec), encoded(spec, slice(1))
    torch.testing.assert_close(both.pooled[:1], alone.pooled, atol=1e-5, rtol=0)


def test_photos_side_by_side_on_two_cores_give_the_same_features(monkeypatch):
    import openvino

    spec = BUILT_IN["dinov2"]
    expected = encoded(spec)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    file, arithmetic = conversions.folder_of(spec) / conversions.MODEL, conversions.conversion_of(spec).arithmetic
    encoder = PhotoEncoder(spec, runtime.in_openvino(spec, file, arithmetic))
    pixels = [encoder.prepare(photo) for photo in PHOTOS]
    start, callers = openvino.InferRequest.start_async, set()
    monkeypatch.setattr(
        openvino.InferRequest, "start_async", lambda *given: (callers.add(threading.get_ident()), start(*given))
    )
    for found in (encoder(pixels), encoder(pixels * runtime.MANY).take(slice(-2, None))):
        torch.testing.assert_close(found.tokens, expected.tokens, atol=1e-5, rtol=0)
    assert callers == {threading.get_ident()}  # two could deadlock


def test_a_load_that_failed_is_tried_again(monkeypatch):
    import openvino

    spec = BUILT_IN["dinov2"]
    expected, file = encoded(spec), conversions.folder_of(spec) / conversions.MODEL
    encoder = PhotoEncoder(spec, runtime.in_openvino(spec, file, conversions.conversion_of(spec).arithmetic))
    pixels = [encoder.prepare(photo) for photo in PHOTOS]
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(openvino.Core, "import_model", lambda *_: bytes(2**62))
        encoder(pixels)
    torch.testing.assert_close(encoder(pixels).pooled, expected.pooled)


def test_many_photos_alone_skip_the_anchors_regions_and_get_the_same_vectors(monkeypatch):
    model = eaan.load()
    expected, anchor = model.embed(PHOTOS), loading.photo_encoder(model.encoders.anchor.photo)
    live._photos.clear()
    monkeypatch.setattr(anchor.runtime, "compute", None)
    np.testing.assert_allclose(model.embed(PHOTOS * (runtime.MANY // 2))[-2:], expected, atol=1e-4)


def test_converted_regions_stay_close_to_float32_on_photos_that_the_conversion_did_not_try(monkeypatch):
    converted = encoded(BUILT_IN["dinov2"])
    monkeypatch.setenv("EAAN_PRECISION", "float32")
    exact = encoded(BUILT_IN["dinov2"])
    assert loading.features_key(BUILT_IN["dinov2"]).endswith("PyTorch, float32")
    assert 0.99 < F.cosine_similarity(converted.tokens, exact.tokens, dim=2).mean() < 1 - 1e-6


def transformers_resnet(folder):
    from transformers import ConvNextImageProcessor, ResNetConfig, ResNetModel

    ResNetModel(ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])).save_pretrained(folder)
    ConvNextImageProcessor(size={"shortest_edge": 64}).save_pretrained(folder)
    return resolve(f"hf:{folder}", "photo")


TOWERS = {
    "timm's CNN": lambda folder: resolve("timm:resnet18.a1_in1k", "photo"),
    "transformers' CNN": transformers_resnet,
    "CLIP's text": lambda folder: resolve_anchor(f"hf:{tiny_models.save_clip(folder)}").text,
    "open_clip's CNN": lambda folder: resolve_anchor(f"open_clip:{tiny_models.save_open_clip(folder, 'resnet')}").photo,
    "open_clip's text": lambda folder: resolve_anchor(f"open_clip:{tiny_models.save_open_clip(folder, 'resnet')}").text,
}


@pytest.mark.filterwarnings("ignore")  # of tracing
@pytest.mark.parametrize("name", TOWERS)
@torch.no_grad()
def test_a_users_backbone_converts(name, tmp_path, monkeypatch):
    monkeypatch.setattr(conversions, "_is_large", lambda spec: False)  # so that naming it starts no conversion
    monkeypatch.setattr(conversions, "_known", {})
    spec = TOWERS[name](tmp_path / "model")
    assert converter.convert(spec, build_tower(spec, location_of(spec)), tmp_path).arithmetic


@pytest.mark.filterwarnings("ignore")  # of tracing
def test_a_model_whose_conversion_is_off_stays_in_pytorch(tmp_path, monkeypatch):
    photo = resolve_anchor(f"hf:{tiny_models.save_clip(tmp_path / 'clip')}").photo
    monkeypatch.setattr(converter, "_candidates", lambda spec, tower: ["float32"])
    assert converter.convert(photo, build_tower(photo, location_of(photo)), tmp_path).arithmetic == "float32"

    monkeypatch.setattr(conversions.constants, "HF_ASSETS_CACHE", tmp_path)
    monkeypatch.setattr(converter, "LEAST_TOKENS", 1.1)
    converter.main([photo.model_dump_json(), str(conversions.folder_of(photo))])
    assert "differ too much" in conversions.conversion_of(photo).why_not
    assert loading.runtime_name(photo) == "PyTorch"
    assert list(conversions.folder_of(photo).glob("*.blob")) == []


def test_a_search_loads_no_photo_encoder_nor_transformers_and_reports_no_usage():
    script = """
import sys, eaan
eaan.load().embed(captions="a dog")
from eaan.encoders import loading
from openvino_telemetry import Telemetry
print(len(loading._loaded), "transformers" in sys.modules, Telemetry().consent)
"""
    loading.prepare([BUILT_IN["minilm"], resolve_anchor("siglip2").text])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["2", "False", "False"]


def test_a_processor_limited_to_avx2_has_its_own_conversion_whose_sums_do_not_saturate(monkeypatch, tmp_path):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    script = """
import sys, pathlib, torch
from eaan.device import CPU, has_bfloat16
from eaan.encoders import catalogue, conversions, runtime
from eaan.encoders.quantisation import quantise
from openvino import Model, opset13 as op
spec, file, given = catalogue.BUILT_IN["dinov2"], pathlib.Path(sys.argv[1]), op.parameter([1, 256])
weight = torch.randn(8, 256, generator=torch.manual_seed(0))
product = op.matmul(given, weight.numpy(), False, True)
quantise(graph := Model([product, op.relu(product)], [given]))
runtime.save_compiled(graph, file, "int8")
found, _ = runtime.in_openvino(spec, file, "int8")(weight)
print(has_bfloat16(CPU), (found - weight @ weight.T).abs().max().item(), conversions.folder_of(spec).name)
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], text=True)
    has_bfloat16, error, folder = printed.split()
    assert has_bfloat16 == "False"
    assert float(error) < 1.5  # of sums up to 256
    assert folder != conversions.folder_of(BUILT_IN["dinov2"]).name


@pytest.mark.parametrize("length", [50, -1], ids=["fixed", "any length"])
def test_8_bits_keep_every_token_beside_a_huge_token_and_a_huge_channel(length):
    from openvino import Core, Model
    from openvino import opset13 as op

    from eaan.encoders.quantisation import quantise

    random = np.random.default_rng(0)
    weight, tokens = random.normal(size=(32, 256)).astype(np.float32), random.normal(size=(1, 50, 256))
    tokens[0, 0] *= 1000
    tokens[..., 7], weight[:, 7] = 30, 0
    given = op.parameter([1, length, 256])
    quantise(graph := Model([op.matmul(op.gelu(given, "tanh"), weight, False, True)], [given]))
    tokens = torch.from_numpy(tokens).float()
    found = Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(tokens.numpy())[0]
    expected = F.gelu(tokens, approximate="tanh") @ torch.from_numpy(weight).T
    errors = (torch.from_numpy(found) - expected).norm(dim=2) / expected.norm(dim=2)
    assert 0.002 < errors.max() < 0.06


@pytest.mark.parametrize("resample", list(Image.Resampling))
@pytest.mark.parametrize("size", [(1000, 750), (100, 60), (1, 900)])
def test_a_photo_is_resized_as_pillow_does_it(resample, size):
    spec, photo = BUILT_IN["siglip2"], PHOTOS[0].resize(size)
    spec = spec.model_copy(update={"photo": spec.photo.model_copy(update={"resample": int(resample)})})
    found = PhotoEncoder(spec, runtime.Runtime(None, 1, 0, is_rounded=True)).prepare(photo).squashed
    expected = np.asarray(photo.resize((224, 224), resample), int)
    np.testing.assert_allclose(np.frombuffer(found, np.uint8), expected.ravel(), atol=2)
