"""The calls that all three networks answer: `Pretrained`, `EAAN` and their `Ensemble`.

`encode_photos` and `encode_texts` turn the frozen encoders' features into a network's own, and the other calls take
those. Pairs are row-aligned, or one photo stands with many texts.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Inputs, Rows
from eaan.errors import EaanError

if TYPE_CHECKING:
    from eaan.model.eaan import EAAN
    from eaan.model.fusion import Side
    from eaan.model.pretrained import Pretrained

Own = TypeVar("Own", bound=Rows)  # a network's own features of photos or of texts


class Attention(NamedTuple):
    regions: Tensor  # α, (n, regions)
    words: Tensor  # β, (n, words)
    evidence: Tensor  # (n,) the soft maxima of both learned branches' logits, added
    presence: Tensor  # (n,) the mean logit of the best regions: is the text in the photo at all?
    region_logits: Tensor | None = None  # (n, regions) as learned, before smoothing


class Network(nn.Module, ABC, Generic[Own]):
    dim: int  # of its vectors
    temperature: float  # from a cosine between a photo and a text to a logit
    shared_space = True  # photo-only and text-only vectors can be compared
    points = True  # it attends to regions
    weighs_evidence = False  # its attention was trained to tell true pairs from false ones
    english_only = False  # its learned part knows no other language, and stands aside if there is another part

    @property
    def device(self) -> torch.device:
        return next(self.buffers()).device

    @abstractmethod
    def encode_photos(self, inputs: Inputs) -> Own: ...

    def encode_for_photo_alone(self, inputs: Inputs) -> Own:
        """At least what `photo_alone` reads."""
        return self.encode_photos(inputs)

    @abstractmethod
    def encode_texts(self, inputs: Inputs) -> Own: ...

    @abstractmethod
    def attention(self, photos: Own, texts: Own, attend: bool = True) -> Attention:
        """Without `attend`, learned attention gives way to uniform weights."""

    @abstractmethod
    def forward(self, photos: Own, texts: Own, attend: bool = True) -> Tensor:
        """The joint vector: (n, dim)."""

    @abstractmethod
    def photo_alone(self, photos: Own) -> Tensor: ...

    @abstractmethod
    def text_alone(self, texts: Own) -> Tensor: ...

    @abstractmethod
    def match(self, photos: Own, texts: Own, attend: bool = True) -> Tensor:
        """(n,), higher where the text fits the photo."""

    def similarity(self, photos: Own, texts: Own) -> Tensor:
        """(n,) logits of the whole photo with the whole text."""
        return self.match(photos, texts) / self.temperature

    def gated(self, photos: Own, texts: Own, attend: bool = True) -> Tensor:
        """The joint vector, without a caption that this network can tell is not the photo's."""
        return self(photos, texts, attend)

    def embed(self, photos: Own | None, texts: Own | None, attend: bool = True, gate: bool = True) -> Tensor:
        """The vector that stands for a pair, or for one modality where the other is None."""
        if photos and texts:
            return self.gated(photos, texts, attend) if gate else self(photos, texts, attend)
        if photos:
            return self.photo_alone(photos)
        assert texts, "there is nothing to embed"
        return self.text_alone(texts)

    def probe_input(self, photos: Own | None, texts: Own | None, attend: bool = True) -> Tensor:
        """What a classifier is given, to measure this network."""
        return self.embed(photos, texts, attend)

    def suitability(self, photos: Own, texts: Own) -> Tensor:
        """For ranking labels: their presence, and their cosine with the whole photo, which favours its subject."""
        if not self.shared_space:
            return self.match(photos, texts)
        cosines = F.cosine_similarity(self.photo_alone(photos), self.text_alone(texts))
        return self.attention(photos, texts).presence + cosines / self.temperature

    def stored_vocabulary(self) -> Inputs:
        """Features of the run's vocabulary that are kept with the weights, and so need no encoder."""
        return {}

    def learned_part(self) -> "EAAN":
        raise EaanError("A pretrained model alone has no trained network.")

    def pretrained_part(self) -> "Pretrained":
        raise EaanError("This run has no pretrained model as its anchor.")


class TrainableNetwork(Network[Own]):
    """One that holds an EAAN, whose own features the attention losses need."""

    @abstractmethod
    def learned_side(self, features: Own) -> "Side": ...
