"""An encoder from its spec and its files: its library's tower, and the preprocessing around any runtime."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eaan.encoders.base import Tower
from eaan.encoders.families import open_clip_models, timm_models, transformers_models
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.runtime import Runtime
from eaan.encoders.spec import EncoderSpec, Family, Modality
from eaan.encoders.text import TransformerEncoder
from eaan.errors import EaanError

TOWERS: dict[tuple[Modality, Family], Callable[[EncoderSpec, Path], Tower]] = {
    ("photo", "dinov2"): timm_models.dinov2,
    ("photo", "vgg19"): timm_models.vgg19,
    ("photo", "timm"): timm_models.any_model,
    ("photo", "transformers"): transformers_models.plain_photo,
    ("photo", "clip"): transformers_models.clip_photo,
    ("photo", "siglip"): transformers_models.siglip_photo,
    ("photo", "open_clip"): open_clip_models.photo_tower,
    ("text", "transformers"): transformers_models.text_tower,
    ("text", "clip"): transformers_models.text_tower,
    ("text", "siglip"): transformers_models.text_tower,
    ("text", "open_clip"): open_clip_models.text_tower,
}


@contextmanager
def named_on_failure(spec: EncoderSpec) -> Iterator[None]:
    try:
        yield
    except EaanError:
        raise
    except Exception as error:  # disk, memory and format errors of six libraries
        raise EaanError(f"The {spec.title} encoder ({spec.source}) could not be loaded: {error}") from error


def build_tower(spec: EncoderSpec, location: Path) -> Tower:
    from transformers import dynamic_module_utils
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    dynamic_module_utils.TIME_OUT_REMOTE_CODE = 0  # a library that calls transformers is refused such code, unasked
    return TOWERS[spec.modality, spec.family](spec, location).eval().requires_grad_(False)


def build_encoder(spec: EncoderSpec, location: Path, runtime: Runtime) -> PhotoEncoder | TransformerEncoder:
    if spec.modality == "photo":
        return PhotoEncoder(spec, runtime)
    library = open_clip_models if spec.family == "open_clip" else transformers_models
    return TransformerEncoder(spec, runtime, library.tokenizer(spec, location))
