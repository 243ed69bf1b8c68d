"""Which device computes, in what precision, and for one thread at a time."""

import logging
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController

from eaan.errors import EaanError

CPU = torch.device("cpu")
_IN_USE = threading.RLock()


@contextmanager
def device_lock() -> Iterator[None]:
    """Hold the device, from the first copy to it until the results are back on the CPU. A thread may nest this.

    Two threads on MPS abort the process (pytorch/pytorch#197805). On a CPU, taking turns bounds the memory in use.
    """
    with _IN_USE:
        yield


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For NumPy's products between passes of an encoder. OpenBLAS's idle threads would spin on the encoder's cores."""
    with device_lock(), _thread_pools().limit(limits=1, user_api="blas"):  # the limit is the whole process's
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def best_device() -> torch.device:
    """CUDA or MPS where it is present and works, unless `EAAN_DEVICE` names another device."""
    return _choose(os.environ.get("EAAN_DEVICE", ""))[0]


def device_title() -> str:
    device = best_device()
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return "the CPU" if device == CPU else f"the GPU ({device.type.upper()})"


def device_warning() -> str:
    """Why the machine's GPU is not used, or nothing."""
    return _choose(os.environ.get("EAAN_DEVICE", ""))[1]


@cache
def _choose(name: str) -> tuple[torch.device, str]:
    if name:
        if problem := _problem(name):
            raise EaanError(f"EAAN_DEVICE is {name!r}, which cannot be used: {problem}. Unset it, or set it to cpu.")
        return torch.device(name), ""
    accelerator = torch.accelerator.current_accelerator(check_available=True) or CPU
    if accelerator == CPU and _has_nvidia_card():  # torch was built without CUDA, or for a newer driver
        accelerator = torch.device("cuda")
    if problem := _problem(accelerator):
        warning = (
            f"Using the CPU, because torch {torch.__version__} cannot compute on this machine's GPU: {problem}. "
            "To use the GPU, install a build of torch that supports it."
        )
        logging.getLogger("eaan").warning(warning)
        return CPU, warning
    return accelerator, ""


def _has_nvidia_card() -> bool:
    """Whether the driver lists one that the user has not hidden."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        return subprocess.run(["nvidia-smi", "-L"], capture_output=True, timeout=10).stdout.startswith(b"GPU")
    except (OSError, subprocess.TimeoutExpired):
        return False


def _problem(device: torch.device | str) -> str:
    """A card that this build of torch has no code for is reported as available, and fails at its first sum."""
    try:
        with device_lock():
            torch.ones(2, device=device).sum().item()
    except Exception as error:  # each backend has its own: RuntimeError, AssertionError, ImportError
        return str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or type(error).__name__
    return ""


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    is_native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return is_native and torch.ops.mkldnn._is_mkldnn_bf16_supported()  # which heeds ONEDNN_MAX_CPU_ISA


def autocast(device: torch.device | str) -> torch.autocast:
    device = torch.device(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
