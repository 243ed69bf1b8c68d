"""Encoders converted for OpenVINO: once a machine, and kept in the model hub's cache, beside their weights."""

import logging
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import constants

from eaan.device import best_device
from eaan.encoders.runtime import Arithmetic, asked_precision, processor
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec
from eaan.files import Stored, digest

RECIPE = 3  # raise this when a conversion would come out differently
RECORD, MODEL = "conversion.json", "model.blob"
POOLING = "pooling.blob"  # an anchor's photo tower again, without the work that only its regions need
LEAST_BYTES = 20_000_000  # a smaller model is done in PyTorch before a conversion would have started

_known: dict[Path, "Conversion"] = {}


class Conversion(Stored):
    arithmetic: Arithmetic | None = None  # None: the model stays in PyTorch
    why_not: str = ""


@cache
def _environment() -> list[object]:
    return [RECIPE, version("openvino"), *processor()]


def folder_of(spec: EncoderSpec) -> Path:
    return Path(constants.HF_ASSETS_CACHE) / "eaan" / f"{spec.kind}-{digest([spec.key, *_environment()])[:12]}"


def stored_conversion(folder: Path) -> Conversion | None:
    """None until it is made, and where its files have been lost."""
    if not (folder / RECORD).exists():
        return None
    conversion = Conversion.read(folder / RECORD)
    return conversion if not conversion.arithmetic or (folder / MODEL).exists() else None


def conversion_of(spec: EncoderSpec) -> Conversion:
    """It is made first, if need be."""
    if not _wanted(spec):
        return Conversion()
    convert([spec])
    return _known[folder_of(spec)]


def _wanted(spec: EncoderSpec) -> bool:
    return spec.family != "glove" and best_device().type == "cpu" and not asked_precision()


def convert(specs: Iterable[EncoderSpec]) -> None:
    """In another process, so that this one never holds the float32 weights, nor imports their library."""
    unknown = [spec for spec in specs if _wanted(spec) and folder_of(spec) not in _known]
    waiting = [spec for spec in unknown if not stored_conversion(folder_of(spec)) and _is_large(spec)]
    waiting.sort(key=lambda spec: spec.modality == "photo")  # a table of tokens needs the most memory, so it goes first
    if waiting:
        titles = ", ".join(dict.fromkeys(spec.title for spec in waiting))
        print(f"Converting {titles} for this processor. This happens once.", file=sys.stderr)
        arguments = [part for spec in waiting for part in (spec.model_dump_json(), str(folder_of(spec)))]
        command = [sys.executable, "-P", "-m", "eaan.encoders.converter", *arguments]
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        failure = ended.stderr.strip().rpartition("\n")[2] or "the conversion was stopped, perhaps for want of memory"
    for spec in unknown:
        conversion = stored_conversion(folder_of(spec)) or Conversion()
        if spec in waiting and not conversion.arithmetic:
            logging.getLogger("eaan").warning(f"{spec.title} runs in PyTorch: {conversion.why_not or failure}")
        _known[folder_of(spec)] = conversion


def _is_large(spec: EncoderSpec) -> bool:
    location = location_of(spec)
    return sum(file.stat().st_size for file in [location / name for name in spec.files] or [location]) >= LEAST_BYTES
