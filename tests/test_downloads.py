import hashlib
import random
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest
from huggingface_hub import constants

from eaan.encoders import loading
from eaan.encoders.catalogue import resolve
from eaan.encoders.downloads import HubFiles, fetch, fetch_all, list_repository, missing
from eaan.errors import EaanError
from tests.mock_hub import COMMIT, running_hub, socks_proxy

WEIGHTS = random.Random(0).randbytes(4 * 2**20)
SMALL = HubFiles("some/small", COMMIT, ("model.safetensors",), "Small")
LARGE = HubFiles("some/large", COMMIT, ("pooling/config.json", "model.safetensors", "tokenizer.json"), "Large")
DINOV2, SIGLIP2 = resolve("dinov2", "photo"), resolve("siglip2", "photo")
MINILM, SIGLIP2_TEXT = resolve("minilm", "text"), resolve("siglip2-text", "text")


def aim_client(monkeypatch, url):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
    huggingface_hub.close_session()  # it holds the proxies that were set when it opened


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """With the client's own timeouts at hours, and Xet allowed."""
    with running_hub() as hub:
        hub.files = {"model.safetensors": WEIGHTS, "tokenizer.json": bytes(10**6)}
        hub.files |= {"config.json": b"{}", "pooling/config.json": b"[]"}
        settings = {"HF_HUB_ETAG_TIMEOUT": 99999, "HF_HUB_DOWNLOAD_TIMEOUT": 99999, "HF_HUB_DISABLE_XET": False}
        settings |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        aim_client(monkeypatch, hub.environment["HF_ENDPOINT"])
        yield hub
        huggingface_hub.close_session()


@pytest.fixture
def fake_encoders(monkeypatch):
    """The kinds that were built, in order."""
    built = []

    def build(ref, location):
        built.append(ref.kind)
        return SimpleNamespace(kind=ref.kind, bytes=loading.KEPT_BYTES // 4)

    monkeypatch.setenv("EAAN_PRECISION", "float32")  # so nothing is converted
    monkeypatch.setattr(loading, "_load", build)
    monkeypatch.setattr(loading, "_loaded", OrderedDict())
    return built


def test_small_models_come_first_and_nothing_comes_twice(hub, capsys):
    wanted, reports = [LARGE, LARGE._replace(names=("model.safetensors",)), SMALL], []
    fetch_all(wanted, lambda *report: reports.append(report))
    assert [repository for repository, *_ in hub.requests] == ["some/small", *["some/large"] * 3]
    assert "Downloading Small, Large (9 MB)" in capsys.readouterr().err
    assert reports[0] == ("Downloading Small (MB)", 0, 9) and reports[-1] == ("Downloading Large (MB)", 9, 9)
    assert missing(wanted) == []
    hub.files.clear()
    assert (fetch(LARGE) / "model.safetensors").read_bytes() == WEIGHTS
    assert capsys.readouterr().err == ""
    assert (constants.HF_HUB_DOWNLOAD_TIMEOUT, constants.HF_HUB_DISABLE_XET) == (99999, False)


def test_a_dropped_or_silent_connection_goes_on_from_the_same_byte(hub, monkeypatch):
    monkeypatch.setenv("EAAN_DOWNLOAD_TIMEOUT", "8")
    hub.faults["some/small"], done = ["drop", "stall"], set()
    folder = fetch(SMALL, lambda stage, megabytes, total: done.add(megabytes))
    assert [start for *_, start in hub.requests] == [0, 2 * 2**20, 3 * 2**20]
    assert done == {0, 1, 2, 3, 4}
    assert (folder / "model.safetensors").read_bytes() == WEIGHTS


def test_a_silent_hub_gets_a_message(hub, monkeypatch):
    monkeypatch.setenv("EAAN_DOWNLOAD_TIMEOUT", "1")
    hub.faults["some/small"] = ["silent"]
    with pytest.raises(EaanError, match=r"Small \(some/small\) could not be downloaded. Nothing arrived for 1 s"):
        fetch(SMALL)
    assert missing([SMALL]) == [SMALL]


@pytest.mark.parametrize(("status", "advice"), [(401, "private"), (403, "gated"), (404, "no such"), (429, "too many")])
def test_a_refusal_is_named_as_one(hub, status, advice):
    hub.faults["some/small"] = [status, status]
    for ask in (lambda: fetch(SMALL), lambda: list_repository("some/small")):
        with pytest.raises(EaanError, match=rf"The hub refused it \({status}\).*{advice}") as refusal:
            ask()
        assert "connection" not in str(refusal.value)


def test_a_repository_is_listed_by_the_hub_or_else_from_its_copy(hub, monkeypatch):
    assert list_repository("some/large") == (COMMIT, list(hub.files))
    fetch(LARGE)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert list_repository("some/large") == list_repository("some/large", COMMIT) == (COMMIT, sorted(LARGE.names))
    for absent in (("some/small",), ("some/large", "v2")):
        with pytest.raises(EaanError, match="HF_HUB_OFFLINE is set"):
            list_repository(*absent)


def test_a_socks_proxy_carries_the_download(hub, monkeypatch):
    with socks_proxy(hub) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        aim_client(monkeypatch, "http://hub.invalid")  # a name that only the proxy knows
        assert (fetch(SMALL) / "model.safetensors").read_bytes() == WEIGHTS


def test_what_a_stopped_download_left_is_removed(hub, tmp_path):
    blobs = tmp_path / "hub" / "models--some--small" / "blobs"
    blobs.mkdir(parents=True)
    abandoned, other = (blobs / f"{etag}.0123abcd.incomplete" for etag in (hashlib.sha256(WEIGHTS).hexdigest(), "abc"))
    abandoned.touch(), other.touch()
    fetch(SMALL)
    assert list(blobs.glob("*.incomplete")) == [other]


def test_a_small_encoder_does_not_wait_for_a_large_one(hub, fake_encoders, until):
    hub.faults[SIGLIP2.repository] = ["stall"]
    with ThreadPoolExecutor() as threads:
        large = threads.submit(loading.photo_encoder, SIGLIP2)
        until(lambda: hub.requests)
        assert loading.photo_encoder(DINOV2).kind == "dinov2"
        assert not large.done()
        hub.release.set()
        assert large.result().kind == "siglip2"


def test_the_encoders_in_memory_are_bounded(fake_encoders, monkeypatch):
    monkeypatch.setattr(loading, "location_of", lambda spec: None)
    default = [SIGLIP2, SIGLIP2_TEXT, DINOV2, MINILM]
    for spec in default * 2:
        loading.photo_encoder(spec)
    assert fake_encoders == [spec.kind for spec in default]
    loading.photo_encoder(resolve("siglip", "photo"))
    loading.text_encoder(resolve("siglip-text", "text"))
    assert [encoder.kind for encoder in loading._loaded.values()] == ["dinov2", "minilm", "siglip", "siglip-text"]
