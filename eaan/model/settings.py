"""Every choice that shapes a run. The defaults are the repaired recipe on the small encoders: `vta-wgan`."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator

from eaan.errors import EaanError
from eaan.files import explain_invalid
from eaan.model.fusion_files import FusionFile, fusion_file

EPOCHS = 4
ADAPTER_RATE = 2e-3
FINE_TUNING_RATE = 0.2  # the share of the learning rate at which a parent's weights move
ENSEMBLE_WEIGHTS = (
    "hubness_weight",
    "caption_weight",
    "concept_weight",
    "rival_weight",
    "centre_prior",
    "affinity_weight",
    "anchor_smoothing",
    "learned_logits_weight",
    "learned_presence_weight",
    "learned_alone_weight",
    "learned_joint_weight",
    "learned_match_weight",
    "caption_gate",
)
FUSION_NAMES = ("skip", "tanh", "projected", "trusting", "additive", "tensor", "bilinear")
ANCHOR_PREFIXES = ("hf:", "open_clip:")  # of a pretrained model that is not built in


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    photo_encoder: str = "dinov2"
    text_encoder: str = "minilm"
    anchor: str = "none"  # a pretrained model that is used beside those two: siglip2, hf:NAME or open_clip:NAME

    # The network
    dim: int = Field(256, ge=2, le=4096)  # d
    hidden: tuple[PositiveInt, ...] = (256,)  # the fusion MLP's hidden layers
    lstm: bool = False  # read the words with the paper's LSTM and Bi-LSTM
    region_attention: bool = True  # off: average pooling
    word_attention: bool = True
    attention: Literal["cosine", "gated", "keyless", "slot"] = "cosine"  # gated: equations 1 to 9 as printed
    smoothing: float = Field(0.7, ge=0, le=4)  # blur of the region logits, in regions
    fusion: str = "skip"  # one of FUSION_NAMES (tanh is equation 11 as printed), or a user's file with its digest
    warm_start: bool = True  # whiten what the fusion sees of each modality alone, and start it from linear CCA
    dropout: float = Field(0.1, ge=0, lt=1)

    # With the slot attention: a word's gate is a sigmoid of its cosine with the photo
    gate_threshold: float = Field(0.25, ge=-1, le=1)  # the cosine at which the gate is half open
    gate_width: float = Field(0.1, gt=0)
    empty_slot: float = Field(2.0, gt=0)  # it weighs as much as this many open gates

    # With the projected fusion: what each part counts beside the photo's pooled vector
    text_weight: float = Field(1.0, ge=0)  # all that depends on the text, before the empty slot takes its share
    correlated_weight: float = Field(0.6, ge=0)  # the part of the photo that goes with words
    residual_weight: float = Field(0.01, ge=0)  # the trained MLP

    # The losses
    margin: float = Field(0.2, ge=0, le=2)  # M
    asymmetric: bool = False  # equations 14 and 15: false pairs get uniform attention
    attention_weight: float = Field(1.5, ge=0)
    phrase_weight: float = Field(2.0, ge=0)
    reconstruction_weight: float = Field(15.0, ge=0)
    alignment_weight: float = Field(2.0, ge=0)
    regulariser: Literal["none", "gan", "wgan"] = "wgan"
    prior: Literal["gaussian", "uniform", "clean"] = "gaussian"  # clean: the same pairs' vectors, uncorrupted
    sigma: float = Field(0.03, ge=0)  # σ
    l2: float = Field(0.01, ge=0)  # λ

    # Training
    gsteps: int = Field(1, ge=1)
    dsteps: int = Field(1, ge=1)
    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: float = Field(3e-3, gt=0)
    adapter_rate: float = Field(0, ge=0)  # of an adapter on the anchor; 0: none. See `with_adapter`.
    fusion_rate: float = Field(0.2, gt=0)  # the fusion layers' learning rate, as a share of that
    critic_rate: float | None = Field(None, gt=0)  # Adam's, for the critic; None: equation 21, where σ scales its step
    batch: int = Field(128, ge=2)
    regions_per_step: int = Field(49, ge=1)  # a random sample of each photo's regions
    corrupted_share: float = Field(0.3, ge=0, le=1)  # of photos and captions, shown corrupted half the time
    steps: int | None = Field(None, ge=1)  # the most generator steps; None: by the size of the data
    patience: int = Field(3, ge=1)  # validations without progress before training stops
    max_photos: int | None = Field(None, ge=2)  # train on a fixed sample
    max_captions: int | None = Field(None, ge=1)  # and on each photo's first captions

    # The ensemble weights: what each part counts beside the anchor. 0 leaves one out. See `eaan fit-ensemble`.
    hubness_weight: float = Field(0.5, ge=0)  # of a photo's hubness, taken off its cosines with texts
    caption_weight: float = Field(0.6, ge=0)  # in the joint vector, beside the photo
    concept_weight: float = Field(0.5, ge=0)  # likewise, for the vocabulary's words that the regions show
    rival_weight: float = Field(1.0, ge=0)  # the share of the vocabulary's lead in a region that a text loses there
    centre_prior: float = Field(0.375, ge=0)  # logits lost from the photo's centre to the middle of an edge
    affinity_weight: float = Field(1.0, ge=0, le=1)  # how far regions that look alike share their features
    anchor_smoothing: float = Field(0.4, ge=0, le=4)  # blur of the ensemble's region logits, in regions
    learned_logits_weight: float = Field(0.175, ge=0)
    learned_presence_weight: float = Field(0.06, ge=0)  # less, since it confuses things of a kind, such as two animals
    learned_alone_weight: float = Field(0.08, ge=0)
    learned_joint_weight: float = Field(0.35, ge=0)
    learned_match_weight: float = Field(0.006, ge=0)  # more tells near misses better, but misreads unfamiliar photos
    caption_gate: float = Field(1.0, ge=0, le=1)  # how much of a caption that does not fit its photo is left out

    @field_validator("anchor")
    @classmethod
    def _is_an_anchor(cls, anchor: str) -> str:
        if anchor not in ("none", "siglip2") and not anchor.startswith(ANCHOR_PREFIXES):
            raise ValueError("give none, siglip2, hf:NAME_OR_FOLDER or open_clip:NAME")
        return anchor

    @field_validator("fusion")
    @classmethod
    def _is_a_fusion(cls, fusion: str) -> str:
        if fusion not in FUSION_NAMES and not fusion_file(fusion):
            raise ValueError(f"choose from {', '.join(FUSION_NAMES)}, or give a .py file to train or ablate")
        return fusion

    @property
    def fusion_file(self) -> FusionFile | None:
        return fusion_file(self.fusion)

    @property
    def shared_space(self) -> bool:
        """Whether photo-only and text-only vectors were trained to be compared."""
        return self.alignment_weight > 0

    def step_limit(self, photos: int) -> int:
        return self.steps or max(200, EPOCHS * photos // self.batch // 100 * 100)

    def used_rate(self, fine_tuning: bool) -> float:
        return self.learning_rate * (FINE_TUNING_RATE if fine_tuning else 1)

    def with_adapter(self) -> "Settings":
        """What `eaan train` does over an anchor. The variants have none, so that experiments compare the EAAN alone."""
        return self.changed(adapter_rate=0 if self.anchor == "none" else self.adapter_rate or ADAPTER_RATE)

    def changed(self, **changes: Any) -> "Settings":
        try:
            return Settings.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            raise EaanError(f"Bad setting. {explain_invalid(error)}") from None
