"""The claims that Findings tests: the words of each, and the rows and the measure that decide it."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from eaan.workspace.measure_table import OTHER_UNSEEN, WRONG_CAPTION, curve_key
from eaan.workspace.method_table import FAMILIES

Whose = Literal["the paper's", "ours"]

# Experiments whose rows were trained and scored alike, so that any two of them can be compared.
_CLEAN = ("table4-social", "table4", "table4-published", "published-inputs", "baselines", "controls", "named")
_NOISY = ("table4-social-corrupted", "table4-corrupted", "table4-published-corrupted")


class Contrast(NamedTuple):
    """Holds if the first scores better than the strongest of its rivals. Each is a method, or a row's whole id.

    A finished run meets only the controls on its own encoders, and of other runs only its parent.
    """

    first: str
    rivals: tuple[str, ...]
    among: tuple[str, ...] = _CLEAN


class Related(NamedTuple):
    """A test that stands beside a verdict, and does not count for it. What it leaves open is the verdict's own."""

    title: str
    measure: str = ""
    contrast: Contrast | None = None


class Claim(NamedTuple):
    text: str
    whose: Whose
    measure: str
    contrasts: tuple[Contrast, ...]  # on each dataset the first that was measured decides, and the rest stand beside it
    related: tuple[Related, ...] = ()
    limit: str = ""


def _each(pairs: Mapping[str, str], among: tuple[str, ...] = _CLEAN) -> tuple[Contrast, ...]:
    return tuple(Contrast(first, (rival,), among) for first, rival in pairs.items())


def _full_models(rivals: tuple[str, ...]) -> tuple[Contrast, ...]:
    return tuple(Contrast(first, rivals) for first in ("social", "vta-wgan", "as-published"))


def _over_the_pretrained(does: str, measure: str) -> Claim:
    """Most of our parts are not trained, so the trained branch's own share stands beside the whole."""
    share = Contrast("learned-branch", ("alike-regions",), ("parts",))
    return Claim(
        f"Our parts {does} better than the pretrained model alone",
        "ours",
        measure,
        _each({"run": "pretrained"}, ("runs",)),
        (Related("That the trained branch adds to our other parts", contrast=share),),
    )


def _over_its_parent(does: str, measure: str) -> Claim:
    text = f"A fine-tuned run {does} better than the run that it started from"
    return Claim(text, "ours", measure, _each({"run": "run"}, ("runs",)))


_BASELINES = ("bimodal-ae", "m-dbm", "corr-ae", "dcca", "dspn", "cmdn")
_INPUTS = ("photo-features", "text-features", "concatenated")
_PRIOR = {"social": "social-vta", "vta-wgan": "vta", "as-published": "published-vta"}
_FEW_LABELS = Related("With two labelled photos a class", "few-label mAP")
_UNDER_CORRUPTION = tuple(Contrast("run", (control,), ("robustness",)) for control in ("pretrained", "concatenated"))
_EVERY_FAMILY = Contrast("tuned-alike", sum(FAMILIES.values(), ()), ("survey",))

CLAIMS = (
    Claim(
        "Training with attention helps classification",
        "the paper's",
        "mAP",
        _each({"social-vta": "social-sm", "vta": "sm", "social": "social-sm", "published-vta": "published-sm"}),
        (
            _FEW_LABELS,
            Related("Under noise", contrast=Contrast("social-vta", ("social-sm",), _NOISY)),
            Related("Against gates that ignore the photo", contrast=Contrast("social-vta", ("social-even-gates",))),
            Related("VTA+WGAN against itself with attention off", contrast=Contrast("vta-wgan", ("attention-off",))),
        ),
    ),
    Claim(
        "The adversarial prior helps classification under noise",
        "the paper's",
        "mAP",
        _each(_PRIOR, _NOISY),
        (
            Related("At the paper's σ", contrast=Contrast("social-paper-sigma", ("social-vta",), _NOISY)),
            Related(
                "At that σ, with a free MLP", contrast=Contrast("social-free-paper-sigma", ("social-free",), _NOISY)
            ),
            Related("That it helps retrieval by short binary codes", "32-bit retrieval mAP"),
        ),
    ),
    Claim(
        "The method classifies better than the strongest baseline",
        "the paper's",
        "mAP",
        _full_models(_BASELINES),
        (_FEW_LABELS,),
    ),
    Claim(
        "The method recommends tags better than the strongest baseline",
        "the paper's",
        "tag mAP",
        _full_models(_BASELINES),
    ),
    Claim(
        "The joint vector beats its inputs",
        "ours",
        "mAP",
        (*_full_models(_INPUTS), Contrast("run", (*_INPUTS, "pretrained"), ("runs",))),
        (
            _FEW_LABELS,
            Related("By neighbours", "neighbour mAP"),
            Related("Under noise", contrast=Contrast("social", _INPUTS, _NOISY)),
            Related("That gradient steps add to its closed-form start", contrast=Contrast("social", ("social-start",))),
        ),
    ),
    Claim(
        "With junk tags in the captions, attention helps classification",
        "ours",
        "mAP",
        _each({"social": "social-sm"}, ("junk-tags",)),
        (_FEW_LABELS, Related("Against its inputs", contrast=Contrast("social", ("concatenated",), ("junk-tags",)))),
    ),
    _over_its_parent("retrieves", "mean recall"),
    _over_its_parent("names classes", "class-name accuracy"),
    _over_the_pretrained("point at a phrase", "pointing"),
    _over_the_pretrained("retrieve photos", "text to photo R@1"),
    _over_the_pretrained("classify", "mAP"),
    Claim(
        "With wrong captions, the run holds up better than its frozen inputs",
        "ours",
        WRONG_CAPTION,
        _UNDER_CORRUPTION,
        (Related("That it loses less, over all unseen corruptions", curve_key("pair", "lost, unseen")),),
        limit="The default was designed to leave out a wrong caption.",
    ),
    Claim(
        "Under the other unseen corruptions, the run holds up better than its frozen inputs",
        "ours",
        OTHER_UNSEEN,
        _UNDER_CORRUPTION,
        (
            Related("Its lead on clean pairs", curve_key("pair", "clean")),
            Related("Given the photo alone", curve_key("photo", "mean, unseen")),
        ),
        limit="Shot and impulse noise are akin to the noise of training.",
    ),
    Claim(
        "Attention finds a phrase more often than the photo's centre does",
        "ours",
        "pointing",
        (*_full_models(("centre",)), Contrast("run", ("centre",), ("runs",))),
    ),
    Claim(
        "The method retrieves photos better than the strongest baseline",
        "ours",
        "text to photo R@1",
        _full_models(_BASELINES),
    ),
    Claim(
        "Our recipe classifies better than the published one, as run here",
        "ours",
        "mAP",
        _each({"social": "as-published", "vta-wgan": "as-published"}),
        (
            Related("That the published one beats its inputs", contrast=Contrast("as-published", ("mean-parts",))),
            Related("That it beats its untrained self", contrast=Contrast("as-published", ("published-untrained",))),
        ),
    ),
    Claim(
        "On validation data, our fusion classifies better than the survey's best fusion",
        "ours",
        "Cross-validated mAP",
        (Contrast("tuned-alike", ("additive", "tensor", "bilinear"), ("survey",)),),
        (
            Related("That it retrieves better", "Mean validation recall"),
            Related("That it classifies better than every family", contrast=_EVERY_FAMILY),
            Related("That it retrieves better than every family", "Mean validation recall", _EVERY_FAMILY),
        ),
        limit="Only our fusion starts from CCA.",
    ),
)
EVOLUTION_CLAIMS: dict[Whose, str] = {
    "the paper's": "Evolving the paper's five genes finds better settings than random search",
    "ours": "Evolving our wider choice of genes finds better settings than random search",
}
