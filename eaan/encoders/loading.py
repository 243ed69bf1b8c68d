"""Loading an encoder once a process, within a bound on memory, or saying why it cannot be loaded."""

import gc
from collections import OrderedDict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from eaan.device import device_lock
from eaan.encoders import conversions
from eaan.encoders.building import build_encoder, build_tower, named_on_failure
from eaan.encoders.downloads import fetch_all
from eaan.encoders.families.glove import GloveEncoder
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.runtime import in_openvino, in_torch, torch_precision
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec
from eaan.encoders.text import TextEncoder
from eaan.progress import Progress, quiet

KEPT_BYTES = 550_000_000  # of weights, which the default's fit in; the four encoders of the latest run always stay

_loaded: OrderedDict[str, PhotoEncoder | TextEncoder] = OrderedDict()  # least recently used first


def prepare(specs: Iterable[EncoderSpec], progress: Progress = quiet) -> None:
    """Download and convert all that these encoders need, before any of them starts its work."""
    specs = list(specs)
    fetch_all([spec.hub_files for spec in specs if spec.hub_files], progress)
    conversions.convert(specs)


def start_loading(specs: Iterable[EncoderSpec]) -> None:
    """Side by side, where each would otherwise load in turn, at its first use."""
    for spec in specs:
        if spec.family != "glove":
            _encoder(spec).runtime.start()


def runtime_name(spec: EncoderSpec) -> str:
    return "OpenVINO" if conversions.conversion_of(spec).arithmetic else "PyTorch"


def features_key(spec: EncoderSpec) -> str:
    """What an encoder's features depend on, on this machine."""
    arithmetic = conversions.conversion_of(spec).arithmetic
    precision = f"{arithmetic} by recipe {conversions.RECIPE}" if arithmetic else torch_precision(spec)
    return f"{spec.key} {runtime_name(spec)}, {precision}"


def photo_encoder(spec: EncoderSpec) -> PhotoEncoder:
    return _encoder(spec)


def text_encoder(spec: EncoderSpec) -> TextEncoder:
    return _encoder(spec)


def _encoder(spec: EncoderSpec) -> Any:
    key = features_key(spec)
    if key not in _loaded:
        location_of(spec)  # downloads outside the lock, so that other encoders work meanwhile
    with device_lock():
        if key not in _loaded:
            _loaded[key] = _load(spec, location_of(spec))
        _loaded.move_to_end(key)
        while len(_loaded) > 4 and sum(encoder.bytes for encoder in _loaded.values()) > KEPT_BYTES:  # a run has four
            _loaded.popitem(last=False)
            gc.collect()  # a module's hooks can refer back to it
        return _loaded[key]


def _load(spec: EncoderSpec, location: Path) -> PhotoEncoder | TextEncoder:
    arithmetic = conversions.conversion_of(spec).arithmetic
    with named_on_failure(spec):
        if spec.family == "glove":
            return GloveEncoder(location)
        if arithmetic:
            folder = conversions.folder_of(spec)
            runtime = in_openvino(spec, folder / conversions.MODEL, arithmetic)
            if (folder / conversions.POOLING).exists():
                runtime.pooled_only = in_openvino(spec, folder / conversions.POOLING, arithmetic)
        else:
            runtime = in_torch(spec, build_tower(spec, location), torch_precision(spec))
        return build_encoder(spec, location, runtime)
