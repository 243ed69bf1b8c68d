"""The claims that Findings tests: the words of each, and the two rows and the measure that decide it."""

from typing import Final, Literal, NamedTuple

from eaan.workspace.measure_table import curve_key


class Side(NamedTuple):
    experiment: str
    id: str
    measure: str = ""  # where it is not the test's own


class Contrast(NamedTuple):
    """Holds if the first side scores better than the second."""

    first: Side
    second: Side | Literal["its control", "the strongest of its group"]
    measure: str
    title: str = ""
    among: tuple[str, ...] = ()  # for the strongest of its group: only these rows


class Claim(NamedTuple):
    text: str
    whose: Literal["the paper's", "ours"]
    contrast: Contrast  # it alone gives the verdict
    beside: tuple[Contrast, ...] = ()
    limit: str = ""


STRONGEST: Final = "the strongest of its group"
_TABLE, _PUBLISHED = "table4", "table4-published"
_FULL, _DEFAULT = Side(_TABLE, "vta-wgan"), Side("runs", "run:default")
_AS_PUBLISHED = Side(_PUBLISHED, "as-published")
_SM, _VTA = Side(_TABLE, "sm"), Side(_TABLE, "vta")
_INPUTS, _UNSEEN = "published-inputs", curve_key("pair", "mean, unseen")
_DAMAGED, _SURVEYED = Side("robustness", "run:default"), Side("survey", "tuned-alike")
_BESIDE_BASELINES = Side("baselines", "vta-wgan")
_FUSIONS = ("additive", "tensor", "bilinear")
_CENTRE, _ON_PUBLISHED = "pointing, centre", "On the published recipe"


def _over_the_anchor(does: str, measure: str) -> Claim:
    """Most of our parts are not trained, so the trained branch's own share stands beside the whole."""
    learned, rest = Side("parts", "learned-branch"), Side("parts", "alike-regions")
    share = Contrast(learned, rest, measure, "That the trained branch adds to our other parts")
    text = f"Our parts {does} better than SigLIP 2 alone"
    return Claim(text, "ours", Contrast(_DEFAULT, "its control", measure), (share,))


CLAIMS = (
    _over_the_anchor("point at a phrase", "pointing"),
    _over_the_anchor("retrieve photos", "text to photo R@1"),
    _over_the_anchor("classify", "mAP"),
    Claim(
        "On pairs with unseen damage, the default classifies better than SigLIP 2 alone",
        "ours",
        Contrast(_DAMAGED, "its control", _UNSEEN),
        (
            Contrast(_DAMAGED, "its control", curve_key("pair", "lost, unseen"), "That it loses less"),
            Contrast(_DAMAGED, "its control", curve_key("photo", "mean, unseen"), "Given the photo alone"),
            Contrast(
                _DAMAGED._replace(id="run:vta-wgan"), "its control", _UNSEEN, "The small run against its features"
            ),
        ),
        limit=(
            "It includes any lead on clean pairs. Shot and impulse noise are akin to the noise of training, "
            "and the default was designed to doubt a wrong caption."
        ),
    ),
    Claim(
        "With our repairs, attention finds a phrase more often than the photo's centre does",
        "ours",
        Contrast(_FULL, _FULL._replace(measure=_CENTRE), "pointing"),
        (Contrast(_AS_PUBLISHED, _AS_PUBLISHED._replace(measure=_CENTRE), "pointing", _ON_PUBLISHED),),
    ),
    Claim(
        "The repaired recipe classifies better than the published one, as run here",
        "ours",
        Contrast(_FULL, _AS_PUBLISHED, "mAP"),
        tuple(
            Contrast(_AS_PUBLISHED._replace(experiment=_INPUTS), Side(_INPUTS, control), "mAP", title)
            for control, title in (
                ("mean-parts", "That the published one beats its inputs"),
                ("published-untrained", "That it beats its untrained self"),
            )
        ),
    ),
    Claim(
        "On validation data, the default's fusion classifies better than the survey's best fusion",
        "ours",
        Contrast(_SURVEYED, STRONGEST, "Cross-validated mAP", among=_FUSIONS),
        (
            Contrast(_SURVEYED, STRONGEST, "Mean validation recall", "That it retrieves better", _FUSIONS),
            Contrast(_SURVEYED, STRONGEST, "Cross-validated mAP", "That it classifies better than every family"),
            Contrast(_SURVEYED, STRONGEST, "Mean validation recall", "That it retrieves better than every family"),
        ),
        limit="On the small encoders. Only our fusion starts from CCA.",
    ),
    Claim(
        "Training with attention helps classification",
        "the paper's",
        Contrast(_VTA, _SM, "mAP"),
        (
            Contrast(_VTA, _SM, "few-label mAP", "With two labelled photos a class"),
            Contrast(_FULL, Side(_TABLE, "attention-off"), "mAP", "Against its own weights with attention off"),
            Contrast(Side(_PUBLISHED, "published-vta"), Side(_PUBLISHED, "published-sm"), "mAP", _ON_PUBLISHED),
        ),
    ),
    Claim(
        "The adversarial prior helps classification under noise",
        "the paper's",
        Contrast(Side(f"{_TABLE}-corrupted", "vta-wgan"), Side(f"{_TABLE}-corrupted", "vta"), "mAP"),
        (
            Contrast(
                Side(f"{_PUBLISHED}-corrupted", "as-published"),
                Side(f"{_PUBLISHED}-corrupted", "published-vta"),
                "mAP",
                _ON_PUBLISHED,
            ),
            Contrast(_FULL, _VTA, "32-bit retrieval mAP", "That it helps retrieval by short binary codes"),
        ),
    ),
    Claim(
        "The method classifies better than the strongest baseline",
        "the paper's",
        Contrast(_BESIDE_BASELINES, STRONGEST, "mAP"),
        (
            Contrast(_BESIDE_BASELINES, STRONGEST, "few-label mAP", "With two labelled photos a class"),
            Contrast(_BESIDE_BASELINES, STRONGEST, "text to photo R@1", "That it retrieves better"),
            Contrast(
                Side("controls", "vta-wgan"), Side("controls", "concatenated"), "mAP", "Against the frozen features"
            ),
        ),
    ),
)
EVOLUTION_CLAIM = "Evolving {genes} finds better settings than random search"
STUDY_LIMITS = {"recorded": "It is the third design of this search, and the other two did not climb."}
