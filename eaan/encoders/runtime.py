"""How a tower is run on this machine. Pages, jobs and the API all compute features through this.

On a CPU that is OpenVINO, from a converted copy. A GPU uses PyTorch, and so does a model that will not convert.
"""

import mmap
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from eaan.device import CPU, best_device, device_lock, has_bfloat16
from eaan.encoders.base import Tower
from eaan.encoders.spec import EncoderSpec
from eaan.errors import EaanError

Precision = Literal["float32", "bfloat16"]
Arithmetic = Literal["int8", "bfloat16", "float32"]
BATCH = 128
MANY = 12  # batches, from which each core takes its own, as that is faster than sharing each
MOST_STREAMS = 8
Batch = tuple[Tensor, ...]  # a tower's inputs
_IMPORTERS = ThreadPoolExecutor(2, "importers")

os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # or importing OpenVINO reports to Intel
if "ONEDNN_MAX_CPU_ISA" in os.environ:  # OpenVINO fails to compile unless its own limit is the same
    os.environ.setdefault("OV_CPU_MAX_ISA", os.environ["ONEDNN_MAX_CPU_ISA"])


def asked_precision() -> str:
    """Where `EAAN_PRECISION` is set, PyTorch runs every encoder in it."""
    asked = os.environ.get("EAAN_PRECISION", "")
    if asked and asked not in get_args(Precision):
        raise EaanError(f"EAAN_PRECISION is {asked!r}. Set it to float32 or bfloat16, or unset it.")
    return asked


def is_sentence_encoder(spec: EncoderSpec) -> bool:
    """Its inputs are short and of any length, so it gains more from float32 batches than from coarser arithmetic."""
    return spec.modality == "text" and spec.family in ("transformers", "glove")


def fastest_precision(device: torch.device = CPU) -> Precision:
    return "bfloat16" if has_bfloat16(device) else "float32"


def torch_precision(spec: EncoderSpec) -> Precision:
    if is_sentence_encoder(spec) or asked_precision() == "float32":
        return "float32"
    return "bfloat16" if asked_precision() else fastest_precision(best_device())


@dataclass
class Runtime:
    """Inputs and outputs are on the CPU, and the outputs in float32."""

    compute: Callable[[list[Batch]], list[tuple[Tensor, Tensor]]]  # of some batches
    batch: int
    bytes: int  # of the weights
    is_rounded: bool = False  # so that a pixel's last bit is lost in its own noise
    start: Callable[[], object] = lambda: None  # get ready for a few inputs, while the caller goes on
    pooled_only: "Runtime | None" = None  # faster, where the tokens are not wanted

    @torch.no_grad()
    @device_lock()
    def __call__(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        batches = list(zip(*(tensor.split(self.batch) for tensor in inputs), strict=True))
        pooled, tokens = zip(*self.compute(batches), strict=True)
        return torch.cat(pooled), torch.cat(tokens)


def cpu_batch(arithmetic: Arithmetic, spec: EncoderSpec) -> int:
    """Coarse arithmetic rounds differently in each size of batch, and a vector must not depend on that."""
    return BATCH if arithmetic == "float32" and spec.modality == "text" else 1


def in_torch(spec: EncoderSpec, tower: Tower, precision: Precision) -> Runtime:
    device, dtype = best_device(), getattr(torch, precision)
    tower.to(dtype).to(device)

    def compute(inputs: Batch) -> tuple[Tensor, Tensor]:
        moved = [tensor.to(device) for tensor in inputs]
        pooled, tokens = tower(*(tensor.to(dtype) if tensor.is_floating_point() else tensor for tensor in moved))
        return pooled.cpu().float(), tokens.cpu().float()

    batch = cpu_batch(precision, spec) if device.type == "cpu" else BATCH
    return Runtime(
        lambda batches: list(map(compute, batches)), batch, sum(weight.nbytes for weight in tower.parameters())
    )


@cache
def processor() -> list[object]:
    """What a compiled model depends on. Virtual machines of different kinds can have the same name."""
    from openvino import Core

    named = [Core().get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    return [*named, os.environ.get("OV_CPU_MAX_ISA"), has_bfloat16(CPU), torch.cpu._is_vnni_supported()]


def _options(arithmetic: Arithmetic, streams: int = 1) -> dict[str, object]:
    precision = fastest_precision() if arithmetic == "int8" else arithmetic  # of what lies between the 8-bit layers
    return {
        "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "NUM_STREAMS": str(streams),
        "ENABLE_CPU_PINNING": False,  # or two processes would pin themselves to the same cores
    }


def save_compiled(graph: Any, file: Path, arithmetic: Arithmetic) -> None:
    """For this processor, which then loads it in a third of the time that compiling takes."""
    from openvino import Core

    file.write_bytes(Core().compile_model(graph, "CPU", _options(arithmetic)).export_model().getbuffer())


def in_openvino(spec: EncoderSpec, file: Path, arithmetic: Arithmetic) -> Runtime:
    """The weights are mapped from the file, so a table of tokens takes memory only for the rows that are read."""
    import openvino

    threads = torch.get_num_threads()
    with file.open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_COPY)  # never written, but a tensor must allow it
    blob = openvino.Tensor(np.frombuffer(mapped, np.uint8), shared_memory=True)

    @cache
    def loading(streams: int) -> Future[Any]:
        return _IMPORTERS.submit(openvino.Core().import_model, blob, "CPU", _options(arithmetic, streams))

    def compute(batches: list[Batch]) -> list[tuple[Tensor, Tensor]]:
        """From this thread alone: OpenVINO's bindings can deadlock if two threads pass their first arrays at once."""
        loaded = loading(min(threads, MOST_STREAMS) if len(batches) >= MANY else 1)
        if loaded.exception():  # such as for want of memory, so the next call tries again
            loading.cache_clear()
        model = loaded.result()
        requests = [model.create_infer_request() for _ in batches]
        for request, inputs in zip(requests, batches, strict=True):
            request.start_async([tensor.contiguous().numpy() for tensor in inputs])
        for request in requests:
            request.wait()
        if sys.platform != "win32":  # it has the layers' weights in a layout of its own, so these need not stay
            mapped.madvise(mmap.MADV_DONTNEED)
        outputs = (request.results for request in requests)
        return [(torch.from_numpy(output[0]), torch.from_numpy(output[1])) for output in outputs]

    return Runtime(
        compute, cpu_batch(arithmetic, spec), file.stat().st_size, arithmetic != "float32", lambda: loading(1)
    )
