"""A loaded run: what `eaan.load` returns."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from PIL import Image

from eaan.data.captions import all_words
from eaan.data.phrases import denied_phrases, noun_phrases, split_side
from eaan.device import device_lock
from eaan.encoders.loading import start_loading, text_encoder
from eaan.errors import EaanError
from eaan.explanation import Explanation, PhraseMap
from eaan.inputs import ImageLike, caption_of, full_size, photo_of, several_captions, several_photos
from eaan.model.live import LiveNetwork, View
from eaan.model.placeholders import Placeholders
from eaan.prefetch import prefetched
from eaan.workspace.runs import Run

_BATCH = 32
_RUNNER_UP = 1.0  # logits that a place's other names may be behind its best
_PLACEHOLDER_COST = 5.0  # logits that such a name loses, times its likeness to a placeholder
_STANDS_OUT = 4.0  # times the uniform attention
MAX_LABELS = 200  # in a list of the user's; each takes a pass of the text encoders


class Model(LiveNetwork):
    def __init__(self, run: Run) -> None:
        super().__init__(run.network(), run.config.encoders)
        self.run = run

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
        has_open_images = any(isinstance(photo, Image.Image) for photo in photos or ())  # no two threads may load one
        decoded = prefetched(photos or (), photo_of, _BATCH, threads=1 if has_open_images else 4)
        for first in range(0, len(vectors), _BATCH):
            rows = slice(first, first + _BATCH)
            photo_features = self._photo_features(next(decoded), alone=not texts) if photos else None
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
        caption, image = caption_of(caption), photo_of(image)
        self._prepare()
        start_loading(self.encoders)
        named = [span.text for span in noun_phrases(caption)] if phrases else []
        asked = named + denied_phrases(caption)
        photo = self._photo_features([image])
        texts = self._text_features([caption, *(split_side(phrase)[0] for phrase in asked)])
        words, cut = all_words(caption), self.words_cut(caption)
        with device_lock():
            text = texts.take(slice(1))
            attended = self.network.attention(photo, text)
            weights = attended.words[0, : len(words) - cut].cpu().numpy()
            maps = self._phrase_maps(photo, texts.take(slice(1, None)), asked) if asked else []
            return Explanation(
                caption=caption,
                regions=self._on_grid(attended.regions)[0],
                words=words[: len(weights)],
                word_weights=weights / weights.sum(),
                match=self.network.match(photo, text).item(),
                similarity=self.network.similarity(photo, text).item(),
                evidence=attended.presence.item(),
                vector=self.network.gated(photo, text)[0].cpu().numpy(),
                words_cut=cut,
                phrases=maps[: len(named)],
                denied=maps[len(named) :],
                text_share=attended.words[0].sum().item(),
                is_placeholder=self._are_placeholders([caption])[0],
            )

    @torch.no_grad()
    def locate(self, image: ImageLike, text: str) -> PhraseMap:
        """Where the model looks for any words, and whether it finds them."""
        photo, texts = self._photo_features([photo_of(image)]), self._text_features([split_side(caption_of(text))[0]])
        with device_lock():
            return self._phrase_maps(photo, texts, [text])[0]

    def segment(self, image: ImageLike, phrases: Sequence[str] | str) -> np.ndarray:
        """A bool array (n, height, width) over the upright photo, at its full size. What is not found is empty.

        Each phrase is outlined on its own, so masks can overlap.
        """
        from eaan.outlines.tracing import at_size

        texts, photo = several_captions(phrases), photo_of(image)
        if len(texts) > MAX_LABELS:
            raise EaanError(f"There are {len(texts):,} phrases; the limit is {MAX_LABELS}.")
        size = full_size(image, photo)
        masks = np.zeros((len(texts), *size[::-1]), bool)
        whole = self.view_of(photo)
        for row, text in enumerate(texts):
            if self.locate(photo, text).found is not False:
                masks[row] = at_size(self.outline(photo, text, whole), size)
        return masks

    def outlined(self, photo: Image.Image, found: Explanation) -> Explanation:
        """With an outline for each phrase that may be in the photo."""
        if not any(phrase.needs_outline for phrase in found.phrases):
            return found
        trace = partial(self.with_outline, photo, whole=self.view_of(photo))  # loads it, which no two threads may do
        with ThreadPoolExecutor(2) as pool:  # one phrase is filtered while the next is encoded
            return replace(found, phrases=list(pool.map(trace, found.phrases)))

    def with_outline(self, photo: Image.Image, phrase: PhraseMap, whole: View | None = None) -> PhraseMap:
        return replace(phrase, outline=self.outline(photo, phrase.text, whole)) if phrase.needs_outline else phrase

    @torch.no_grad()
    def name_place(self, image: ImageLike, x: float, y: float, count: int = 3) -> list[str]:
        """The vocabulary's best words for a place, given as fractions of the photo's width and height."""
        if not (self.vocabulary and self.network.points):
            return []
        photo, texts = self._photo_features([photo_of(image)]), self._vocabulary_features
        with device_lock():
            maps = self._maps(photo, texts, self.vocabulary)
        row, column = (min(int(part * self.encoders.grid), self.encoders.grid - 1) for part in (y, x))

        there, peaks = np.log(np.clip([(word.regions[row, column], word.regions.max()) for word in maps], 1e-30, 1)).T
        logits = np.array([word.evidence for word in maps]) + there - peaks
        scores = logits + there  # a word that fits every region names none
        if self._placeholders:
            likeness = self._placeholders.of_vocabulary  # a fine-tune's own words come after these
            scores[: len(likeness)] -= _PLACEHOLDER_COST * likeness.clip(0)
        near_best = [maps[word] for word in np.argsort(-scores) if scores[word] > scores.max() - _RUNNER_UP]
        return [word.text for word in _without_repeated_words(near_best)[:count]]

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

    @cached_property
    def _placeholders(self) -> Placeholders | None:
        if self.encoders.anchor is None:
            return None
        with device_lock():
            return Placeholders(self.encoders.anchor.text, self.network.pretrained_part().vocabulary.cpu())

    def _are_placeholders(self, texts: Sequence[str]) -> list[bool]:
        if self._placeholders is None or self.run.reading_scale is None:
            return [False] * len(texts)
        learnt = self.vocabulary[len(self._placeholders.of_vocabulary) :]
        return (self._placeholders.among(texts) & ~np.isin([text.lower() for text in texts], learnt)).tolist()

    def _phrase_maps(self, photo: Any, texts: Any, phrases: Sequence[str]) -> list[PhraseMap]:
        """A placeholder has evidence all over every photo. It is found only where it stands out, as "text" can."""
        are_placeholders = self._are_placeholders([split_side(phrase)[0] for phrase in phrases])
        maps = self._maps(photo, texts, phrases)
        for row, phrase in enumerate(maps):
            if phrase.found and are_placeholders[row] and phrase.regions.max() * phrase.regions.size < _STANDS_OUT:
                maps[row] = replace(phrase, found=False)
        return maps

    def _maps(self, photo: Any, texts: Any, names: Sequence[str]) -> list[PhraseMap]:
        attended, threshold = self.network.attention(photo, texts), self.run.calibration.presence
        maps = zip(names, self._on_grid(attended.regions), attended.presence.tolist(), strict=True)
        return [
            PhraseMap(name, weights, evidence, None if threshold is None else evidence > threshold)
            for name, weights, evidence in maps
        ]


def _without_repeated_words(ranked: Sequence[PhraseMap]) -> list[PhraseMap]:
    """After "dog", the list has no use for "dog toy" or "race dog"."""
    used: set[str] = set()
    kept = []
    for label in ranked:
        if used.isdisjoint(words := {word.removesuffix("s") for word in label.text.split()}):
            used |= words
            kept.append(label)
    return kept
