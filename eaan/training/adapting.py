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
from eaan.model import attention
from eaan.model.adapter import Adapter, KernelResidual
from eaan.model.ensemble import Ensemble
from eaan.model.losses import contrastive
from eaan.model.pretrained import SCALE
from eaan.progress import Progress, quiet
from eaan.training.pairs import Pairs, Texts
from eaan.training.trainer import newest_share

PHOTO_LANDMARKS, REGION_LANDMARKS = 1024, 256
PHOTO_BATCH, REGION_BATCH, REGIONS_A_PHOTO = 256, 64, 49
CLASS_SHARE = 1 / 3  # of the photos' loss
LINEAR_RATE = 0.2  # the linear residual's learning rate, as a share of the kernel's
EVENNESS = 0.3  # the weight of a map's variance in the regions' loss
BANK_CAPTIONS = 1000
DROPOUT, RIDGE = 0.4, 0.05
WEIGHT_DECAY = 100.0  # at first, over the square root of the number of photos
RELAXATION = 0.25  # of the weight decay, whenever validation stalls: texts that the model misreads need large values
MOST_STEPS, VALIDATE_EVERY, PATIENCE = 1000, 20, 3
VALIDATION_DRAWS = 4
SHARPNESSES = (1, 2, 4)  # the starting point is tried with each, since merely surer logits are no gain
ONE_MISTAKE = 1.0  # the loss of one wrong photo. A first gain must be more than that, or it may be chance.
LEAST_GAIN = 0.02  # a smaller fall in the validation loss is no progress

Residual = Callable[[Tensor], Tensor]
Loss = Callable[["_Examples", Residual, Generator, float], Tensor]  # on a random batch, with logits times the last


class Adapted(NamedTuple):
    adapter: Adapter
    words: list[str]  # those that it adds to the vocabulary
    bank: Tensor  # captions, in the small space, that now count towards a photo's hubness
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
    if not step:
        return Adapted(adapter, new_words, network.projection.bank[:0], step, history)
    _train(adapter.regions, _region_loss, train, held_out, random, "Adapting the maps", progress)
    distinct = random.permutation(np.unique(pairs.captions.text_ids, return_index=True)[1])[:BANK_CAPTIONS]
    bank = network.projection(pairs.captions.features.features["anchor"].pooled(distinct))
    return Adapted(adapter, new_words, bank, step, history)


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


def _photo_loss(examples: _Examples, residual: Residual, random: Generator, sharpness: float) -> Tensor:
    rows = examples.draw(PHOTO_BATCH, random)
    pooled = examples.photos(rows, 1, random).pooled
    photos = sharpness * examples.network.projection(pooled + residual(pooled))
    return alignment_loss(examples.network, photos, examples.pairs.captions, examples.classes, rows, random)


def alignment_loss(
    network: Ensemble, photos: Tensor, captions: Texts, classes: Texts, rows: np.ndarray, random: Generator
) -> Tensor:
    """The photos of these rows against their captions and their class names, in the ensemble's small space."""

    def against(texts: Texts) -> Tensor:
        vectors, unrelated = _drawn(texts, rows, random)
        return contrastive(SCALE * photos @ network.projection(vectors).T, unrelated)

    return (1 - CLASS_SHARE) * against(captions) + CLASS_SHARE * against(classes)


def _region_loss(examples: _Examples, residual: Residual, random: Generator, sharpness: float) -> Tensor:
    """A photo's regions must answer its own nouns on average, as in a class activation map (Zhou et al. 2016).

    Alone, that teaches only a thing's most telling part. So the change must be even where the parent sees the thing.
    """
    rows = examples.draw(REGION_BATCH, random)
    regions = examples.photos(rows, REGIONS_A_PHOTO, random).tokens
    vectors, unrelated = _drawn(examples.nouns, rows, random)
    queries, shifts = examples.network.pretrained.query(vectors), residual(regions)
    weights, change = attention.logits(regions, queries).softmax(1), attention.logits(shifts, queries)  # (n, regions)
    variance = (weights * (change - (weights * change).sum(1, keepdim=True)) ** 2).sum(1)
    return contrastive(sharpness * (regions + shifts).mean(1) @ queries.T, unrelated) + EVENNESS * variance.mean()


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
    rate, decay = train.pairs.settings.adapter_rate, WEIGHT_DECAY / len(train.pairs) ** 0.5
    weights = torch.zeros_like(residual.values, requires_grad=True)
    linear = None if residual.linear is None else torch.zeros_like(residual.linear, requires_grad=True)
    optimiser = torch.optim.AdamW([weights], lr=rate, weight_decay=decay, fused=True)
    if linear is not None:
        optimiser.add_param_group({"params": [linear], "lr": LINEAR_RATE * rate})
    averaged_weights = torch.zeros_like(weights)  # running averages are validated and kept, as for the EAAN

    def with_dropout(vectors: Tensor) -> Tensor:
        shift = F.dropout(residual.kernel(vectors) @ whitening, DROPOUT) @ weights
        return residual.with_linear(vectors, shift, linear)

    def validated(sharpness: float = 1) -> float:
        draws = np.random.default_rng(0)
        return float(np.mean([loss(held_out, residual, draws, sharpness) for _ in range(VALIDATION_DRAWS)]))

    start = min(map(validated, SHARPNESSES))
    best_step, best_loss, best = 0, start - ONE_MISTAKE / len(held_out.pairs), copy.deepcopy(residual.state_dict())
    history = [{"step": 0, "adapter validation loss": round(start, 5)}]
    for step in range(1, MOST_STEPS + 1):
        optimiser.zero_grad()
        loss(train, with_dropout, random, 1).backward()
        optimiser.step()
        averaged_weights.lerp_(weights.detach(), newest_share(step))
        if residual.linear is not None and linear is not None:
            residual.linear.lerp_(linear.detach(), newest_share(step))
        if step % VALIDATE_EVERY:
            continue

        progress(stage, step, min(best_step + PATIENCE * VALIDATE_EVERY, MOST_STEPS))
        residual.values = whitening @ averaged_weights
        current = validated()
        if np.isfinite(current):
            history.append({"step": step, "adapter validation loss": round(current, 5)})
        if current < best_loss - LEAST_GAIN:
            best_step, best_loss, best = step, current, copy.deepcopy(residual.state_dict())
        else:
            optimiser.param_groups[0]["weight_decay"] *= RELAXATION
        if step - best_step >= PATIENCE * VALIDATE_EVERY:
            break
    residual.load_state_dict(best)
    return best_step, history
