"""Encoders from open_clip, an optional extra: ARCHITECTURE:TAG, ARCHITECTURE:FILE, a hub repository or a folder."""

import re
from pathlib import Path
from typing import Any

from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Tower
from eaan.encoders.families.timm_models import regions_of
from eaan.encoders.sources import TOKENIZER_FILES, UnfitModel, find_model, local_revision
from eaan.encoders.spec import EncoderSpec, Modality, PhotoPreprocessing, TextPreprocessing
from eaan.encoders.text import Tokenization
from eaan.errors import EaanError

_CONFIG = "open_clip_config.json"


def _library() -> Any:
    try:
        import open_clip
    except ImportError:
        raise EaanError(
            'open_clip is not installed. In the project\'s folder, run: pip install ".[open-clip]"'
        ) from None
    return open_clip


def describe(location: str, modality: Modality) -> EncoderSpec:
    open_clip = _library()
    architecture, weights = re.match(r"([^:/]*)[:/]?(.*)", location).groups()  # type: ignore[union-attr]
    known = architecture in open_clip.list_models() and not Path(location).is_dir()
    if known and Path(weights).expanduser().is_file():
        source, config = _checkpoint(architecture, Path(weights).expanduser().resolve())
    else:
        source, config = _repository(_repository_of(architecture, weights) if known else location)
    fields = _photo_fields(config) if modality == "photo" else _text_fields(config)
    return EncoderSpec.model_validate({"kind": "open_clip", "family": "open_clip"} | source | fields)


def _repository_of(architecture: str, tag: str) -> str:
    open_clip = _library()
    repository = open_clip.get_pretrained_cfg(architecture, tag).get("hf_hub")
    if not repository:
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(architecture))
        raise EaanError(
            f"Write open_clip:{architecture}:WEIGHTS, with a .safetensors file or one of these tags: {tags}."
        )
    return "/".join(repository.split("/")[:2])


def _repository(location: str) -> tuple[dict[str, Any], dict[str, Any]]:
    model = find_model(location.removeprefix("hf-hub:").removeprefix("local-dir:"))
    config = model.read_json(_CONFIG)
    weights = model.matching(r"open_clip_model\.safetensors") or sorted(model.weights(r"[^/]*\.safetensors"))[:1]
    return model.pinned([_CONFIG, *weights, *model.matching(TOKENIZER_FILES)]), config


def _checkpoint(architecture: str, file: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A bare checkpoint does not say how it takes a photo, so it gets what its architecture's first tag has."""
    open_clip = _library()
    if file.suffix != ".safetensors":
        raise UnfitModel(file.name, "it is pickled, and unpickling can run code. Save its state_dict as safetensors")
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    config = {
        "model_cfg": open_clip.get_model_config(architecture),
        "preprocess_cfg": open_clip.get_pretrained_cfg(architecture, tags[0]) if tags else {},
    }
    title = f"{architecture} ({file.stem})"
    return {"title": title, "file": file, "revision": local_revision(file, ()), "architecture": architecture}, config


def _photo_fields(config: dict[str, Any]) -> dict[str, Any]:
    open_clip, own = _library(), config.get("preprocess_cfg", {})
    side = config["model_cfg"]["vision_cfg"].get("image_size", 224)
    preprocessing = PhotoPreprocessing(
        side=side if isinstance(side, int) else side[0],
        mean=own.get("mean") or open_clip.OPENAI_DATASET_MEAN,
        deviation=own.get("std") or open_clip.OPENAI_DATASET_STD,
        resample=Image.Resampling.BILINEAR if own.get("interpolation") == "bilinear" else Image.Resampling.BICUBIC,
        crop=1 if own.get("resize_mode", "shortest") == "shortest" else None,
    )
    return {"photo": preprocessing}


def _text_fields(config: dict[str, Any]) -> dict[str, Any]:
    context = config["model_cfg"]["text_cfg"].get("context_length", 77)
    return {"text": TextPreprocessing(context=context), "tokens": "alone"}


def _name(spec: EncoderSpec, location: Path) -> str:
    return spec.architecture or f"local-dir:{location}"


def _load(spec: EncoderSpec, location: Path) -> Any:
    """The weights are named here, since open_clip's own search of a folder may pick a pickle."""
    open_clip = _library()
    model = open_clip.create_model(_name(spec, location), load_weights=False, pretrained_text=False)
    weights = next((location / name for name in spec.files if name.endswith(".safetensors")), location)
    open_clip.load_checkpoint(model, str(weights))
    return model


def photo_tower(spec: EncoderSpec, location: Path) -> Tower:
    """A region is what the last attention would give if it attended to that region alone, as in MaskCLIP."""
    visual = _load(spec, location).visual

    def transformer(pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = visual.forward_intermediates(pixels, indices=2, output_fmt="NLC")
        last = visual.transformer.resblocks[-1]
        weight, bias = last.attn.in_proj_weight.chunk(3)[2], last.attn.in_proj_bias.chunk(3)[2]
        values = last.attn.out_proj(F.linear(last.ln_1(output["image_intermediates"][0]), weight, bias))
        return output["image_features"], visual.ln_post(values) @ visual.proj

    def resnet(pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = visual.forward_intermediates(pixels, indices=1)
        regions = output["image_intermediates"][0].flatten(2).transpose(1, 2)
        return output["image_features"], visual.attnpool.c_proj(visual.attnpool.v_proj(regions))

    def timm_trunk(pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = visual.trunk.forward_features(pixels)
        regions = regions_of(visual.trunk, features)
        each = regions.flatten(0, 1)  # as a photo of one region
        alone = visual.trunk.forward_head(each[:, None] if features.ndim == 3 else each[..., None, None])
        return visual.head(visual.trunk.forward_head(features)), visual.head(alone).unflatten(0, regions.shape[:2])

    if getattr(visual, "attn_pool", None):
        raise UnfitModel(
            spec.title, "its photo tower pools by learned queries, so its regions are not in the text space"
        )
    if hasattr(visual, "trunk"):
        return Tower(visual, timm_trunk)
    return Tower(visual, resnet if hasattr(visual, "attnpool") else transformer)


def text_tower(spec: EncoderSpec, location: Path) -> Tower:
    model = _load(spec, location)
    model.visual = nn.Identity()

    def compute(ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        pooled = model.encode_text(ids)
        return pooled, pooled[:, None]  # it gives no tokens, so its words are encoded alone

    return Tower(model, compute)


def tokenizer(spec: EncoderSpec, location: Path) -> Tokenization:
    own = _library().get_tokenizer(_name(spec, location))
    padding = int(own([""])[0, -1])

    def tokenize(text: str) -> list[int]:
        ids = own([text])[0].tolist()
        while len(ids) > 1 and ids[-1] == padding:
            ids.pop()
        return ids

    return Tokenization(tokenize, padding)
