"""A photo and a text tower that were pretrained together, such as SigLIP 2's, on their own."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Encoded, Inputs, padded
from eaan.model import attention
from eaan.model.adapter import Adapter
from eaan.model.network import Attention, Network

SCALE = 50.0  # from a cosine to a logit
ALONE_SHARPNESS, ALONE_SMOOTHING = 2.0, 0.8  # of its own maps: the best for SigLIP 2, on validation data


class Pretrained(Network[Encoded]):
    """Its features are unit vectors in the towers' shared space."""

    temperature = 1 / SCALE
    vocabulary: Tensor  # (words, dim) unit vectors of common nouns

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.register_buffer("vocabulary", torch.zeros(1, dim))
        self.adapters = nn.ModuleList()  # one from each fine-tune in its line

    def make_room(self, weights: dict[str, Tensor]) -> None:
        """Give it adapters of the sizes that these weights have."""
        self.adapters = nn.ModuleList()
        while f"adapters.{len(self.adapters)}.reach" in weights:
            names = ("pooled.landmarks", "regions.landmarks", "words")
            shapes = [weights[f"adapters.{len(self.adapters)}.{name}"].shape for name in names]
            self.adapters.append(Adapter(*map(torch.empty, shapes)))

    def encode_photos(self, inputs: Inputs) -> Encoded:
        photos = inputs["anchor"]
        photos = replace(photos, pooled=F.normalize(photos.pooled), tokens=F.normalize(photos.tokens, dim=-1))
        for adapter in self.adapters:
            photos = adapter(photos)
        return photos

    def encode_texts(self, inputs: Inputs) -> Encoded:
        texts = inputs["anchor"]
        return replace(texts, pooled=F.normalize(texts.pooled))

    def query(self, texts: Tensor) -> Tensor:
        """Subtract the mean vocabulary embedding, which every text shares and some regions always answer."""
        return SCALE * (texts - self.vocabulary.mean(0))

    def attention(self, photos: Encoded, texts: Encoded, attend: bool = True) -> Attention:
        """Each region's cosine with the text. It does not weigh words."""
        logits = attention.logits(photos.tokens, ALONE_SHARPNESS * self.query(texts.pooled))
        logits = attention.smoothed(logits, photos.grid, ALONE_SMOOTHING)
        presence = attention.presence(logits)
        return Attention(logits.softmax(1), attention.uniform(texts.mask), torch.zeros_like(presence), presence)

    def forward(self, photos: Encoded, texts: Encoded, attend: bool = True) -> Tensor:
        return F.normalize(photos.pooled + texts.pooled)

    def photo_alone(self, photos: Encoded) -> Tensor:
        return photos.pooled

    def text_alone(self, texts: Encoded) -> Tensor:
        return texts.pooled

    def match(self, photos: Encoded, texts: Encoded, attend: bool = True) -> Tensor:
        return (photos.pooled * texts.pooled).sum(1)

    def probe_input(self, photos: Encoded | None, texts: Encoded | None, attend: bool = True) -> Tensor:
        """Both vectors side by side, with zeros for a missing one. Their sum would understate the model."""
        missing = torch.zeros_like(self.embed(photos, texts))
        return torch.cat([side.pooled if side else missing for side in (photos, texts)], dim=1)

    def stored_vocabulary(self) -> Inputs:
        words = torch.cat([self.vocabulary, *(adapter.get_buffer("words") for adapter in self.adapters)]).cpu()
        return {"anchor": padded(words, [torch.zeros(1, 0)] * len(words))}

    def pretrained_part(self) -> "Pretrained":
        return self
