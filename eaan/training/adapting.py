"""Training an adapter on cached features, before the EAAN's first step. It takes seconds, on the CPU."""

import copy
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from eaan.data.captions import words
from eaan.data.class_names import class_text
from eaan.data.dataset import Photo
from eaan.data.vocabulary import label_words, own_words
from eaan.device import CPU
from eaan.encoders.base import Encoded
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import text_stack
from eaan.model.adapter import Adapter, KernelResidual
from eaan.model.ensemble import Ensemble
from eaan.model.losses import contrastive
from eaan.model.pretrained import SCALE
from eaan.progress import Progress, quiet
from eaan.training.pairs import Pairs, Texts

PHOTO_LANDMARKS, REGION_LANDMARKS = 1024, 256
PHOTO_BATCH, REGION_BATCH, REGIONS_A_PHOTO = 256, 64, 49
TRAINING_SCALE = 30.0  # from a cosine to a logit. Validation uses the model's own, where sharpening alone gains little.
DROPOUT, RIDGE = 0.4, 0.05
WEIGHT_DECAY = 200.0  # at first, over the square root of the number of photos
RELAXATION = 0.25  # of the weight decay, whenever validation stalls: texts that the model misreads need large values
MOST_STEPS, VALIDATE_EVERY, PATIENCE = 1000, 20, 3
VALIDATION_DRAWS = 4
LEAST_GAIN = 0.02  # a smaller fall in the validation loss is no progress

Residual = Callable[[Tensor], Tensor]
Loss = Callable[["_Examples", Residual, Generator, bool], Tensor]  # on a random batch; the last says "in training"


class Adapted(NamedTuple):
    adapter: Adapter
    words: list[str]  # those that it adds to the vocabulary
    step: int  # of the weights that were kept; 0 where it changes nothing
    history: list[dict[str, float]]


@dataclass
class _Examples:
    """Photos as the ensemble's pretrained model sees them so far, and three kinds of text for each."""

    network: Ensemble
    pairs: Pairs
    classes: Texts
    nouns: Texts

    def photos(self, rows: np.ndarray, regions: int, random: Generator) -> Encoded:
        features = self.pairs.photos.features["anchor"].select(rows)
        positions = np.sort(random.permutation(features.spec.grid**2)[:regions])
        encoded = features.take_regions(positions, features.spec.grid).to(CPU)
        return self.network.pretrained.encode_photos({"anchor": encoded})

    def draw(self, count: int, random: Generator) -> np.ndarray:
        return random.permutation(len(self.pairs))[:count]


def fit_adapter(
    network: Ensemble, pairs: Pairs, val: Pairs, vocabulary: Collection[str], seed: int, progress: Progress = quiet
) -> Adapted:
    """The residuals start at zero, and stay so unless they lower the validation loss."""
    network, random = copy.deepcopy(network).cpu(), np.random.default_rng([seed, 4])
    torch.manual_seed(seed)
    nouns = own_words(pairs.records)
    train, held_out = (_examples(network, some, nouns, progress) for some in (pairs, val))
    new_words = [word for word in nouns if word not in vocabulary and word.removesuffix("s") not in vocabulary]

    photos = train.photos(train.draw(PHOTO_LANDMARKS, random), 8, random)
    regions = photos.tokens.flatten(0, 1)
    regions = regions[random.permutation(len(regions))[:REGION_LANDMARKS]]
    word_vectors = F.normalize(text_stack(Encoders(anchor=pairs.encoders.anchor), new_words, progress).pooled())
    adapter = Adapter(photos.pooled, regions, word_vectors)
    adapter.reach.fill_(_reach(photos.pooled))

    step, history = _train(adapter.pooled, _photo_loss, train, held_out, random, "Adapting to the photos", progress)
    if step:
        _train(adapter.regions, _region_loss, train, held_out, random, "Adapting the maps", progress)
    return Adapted(adapter, new_words, step, history)


def _examples(network: Ensemble, pairs: Pairs, nouns: Sequence[str], progress: Progress) -> _Examples:
    """Its captions stand in for a photo's classes or nouns, where it has none."""
    anchor, photos, known = Encoders(anchor=pairs.encoders.anchor), pairs.records, set(nouns)
    classes = [[class_text(label) for label in photo.labels] or photo.captions for photo in photos]
    named = [sorted(known.intersection(_terms(photo))) or photo.captions for photo in photos]
    return _Examples(network, pairs, Texts(anchor, photos, classes, progress), Texts(anchor, photos, named, progress))


def _terms(photo: Photo) -> Iterator[str]:
    """Its labels, and its captions' words and pairs of words, each also without a plural's s."""
    yield from label_words(photo)
    for caption in photo.captions:
        single = words(caption.lower())
        for term in [*single, *map(" ".join, pairwise(single))]:
            yield from (term, term.removesuffix("s"))


def _reach(landmarks: Tensor) -> float:
    """Nearly every training photo is this near to another. Among near copies, half the median distance is more."""
    distances = (1 - landmarks @ landmarks.T).fill_diagonal_(torch.nan)
    nearest = distances.nan_to_num(torch.inf).amin(1)
    return max(float(nearest.quantile(0.99)), float(distances.nanmedian()) / 2, 1e-3)


def _drawn(texts: Texts, rows: np.ndarray, random: Generator) -> tuple[Tensor, Tensor]:
    """A unit vector for one text of each photo, and which of them are unrelated to each photo."""
    drawn, unrelated = texts.draw(rows, random)
    return F.normalize(texts.features.features["anchor"].pooled(drawn)), unrelated


def _photo_loss(examples: _Examples, residual: Residual, random: Generator, training: bool) -> Tensor:
    rows, kinds = examples.draw(PHOTO_BATCH, random), (examples.pairs.captions, examples.classes)
    pooled = examples.photos(rows, 1, random).pooled
    scale = TRAINING_SCALE if training else SCALE
    return alignment_loss(examples.network, pooled + residual(pooled), kinds, rows, random, scale)


def alignment_loss(
    network: Ensemble,
    pooled: Tensor,
    kinds: Sequence[Texts],
    rows: np.ndarray,
    random: Generator,
    scale: float = TRAINING_SCALE,
) -> Tensor:
    """The photos of these rows against each kind of text, in the ensemble's small space."""
    photos = network.projection(pooled)
    hubness = network.settings.hubness_weight * network.projection.hubness(photos, network.pretrained.vocabulary)
    losses = []
    for texts in kinds:
        vectors, unrelated = _drawn(texts, rows, random)
        cosines = photos @ network.projection(vectors).T - hubness
        losses.append(contrastive(scale * cosines, unrelated))
    return torch.stack(losses).mean()


def _region_loss(examples: _Examples, residual: Residual, random: Generator, training: bool) -> Tensor:
    """A photo's best regions must answer its own nouns. A softer maximum would spread a map over the surroundings."""
    rows = examples.draw(REGION_BATCH, random)
    regions = examples.photos(rows, REGIONS_A_PHOTO, random).tokens
    vectors, unrelated = _drawn(examples.nouns, rows, random)
    logits = (regions + residual(regions)) @ examples.network.pretrained.query(vectors).T  # (photos, regions, nouns)
    return contrastive(logits.logsumexp(1), unrelated)


def _train(
    residual: KernelResidual,
    loss: Loss,
    train: _Examples,
    held_out: _Examples,
    random: Generator,
    stage: str,
    progress: Progress,
) -> tuple[int, list[dict[str, float]]]:
    """Leaves `residual` with its best values, and returns their step and the history.

    Descent is on whitened kernel features, as in Nyström's method, since the kernel's own are nearly collinear.
    """
    spectrum, axes = torch.linalg.eigh(residual.kernel(residual.landmarks))
    whitening = axes * (spectrum + RIDGE).rsqrt()
    weights = torch.zeros_like(residual.values, requires_grad=True)
    decay = WEIGHT_DECAY / len(train.pairs) ** 0.5
    optimiser = torch.optim.AdamW([weights], lr=train.pairs.settings.adapter_rate, weight_decay=decay, fused=True)

    def with_dropout(vectors: Tensor) -> Tensor:
        return F.dropout(residual.kernel(vectors) @ whitening, DROPOUT) @ weights

    def validated() -> float:
        draws = np.random.default_rng(0)
        return float(np.mean([loss(held_out, residual, draws, False) for _ in range(VALIDATION_DRAWS)]))

    best_step, best_loss, best_values = 0, validated(), residual.values
    history = [{"step": 0, "adapter validation loss": round(best_loss, 5)}]
    for step in range(1, MOST_STEPS + 1):
        optimiser.zero_grad()
        loss(train, with_dropout, random, True).backward()
        optimiser.step()
        if step % VALIDATE_EVERY:
            continue
        progress(stage, step, min(best_step + PATIENCE * VALIDATE_EVERY, MOST_STEPS))
        residual.values = whitening @ weights.detach()
        current = validated()
        if np.isfinite(current):
            history.append({"step": step, "adapter validation loss": round(current, 5)})
        if current < best_loss - LEAST_GAIN:
            best_step, best_loss, best_values = step, current, residual.values
        else:
            optimiser.param_groups[0]["weight_decay"] *= RELAXATION
        if step - best_step >= PATIENCE * VALIDATE_EVERY:
            break
    residual.values = best_values
    return best_step, history
