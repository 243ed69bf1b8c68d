"""Naming pretrained models in a form, and refusing an unfit one before a job starts."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from eaan.encoders.catalogue import BUILT_IN, PREFIXES, resolve
from eaan.encoders.spec import Modality
from eaan.errors import EaanError
from eaan.figures.setting_words import words_for
from eaan.model.settings import ANCHOR_PREFIXES, Settings
from eaan.ui.common.access import require_owner
from eaan.ui.common.text import literal

_MODALITIES: dict[str, Modality] = {"photo_encoder": "photo", "text_encoder": "text"}
_TO_TYPE = {
    "anchor": "`hf:NAME` or `open_clip:NAME`, such as `hf:openai/clip-vit-base-patch16`",
    "photo_encoder": "`timm:NAME` or `hf:NAME`, such as `timm:resnet50.a1_in1k`",
    "text_encoder": "`hf:NAME`, such as `hf:intfloat/e5-small-v2`",
}
RUN_HELP = f"For a pretrained model alone, type {_TO_TYPE['anchor']}. A folder can take the place of NAME."


def tidied(typed: str) -> str:
    """Without the spaces and quotes that come along with a pasted name or path."""
    kind, colon, location = typed.strip().strip("\"'").partition(":")
    return kind + colon + location.strip().strip("\"'")


def choose(settings: Settings) -> dict[str, str]:
    """A list for each of the three models, which also takes a typed name. Returns those that were changed."""
    changes = {}
    with st.container(horizontal=True):
        for setting, to_type in _TO_TYPE.items():
            own, words = getattr(settings, setting), words_for(setting)
            name = st.selectbox(
                words.title,
                list(dict.fromkeys([own, *_built_in(setting)])),
                key=f"{setting}-{own}",
                help=f"{words.about} Choose one, or type {to_type}. A folder can take the place of NAME.",
                accept_new_options=True,
            )
            if tidied(name) != own:
                changes[setting] = tidied(name)
    return changes


def _built_in(setting: str) -> list[str]:
    if setting == "anchor":
        return ["none", "siglip2"]
    return [kind for kind, spec in BUILT_IN.items() if spec.modality == _MODALITIES[setting] and spec.repository]


def check(changes: Mapping[str, Any]) -> None:
    """Refuse what the configurations of the models among these settings show to be unfit. No weights are downloaded."""
    require_owner()
    for setting, name in changes.items():
        if setting in _TO_TYPE and name not in _built_in(setting):
            with st.spinner(literal(f"Checking {name}")):
                _check_one(setting, name)


def _check_one(setting: str, name: str) -> None:
    kind, _, location = name.partition(":")
    if setting == "anchor" and not name.startswith(ANCHOR_PREFIXES):
        raise EaanError(
            f"{name[:200]} does not name a model that reads both photos and text. "
            "Write hf:NAME or open_clip:NAME, where NAME is on the model hub or is a folder."
        )
    if kind not in PREFIXES:
        resolve(name, _MODALITIES[setting])
        return

    from eaan.encoders.describing import DESCRIBERS, towers_of  # here, since it brings torch along

    if setting == "anchor":
        towers_of(kind, location)
    else:
        DESCRIBERS[kind](location, _MODALITIES[setting])
