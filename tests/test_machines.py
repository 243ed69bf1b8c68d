"""What differs on other people's machines, each difference imitated here."""

import errno
import io
import os
import shutil
import subprocess
import sys
import threading
import tomllib
from functools import cache
from pathlib import Path

import pytest
import torch
from packaging.requirements import Requirement

from eaan import device, files
from eaan.cli import main
from eaan.encoders.runtime import Runtime
from eaan.errors import EaanError
from eaan.home import APP_ROOT


def test_a_gpu_that_cannot_compute_gives_way_to_the_cpu(monkeypatch, caplog):
    def ones(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for ...")

    monkeypatch.delenv("EAAN_DEVICE")
    monkeypatch.setattr(device, "_choose", cache(device._choose.__wrapped__))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("cuda"))
    monkeypatch.setattr(torch, "ones", ones)
    assert device.best_device() == device.best_device() == device.CPU
    assert caplog.messages == [device.device_warning()]
    assert "Using the CPU" in caplog.text and "no kernel image" in caplog.text


@pytest.mark.parametrize(("visible", "told"), [("0", True), ("", False)])
def test_a_gpu_that_torch_does_not_see_is_named(monkeypatch, tmp_path, visible, told):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: An imitation'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.delenv("EAAN_DEVICE")
    monkeypatch.setattr(device, "_choose", cache(device._choose.__wrapped__))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: None)
    monkeypatch.setattr(device, "_problem", lambda one: "" if one == device.CPU else "Torch not compiled with CUDA")
    assert device.device_title() == "the CPU"
    assert ("not compiled with CUDA" in device.device_warning()) == told


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta"])
def test_a_bad_device_gets_a_message(monkeypatch, name):
    monkeypatch.setenv("EAAN_DEVICE", name)
    with pytest.raises(EaanError, match=f"EAAN_DEVICE is '{name}', which cannot be used"):
        device.best_device()


def test_an_encoder_waits_for_its_turn_on_the_device():
    encoding = threading.Event()
    runtime = Runtime(lambda batches: encoding.set() or batches, batch=1, bytes=0)
    other = threading.Thread(target=runtime, args=(torch.ones(1, 1), torch.ones(1, 1)))
    with device.device_lock():
        other.start()
        assert not encoding.wait(0.5)
    other.join()
    assert encoding.is_set()


@pytest.mark.parametrize("method", ["replace", "read_bytes"])
def test_on_windows_a_writer_and_a_reader_wait_for_each_other(monkeypatch, tmp_path, method):
    refusals, real = [PermissionError(errno.EACCES, "Access is denied")] * 3, getattr(Path, method)

    def in_use(*arguments):
        if refusals:
            raise refusals.pop()
        return real(*arguments)

    monkeypatch.setattr(files, "_WINDOWS", True)
    monkeypatch.setattr(Path, method, in_use)
    files.Stored().write(tmp_path / "job.json")
    assert files.Stored.read(tmp_path / "job.json") == files.Stored()
    assert refusals == []


def test_a_full_disk_gets_a_message_and_keeps_the_earlier_file(tmp_path):
    files.write_text(tmp_path / "kept", "earlier")
    with (
        pytest.raises(EaanError, match="kept could not be written: No space"),
        files.replacing(tmp_path / "kept") as new,
    ):
        new.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_redirected_output_is_utf_8_whatever_the_code_page(monkeypatch, tmp_path):
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "σ"))
    monkeypatch.setattr(sys, "argv", ["eaan", "cache", "clear"])
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252", write_through=True))
    with pytest.raises(SystemExit) as ending:
        main()
    assert not ending.value.code
    assert "σ" in written.getvalue().decode()


def test_the_app_starts_in_the_commands_own_process(cli, monkeypatch, tmp_path):
    folder, started = tmp_path / "My Documents", []
    monkeypatch.setattr("eaan.ui.server.APP_ROOT", folder)
    monkeypatch.setattr(os, "execv", lambda *arguments: pytest.fail("Windows would split the path"))
    monkeypatch.setattr("streamlit.web.cli._main_run", lambda file, args, flag_options: started.append((file, args)))
    folder.mkdir(), (folder / "app.py").touch()
    cli("app", "--read-only")
    assert started == [(str(folder / "app.py"), ("--read-only",))]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (f'exec {sys.executable} -c "import sys; sys.version_info = (3, 9, 6); $2"', "needs Python 3.11"),
        ('if [ "$1" = -m ]; then mkdir -p .venv/bin; touch .venv/bin/python; exit 1; fi', "venv module"),
    ],
)
def test_make_under_an_unfit_python_says_so_and_leaves_nothing(tmp_path, script, message):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(APP_ROOT / name, tmp_path)
    (tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "python").chmod(0o755)
    made = subprocess.run(["make", "run", "PYTHON=./python"], cwd=tmp_path, capture_output=True, text=True)
    assert made.returncode and message in made.stderr
    assert not (tmp_path / ".venv").exists()


def test_every_dependency_has_a_floor():
    project = tomllib.loads((APP_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = project["dependencies"] + [line for extra in project["optional-dependencies"].values() for line in extra]
    versions = {requirement.name: requirement.specifier for requirement in map(Requirement, lines)}
    assert [name for name, allowed in versions.items() if "0" in allowed] == []
    assert "11.2.1" not in versions["pillow"] and "6.0.0" not in versions["optuna"]
