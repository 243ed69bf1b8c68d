"""Every measure that results can hold, by its id. An id is a stored key, so it never changes; a title may."""

from typing import Literal, NamedTuple

from eaan.data.corruptions import CORRUPTIONS, SEVERITIES

VIEWS = {"pair": "Photo and caption", "photo": "Photo only"}  # what a run is given, in a test of robustness


class Measure(NamedTuple):
    meaning: str
    better: Literal["higher", "lower", "neither"]
    title: str = ""  # where the id would not do
    headline: bool = False  # it has a column in the summary of a large experiment
    question: str = ""  # under which `evaluate` keeps the examples behind it


def curve_key(view: str, name: str, severity: int | None = None) -> str:
    """The id of a robustness measure."""
    return f"{view}/{name}" if severity is None else f"{view}/{name}/{severity}"


WRONG_CAPTION, OTHER_UNSEEN = curve_key("pair", "mean, wrong caption"), curve_key("pair", "mean, other unseen")
MEANS = {  # over corruptions and their severities
    **{curve_key(view, "mean, unseen"): "unseen corruptions" for view in VIEWS},
    WRONG_CAPTION: "wrong captions",
    OTHER_UNSEEN: "other unseen corruptions",
    **{curve_key(view, "mean, seen"): "seen corruptions" for view in VIEWS},
}


def _curves(view: str) -> dict[str, Measure]:
    found = {curve_key(view, "clean"): Measure("the score on clean data", "higher")}
    for kind in ("seen", "unseen"):
        found[curve_key(view, f"lost, {kind}")] = Measure(f"the mean loss under {kind} corruptions", "lower")
    for name in CORRUPTIONS:
        found |= {curve_key(view, name, n): Measure(f"the score under {name}", "higher") for n in SEVERITIES}
    return found


_PROBE = "of a probe that classifies the joint vectors"
_FEW = "mean average precision of a probe that learns from two labelled photos a class"
_TAGS = "how well a probe on the joint vectors predicts tags that the caption lacks"
_RECALL = "recall as papers give it: all captions take part, and only a photo's own are right, in percent"
_HITS = "ours, not the published recall: each photo has its first caption only, and an identical one is right too"
_MEAN_HITS = "the mean of first-caption hit@1, hit@5 and hit@10, from text to photo and back"
_PHOTO_PROBE = "of a probe that classifies the photo's vector, without its caption"
_WAYS = ("text to photo", "photo to text")
_MATCH = "how often the true caption outscores a random one, in percent"
_FOUND = "how often an object that is in the photo is said to be there, in percent"
_FOLDS = "mean average precision of a probe that learns from clean pairs, cross-validated"

MEASURES: dict[str, Measure] = {
    # Without the photo's own caption
    "mean recall": Measure("the mean of the published R@1, R@5 and R@10, both ways", "higher"),
    **{
        f"published {way} R@{k}": Measure(_RECALL, "higher", f"all-captions R@{k}, {way}")
        for way in _WAYS
        for k in (1, 5, 10)
    },
    "class-name accuracy": Measure(
        "how often a photo is nearest to its own class's name, with no probe", "higher", question="class name"
    ),
    "photo probe accuracy": Measure(f"accuracy {_PHOTO_PROBE}", "higher"),
    "photo probe mAP": Measure(f"mean average precision {_PHOTO_PROBE}", "higher"),
    # Classification
    "mAP": Measure(f"mean average precision {_PROBE}", "higher", headline=True, question="labels"),
    "few-label mAP": Measure(_FEW, "higher", headline=True),
    "neighbour mAP": Measure("mean average precision of the votes of the ten nearest labelled pairs", "higher"),
    "32-bit retrieval mAP": Measure(
        "mean average precision in finding pairs that share a class, by a short code of random signs", "higher"
    ),
    "micro-P": Measure(f"precision {_PROBE}, over all its answers", "higher"),
    "macro-P": Measure(f"precision {_PROBE}, averaged over classes", "higher"),
    "micro-R": Measure(f"recall {_PROBE}, over all its answers", "higher"),
    "macro-R": Measure(f"recall {_PROBE}, averaged over classes", "higher"),
    "micro-F1": Measure(f"F1 {_PROBE}, over all its answers", "higher", question="labels"),
    "macro-F1": Measure(f"F1 {_PROBE}, averaged over classes", "higher", question="labels"),
    "macro-F1 of the means": Measure("the F1 of macro-P and macro-R, which is the paper's Macro-F1", "higher"),
    # Tag recommendation
    "tag mAP": Measure(_TAGS, "higher", headline=True, question="tags"),
    "tag micro-F1": Measure(_TAGS, "higher", question="tags"),
    "tag macro-F1": Measure(_TAGS, "higher", question="tags"),
    "tag macro-F1 of the means": Measure(_TAGS, "higher", question="tags"),
    # Retrieval and matching
    "text to photo R@1": Measure(
        _HITS, "higher", "first-caption hit@1, text to photo", headline=True, question="text to photo"
    ),
    "photo to text R@1": Measure(_HITS, "higher", "first-caption hit@1, photo to text", question="photo to text"),
    **{f"{way} R@{k}": Measure(_HITS, "higher", f"first-caption hit@{k}, {way}") for way in _WAYS for k in (5, 10)},
    "text to photo R@1, re-ranked": Measure(_HITS, "higher", "first-caption hit@1, text to photo, re-ranked"),
    "match": Measure(_MATCH, "higher", headline=True, question="match"),
    "siamese head alone": Measure(_MATCH, "higher"),
    "near miss": Measure(
        "how often the true caption outscores one that is only slightly false, in percent",
        "higher",
        question="near miss",
    ),
    # Attention maps
    "pointing": Measure(
        "how often the peak of a phrase's attention lies in its box, in percent",
        "higher",
        headline=True,
        question="pointing",
    ),
    "pointing, wrong phrase": Measure(
        "a control: how often another photo's phrase points into the box", "neither", headline=True
    ),
    "pointing, centre": Measure("a control: how often the photo's centre lies in the box", "neither"),
    "IoU": Measure(
        "the mean overlap of an object's outline with its mask, in percent; one that is not found counts as 0",
        "higher",
        headline=True,
    ),
    "IoU, found or not": Measure("the same overlap, also for objects that the run does not find", "higher"),
    "objects found": Measure(_FOUND, "higher", question="objects found"),
    "large objects found": Measure(_FOUND, "higher"),
    "large objects found, at its own threshold": Measure(_FOUND, "higher"),
    "absent objects found, at its own threshold": Measure(
        "how often an object that is not in the photo is said to be there, in percent", "lower"
    ),
    # On validation data
    "Cross-validated mAP": Measure(_FOLDS, "higher"),
    "Cross-validated mAP under noise": Measure(f"{_FOLDS}, and is tested on noisy photos", "higher"),
    "Validation few-label mAP": Measure(_FEW, "higher"),
    "Mean validation recall": Measure(_MEAN_HITS, "higher", "Mean validation hit rate"),
    "Mean recall on untrained photos": Measure(_MEAN_HITS, "higher", "Mean hit rate on untrained photos"),
    "Validation matching accuracy": Measure(_MATCH, "higher"),
    "mAP, mean of the three": Measure(_FOLDS, "higher"),
    "mAP, clean": Measure(_FOLDS, "higher"),
    "mAP, damaged photo": Measure(_FOLDS, "higher", "mAP, corrupted photo"),
    "mAP, wrong caption": Measure(_FOLDS, "higher"),
    "hinge, as % of the margin": Measure("the siamese loss on validation pairs", "neither"),
    "critic distance above zero, % of training": Measure(
        "how much of the time the critic scores the prior above the vectors, as one that learns does", "neither"
    ),
    # The rest
    "effective rank": Measure("how many directions the joint vectors really use", "neither", headline=True),
    "BLEU-4": Measure("how many runs of words a written caption shares with the true ones", "higher", headline=True),
    "parameters, millions": Measure("the learned weights that it needs after training", "neither", headline=True),
    "training seconds": Measure("the time of one fit, on cached features", "neither", headline=True),
    **{key: Measure(f"the mean score under {kinds}", "higher") for key, kinds in MEANS.items()},
    **_curves("pair"),
    **_curves("photo"),
}
_UNKNOWN = Measure("a measure that this version does not know", "neither")


def measure_of(measure: str) -> Measure:
    """With its title filled in. An id that the table lacks is shown, but never judged."""
    found = MEASURES.get(measure, _UNKNOWN)
    return found._replace(title=found.title or measure)
