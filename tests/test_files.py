"""Claiming a folder: we replace and delete what we wrote, and nothing else."""

import json
import os
import resource
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from eaan.errors import DiskFull, InUse, NotOurs
from eaan.experiments.cluster import Workers
from eaan.files import claim, discard, new_file, replacing, write_text
from eaan.manifest import Manifest


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_refusal_or_an_early_failure_changes_nothing(tmp_path):
    (tmp_path / "outcomes.json").write_text("mine")
    for kind, names, folder in (("run", None, ""), ("results", ["outcomes.json"], ""), ("run", None, "outcomes.json")):
        with pytest.raises(NotOurs), claim(tmp_path / folder, kind, names, overwrite=True):
            pass
    with pytest.raises(NotOurs), claim(tmp_path, "results", ["results.json"]):
        write_text(tmp_path / "outcomes.json", "ours")
    with pytest.raises(KeyError), claim(tmp_path / "new" / "run", "run"):
        raise KeyError
    assert tree(tmp_path) == {"outcomes.json": b"mine"}


def test_a_changed_file_is_the_users(tmp_path):
    for text in ("first", "second"):
        with claim(tmp_path, "figures"), pytest.raises(InUse):
            write_text(tmp_path / "kept" / "a.txt", text)
            write_text(tmp_path / "gone" / "b.txt", text)
            with claim(tmp_path, "figures"):
                pass
    (tmp_path / "kept" / "a.txt").write_text("edited")
    with pytest.raises(NotOurs, match="has been changed"), claim(tmp_path, "figures", ["kept/a.txt"]):
        pass
    write_text(tmp_path / "later.txt", "outside any claim")
    assert Manifest(tmp_path, "figures").remove() == len("second")
    assert set(tree(tmp_path)) == {"kept", "kept/a.txt", "later.txt"}


def test_inner_claims_go_with_the_outer_one_and_the_workspace_does_not(tmp_path, monkeypatch):
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    with claim(tmp_path, "results", []):
        for name in ("runs/one", "scratch/two"):
            with claim(tmp_path / name, "run"):
                write_text(tmp_path / name / "config.json", "{}")
        write_text(tmp_path / "home" / "jobs" / "job.json", "{}")
        with new_file(tmp_path / "report.html") as temporary:
            temporary.write_text("theirs")
        discard(tmp_path / "scratch")
        assert not (tmp_path / "scratch").exists()
    Manifest(tmp_path, "results").remove()
    assert {name for name, content in tree(tmp_path).items() if content} == {"home/jobs/job.json", "report.html"}


def test_workers_write_under_the_commands_claim(tmp_path):
    with claim(tmp_path / "out", "ablation"):
        list(Workers(2).run(partial(write_text, text="{}"), [tmp_path / "out" / "units" / "one.json"]))
    assert Manifest(tmp_path / "out", "ablation").remove() == 2
    assert tree(tmp_path) == {}


def test_a_manifest_reaches_nothing_outside_its_folder(tmp_path):
    (secret := tmp_path / "secret").write_text("mine")
    with claim(out := tmp_path / "out", "run"):
        write_text(out / "config.json", "{}")
    (out / "link").symlink_to(tmp_path)
    lines = [json.dumps([name, "any"]) for name in ("../secret", str(secret), "link/secret", "link")]
    with Manifest(out, "run").file.open("a") as file:
        file.write("\n".join(["", *lines, '["torn']))
    Manifest(out, "run").remove()
    assert (secret.read_text(), [path.name for path in out.iterdir()]) == ("mine", ["link"])


def test_a_named_file_is_new_unless_asked(tmp_path):
    (out := tmp_path / "labels.csv").write_text("mine")
    for path, overwrite in ((out, False), (tmp_path, True)):
        with pytest.raises(NotOurs), new_file(path, overwrite):
            pass
    with new_file(out, overwrite=True) as temporary:
        temporary.write_text("ours")
    assert tree(tmp_path) == {"labels.csv": b"ours"}


def test_safetensors_files_get_the_usual_mode_and_a_message_on_a_full_disk(tmp_path):
    def save(path: Path):
        with replacing(path) as temporary:
            save_file({"vectors": np.zeros(1 << 20)}, temporary)

    mask, limits = os.umask(0o027), resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        save(tmp_path / "saved")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 22, limits[1]))
        with pytest.raises(DiskFull, match="Free some space"):
            save(tmp_path / "saved")
    finally:
        os.umask(mask)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file.name, file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [("saved", 0o640)]
