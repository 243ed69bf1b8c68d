"""The paper's network: the generator g of equation 12, and the matching head h of equation 13.

frozen encoders → attention → fusion → siamese head
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.encoders.base import Inputs
from eaan.encoders.spec import EncoderPair
from eaan.model import attention
from eaan.model.attention import ATTENTIONS
from eaan.model.dropout import Dropout
from eaan.model.fusion import Fusion, Side, SkipFusion, TanhFusion, TrustingFusion, Widths
from eaan.model.layers import mlp
from eaan.model.network import Attention, TrainableNetwork
from eaan.model.own_fusion import OwnFusion
from eaan.model.scaling import Standardiser
from eaan.model.settings import Settings
from eaan.model.social import ProjectedFusion, SlotAttention
from eaan.model.survey_fusions import AdditiveFusion, BilinearFusion, TensorFusion

LSTM_SIZE = 256
SCORE_WEIGHT = 1 / 50  # of the head and the attention in the match score, beside the cosine; chosen on validation data
FUSIONS: dict[str, Callable[[Settings, Widths, Widths], Fusion]] = {
    "skip": SkipFusion,
    "tanh": TanhFusion,
    "projected": ProjectedFusion,
    "trusting": TrustingFusion,
    "additive": AdditiveFusion,
    "tensor": TensorFusion,
    "bilinear": BilinearFusion,
}


class EAAN(TrainableNetwork[Side]):
    temperature = 0.08

    def __init__(self, settings: Settings, encoders: EncoderPair) -> None:
        super().__init__()
        photo, text = encoders
        self.settings, self.dim, self.shared_space = settings, settings.dim, settings.shared_space
        self.points, self.weighs_evidence = settings.region_attention, settings.attention_weight > 0

        self.photo_scale, self.region_scale = Standardiser(photo.pooled_dim), Standardiser(photo.token_dim)
        self.text_scale, self.word_scale = Standardiser(text.pooled_dim), Standardiser(text.token_dim)
        self.drop = Dropout(settings.dropout)

        word_dim, context_dim = text.token_dim, text.pooled_dim
        if settings.lstm:
            word_dim, context_dim = 2 * LSTM_SIZE, LSTM_SIZE
            self.word_lstm = nn.LSTM(text.token_dim, LSTM_SIZE, batch_first=True, bidirectional=True)
        if settings.lstm and settings.region_attention:
            self.text_lstm = nn.LSTM(text.token_dim, LSTM_SIZE, batch_first=True)

        branch = ATTENTIONS[settings.attention]
        self.visual = branch(photo.token_dim, context_dim) if settings.region_attention else None
        word_branch = partial(SlotAttention, settings) if settings.attention == "slot" else branch
        self.textual = word_branch(word_dim, photo.pooled_dim) if settings.word_attention else None

        fusion = OwnFusion if settings.fusion_file else FUSIONS[settings.fusion]
        self.fusion = fusion(settings, Widths(photo.token_dim, photo.pooled_dim), Widths(word_dim, text.pooled_dim))
        self.head = mlp((settings.dim, 256, 128, 1), nn.Tanh)
        self.fusion.initialise(self.head)

    def encode_photos(self, inputs: Inputs) -> Side:
        photos = inputs["own"]
        pooled, regions = self.photo_scale(photos.pooled), self.region_scale(photos.tokens)
        keys = self.visual.keys(regions) if self.visual else pooled[:, :0]
        query = self.textual.query(self.drop(pooled)) if self.textual else pooled[:, :0]
        return Side(pooled, regions, photos.mask, photos.grid, keys=keys, query=query)

    def encode_texts(self, inputs: Inputs) -> Side:
        texts = inputs["own"]
        pooled, words = self.text_scale(texts.pooled), self.word_scale(texts.tokens)
        context = pooled
        if self.settings.lstm:
            words, context = self._lstms(words, texts.mask)
        keys = self.textual.keys(words) if self.textual else pooled[:, :0]
        query = self.visual.query(self.drop(context)) if self.visual else pooled[:, :0]
        return Side(pooled, words, texts.mask, keys=keys, query=query)

    def _lstms(self, words: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Q, the Bi-LSTM's output at every word; and H, the LSTM's at the last, which only visual attention uses."""
        lengths = mask.sum(1).cpu()
        pack = partial(nn.utils.rnn.pack_padded_sequence, lengths=lengths, batch_first=True, enforce_sorted=False)
        packed = pack(words)
        places = pack(torch.arange(mask.numel(), device=words.device).view_as(mask)).data
        outputs = self.word_lstm(packed)[0].data
        # Unpacked by index: the gradient of `pad_packed_sequence` copies the whole output once a word.
        unpacked = outputs.new_zeros(mask.numel(), outputs.shape[1]).index_copy(0, places, outputs)
        last = self.text_lstm(packed)[1][0][0] if self.visual else words[:, :0]
        return unpacked.unflatten(0, mask.shape), last

    def attention(self, photos: Side, texts: Side, attend: bool = True) -> Attention:
        """Equations 4 and 9. Without `attend` both maps are uniform: the asymmetric policy of equations 14 and 15."""
        count = len(texts.pooled)
        alpha = attention.uniform(photos.mask).expand(count, -1).contiguous()
        beta = attention.uniform(texts.mask)
        evidence = presence = torch.zeros(count, device=beta.device)
        region_logits = None
        if attend and self.visual:
            region_logits = self.visual(photos.keys, texts.query)
            evidence = evidence + attention.evidence(region_logits, photos.mask)
            smoothed = attention.smoothed(region_logits, photos.grid, self.settings.smoothing)
            alpha, presence = attention.weights(smoothed, photos.mask), attention.presence(smoothed)
        if attend and self.textual:
            word_logits = self.textual(texts.keys, photos.query)
            evidence = evidence + attention.evidence(word_logits, texts.mask)
            beta = self.textual.word_weights(word_logits, texts.mask)
        return Attention(alpha, beta, evidence, presence, region_logits)

    def forward(self, photos: Side, texts: Side, attend: bool = True) -> Tensor:
        """Y of equation 12."""
        return self.fuse(photos, texts, self.attention(photos, texts, attend))

    def fuse(self, photos: Side, texts: Side, attended: Attention) -> Tensor:
        """Equations 5, 10 and 11."""
        return self.fusion.joint(photos, texts, attended.regions, attended.words)

    def photo_alone(self, photos: Side) -> Tensor:
        return self.fusion.photo_alone(photos)

    def text_alone(self, texts: Side) -> Tensor:
        return self.fusion.text_alone(texts)

    def siamese(self, vector: Tensor) -> Tensor:
        """h of equation 13: (n, d) to (n,), between -1 and 1."""
        return torch.tanh(self.head(vector).float()).squeeze(1)

    def pair_score(self, vector: Tensor, attended: Attention) -> Tensor:
        """h, and the attention's evidence where that was trained."""
        return self.siamese(vector) + attended.evidence if self.weighs_evidence else self.siamese(vector)

    def match(self, photos: Side, texts: Side, attend: bool = True) -> Tensor:
        attended = self.attention(photos, texts, attend)
        score = self.pair_score(self.fuse(photos, texts, attended), attended)
        if not self.shared_space:
            return score
        return F.cosine_similarity(self.photo_alone(photos), self.text_alone(texts)) + SCORE_WEIGHT * score

    def learned_part(self) -> "EAAN":
        return self

    def learned_side(self, features: Side) -> Side:
        return features
