"""Which parts of the network a variant uses, from its settings."""

from typing import NamedTuple

import pandas as pd

from eaan.model.settings import Settings
from eaan.model.variants import VARIANTS, gates_words, variant_settings
from eaan.workspace.results import Row

NOTE = (
    "Drawn from the variant's settings. Red parts are switched off and green ones added, beside VTA+WGAN, "
    "the repaired recipe on the small encoders. Sizes, rates and the choice of encoders are not shown."
)


class Part(NamedTuple):
    stage: str
    name: str
    on: bool
    changed: bool  # from the repaired recipe


def _switches(settings: Settings) -> dict[str, dict[str, bool]]:
    attends, skips = settings.region_attention or settings.word_attention, settings.fusion in ("skip", "trusting")
    projects = settings.fusion == "projected"
    return {
        "Photo": {"the anchor's regions": settings.anchor != "none"},
        "Caption": {"the anchor's text": settings.anchor != "none", "LSTM": settings.lstm},
        "Regions": {"visual attention": settings.region_attention},
        "Words": {"textual attention": settings.word_attention},
        "Attention": {
            "cosine logits": attends and settings.attention in ("cosine", "slot"),
            "gates and an empty slot": gates_words(settings),
            "symmetric attention": attends and not settings.asymmetric,
        },
        "Fusion": {
            "skip and pooled vectors": skips,
            "fixed projection": projects,
            "whitening": settings.warm_start and not projects,
            "start from CCA": settings.warm_start and (skips or settings.fusion == "tanh"),
            "trust in each modality": settings.fusion == "trusting",
        },
        "Training": {
            "attention losses": attends and settings.attention_weight + settings.phrase_weight > 0,
            "reconstruction": settings.reconstruction_weight > 0,
            "alignment": settings.shared_space,
            "corrupted views": settings.corrupted_share > 0,
            "WGAN prior": settings.regulariser == "wgan" and settings.prior != "clean",
            "GAN prior": settings.regulariser == "gan" and settings.prior != "clean",
            "critic of corruption": settings.regulariser != "none" and settings.prior == "clean",
        },
    }


def parts_of(settings: Settings) -> list[Part]:
    """Without those that neither these settings nor the repaired recipe use."""
    full = _switches(Settings())
    return [
        Part(stage, name, on, on != full[stage][name])
        for stage, switches in _switches(settings).items()
        for name, on in switches.items()
        if on or full[stage][name]
    ]


def changes_of(variant: str) -> tuple[str, str]:
    """The parts that it switches off, and those that it adds."""
    changed = [part for part in parts_of(variant_settings(variant)) if part.changed]
    return ", ".join(part.name for part in changed if not part.on), ", ".join(part.name for part in changed if part.on)


def variants_in(rows: list[Row]) -> list[str]:
    return [name for name in dict.fromkeys(row.variant or row.id for row in rows) if name in VARIANTS]


def changes_table(variants: list[str]) -> pd.DataFrame:
    records = [(VARIANTS[name].title, *changes_of(name)) for name in variants if any(changes_of(name))]
    return pd.DataFrame(records, columns=["Variant", "Switches off", "Adds"])
