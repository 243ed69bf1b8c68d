"""Loading an encoder once a process, within a bound on memory, or saying why it cannot be loaded."""

import gc
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from eaan.device import device_lock
from eaan.encoders.base import Tower
from eaan.encoders.families import open_clip_models, timm_models, transformers_models
from eaan.encoders.families.glove import GloveEncoder
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.runtime import precision
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec, Family
from eaan.encoders.text import TextEncoder, TextTower, TransformerEncoder
from eaan.errors import EaanError

KEPT_BYTES = 1_800_000_000  # of weights: SigLIP 2's towers and the small encoders fit together, in either precision
PHOTO_TOWERS: dict[Family, Callable[[EncoderSpec, Path], Tower]] = {
    "dinov2": timm_models.dinov2,
    "vgg19": timm_models.vgg19,
    "timm": timm_models.any_model,
    "transformers": transformers_models.plain_photo,
    "clip": transformers_models.clip_photo,
    "siglip": transformers_models.siglip_photo,
    "open_clip": open_clip_models.photo_tower,
}
TEXT_TOWERS: dict[Family, Callable[[EncoderSpec, Path], TextTower]] = {
    "transformers": transformers_models.text_tower,
    "clip": transformers_models.text_tower,
    "siglip": transformers_models.text_tower,
    "open_clip": open_clip_models.text_tower,
}

_loaded: OrderedDict[str, PhotoEncoder | TextEncoder] = OrderedDict()  # least recently used first


def features_key(spec: EncoderSpec) -> str:
    """What an encoder's features depend on, on this machine."""
    return f"{spec.key} {precision(spec)}"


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
    from transformers import dynamic_module_utils
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0  # a library that calls transformers is refused such code, unasked
    try:
        if spec.family == "glove":
            return GloveEncoder(location)
        if spec.modality == "photo":
            return PhotoEncoder(spec, PHOTO_TOWERS[spec.family](spec, location))
        return TransformerEncoder(spec, TEXT_TOWERS[spec.family](spec, location))
    except EaanError:
        raise
    except Exception as error:  # disk, memory and format errors of five libraries
        raise EaanError(f"The {spec.title} encoder ({spec.source}) could not be loaded: {error}") from error
