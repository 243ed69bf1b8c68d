"""Measure the default's reading: python -m scripts.reading COCO NEAR_MISSES [--split val]

COCO's photos are read with their largest object's name, their labels as tags and their first caption; and with absent
classes, and the captions of photos that share no label. The built-in gallery's are read with the model-labelled words
and sentences of assets/gallery-captions.json, and with those of a photo that shares no label. The test split's figures
go to assets/reading.json.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import eaan
from eaan.data.dataset import Photo
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.explore.reading import better_caption, plain_reading
from eaan.files import write_text
from eaan.home import ASSETS
from eaan.inference import Model

PHOTOS, ABSENT = 150, 3  # of COCO, and the absent classes asked of each
CONTROL = "COCO, a word or two"  # the cosine alone gets the threshold that passes as many of these, when false


class Trial(NamedTuple):
    kind: str
    is_true: bool
    caption: str


def _unrelated(photo: Photo, photos: list[Photo], random: np.random.Generator) -> Photo:
    others = [other for other in photos if set(other.labels).isdisjoint(photo.labels)]
    return others[random.integers(len(others))]


def _coco_trials(photos: list[Photo], random: np.random.Generator) -> Iterator[tuple[Photo, list[Trial]]]:
    classes = sorted({label for photo in photos for label in photo.labels})
    for photo in photos:
        largest = max(photo.phrases, key=lambda one: max((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in one.boxes))
        absent = random.choice([label for label in classes if label not in photo.labels], ABSENT, replace=False)
        trials = [
            Trial(CONTROL, is_true, article + name)
            for is_true, names in ((True, [largest.text.removeprefix("a ")]), (False, absent.tolist()))
            for name in names
            for article in ("", "a ")
        ]
        for is_true, source in ((True, photo), (False, _unrelated(photo, photos, random))):
            trials.append(Trial("COCO, tags", is_true, ", ".join(source.labels)))
            trials.append(Trial("COCO, a sentence", is_true, source.captions[0]))
        yield photo, trials


def _gallery_trials(split: str, random: np.random.Generator) -> Iterator[tuple[Photo, list[Trial]]]:
    typed = json.loads((ASSETS / "gallery-captions.json").read_text("utf-8"))
    photos = [photo for photo in read_dataset(ASSETS / "gallery").photos if photo.split == split and photo.id in typed]
    for photo in photos:
        trials = []
        for is_true, source in ((True, photo), (False, _unrelated(photo, photos, random))):
            for language, captions in typed[source.id].items():
                group = "English" if language == "en" else "six other languages"
                word, sentence = [*captions, source.captions[0]][:2]
                trials.append(Trial(f"Gallery, {group}, a word or two", is_true, word))
                trials.append(Trial(f"Gallery, {group}, a sentence", is_true, sentence))
        yield photo, trials


def _percent(flags: np.ndarray) -> float:
    return round(100 * float(np.mean(flags)), 1)


def verdicts(model: Model, asked: list[tuple[Photo, list[Trial]]]) -> dict[str, dict[str, float]]:
    rows = []
    for photo, trials in asked:
        pixels = load_photo(photo.path)
        for trial in trials:
            found = model.explain(pixels, trial.caption)
            is_same = plain_reading(model.run, found).verdict == "Same subject"
            rows.append((trial.kind, trial.is_true, is_same, found.similarity))
    kinds, true, same, cosine = map(np.array, zip(*rows, strict=True))
    control = (kinds == CONTROL) & ~true
    same_by_cosine = cosine > np.quantile(cosine[control], 1 - same[control].mean())
    figures: dict[str, dict[str, float]] = {}
    for kind in dict.fromkeys(kinds.tolist()):
        figures[kind] = {}
        for name, among in (("true", (kinds == kind) & true), ("false", (kinds == kind) & ~true)):
            figures[kind] |= {f"{name} captions": int(among.sum()), f"{name} read as same": _percent(same[among])}
            figures[kind][f"{name} by the cosine alone"] = _percent(same_by_cosine[among])
    return figures


def two_captions(model: Model, file: Path, split: str) -> dict[str, float]:
    """Each near miss after its true caption. The validation figures take all pairs outside the test split."""
    pairs = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    lines = []
    for pair in (pair for pair in pairs if (pair["split"] == "test") == (split == "test")):
        photo = load_photo(file.parent / pair["file_name"])
        readings = (plain_reading(model.run, model.explain(photo, pair[which])) for which in ("true", "false"))
        lines.append(better_caption(model.run, *readings))
    right, wrong = (np.array([word in line for line in lines]) for word in ("first", "second"))
    return {
        "pairs": len(lines),
        "right": _percent(right),
        "wrong": _percent(wrong),
        "not called": _percent(~(right | wrong)),
    }


def main(coco: Path, near_misses: Path, split: str) -> None:
    model, random = eaan.load(), np.random.default_rng(0)
    boxed = [photo for photo in read_dataset(coco).photos if photo.split == split and photo.phrases and photo.captions]
    photos = sorted(boxed, key=lambda photo: photo.digest)[:PHOTOS]
    figures = {
        "format": 1,
        "command": f"python -m scripts.reading {coco.name} {near_misses.name}",
        "verdicts": verdicts(model, [*_coco_trials(photos, random), *_gallery_trials(split, random)]),
        "two_captions": two_captions(model, near_misses, split),
    }
    text = json.dumps(figures, indent=1) + "\n"
    if split == "test":
        write_text(ASSETS / "reading.json", text)
    print(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("near_misses", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    main(**vars(parser.parse_args()))
