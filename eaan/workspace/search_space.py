"""What a study may change: a gene is a setting, with a range of numbers or a list of choices."""

import math
from collections.abc import Callable
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from eaan.errors import EaanError
from eaan.files import explain_invalid
from eaan.model.settings import Settings
from eaan.model.variants import gates_words

Value = bool | float | str
Genome = dict[str, Value]


def value_text(value: Value) -> str:
    """As `--set` and `--gene` take it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value if isinstance(value, str) else f"{value:.15g}"


class Range(BaseModel):
    """Numbers at a resolution. On a log scale, the resolution is in powers of ten."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    low: float
    high: float
    step: float = Field(gt=0)
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 on a log scale")
        if not 1 <= self._steps() <= 10_000:
            raise ValueError("the range must hold 1 to 10,000 steps")
        return self

    def _steps(self) -> int:
        return int((math.log10(self.high / self.low) if self.log else self.high - self.low) / self.step + 1e-9)

    def values(self) -> list[Value]:
        offsets = (self.step * index for index in range(self._steps() + 1))
        return [float(f"{self.low * 10**at:.3g}" if self.log else f"{self.low + at:.10g}") for at in offsets]

    def __str__(self) -> str:
        text = ":".join(map(value_text, (self.low, self.high, self.step)))
        return f"{text}:log" if self.log else text


class Choice(BaseModel):
    """Values in no order. A switch is a choice between true and false."""

    model_config = ConfigDict(frozen=True)
    choices: tuple[Value, ...] = Field(min_length=2)

    def values(self) -> list[Value]:
        return list(self.choices)

    def __str__(self) -> str:
        return ",".join(map(value_text, self.choices))


Gene = Range | Choice


def parse_gene(name: str, text: str) -> Gene:
    """`LOW:HIGH:STEP`, `LOW:HIGH:STEP:log`, or choices between commas."""
    if "," in text:
        return _parse_choice(name, text)
    fields = [field.strip() for field in text.split(":")]
    if len(fields) < 3 or fields[3:] not in ([], ["log"]):
        raise EaanError(
            f"Give {name} a range, as LOW:HIGH:STEP or LOW:HIGH:STEP:log, or choices between commas, not {text!r}."
        )
    try:
        return Range.model_validate(dict(zip(("low", "high", "step"), fields, strict=False), log=len(fields) > 3))
    except ValidationError as error:
        raise EaanError(
            f"The range of {name}, {text}, cannot be searched. {explain_invalid(error).lstrip(': ')}"
        ) from None


def _parse_choice(name: str, text: str) -> Choice:
    if name == "hidden":
        raise EaanError("hidden is a list of sizes, which cannot be a gene.")
    # The setting reads each choice, so that "on" and "true" are one value.
    words = filter(None, map(str.strip, text.split(",")))
    choices = tuple(dict.fromkeys(getattr(Settings().changed(**{name: word}), name) for word in words))
    if len(choices) < 2:
        raise EaanError(f"The gene {name} needs two choices that differ.")
    return Choice(choices=choices)


def check_genes(genes: dict[str, Gene], settings: Settings) -> None:
    if not genes:
        raise EaanError("Evolution needs at least one gene.")
    for name, gene in genes.items():
        for value in gene.values():
            settings.changed(**{name: value})  # refuses a value that the setting cannot take


PAPER_GENES: dict[str, Gene] = {
    "margin": Range(low=0.1, high=1, step=0.1),
    "sigma": Range(low=0.001, high=1, step=0.25, log=True),
    "l2": Range(low=0.001, high=10, step=0.5, log=True),
    "gsteps": Range(low=1, high=5, step=1),
    "dsteps": Range(low=1, high=5, step=1),
}
_TRAINING_GENES: dict[str, Gene] = {
    "fusion_rate": Range(low=0.02, high=2, step=0.25, log=True),
    "dropout": Range(low=0, high=0.6, step=0.1),
    "alignment_weight": Range(low=0.02, high=20, step=0.25, log=True),
    "reconstruction_weight": Range(low=0.15, high=150, step=0.25, log=True),
}
_SLOT_GENES: dict[str, Gene] = {
    "gate_threshold": Range(low=0.15, high=0.45, step=0.05),
    "empty_slot": Range(low=0.5, high=5, step=0.125, log=True),
}
_PROJECTION_GENES: dict[str, Gene] = {
    "text_weight": Range(low=0.25, high=1.75, step=0.25),
    "correlated_weight": Range(low=0, high=1.2, step=0.15),
    "residual_weight": Range(low=0.001, high=0.1, step=0.25, log=True),
}
_RECIPE_GENES: dict[str, Gene] = {
    "attention": Choice(choices=("cosine", "gated")),
    "fusion": Choice(choices=("skip", "tanh")),
    "warm_start": Choice(choices=(True, False)),
    "asymmetric": Choice(choices=(True, False)),
    "regulariser": Choice(choices=("none", "gan", "wgan")),
}


def _social_genes(settings: Settings) -> dict[str, Gene]:
    slot = _SLOT_GENES if gates_words(settings) else {}
    return PAPER_GENES | slot | (_PROJECTION_GENES if settings.fusion == "projected" else {})


def _default_genes(settings: Settings) -> dict[str, Gene]:
    """The learning rate's range lies around the variant's own, and what the variant switches off stays off."""
    rate = Range(
        low=float(f"{settings.learning_rate / 100:.3g}"),
        high=float(f"{settings.learning_rate * 10:.3g}"),
        step=0.25,
        log=True,
    )
    used = {name: gene for name, gene in _TRAINING_GENES.items() if getattr(settings, name)}
    return _social_genes(settings) | {"learning_rate": rate} | used


def _wide_genes(settings: Settings) -> dict[str, Gene]:
    """A switch can also stay as the variant has it."""
    switches = {
        name: Choice(choices=tuple(dict.fromkeys([*gene.values(), getattr(settings, name)])))
        for name, gene in _RECIPE_GENES.items()
    }
    return _default_genes(settings) | switches


GENE_SETS: dict[str, Callable[[Settings], dict[str, Gene]]] = {
    "default": _default_genes,
    "paper": lambda settings: dict(PAPER_GENES),
    "social": _social_genes,
    "wide": _wide_genes,
}


def gene_set(name: str, settings: Settings) -> dict[str, Gene]:
    if name not in GENE_SETS:
        raise EaanError(f"There is no set of genes named {name!r}. Choose from {', '.join(GENE_SETS)}.")
    return GENE_SETS[name](settings)
