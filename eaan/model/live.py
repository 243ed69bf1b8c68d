"""A network with its frozen encoders, applied to photos and texts as they come. `applying.py` is for cached ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from PIL import Image

from eaan.data.language import is_english
from eaan.data.phrases import split_side
from eaan.device import device_lock, one_blas_thread
from eaan.encoders.base import Inputs, with_languages
from eaan.encoders.live import encode_photos, encode_texts
from eaan.encoders.loading import prepare
from eaan.encoders.spec import Encoders
from eaan.model.network import Network


class View(NamedTuple):
    """A photo, or a crop of one."""

    features: Any  # the network's own
    appearance: np.ndarray  # (regions, e) from the first photo encoder


class LiveNetwork:
    def __init__(self, network: Network, encoders: Encoders) -> None:
        self.network, self.encoders, self._is_prepared = network, encoders, False

    @torch.no_grad()
    def embed_pairs(self, photos: Sequence[Image.Image], captions: Sequence[str]) -> dict[str, np.ndarray]:
        """One batch's `photo`, `text` and `joint` vectors and `match` scores, from one pass of the encoders.

        With an empty caption, the text's vector is zero, the joint one is the photo's, and the match is NaN.
        """
        rows = [row for row, caption in enumerate(captions) if caption]
        features = self._photo_features(photos, alone=not rows)
        texts = self._text_features([captions[row] for row in rows]) if rows else None
        with device_lock():
            alone = self.network.photo_alone(features).cpu().numpy()
            found = {"photo": alone, "joint": alone.copy(), "text": np.zeros_like(alone)}
            found["match"] = np.full(len(alone), np.nan, dtype=np.float32)
            if texts:
                captioned = features.take(rows)
                found["joint"][rows] = self.network.gated(captioned, texts).cpu().numpy()
                found["text"][rows] = self.network.text_alone(texts).cpu().numpy()
                found["match"][rows] = self.network.match(captioned, texts).cpu().numpy()
        return found

    @torch.no_grad()
    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Text-only vectors, of texts that need no checking."""
        features = self._text_features(texts)
        with device_lock():
            return self.network.text_alone(features).cpu().numpy()

    @torch.no_grad()
    def outline(self, photo: Image.Image, phrase: str, whole: View | None = None) -> np.ndarray:
        """The pixels of what the phrase names, whether or not it is found. See `trace_outline`.

        Several phrases can share `whole`, the photo's `view_of`.
        """
        from eaan.outlines.sides import one_side  # these bring SciPy, which a search need not wait for
        from eaan.outlines.tracing import trace_outline

        thing, side = split_side(phrase)
        text = self._text_features([thing])

        def look(part: Image.Image) -> np.ndarray:
            return self._region_logits(whole if whole and part is photo else self.view_of(part), text)

        mask = trace_outline(photo, look)
        return one_side(mask, side) if side else mask

    @torch.no_grad()
    def view_of(self, photo: Image.Image) -> View:
        inputs = self._photo_inputs([photo])
        tokens = next(iter(inputs.values())).on_grid(self.encoders.grid).tokens[0].numpy()
        with device_lock():
            return View(self.network.encode_photos(self._on_device(inputs)), tokens)

    def _region_logits(self, view: View, text: Any) -> np.ndarray:
        """The logarithm of the text's attention, evened out among regions that look alike."""
        from eaan.outlines.regions import evened

        with device_lock():
            regions = self.network.attention(view.features, text).regions.cpu()
        with one_blas_thread():
            return evened(np.log(self._on_grid(regions)[0].clip(1e-30)), view.appearance)

    def _on_grid(self, regions: torch.Tensor) -> np.ndarray:
        return regions.view(-1, self.encoders.grid, self.encoders.grid).cpu().numpy()

    def _prepare(self) -> None:
        if not self._is_prepared:
            prepare(self.encoders)
            self._is_prepared = True

    def _photo_inputs(self, photos: Sequence[Image.Image], alone: bool = False) -> Inputs:
        self._prepare()
        specs = self.encoders.photo.items()
        return {role: encode_photos(spec, photos, needs_regions=role != "anchor" or not alone) for role, spec in specs}

    def _photo_features(self, photos: Sequence[Image.Image], alone: bool = False) -> Any:
        """The network's own, on its device. Those that meet no text need less."""
        inputs = self._photo_inputs(photos, alone)
        encode = self.network.encode_for_photo_alone if alone else self.network.encode_photos
        with device_lock():
            return encode(self._on_device(inputs))

    def _text_features(self, texts: Sequence[str]) -> Any:
        inputs = {role: encode_texts(spec, texts) for role, spec in self.encoders.text.items()}
        if self.network.english_only:
            inputs = with_languages(inputs, np.array([not is_english(text) for text in texts]))
        with device_lock():
            return self.network.encode_texts(self._on_device(inputs))

    def _on_device(self, inputs: Inputs) -> Inputs:
        return {role: encoded.to(self.network.device) for role, encoded in inputs.items()}
