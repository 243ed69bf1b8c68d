"""The spec of any `hf:`, `timm:` or `open_clip:` model, from its own configuration and one trial pass."""

from PIL import Image

from eaan.encoders.catalogue import without_words
from eaan.encoders.families import open_clip_models, timm_models, transformers_models
from eaan.encoders.loading import photo_encoder, text_encoder
from eaan.encoders.sources import UnfitModel, location_of
from eaan.encoders.spec import EncoderPair, EncoderSpec, Modality
from eaan.errors import EaanError
from eaan.progress import Progress

DESCRIBERS = {"hf": transformers_models.describe, "timm": timm_models.describe, "open_clip": open_clip_models.describe}


def describe(kind: str, location: str, modality: Modality, progress: Progress) -> EncoderSpec:
    return _measured(DESCRIBERS[kind](location, modality), progress)


def towers_of(kind: str, location: str) -> tuple[EncoderSpec, EncoderSpec]:
    """From the configuration alone, so that most unfit models are refused before their weights are downloaded."""
    if kind == "hf":
        transformers_models.require_two_towers(location)
    photo = DESCRIBERS[kind](location, "photo").model_copy(update={"tokens": "aligned"})
    return photo, without_words(DESCRIBERS[kind](location, "text"))


def describe_anchor(kind: str, location: str, progress: Progress) -> EncoderPair:
    photo, text = towers_of(kind, location)
    pair = EncoderPair(_measured(photo, progress), _measured(text, progress))
    if not pair.photo.pooled_dim == pair.photo.token_dim == pair.text.pooled_dim:
        raise UnfitModel(photo.title, "its regions, its photo vector and its text vector differ in size")
    return pair


def _measured(spec: EncoderSpec, progress: Progress) -> EncoderSpec:
    location_of(spec, progress)
    try:
        if spec.modality == "photo":
            encoder = photo_encoder(spec)
            trial = encoder([encoder.prepare(Image.new("RGB", (64, 64), "grey"))])
        else:
            trial = text_encoder(spec)(["a photo"])
    except EaanError:
        raise
    except Exception as error:  # a model of another kind can fail in any way
        raise UnfitModel(spec.title, f"it does not encode a {spec.modality} ({error})") from error
    sizes = {"pooled_dim": trial.pooled.shape[1], "token_dim": trial.tokens.shape[2], "grid": trial.grid}
    return spec.model_copy(update=sizes)
