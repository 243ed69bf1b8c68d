"""Measures of the maps: where a phrase points, whether an object is found, and how well it is outlined."""

from collections.abc import Sequence

import numpy as np

from eaan.data.captions import text_key
from eaan.data.dataset import Photo
from eaan.data.masks import decode_masks
from eaan.encoders.extraction import decode_unchanged
from eaan.encoders.stacks import text_stack
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures
from eaan.experiments.methods import Method
from eaan.metrics.pointing import inside, peak
from eaan.metrics.resampling import percent
from eaan.outlines.tracing import at_size
from eaan.workspace.outcomes import Case

LARGE = 0.1  # of the photo's area, for an object's largest box
FALSE_ALARMS = 5  # the percentage of absent objects found, at which methods are compared
FEWEST_ABSENT = 100
LEAST_OUTLINED = 0.005  # of the photo's area, for all the masks of a phrase
MOST_OUTLINED = 200  # photos; a second look at a crop cannot come from the feature cache


def pointing(method: Method, test_set: EvaluationSet, details: Details) -> Measures:
    """How often a phrase's peak lies in its box; the same for another photo's phrase, and for the centre."""
    boxed = np.flatnonzero([bool(photo.phrases) for photo in test_set.test])
    if not ((method.regions or method.regions_by_spelling) and len(boxed)):
        return {}
    photos = [test_set.test[row] for row in boxed]
    texts = [phrase.text for photo in photos for phrase in photo.phrases]
    trials = np.array([len(photo.phrases) for photo in photos])
    own = np.split(np.arange(len(texts)), trials.cumsum()[:-1])
    chosen = [np.concatenate([rows, wrong]) for rows, wrong in zip(own, _wrong_phrases(photos, texts), strict=True)]
    seen = test_set.features(method.encoders, photos)[0]
    if method.regions:
        maps = method.regions(seen, text_stack(method.encoders, texts), chosen)
    elif method.regions_by_spelling:
        maps = method.regions_by_spelling(seen, texts, chosen)
    hits, cases = np.zeros((len(photos), 3)), details.cases.setdefault("pointing", [])
    grid = method.encoders.grid
    for row, regions in enumerate(maps):
        for phrase, right, wrong in zip(photos[row].phrases, *regions.reshape(2, -1, grid, grid), strict=True):
            x, y = peak(right)
            hit, *controls = (inside(point, phrase.boxes) for point in ((x, y), peak(wrong), (0.5, 0.5)))
            hits[row] += [hit, *controls]
            answer = f"The peak is {'inside' if hit else 'outside'} the box."
            cases.append(Case(int(boxed[row]), phrase.text, hit, answer, (round(x, 3), round(y, 3))))
    names, weights = ("pointing", "pointing, wrong phrase", "pointing, centre"), test_set.resamples()[:, boxed]
    return {name: percent(weights, column, trials) for name, column in zip(names, hits.T, strict=True)}


def _wrong_phrases(photos: Sequence[Photo], texts: Sequence[str]) -> list[np.ndarray]:
    """For each phrase, a random one that its photo does not have (any, if the photo has them all)."""
    random, keys = np.random.default_rng(0), np.array(list(map(text_key, texts)))
    wrong = []
    for photo in photos:
        others = np.flatnonzero(~np.isin(keys, [text_key(phrase.text) for phrase in photo.phrases]))
        wrong.append(random.choice(others if len(others) else len(texts), len(photo.phrases)))
    return wrong


def _label_of(phrase: str) -> str:
    return phrase.removeprefix("an ").removeprefix("a ")


def presence(method: Method, test_set: EvaluationSet, details: Details) -> Measures:
    """Only where boxes are of labelled classes, so that a class without the label is known to be absent."""
    photos = test_set.test
    texts = sorted({one.text for photo in photos for one in photo.phrases if _label_of(one.text) in photo.labels})
    absent = np.array([[bool(p.labels) and _label_of(text) not in p.labels for text in texts] for p in photos])
    if not method.presence or absent.sum() < FEWEST_ABSENT:
        return {}
    areas = np.zeros(absent.shape)
    for row, photo in enumerate(photos):
        for one in (one for one in photo.phrases if one.text in texts):
            areas[row, texts.index(one.text)] = max((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in one.boxes)
    features = test_set.features(method.encoders, photos)[0], text_stack(method.encoders, texts)
    scores = np.array(list(method.presence(*features, [np.arange(len(texts))] * len(photos))))
    compared = np.percentile(scores[absent], 100 - FALSE_ALARMS)
    details.cases["objects found"] = [
        Case(row, texts[column], found, "Found." if found else "Not found.")
        for (row, column), found in zip(
            np.argwhere(areas).tolist(), (scores > compared)[areas > 0].tolist(), strict=True
        )
    ]
    cases = {"objects found": (areas > 0, compared), "large objects found": (areas >= LARGE, compared)}
    if method.threshold is not None:
        cases["large objects found, at its own threshold"] = areas >= LARGE, method.threshold
        cases["absent objects found, at its own threshold"] = absent, method.threshold
    return {
        name: percent(test_set.resamples(), (among & (scores > threshold)).sum(1), among.sum(1))
        for name, (among, threshold) in cases.items()
        if among.any()
    }


def outlines(method: Method, test_set: EvaluationSet, details: Details) -> Measures:
    """The mean intersection over union of a phrase's outline with the dataset's masks for it."""
    rows = [row for row, photo in enumerate(test_set.test) if any(one.masks for one in photo.phrases)][:MOST_OUTLINED]
    if not (rows and method.outline and method.presence) or test_set.noise:
        return {}
    photos = [test_set.test[row] for row in rows]
    texts = [phrase.text for photo in photos for phrase in photo.phrases]
    own = np.split(np.arange(len(texts)), np.cumsum([len(photo.phrases) for photo in photos])[:-1])
    evidence = method.presence(test_set.features(method.encoders, photos)[0], text_stack(method.encoders, texts), own)
    objects, overlap, overlap_found = np.zeros((3, len(photos)))
    for index, (photo, scores) in enumerate(zip(photos, evidence, strict=True)):
        pixels = decode_unchanged(photo)
        for phrase, score in zip(photo.phrases, scores, strict=True):
            true = decode_masks(phrase.masks, pixels.size)
            if true.mean() <= LEAST_OUTLINED:
                continue
            traced = at_size(method.outline(pixels, phrase.text), pixels.size)
            iou = (true & traced).sum() / (true | traced).sum()
            objects[index] += 1
            overlap[index] += iou
            overlap_found[index] += iou if method.threshold is None or score > method.threshold else 0
    if not objects.any():
        return {}
    weights = test_set.resamples()[:, rows]
    return {"IoU": percent(weights, overlap_found, objects), "IoU, found or not": percent(weights, overlap, objects)}
