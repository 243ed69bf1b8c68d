import errno
import os
import shutil
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from eaan.encoders.base import Encoded
from eaan.encoders.cache import cached
from eaan.encoders.cache_space import trim
from eaan.encoders.catalogue import resolve
from eaan.encoders.extraction import photo_features
from eaan.encoders.spec import EncoderSpec
from eaan.encoders.stacks import photo_stack
from eaan.errors import EaanError
from eaan.files import claim, file_digest, write_text
from eaan.home import cache_dir
from eaan.manifest import HIDDEN
from eaan.workspace.cache import cache_size
from eaan.workspace.runs import find_run

REF = EncoderSpec(kind="fake", family="timm", title="", revision="", pooled_dim=2, token_dim=3)


@pytest.fixture(autouse=True)
def filled_cache(tmp_path, monkeypatch):
    """With the keys 3, 1 and 2."""
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    features("312")
    return next(cache_dir().glob("features/*"))


def features(keys, during=lambda: None):
    """Check the records of these keys, each filled with a tenth of its number, and return those that were computed."""
    computed = []

    def compute(missing):
        for key in missing:
            computed.append(key)
            value, length = int(key) / 10, max(1, int(key))
            mask = torch.ones(1, length, dtype=torch.bool)
            yield Encoded(torch.full((1, 2), value), torch.full((1, length, 3), value), mask)
            during()

    found = cached(REF, "", list(keys), lambda key: max(1, int(key)), compute).take(slice(None))
    for key, whole, parts, mask in zip(keys, found.pooled, found.tokens, found.mask, strict=True):
        assert (torch.cat([whole.half(), parts[mask].flatten()]) == torch.tensor(int(key) / 10).half()).all()
    return "".join(computed)


def test_a_filled_cache_is_still_used():
    assert features("3124") == "4"


def test_a_record_of_true_zeros_is_computed_once():
    assert (features("0"), features("0")) == ("0", "")


@pytest.mark.parametrize(("kept_bytes", "lost"), [(None, "312"), (0, "312"), (25, "12"), (47, "2")])
def test_lost_values_are_extracted_again(filled_cache, kept_bytes, lost):
    file = filled_cache / "values.f16"
    file.unlink() if kept_bytes is None else os.truncate(file, kept_bytes)
    assert features("4") == "4"
    assert (features("3124"), features("3124")) == (lost, "")


def test_values_that_turned_to_zeros_are_extracted_again(filled_cache):
    (filled_cache / "values.f16").write_bytes(bytes(48))
    assert features("312") == "312"


def test_values_cut_off_during_an_extraction_are_never_returned(filled_cache):
    with pytest.raises(EaanError, match="was changed while"):
        features("3145", lambda: os.truncate(filled_cache / "values.f16", 0))
    assert "3" in features("3145")


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: b"x" * 5000, lambda data: data[:4096] + b"x" * 8192])
def test_a_damaged_index_heals(filled_cache, damage):
    index = filled_cache / "index.sqlite"
    index.write_bytes(damage(index.read_bytes()))
    assert (features("213"), features("213")) == ("213", "")


@pytest.mark.parametrize("call", ["posix_fallocate", "fsync"])
def test_a_full_disk_gets_a_message_and_loses_nothing(monkeypatch, call):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(EaanError, match=r"No space left on device\. Free some"):
        patch.setattr(os, call, full, raising=False)
        features("34")
    assert features("3124") == "4"


def test_a_full_index_gets_a_message(monkeypatch):
    def small(*arguments, connect=sqlite3.connect, **options):
        (index := connect(*arguments, **options)).execute("PRAGMA max_page_count = 3")
        return index

    monkeypatch.setattr(sqlite3, "connect", small)
    with pytest.raises(EaanError, match="disk is full"):
        features([str(number) for number in range(2000)])


@pytest.mark.parametrize("emulated", [True, False])
def test_a_file_system_that_cannot_allocate(monkeypatch, emulated):
    fcntl = pytest.importorskip("fcntl")

    def allocate(descriptor, offset, length):
        """glibc emulates it, but only on a file that it can read, and write at any place. musl does not."""
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        if not emulated or flags & os.O_APPEND or flags & os.O_ACCMODE != os.O_RDWR:
            raise OSError(errno.EBADF if emulated else errno.EOPNOTSUPP, "refused")
        os.ftruncate(descriptor, offset + length)

    monkeypatch.setattr(os, "posix_fallocate", allocate, raising=False)
    assert features("34") == "4"


def test_a_photo_replaced_during_extraction_is_not_stored_under_its_old_digest(small, tmp_path):
    ref, (first, second), path = resolve("dinov2", "photo"), small.photos[:2], tmp_path / "photo.jpg"
    shutil.copy(first.path, path)
    photo = replace(first, path=path, digest=file_digest(path))
    with pytest.raises(EaanError, match=r"photo\.jpg changed"):
        photo_features(ref, [photo], lambda *report: shutil.copy(second.path, path))
    one, other = photo_features(ref, [first, second]).pooled()
    assert torch.cosine_similarity(one, other, dim=0) < 0.99


def test_clearing_removes_all_that_we_wrote_and_nothing_else(cli, filled_cache, tmp_path):
    shutil.rmtree(cache_dir() / HIDDEN)  # as in a cache of 0.2.0
    ours = ["photos-1.sqlite", "built-in-gallery/.lock", f"built-in-gallery/{'a' * 12}-{'b' * 24}.safetensors"]
    theirs = ["notes.txt", "photos-2024.sqlite", "features/mine/values.f16", "built-in-gallery/mine.safetensors"]
    theirs += [f"features/{filled_cache.name}/notes.txt", "../runs/mine/config.json", "../../elsewhere/values.f16"]
    for name in ours + theirs:
        (cache_dir() / name).parent.mkdir(parents=True, exist_ok=True)
        (cache_dir() / name).write_text("abc")
    links = {"photos-2.sqlite": "notes.txt", "link": tmp_path / "elsewhere", "dead": "nowhere"}
    links[f"features/dinov2-{'0' * 12}"] = tmp_path / "elsewhere"
    for name, target in links.items():
        (cache_dir() / name).symlink_to(target)
    size = 9 + 48 + (filled_cache / "index.sqlite").stat().st_size
    assert cache_size() == cli("cache", "clear", "--json")["freed_bytes"] == size
    assert cache_size() == 0
    assert not any((cache_dir() / name).exists() for name in ours)
    assert all((cache_dir() / name).read_text() == "abc" for name in theirs)
    assert all((cache_dir() / name).is_symlink() for name in links)


def test_a_cache_that_is_a_link_to_another_disk_is_emptied_and_stays_a_link(cli, tmp_path):
    cache_dir().rename(tmp_path / "disk")
    cache_dir().symlink_to(tmp_path / "disk")
    assert cli("cache", "clear", "--json")["freed_bytes"] > 0
    assert cache_dir().is_symlink() and list((tmp_path / "disk").iterdir()) == []


def used_by(folder, keys):
    with claim(folder, "run"):
        write_text(folder / "config.json", "{}")
        return features(keys)


def test_a_removed_items_records_and_a_killed_jobs_room_are_given_back(filled_cache, tmp_path):
    def killed():
        raise KeyboardInterrupt

    assert (used_by(tmp_path / "removed", "145"), used_by(tmp_path / "kept", "56")) == ("45", "6")
    with pytest.raises(KeyboardInterrupt):
        features("789", killed)
    shutil.rmtree(tmp_path / "removed")
    assert trim() == 2 * sum(2 + 3 * length for length in (4, 8, 9))
    assert (features("1235674"), trim()) == ("4", 0)


def test_past_the_limit_the_least_recently_used_go_but_never_the_latest_items(tmp_path, monkeypatch):
    used_by(tmp_path / "old", "4"), used_by(tmp_path / "latest", "56"), used_by(tmp_path / "latest", "7")
    monkeypatch.setenv("EAAN_CACHE_GB", str(2 * (6 + 3 * 18 + 14 + 1) / 1e9))
    trim()
    assert used_by(tmp_path / "latest", "45671") == "1"
    used_by(tmp_path / "next", "89")
    monkeypatch.setenv("EAAN_CACHE_GB", "0")
    trim()
    assert features("8945") == "45"


def test_no_record_moves_while_it_is_read(monkeypatch):
    monkeypatch.setenv("EAAN_CACHE_GB", "0")
    held = cached(REF, "", ["2"], int, None).select(slice(1))
    assert trim() == 0
    del held
    assert (trim(), features("2")) == (48, "2")


def test_photos_that_would_not_fit_are_refused_before_any_encoder_runs(small, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=215_000_000))  # room for DINOv2's
    monkeypatch.setattr("eaan.encoders.extraction.photo_encoder", lambda spec: pytest.fail("an encoder ran"))
    with pytest.raises(EaanError, match=r"need 27\.3 MB .* 215\.0 MB is free"):
        photo_stack(find_run("default").config.encoders, small.photos)
