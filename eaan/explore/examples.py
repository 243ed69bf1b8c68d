"""Example pairs, with explanations stored for the built-in runs so that pages show before any model loads."""

import uuid
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydantic import BaseModel

from eaan.data.captions import clean_caption
from eaan.data.masks import decode_masks, encode_mask, parse_mask
from eaan.data.photos import load_photo
from eaan.data.phrases import noun_phrases
from eaan.explanation import Explanation, PhraseMap
from eaan.files import Stored
from eaan.home import ASSETS

FILE = ASSETS / "examples.json"


@dataclass(frozen=True)
class Pair:
    photo: Image.Image
    caption: str  # cleaned
    credit: str = ""
    example: str = ""  # its name, if the photo is an example
    model_labelled: bool = False  # whether the caption is one that we ship
    photo_key: str = field(default_factory=lambda: uuid.uuid4().hex)  # stays when only the caption is replaced

    @property
    def credit_line(self) -> str:
        credit = f"Photo: {self.credit}." if self.credit else ""
        return f"{credit} The caption is model-labelled.".strip() if self.model_labelled else credit

    def captioned(self, typed: str) -> "Pair":
        caption = clean_caption(typed)
        return self if caption == self.caption else replace(self, caption=caption, model_labelled=False)

    @classmethod
    def of_file(cls, file: Path, caption: str) -> "Pair":
        return cls(load_photo(file), clean_caption(caption))


def _rounded(values: np.ndarray) -> list:
    return np.round(values.astype(float), 5).tolist()


class StoredPhrase(BaseModel):
    regions: list[list[float]]
    evidence: float
    found: bool | None
    outline: dict[str, Any] | None  # in COCO's run lengths

    @classmethod
    def of(cls, phrase: PhraseMap) -> "StoredPhrase":
        outline = None if phrase.outline is None else encode_mask(phrase.outline)
        return cls(regions=_rounded(phrase.regions), evidence=phrase.evidence, found=phrase.found, outline=outline)

    def as_map(self, text: str) -> PhraseMap:
        mask = parse_mask(self.outline)
        outline = decode_masks([mask], (int(mask.size[0]), int(mask.size[1]))) if mask else None
        return PhraseMap(text, np.array(self.regions, np.float32), self.evidence, self.found, outline)


class StoredCaption(BaseModel):
    regions: list[list[float]]
    words: list[str]
    word_weights: list[float]
    match: float
    similarity: float
    evidence: float
    vector: list[float]
    text_share: float = 1.0

    @classmethod
    def of(cls, found: Explanation) -> "StoredCaption":
        arrays = {name: _rounded(getattr(found, name)) for name in ("regions", "word_weights", "vector")}
        scores = {name: getattr(found, name) for name in ("match", "similarity", "evidence", "text_share")}
        return cls(words=found.words, **scores, **arrays)


class Answers(BaseModel):
    """What one run makes of one photo, by text."""

    presence: float | None = None  # the threshold behind each `found`, which can change while the weights do not
    captions: dict[str, StoredCaption] = {}
    phrases: dict[str, StoredPhrase] = {}


class Example(BaseModel):
    caption: str
    wrong_caption: str  # names one thing that is not in the photo
    credit: str
    answers: dict[str, Answers]  # by the weights' digest


class Examples(Stored):
    format: int = 3
    examples: dict[str, Example]  # by the photo's name in the built-in gallery


@cache
def examples() -> dict[str, Example]:
    return Examples.read(FILE).examples


@lru_cache(maxsize=32)
def example_pair(name: str) -> Pair:
    example = examples()[name]
    photo = load_photo(ASSETS / "gallery" / "images" / f"{name}.webp")
    return Pair(photo, example.caption, example.credit, name, model_labelled=True)


def example_pairs() -> list[Pair]:
    return [example_pair(name) for name in examples()]


def _answers(example: str, weights: str) -> Answers:
    return examples()[example].answers.get(weights, Answers()) if example else Answers()


def stored_phrase(example: str, weights: str, text: str) -> PhraseMap | None:
    stored = _answers(example, weights).phrases.get(text)
    return stored.as_map(text) if stored else None


@lru_cache(maxsize=32)
def stored_explanation(example: str, weights: str, caption: str) -> Explanation | None:
    stored = _answers(example, weights).captions.get(caption)
    if stored is None:
        return None
    spans = noun_phrases(caption)
    phrases = [phrase for span in spans if (phrase := stored_phrase(example, weights, span.text))]
    if len(phrases) < len(spans):
        return None
    regions, shares, vector = (np.array(v, np.float32) for v in (stored.regions, stored.word_weights, stored.vector))
    scores = stored.match, stored.similarity, stored.evidence
    return Explanation(caption, regions, stored.words, shares, *scores, vector, 0, phrases, [], stored.text_share)
