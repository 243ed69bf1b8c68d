"""A loaded run: what `eaan.load` returns."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image

from eaan.data.captions import all_words
from eaan.data.dataset import Photo
from eaan.data.phrases import noun_phrases
from eaan.device import device_lock
from eaan.encoders.base import Inputs
from eaan.encoders.downloads import fetch_all
from eaan.encoders.live import encode_photos, encode_texts
from eaan.encoders.loading import text_encoder
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.errors import EaanError
from eaan.explanation import Explanation, PhraseMap
from eaan.inputs import ImageLike, caption_of, photo_of, several_captions, several_photos
from eaan.model.applying import embed_features, match_scores
from eaan.progress import Progress, quiet
from eaan.workspace.runs import Run

_BATCH = 16
MAX_LABELS = 200  # in a list of the user's; each takes a pass of the text encoders


class Model:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.network, self.encoders = run.network(), run.config.encoders

    @property
    def vocabulary(self) -> list[str]:
        """The nouns that its training captions use most."""
        return self.run.vocabulary

    @torch.no_grad()
    def embed(
        self,
        images: Sequence[ImageLike] | ImageLike | None = None,
        captions: Sequence[str] | str | None = None,
        *,
        doubt: bool = True,
    ) -> np.ndarray:
        """A float32 array (n, d) for n pairs. Leave out either argument to embed the other alone.

        The default run leaves out a caption that does not fit its photo. Without `doubt`, every caption counts.
        """
        if images is None and captions is None:
            raise EaanError("Give images, captions or both.")
        photos = None if images is None else several_photos(images)
        texts = None if captions is None else several_captions(captions)
        if photos is not None and texts is not None and len(photos) != len(texts):
            raise EaanError(f"There are {len(photos)} images but {len(texts)} captions. Give one caption an image.")
        vectors = np.empty((len(photos or texts or ()), self.network.dim), dtype=np.float32)
        for first in range(0, len(vectors), _BATCH):
            rows = slice(first, first + _BATCH)
            photo_features = self._photo_features([photo_of(image) for image in photos[rows]]) if photos else None
            text_features = self._text_features(texts[rows]) if texts else None
            with device_lock():
                vectors[rows] = self.network.embed(photo_features, text_features, gate=doubt).cpu().numpy()
        cut = sum(self.words_cut(text) > 0 for text in texts or ())
        if cut:
            warnings.warn(f"{cut} of {len(vectors)} captions were too long, and were cut to fit.", stacklevel=3)
        return vectors

    def words_cut(self, text: str) -> int:
        """How many of the text's last words one of the encoders has no room for."""
        return len(all_words(text)) - min(text_encoder(spec).words_read(text) for spec in self.encoders.text.values())

    @torch.no_grad()
    def explain(self, image: ImageLike, caption: str, phrases: bool = True) -> Explanation:
        """Where the model looks in the photo and in the caption, how well they match, and a map for each phrase."""
        caption = caption_of(caption)
        named = [span.text for span in noun_phrases(caption)] if phrases else []
        photo, texts = self._photo_features([photo_of(image)]), self._text_features([caption, *named])
        words, cut = all_words(caption), self.words_cut(caption)
        with device_lock():
            text = texts.take(slice(1))
            attended = self.network.attention(photo, text)
            weights = attended.words[0, : len(words) - cut].cpu().numpy()
            return Explanation(
                regions=self._on_grid(attended.regions)[0],
                words=words[: len(weights)],
                word_weights=weights / weights.sum(),
                match=self.network.match(photo, text).item(),
                vector=self.network.gated(photo, text)[0].cpu().numpy(),
                words_cut=cut,
                phrases=self._maps(photo, texts.take(slice(1, None)), named) if named else [],
            )

    @torch.no_grad()
    def locate(self, image: ImageLike, text: str) -> PhraseMap:
        """Where the model looks for any words, and whether it finds them."""
        photo, texts = self._photo_features([photo_of(image)]), self._text_features([caption_of(text)])
        with device_lock():
            return self._maps(photo, texts, [text])[0]

    @torch.no_grad()
    def suggest_labels(self, image: ImageLike, labels: Sequence[str] | None = None, count: int = 8) -> list[PhraseMap]:
        """The labels that suit the photo best, from the given ones or from the vocabulary."""
        names = self.vocabulary if labels is None else list(dict.fromkeys(several_captions(labels)))
        if not names:
            raise EaanError("Give a list of labels: this run has no vocabulary of its own.")
        if labels is not None and len(names) > MAX_LABELS:
            raise EaanError(f"There are {len(names):,} labels; the limit is {MAX_LABELS}.")
        photo = self._photo_features([photo_of(image)])
        texts = self._vocabulary_features if labels is None else self._text_features(names)
        with device_lock():
            maps, scores = self._maps(photo, texts, names), self.network.suitability(photo, texts).cpu().numpy()
        ranked = [maps[row] for row in np.argsort(-scores, kind="stable")]
        return (_without_repeated_words(ranked) if labels is None else ranked)[:count]

    @cached_property
    def _vocabulary_features(self) -> Any:
        with device_lock():
            inputs = self.network.stored_vocabulary()
        for role, spec in self.encoders.text.items():
            inputs[role] = inputs.get(role) or text_encoder(spec)(self.vocabulary)
        with device_lock():
            return self.network.encode_texts(self._on_device(inputs))

    def _maps(self, photo: Any, texts: Any, names: Sequence[str]) -> list[PhraseMap]:
        attended, threshold = self.network.attention(photo, texts), self.run.calibration.presence
        maps = zip(names, self._on_grid(attended.regions), attended.presence.tolist(), strict=True)
        return [
            PhraseMap(name, weights, evidence, None if threshold is None else evidence > threshold)
            for name, weights, evidence in maps
        ]

    def _on_grid(self, regions: torch.Tensor) -> np.ndarray:
        return regions.view(-1, self.encoders.grid, self.encoders.grid).cpu().numpy()

    def _photo_features(self, photos: Sequence[Image.Image]) -> Any:
        """The network's own, on its device."""
        fetch_all(self.encoders.hub_files)
        inputs = {role: encode_photos(spec, photos) for role, spec in self.encoders.photo.items()}
        with device_lock():
            return self.network.encode_photos(self._on_device(inputs))

    def _text_features(self, texts: Sequence[str]) -> Any:
        inputs = {role: encode_texts(spec, texts) for role, spec in self.encoders.text.items()}
        with device_lock():
            return self.network.encode_texts(self._on_device(inputs))

    def _on_device(self, inputs: Inputs) -> Inputs:
        return {role: encoded.to(self.network.device) for role, encoded in inputs.items()}


def _without_repeated_words(ranked: Sequence[PhraseMap]) -> list[PhraseMap]:
    """After "dog", the list has no use for "dog toy" or "race dog"."""
    used: set[str] = set()
    kept = []
    for label in ranked:
        if used.isdisjoint(words := {word.removesuffix("s") for word in label.text.split()}):
            used |= words
            kept.append(label)
    return kept


def embed_dataset(run: Run, photos: Sequence[Photo], progress: Progress = quiet) -> dict[str, np.ndarray]:
    """`joint`, `photo` and `text` vectors and the `match`, by each photo's first caption, through the feature cache.

    A photo without a caption has zeros for its text, its own vector as the joint one, and NaN for its match.
    """
    network, captioned = run.network(), np.flatnonzero([bool(photo.captions) for photo in photos])
    fetch_all(run.config.encoders.hub_files, progress)
    seen = photo_stack(run.config.encoders, photos, progress)
    texts = text_stack(run.config.encoders, [photos[row].captions[0] for row in captioned.tolist()], progress)
    progress("Embedding", 0, 1)
    alone = embed_features(network, seen, None)
    found = {"joint": alone.copy(), "photo": alone, "text": np.zeros_like(alone)}
    found["joint"][captioned] = embed_features(network, seen.select(captioned), texts)
    found["text"][captioned] = embed_features(network, None, texts)
    found["match"] = np.full(len(alone), np.nan, dtype=np.float32)
    own = np.arange(len(captioned))[:, None]
    found["match"][captioned] = [one[0] for one in match_scores(network, seen.select(captioned), texts, own)]
    return found
