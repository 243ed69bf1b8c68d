"""Named rows of settings."""

from typing import Any, NamedTuple

from eaan.errors import EaanError
from eaan.model.settings import Settings


class Variant(NamedTuple):
    title: str
    about: str
    changes: dict[str, Any]  # from `Settings()`


PUBLISHED_NOTE = (
    "The published recipe runs here on other encoders and data than the paper's, "
    "so its figures say nothing about the paper's own results."
)
_SECTION_III: dict[str, Any] = {
    "hidden": (1024, 1024),
    "lstm": True,
    "attention": "gated",
    "smoothing": 0,
    "fusion": "tanh",
    "warm_start": False,
    "dropout": 0,
    "asymmetric": True,
    "attention_weight": 0,
    "phrase_weight": 0,
    "reconstruction_weight": 0,
    "alignment_weight": 0,
    "corrupted_share": 0,
    "regions_per_step": 196,
    "critic_rate": 1e-3,
    "optimiser": "sgd",
    "fusion_rate": 1,
    "learning_rate": 0.1,  # chosen on validation data by `eaan ablate --part tuning`
}
# The paper's five genes: one at a time on validation data, and as the study `recorded-paper` evolved them.
HAND_SET_GENES = {"margin": 0.2, "sigma": 0.03, "l2": 0.01, "gsteps": 1, "dsteps": 1}
EVOLVED_GENES = {"margin": 0.8, "sigma": 0.1, "l2": 0.1, "gsteps": 4, "dsteps": 5}
_PUBLISHED = _SECTION_III | EVOLVED_GENES
_SOCIAL: dict[str, Any] = {
    "attention": "slot",
    "fusion": "projected",
    "dropout": 0.25,
    "reconstruction_weight": 0,  # the projection is already the best linear code
    "corrupted_share": 0,
}
_NO_ATTENTION = {"region_attention": False, "word_attention": False, "attention_weight": 0, "phrase_weight": 0}
_NO_PRIOR = {"regulariser": "none"}
_GAN = {"regulariser": "gan"}

VARIANTS = {
    "default": Variant(
        "Default",
        "VTA+WGAN over SigLIP 2, together with the small encoders.",
        {"anchor": "siglip2", "corrupted_share": 0},
    ),
    "social": Variant(
        "VTA+WGAN (social)",
        "For captions and noisy tags alike: the text counts as far as the photo bears it out.",
        _SOCIAL,
    ),
    "social-sm": Variant("SM (social)", "Average pooling, and no prior.", _SOCIAL | _NO_ATTENTION | _NO_PRIOR),
    "social-vta": Variant("VTA (social)", "Attention, and no prior.", _SOCIAL | _NO_PRIOR),
    "social-vta-gan": Variant("VTA+GAN (social)", "Attention, and a plain GAN.", _SOCIAL | _GAN),
    "social-even-gates": Variant(
        "Even gates (social)",
        "Regions are averaged and every word's gate is half open, so a text counts by its length alone. No prior.",
        _SOCIAL | _NO_ATTENTION | _NO_PRIOR | {"word_attention": True, "gate_width": 1000},
    ),
    "vta-wgan": Variant(
        "VTA+WGAN", "The repaired recipe on the small encoders, with attention and the WGAN prior.", {}
    ),
    "sm": Variant("SM", "Average pooling in place of attention, and no prior.", _NO_ATTENTION | _NO_PRIOR),
    "vta": Variant("VTA", "Both attention branches, and no prior.", _NO_PRIOR),
    "vta-gan": Variant("VTA+GAN", "Both attention branches, and a plain GAN prior.", _GAN),
    "as-published": Variant(
        "VTA+WGAN (as published)", "Section III of the paper, unrepaired, with evolved settings.", _PUBLISHED
    ),
    "published-hand-set": Variant(
        "VTA+WGAN (as published, hand-set)",
        "With M, σ and λ set by hand, and one step each.",
        _SECTION_III | HAND_SET_GENES,
    ),
    "published-sm": Variant(
        "SM (as published)", "Average pooling, and no prior.", _PUBLISHED | _NO_ATTENTION | _NO_PRIOR
    ),
    "published-vta": Variant("VTA (as published)", "Attention, and no prior.", _PUBLISHED | _NO_PRIOR),
    "published-vta-gan": Variant("VTA+GAN (as published)", "Attention, and a plain GAN.", _PUBLISHED | _GAN),
    "aan": Variant(
        "AAN",
        "The paper's predecessor: the published recipe with visual attention only, symmetric, and a plain GAN.",
        _PUBLISHED | _GAN | {"word_attention": False, "asymmetric": False},
    ),
    "regions-only": Variant("Visual branch alone", "Words are averaged.", {"word_attention": False}),
    "words-only": Variant("Textual branch alone", "Regions are averaged.", {"region_attention": False}),
    "asymmetric": Variant("Without symmetric attention", "False pairs get uniform attention.", {"asymmetric": True}),
    "no-attention-loss": Variant(
        "Without the attention losses",
        "The attention logits are not trained directly.",
        {"attention_weight": 0, "phrase_weight": 0},
    ),
    "gated-attention": Variant("Without cosine logits", "The paper's tanh logits.", {"attention": "gated"}),
    "closed-fusion": Variant(
        "Without open fusion", "No pooled vectors, no skip, and a final tanh.", {"fusion": "tanh"}
    ),
    "no-reconstruction": Variant("Without reconstruction", "No decoder.", {"reconstruction_weight": 0}),
    "no-alignment": Variant(
        "Without alignment", "Photo-only and text-only vectors are not trained.", {"alignment_weight": 0}
    ),
    "cold-start": Variant("Without the warm start", "No whitening, and no start from CCA.", {"warm_start": False}),
    "no-corrupted-views": Variant("Without corrupted views", "Training sees clean data only.", {"corrupted_share": 0}),
    "trusting-fusion": Variant(
        "Trusting fusion",
        "A learned gate weighs each modality, and a caption that does not fit its photo is left out.",
        {"fusion": "trusting"},
    ),
    "damage-critic": Variant(
        "Critic of corruption",
        "In place of a prior, the critic must tell the vectors of corrupted pairs from those of the same pairs clean.",
        {"prior": "clean", "sigma": 1},
    ),
    "additive": Variant("Additive fusion", "One tanh layer over the sum of two projections.", {"fusion": "additive"}),
    "tensor": Variant("Tensor fusion", "An MLP over the outer product of two short codes.", {"fusion": "tensor"}),
    "bilinear": Variant(
        "Compact bilinear pooling", "An MLP over a count sketch of the outer product.", {"fusion": "bilinear"}
    ),
    "keyless": Variant(
        "Keyless attention",
        "Each modality weighs its own parts, with no key from the other.",
        {"attention": "keyless", "attention_weight": 0, "phrase_weight": 0},
    ),
    "siglip": Variant(
        "VTA+WGAN on SigLIP 1",
        "The repaired recipe, with the first SigLIP in place of the small encoders.",
        {"photo_encoder": "siglip", "text_encoder": "siglip-text"},
    ),
}


def canonical(name: str) -> str:
    """The paper's spellings, such as VTA+GAN, name variants too."""
    return name.lower().replace("+", "-")


def variant_settings(name: str, **changes: Any) -> Settings:
    if canonical(name) not in VARIANTS:
        raise EaanError(f"There is no variant named {name!r}. Choose from {', '.join(VARIANTS)}.")
    return Settings().changed(**VARIANTS[canonical(name)].changes | changes)


def gates_words(settings: Settings) -> bool:
    """Whether each word has a gate, so that a whole text can count for little."""
    return settings.attention == "slot" and settings.word_attention


def is_published(settings: Settings) -> bool:
    """Whether PUBLISHED_NOTE belongs beside a run."""
    return settings.lstm and settings.fusion == "tanh"
