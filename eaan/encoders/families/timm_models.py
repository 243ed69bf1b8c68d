"""Photo encoders from timm: DINOv2, the paper's VGG19, and any other transformer or CNN."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from eaan.encoders.base import Tower
from eaan.encoders.sources import UnfitModel, find_model
from eaan.encoders.spec import EncoderSpec, Modality, PhotoPreprocessing


def describe(location: str, modality: Modality) -> EncoderSpec:
    if modality == "text":
        raise UnfitModel(f"timm:{location}", "timm's models encode photos, not text")
    model = find_model(_with_tag(location), owner="timm")
    config = model.read_json("config.json")
    if "architecture" not in config:
        raise UnfitModel(model.title, "its config.json is not timm's. Name a model of transformers as hf:NAME")
    own = config.get("pretrained_cfg", config)
    channels, height, width = own["input_size"]
    if channels != 3 or height != width:
        raise UnfitModel(model.title, f"it takes {channels} × {height} × {width} pixels, not a square colour photo")
    preprocessing = PhotoPreprocessing(
        side=height,
        mean=own["mean"],
        deviation=own["std"],
        resample=Image.Resampling[own.get("interpolation", "bicubic").upper()],
        crop=None if own.get("crop_mode") == "squash" else height / int(height / min(own.get("crop_pct") or 0.875, 1)),
    )
    files = ["config.json", *model.weights(r"model\.safetensors")]
    return EncoderSpec(kind="timm", family="timm", photo=preprocessing, **model.pinned(files))


def _with_tag(name: str) -> str:
    """`resnet50` means its default weights, as it does in timm."""
    import timm

    if Path(name).is_dir() or name not in timm.list_models():
        return name
    return getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None) or name


def regions_of(model: Any, features: Tensor) -> Tensor:
    """(n, regions, c) from what `forward_features` gives: tokens, or a feature map in either order."""
    if features.ndim == 3:
        return features[:, getattr(model, "num_prefix_tokens", 0) :]
    if getattr(model, "output_fmt", "NCHW") == "NHWC":
        return features.flatten(1, 2)
    return features.flatten(2).transpose(1, 2)


def any_model(spec: EncoderSpec, folder: Path) -> Tower:
    import timm

    model: Any = timm.create_model(f"local-dir:{folder}", pretrained=True)  # it prefers model.safetensors

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        features = model.forward_features(pixels)
        return model.forward_head(features, pre_logits=True), regions_of(model, features)

    return Tower(model, compute)


def _weights(location: Path) -> dict[str, Tensor]:
    return load_file(location / "model.safetensors" if location.is_dir() else location)


def dinov2(spec: EncoderSpec, location: Path) -> Tower:
    """The pooled vector is the class token beside the mean region."""
    import timm
    from timm.models.vision_transformer import checkpoint_filter_fn

    assert spec.photo
    with torch.device("meta"):
        model = timm.create_model("vit_small_patch14_dinov2", img_size=spec.photo.side)
    model.load_state_dict(checkpoint_filter_fn(_weights(location), model), assign=True)  # resamples the positions
    for block in model.blocks:
        block.attn.fused_attn = False  # at 197 tokens, plain products are faster on a CPU

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = model.forward_features(pixels).float()
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1), tokens[:, 1:]

    return Tower(model, compute)


def vgg19(spec: EncoderSpec, location: Path) -> Tower:
    """The paper's encoder: regions from conv5_4, and the pooled vector from the last hidden layer."""
    import timm
    from timm.models.vgg import _filter_fn

    with torch.device("meta"):
        model = timm.create_model("vgg19")
    model.load_state_dict(_filter_fn(_weights(location)), assign=True)  # takes torchvision's layer names too

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        conv5_4 = model.features[:-1](pixels)  # (n, 512, 14, 14), before the last pooling
        return model.forward_head(model.features[-1](conv5_4), pre_logits=True), regions_of(model, conv5_4)

    return Tower(model, compute)
