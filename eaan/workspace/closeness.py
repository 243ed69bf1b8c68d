"""When a search's result is close to its query. `eaan.training.closeness` measures it."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

SPECIFIC = 0.02  # a text is specific if no more than this share of the validation photos is close to it
NEAR_BEST = 0.9  # of the score of those that show it best, which a photo must then reach
_BEST = 3


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


class TextCentre(BaseModel):
    """The mean word and the mean caption. Uncentred, a word is nearer to any short text than to its own subject."""

    word: list[float]
    caption: list[float]

    @classmethod
    def of(cls, words: np.ndarray, captions: np.ndarray) -> Self:
        word, caption = (_unit(vectors.astype(float)).mean(0).round(5).tolist() for vectors in (words, captions))
        return cls(word=word, caption=caption)

    def centred(self, texts: np.ndarray) -> np.ndarray:
        """Unit vectors, less the mean word and less the direction in which words differ from sentences."""
        word, caption = np.array([self.word, self.caption], dtype=np.float32)
        offsets, length = _unit(texts) - word, _unit(caption - word)
        return _unit(offsets - (offsets @ length)[..., None] * length)


class Closeness(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
    thresholds: dict[str, float]  # of a cosine, by the query's space and the result's: "text to photo"
    centre: TextCentre | None = None  # which texts are measured from
    photos: bytes = b""  # the validation photos' vectors, in int8

    @cached_property
    def _photos(self) -> np.ndarray:
        return np.frombuffer(self.photos, np.int8).astype(np.float32)

    def prepared(self, space: str, vectors: np.ndarray) -> np.ndarray:
        """The unit vectors whose cosines the thresholds apply to."""
        return self.centre.centred(vectors) if space == "text" and self.centre else _unit(vectors)

    def margins(self, by: str, query: np.ndarray, among: str, results: np.ndarray) -> np.ndarray | None:
        """By how much each result is close, or falls short. None for a comparison that was not measured."""
        threshold = self.thresholds.get(f"{by} to {among}")
        if threshold is None:
            return None
        query = self.prepared(by, query)
        if (by, among) == ("text", "photo") and self.photos:
            threshold = _raised_if_specific(threshold, _unit(self._photos.reshape(-1, len(query))) @ query)
        return self.prepared(among, results) @ query - threshold


def _raised_if_specific(threshold: float, cosines: np.ndarray) -> float:
    """A rhinoceros scores more for "an elephant" than people do for "person", but far less than elephants do."""
    ordered = np.sort(cosines)
    if np.mean(ordered > threshold) > SPECIFIC:
        return threshold
    return max(threshold, NEAR_BEST * float(ordered[-_BEST:].mean()))
