"""Runs: their `config.json`, and the summary and the tensors of their weights and checkpoints."""

import json
import re
from pathlib import Path
from typing import Any, TypeVar

from eaan.encoders.catalogue import BUILT_IN, without_words
from eaan.files import Migration
from eaan.migrations.settings import settings_from_format_1

Tensor = TypeVar("Tensor")


def _config_from_format_1(config: dict[str, Any], path: Path) -> dict[str, Any]:
    """The variant then called default is now vta-wgan."""
    variant = "vta-wgan" if config["variant"] == "default" else config["variant"]
    return config | {"variant": variant, "settings": settings_from_format_1(config["settings"])}


def _encoder_from_format_2(stored: dict[str, Any], is_anchor: bool = False) -> dict[str, Any]:
    """A built-in name stood for the rest of an encoder's description."""
    own = {"revision": stored["revision"], "pooled_dim": stored["whole_dim"], "token_dim": stored["part_dim"]}
    if stored["file"]:
        own |= {"file": Path(stored["file"]), "files": ()}
    spec = BUILT_IN[stored["kind"]].model_copy(update=own)
    return (without_words(spec) if is_anchor and spec.text else spec).model_dump()


def _config_from_format_2(config: dict[str, Any], path: Path) -> dict[str, Any]:
    encoders: dict[str, Any] = {key: _encoder_from_format_2(config[key]) for key in ("photo_encoder", "text_encoder")}
    if config.get("anchor_encoders"):
        encoders["anchor_encoders"] = [_encoder_from_format_2(tower, True) for tower in config["anchor_encoders"]]
    return config | encoders


CONFIG_MIGRATIONS: dict[int, Migration] = {1: _config_from_format_1, 2: _config_from_format_2}


def summary_from_format_2(summary: dict[str, Any], folder: Path, fewest_pairs: int) -> dict[str, Any]:
    """Before format 3 it stated no version. Format 1 kept percentiles of however few validation pairs."""
    summary = summary | {"format": 1 if summary.get("validation_photos") is None else 2}
    if summary["format"] == 1 and summary["training_photos"] < 10 * fewest_pairs:
        splits = json.loads((folder / "photos.json").read_bytes())["splits"]
        if sum(len(split["val"]) for split in splits.values()) < fewest_pairs:
            return summary | {"true_scores": [], "false_scores": []}
    return summary


_FORMAT_1_NAMES = {
    r"\bfusion\.(?=\d)": "fusion.mlp.",
    r"(?<!fusion\.)\bskip\.": "fusion.skip.",
    r"\b(photo|text)_whitener\.": r"fusion.whiteners.\1.",
}
_FORMAT_2_ANCHOR = {
    "vocabulary": "pretrained.vocabulary",
    "axes": "projection.axes",
    "bank": "projection.bank",
    "middle": "projection.means",
    "rotation": "projection.rotation",
    "turn": "procrustes",
    "learned_size": "learned_norm",
    "trust": "learned_share",
}
_NETWORK_IN_CHECKPOINT = r"best\.|modules\.[01]\.0\."  # the best weights, the current ones and their average


def weights_from_format_2(
    tensors: dict[str, Tensor], fusion: str, has_anchor: bool, is_checkpoint: bool = False
) -> dict[str, Tensor]:
    """Also from format 1, since the checkpoints of both state the same version."""
    if fusion in ("skip", "tanh"):  # format 1 had no others, and a user's layers may have any names
        tensors = _from_format_1(tensors, fusion)
    if not has_anchor:
        return tensors
    migrated = {}
    for name, tensor in tensors.items():
        found = re.fullmatch(rf"({_NETWORK_IN_CHECKPOINT if is_checkpoint else ''})(anchor\.)?(.*)", name)
        if not found:
            migrated[name] = tensor
        elif not found[2]:
            migrated[f"{found[1]}learned.{found[3]}"] = tensor
        elif found[3] != "gains":  # they always held what are now the ensemble weights' defaults
            migrated[found[1] + _FORMAT_2_ANCHOR[found[3]]] = tensor
    return migrated


def _from_format_1(tensors: dict[str, Tensor], fusion: str) -> dict[str, Tensor]:
    """It kept the fusion's parts beside it, and whiteners for a fusion that has no use for them."""
    for old, new in _FORMAT_1_NAMES.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    return {name: tensor for name, tensor in tensors.items() if fusion == "skip" or "whiteners" not in name}
