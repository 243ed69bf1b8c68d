"""Encoders from transformers: the towers of the CLIP and SigLIP families, and plain photo and sentence encoders."""

import math
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional as F

from eaan.encoders.base import Tower
from eaan.encoders.sources import TOKENIZER_FILES, ModelFiles, UnfitModel, find_model
from eaan.encoders.spec import EncoderSpec, Family, Modality, PhotoPreprocessing, TextPreprocessing
from eaan.encoders.text import Tokenization

LONGEST_CONTEXT = 256  # tokens that a sentence encoder gets, which the first 64 words rarely exceed
_WEIGHTS = r"model(-\d+-of-\d+)?\.safetensors|model\.safetensors\.index\.json"
_PROCESSOR_FILES = r"(pre)?processor_config\.json"
_POOLING = "1_Pooling/config.json"  # of sentence-transformers


class TwoTowers(NamedTuple):
    family: Family
    photo_class: str
    text_class: str


TWO_TOWERS = {  # by model_type
    "clip": TwoTowers("clip", "CLIPVisionModelWithProjection", "CLIPTextModelWithProjection"),
    "metaclip_2": TwoTowers("clip", "MetaClip2VisionModelWithProjection", "MetaClip2TextModelWithProjection"),
    "siglip": TwoTowers("siglip", "SiglipVisionModel", "SiglipTextModel"),
    "siglip2": TwoTowers("siglip", "Siglip2VisionModel", "Siglip2TextModel"),  # NaFlex
}


def _config(model: ModelFiles) -> Any:
    from transformers import CONFIG_MAPPING

    if "config.json" not in model.names and "open_clip_config.json" in model.names:
        raise UnfitModel(model.title, "it is in open_clip's format. Name it as open_clip:NAME")
    stored = model.read_json("config.json")
    if "model_type" not in stored and "architecture" in stored:
        raise UnfitModel(model.title, "it is in timm's format. Name it as photo_encoder=timm:NAME")
    if stored.get("model_type") not in CONFIG_MAPPING:
        why = (
            "it needs code of its own, and none is ever run" if "auto_map" in stored else "transformers lacks its type"
        )
        raise UnfitModel(model.title, why)
    return CONFIG_MAPPING[stored["model_type"]].from_dict(stored)


def require_two_towers(location: str) -> None:
    model = find_model(location)
    model_type = _config(model).model_type
    if model_type not in TWO_TOWERS:
        raise UnfitModel(
            model.title,
            f"this takes a photo and a text tower that share a space ({', '.join(TWO_TOWERS)}), and it is of type "
            f"{model_type}. A model of one modality can be a run's photo_encoder or text_encoder",
        )


def describe(location: str, modality: Modality) -> EncoderSpec:
    model = find_model(location)
    config = _config(model)
    family = TWO_TOWERS[config.model_type].family if config.model_type in TWO_TOWERS else "transformers"
    files = ["config.json", *model.weights(_WEIGHTS)]
    if modality == "photo":
        own, fields = model.matching(_PROCESSOR_FILES), {"photo": _photo_preprocessing(model, config)}
    else:
        own, fields = _tokenizer_files(model), _text_fields(model, config, family)
    return EncoderSpec.model_validate({"kind": "hf", "family": family} | fields | model.pinned(files + own))


def _photo_preprocessing(model: ModelFiles, config: Any) -> PhotoPreprocessing:
    from transformers import AutoImageProcessor

    files = model.matching(_PROCESSOR_FILES)
    if not files:
        raise UnfitModel(model.title, "it has no preprocessor_config.json to say how it takes a photo")
    own = AutoImageProcessor.from_pretrained(model.fetch(["config.json", *files]), trust_remote_code=False)
    crop = None
    if config.model_type == "siglip2":
        side = math.isqrt(own.max_num_patches) * own.patch_size
    elif own.size.get("shortest_edge") and getattr(own, "do_center_crop", False):
        side = own.crop_size["height"]
        crop = min(side / own.size["shortest_edge"], 1)
    elif own.size.get("shortest_edge"):
        side = own.size["shortest_edge"]
        crop = side / int(side / (getattr(own, "crop_pct", None) or 1))
    else:
        side = (own.crop_size if getattr(own, "do_center_crop", False) else own.size)["height"]
    mean, deviation = (own.image_mean, own.image_std) if own.do_normalize else ((0, 0, 0), (1, 1, 1))
    return PhotoPreprocessing(side=side, mean=mean, deviation=deviation, resample=int(own.resample), crop=crop)


def _tokenizer_files(model: ModelFiles) -> list[str]:
    if "tokenizer.json" in model.names:
        return ["tokenizer.json"]
    if not model.matching(TOKENIZER_FILES):
        raise UnfitModel(model.title, "it has no tokenizer, so it cannot read text")
    return model.matching(TOKENIZER_FILES)


def _text_fields(model: ModelFiles, config: Any, family: Family) -> dict[str, Any]:
    if family == "siglip":  # trained on lower case, padded to the full context
        padding = model.read_json("tokenizer_config.json")["pad_token"]
        padding = padding["content"] if isinstance(padding, dict) else padding
        context = config.text_config.max_position_embeddings
        return {"text": TextPreprocessing(context=context, lowercase=True, pad_token=padding)}
    if family == "clip":
        return {"text": TextPreprocessing(context=config.text_config.max_position_embeddings)}
    if config.is_encoder_decoder:
        raise UnfitModel(model.title, "it is an encoder and a decoder, not a sentence encoder")
    context = min(LONGEST_CONTEXT, getattr(config, "max_position_embeddings", math.inf) - 2)  # RoBERTa skips two
    by_first = _POOLING in model.names and model.read_json(_POOLING).get("pooling_mode_cls_token")
    return {"text": TextPreprocessing(context=context), "pooling": "first" if by_first else "mean", "tokens": "alone"}


def _load(spec: EncoderSpec, folder: Path) -> Any:
    """Of a model with two towers, only the one for the spec's modality."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    kind = transformers.AutoModel
    if config.model_type in TWO_TOWERS:
        towers, both = TWO_TOWERS[config.model_type], config
        kind = getattr(transformers, towers.photo_class if spec.photo else towers.text_class)
        config = both.vision_config if spec.photo else both.text_config
        if spec.family == "clip":
            config.projection_dim = both.projection_dim  # a tower's own may be a stale default
    options = {"use_safetensors": True, "trust_remote_code": False, "dtype": torch.float32, "output_loading_info": True}
    model, report = kind.from_pretrained(folder, config=config, **options)
    absent = sorted(name for name in report["missing_keys"] if not name.startswith("pooler."))
    if absent:
        raise UnfitModel(spec.title, f"its weights lack {absent[0]}, which would be left random")
    return model


def clip_photo(spec: EncoderSpec, folder: Path) -> Tower:
    """An aligned region is what the last block would give if it attended to that patch alone, as in MaskCLIP."""
    model = _load(spec, folder)
    vision, last = model.vision_model, model.vision_model.encoder.layers[-1]

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = model(pixel_values=pixels, output_hidden_states=True)
        if spec.tokens != "aligned":
            return output.image_embeds, output.last_hidden_state[:, 1:]
        values = last.self_attn.out_proj(last.self_attn.v_proj(last.layer_norm1(output.hidden_states[-2][:, 1:])))
        return output.image_embeds, model.visual_projection(vision.post_layernorm(values))

    return Tower(model, compute)


def siglip_photo(spec: EncoderSpec, folder: Path) -> Tower:
    """An aligned region is what the pooling head would give if it attended to that patch alone."""
    model = _load(spec, folder)
    head = model.head

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        is_naflex = model.config.model_type == "siglip2_vision_model"
        output = model(*_patches(pixels, model.config.patch_size)) if is_naflex else model(pixels)
        if spec.tokens != "aligned":
            return output.pooler_output, output.last_hidden_state
        weight, bias = head.attention.in_proj_weight.chunk(3)[2], head.attention.in_proj_bias.chunk(3)[2]
        values = head.attention.out_proj(F.linear(output.last_hidden_state, weight, bias))
        return output.pooler_output, values + head.mlp(head.layernorm(values))

    return Tower(model, compute)


def _patches(pixels: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """What a NaFlex model takes: flat patches, their mask, and each photo's grid."""
    count, grid = len(pixels), pixels.shape[-1] // size
    patches = pixels.reshape(count, 3, grid, size, grid, size).permute(0, 2, 4, 3, 5, 1).reshape(count, grid**2, -1)
    mask = torch.ones(patches.shape[:2], dtype=torch.long, device=pixels.device)
    return patches, mask, torch.full((count, 2), grid, device=pixels.device)


def plain_photo(spec: EncoderSpec, folder: Path) -> Tower:
    """A CNN's mean region; a transformer's class token, where it has one."""
    model = _load(spec, folder)

    def compute(pixels: Tensor) -> tuple[Tensor, Tensor]:
        hidden = model(pixel_values=pixels).last_hidden_state
        tokens = hidden.flatten(2).transpose(1, 2) if hidden.ndim == 4 else hidden
        extra = tokens.shape[1] - math.isqrt(tokens.shape[1]) ** 2  # class and register tokens come first
        return tokens[:, 0] if extra else tokens.mean(1), tokens[:, extra:]

    return Tower(model, compute)


def tokenizer(spec: EncoderSpec, folder: Path) -> Tokenization:
    """A special token that a user types, such as </s>, stays text."""
    assert spec.text
    context, padding = spec.text.context, spec.text.pad_token
    if "tokenizer.json" in spec.files:
        fast = Tokenizer.from_file(str(folder / "tokenizer.json"))
        fast.enable_truncation(context)
        fast.no_padding()
        fast.encode_special_tokens = True
        return Tokenization(lambda text: fast.encode(text).ids, fast.token_to_id(padding) if padding else None)
    if "tokenizer.model" in spec.files and "tokenizer_config.json" not in spec.files:
        pieces = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
        return Tokenization(lambda text: [*pieces.encode(text)[: context - 1], pieces.eos_id()], pieces.pad_id())
    from transformers import AutoTokenizer

    own = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, split_special_tokens=True)
    return Tokenization(partial(own.encode, truncation=True, max_length=context), own.pad_token_id if padding else None)


def text_tower(spec: EncoderSpec, folder: Path) -> Tower:
    model = _load(spec, folder)

    def compute(ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        if spec.family == "siglip":
            output = model(input_ids=ids)  # the padding is not masked
            return output.pooler_output, output.last_hidden_state
        output = model(input_ids=ids, attention_mask=mask)
        tokens = output.last_hidden_state
        if spec.pooling == "mean":
            return (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True), tokens
        return tokens[:, 0] if spec.pooling == "first" else output.text_embeds, tokens

    return Tower(model, compute)
