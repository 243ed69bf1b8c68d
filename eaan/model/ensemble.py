"""A pretrained model, the anchor, together with an EAAN. Each answer is the anchor's plus a share of the EAAN's.

The shares are the ensemble weights in `Settings`. No gradient reaches the anchor.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from eaan.encoders.base import Encoded, Inputs, Rows
from eaan.model import attention
from eaan.model.eaan import EAAN
from eaan.model.fusion import Side
from eaan.model.network import Attention, TrainableNetwork
from eaan.model.pretrained import Pretrained
from eaan.model.projection import Projection

AFFINITY_TEMPERATURE = 0.15  # of the softmax by which regions that look alike share their features
GATE_WIDTH = 0.01  # of the anchor's cosine: a caption counts by half at 0, and nearly in full at five times this
TEXT_LEVEL = 0.5  # every text's last coordinate, which carries a photo's hubness into its cosines


@dataclass(frozen=True)
class EnsembleFeatures(Rows):
    learned: Side
    pretrained: Encoded
    concepts: Tensor  # (n, a) the vocabulary's words, weighted by their presence in a photo; empty for texts
    rivals: Tensor  # (n, regions) the logit of the vocabulary's best word for each region; empty for texts
    foreign: Tensor  # (n, 1) True for a text that the anchor reads alone; empty for photos


class Ensemble(TrainableNetwork[EnsembleFeatures]):
    procrustes: Tensor  # (d, d - 1) the rotation from the EAAN's space to the projection's axes
    learned_norm: Tensor  # the typical length of the EAAN's joint vector
    learned_share: Tensor  # from 0 to 1, by how many photos the EAAN has seen

    def __init__(self, pretrained: Pretrained, learned: EAAN) -> None:
        super().__init__()
        self.pretrained, self.learned, self.projection = pretrained, learned, Projection(pretrained.dim, learned.dim)
        self.settings, self.dim, self.temperature = learned.settings, learned.dim, pretrained.temperature
        self.shared_space, self.points = learned.shared_space, learned.points
        self.weighs_evidence = learned.weighs_evidence
        self.register_buffer("procrustes", torch.zeros(self.dim, self.dim - 1))
        self.register_buffer("learned_norm", torch.ones(()))
        self.register_buffer("learned_share", torch.zeros(()))

    def encode_for_photo_alone(self, inputs: Inputs) -> EnsembleFeatures:
        grid = max(photos.grid for photos in inputs.values())
        inputs = {role: photos.on_grid(grid) for role, photos in inputs.items()}
        learned, pretrained = self.learned.encode_photos(inputs), self.pretrained.encode_photos(inputs)
        nothing = pretrained.pooled[:, :0]
        return EnsembleFeatures(learned, pretrained, nothing, nothing, nothing)

    def encode_photos(self, inputs: Inputs) -> EnsembleFeatures:
        photos = self.encode_for_photo_alone(inputs)
        regions = self._shared_by_affinity(photos.pretrained.tokens, photos.learned.tokens)

        words = self.pretrained.query(self.pretrained.vocabulary)
        logits = (regions @ words.T.to(regions.dtype)).float()  # (n, regions, words)
        concepts = F.normalize(attention.presence(logits.mT).softmax(1) @ words).float()
        pretrained = replace(photos.pretrained, tokens=regions)
        return replace(photos, pretrained=pretrained, concepts=concepts, rivals=logits.amax(2))

    def _shared_by_affinity(self, regions: Tensor, appearance: Tensor) -> Tensor:
        """Each of the anchor's regions, averaged among those that the EAAN's photo encoder finds alike."""
        appearance = F.normalize(appearance, dim=-1)
        affinity = (appearance @ appearance.mT / AFFINITY_TEMPERATURE).softmax(-1).to(regions.dtype)
        return torch.lerp(regions, (affinity @ regions).to(regions.dtype), self.settings.affinity_weight)

    def encode_texts(self, inputs: Inputs) -> EnsembleFeatures:
        learned, pretrained = self.learned.encode_texts(inputs), self.pretrained.encode_texts(inputs)
        nothing, foreign = pretrained.pooled[:, :0], inputs["own"].foreign
        if foreign is None or not self.english_only:
            foreign = torch.zeros(len(nothing), dtype=torch.bool, device=nothing.device)
        return EnsembleFeatures(learned, pretrained, nothing, nothing, foreign[:, None])

    def attention(self, photos: EnsembleFeatures, texts: EnsembleFeatures, attend: bool = True) -> Attention:
        """The word weights are the EAAN's alone."""
        attended = self.learned.attention(photos.learned, texts.learned, attend)
        words = torch.where(texts.foreign, attention.uniform(texts.learned.mask), attended.words)
        attended = attended._replace(words=words)
        if attended.region_logits is None:
            return attended
        settings, grid = self.settings, photos.pretrained.grid
        pretrained = attention.logits(photos.pretrained.tokens, self.pretrained.query(texts.pretrained.pooled))
        learned = self.learned_share * attended.region_logits.masked_fill(texts.foreign, 0)

        logits = pretrained + settings.learned_logits_weight * learned
        logits = attention.smoothed(logits, grid, settings.anchor_smoothing)
        logits = attention.centred(logits, grid, settings.centre_prior)

        behind = (photos.rivals - pretrained).relu()  # on a giraffe, "an elephant" is far behind "giraffe"
        present = pretrained + settings.learned_presence_weight * learned - settings.rival_weight * behind
        presence = attention.presence(attention.smoothed(present, grid, settings.anchor_smoothing))
        return attended._replace(regions=attention.weights(logits, photos.learned.mask), presence=presence)

    def forward(self, photos: EnsembleFeatures, texts: EnsembleFeatures, attend: bool = True) -> Tensor:
        return self._fuse(photos, texts, self.attention(photos, texts, attend))

    def _fuse(self, photos: EnsembleFeatures, texts: EnsembleFeatures, attended: Attention) -> Tensor:
        caption = texts.pretrained.pooled - self.projection.means[1]
        learned = self.learned.fuse(photos.learned, texts.learned, attended)
        if self.english_only:
            learned = torch.where(texts.foreign, self.learned.photo_alone(photos.learned), learned)
        return self._joint(photos, caption, learned)

    def _joint(self, photos: EnsembleFeatures, caption: Tensor | float, learned: Tensor) -> Tensor:
        settings = self.settings
        with self._in_float32():
            photo = photos.pretrained.pooled - self.projection.means[0] + settings.concept_weight * photos.concepts
            pretrained = (photo + settings.caption_weight * caption) @ self.projection.axes
            share = self.learned_share * settings.learned_joint_weight / self.learned_norm
            return self.projection.output(pretrained + share * learned @ self.procrustes, 0)

    def gated(self, photos: EnsembleFeatures, texts: EnsembleFeatures, attend: bool = True) -> Tensor:
        joint = self(photos, texts, attend)
        without_caption = self._joint(photos, 0, self.learned.photo_alone(photos.learned))
        cosines = self.pretrained.match(photos.pretrained, texts.pretrained)[:, None]
        closed = self.settings.caption_gate * (-cosines / GATE_WIDTH).sigmoid()
        return torch.lerp(joint, without_caption.expand_as(joint), closed)

    def photo_alone(self, photos: EnsembleFeatures) -> Tensor:
        learned = self.learned.photo_alone(photos.learned)
        with self._in_float32():
            vectors = self._alone(photos, learned)
            hubness = self.projection.hubness(vectors, self.pretrained.vocabulary)
            return self.projection.output(vectors, -self.settings.hubness_weight / TEXT_LEVEL * hubness)

    def text_alone(self, texts: EnsembleFeatures) -> Tensor:
        learned = self.learned.text_alone(texts.learned).masked_fill(texts.foreign, 0)
        with self._in_float32():
            return self.projection.output(self._alone(texts, learned), TEXT_LEVEL)

    def _alone(self, features: EnsembleFeatures, learned: Tensor) -> Tensor:
        share = self.learned_share * self.settings.learned_alone_weight
        return F.normalize(self.projection(features.pretrained.pooled) + share * F.normalize(learned) @ self.procrustes)

    def match(self, photos: EnsembleFeatures, texts: EnsembleFeatures, attend: bool = True) -> Tensor:
        """Both sides are at hand, so the anchor's own cosine serves, at its full width."""
        attended = self.attention(photos, texts, attend)
        score = self.learned.pair_score(self._fuse(photos, texts, attended), attended)
        if not self.shared_space:
            return score
        share = self.learned_share * self.settings.learned_match_weight
        score = score.masked_fill(texts.foreign[:, 0], 0)
        return self.pretrained.match(photos.pretrained, texts.pretrained) + share * score

    def similarity(self, photos: EnsembleFeatures, texts: EnsembleFeatures) -> Tensor:
        """The anchor's alone: the EAAN's head was trained on sentences, and doubts a single word."""
        return self.pretrained.similarity(photos.pretrained, texts.pretrained)

    def fit_procrustes(self, learned: Tensor, pretrained: Tensor) -> None:
        """The rotation that best lays the EAAN's vectors over the anchor's, for the same photos and texts."""
        left, _, right = torch.linalg.svd(F.normalize(learned).T @ pretrained @ self.projection.axes, False)
        self.procrustes = left @ right

    def _in_float32(self) -> torch.autocast:
        """Photos and texts differ by hundredths of a cosine, which bfloat16 would round away."""
        return torch.autocast(self.device.type, enabled=False)

    def stored_vocabulary(self) -> Inputs:
        return self.pretrained.stored_vocabulary()

    def learned_part(self) -> EAAN:
        return self.learned

    def pretrained_part(self) -> Pretrained:
        return self.pretrained

    def learned_side(self, features: EnsembleFeatures) -> Side:
        return features.learned
