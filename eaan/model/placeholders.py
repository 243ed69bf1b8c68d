"""Text that says nothing. On the web it stands beside any photo, so a pretrained model finds it in every one."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from eaan.encoders.live import encode_texts
from eaan.encoders.spec import EncoderSpec

EXAMPLES = ("IMG_0001", "untitled", "asdf", "lorem ipsum", "image")
VAGUEST_THING = "person"  # a placeholder is nearer to the examples than this is
LEAST_LIKENESS, MARGIN = 0.45, 0.04


class Placeholders:
    def __init__(self, encoder: EncoderSpec, vocabulary: Tensor) -> None:
        """`vocabulary` holds the encoder's unit vectors of common nouns."""
        self.encoder, self.mean_word = encoder, vocabulary.mean(0)
        self.direction = F.normalize(self._vectors(EXAMPLES).mean(0) - self.mean_word, dim=0)
        self.of_vocabulary = self._likeness(vocabulary)
        self.threshold = max(LEAST_LIKENESS, self._likeness(self._vectors([VAGUEST_THING]))[0] + MARGIN)

    def among(self, texts: Sequence[str]) -> np.ndarray:
        """True for each text that the encoder reads as a placeholder."""
        return self._likeness(self._vectors(texts)) > self.threshold

    def _vectors(self, texts: Sequence[str]) -> Tensor:
        return F.normalize(encode_texts(self.encoder, texts).pooled)

    def _likeness(self, vectors: Tensor) -> np.ndarray:
        return (F.normalize(vectors - self.mean_word) @ self.direction).numpy()
