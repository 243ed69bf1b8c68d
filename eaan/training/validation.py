"""Stored weights on validation pairs, in float32."""

from typing import NamedTuple

import numpy as np
import torch

from eaan.encoders.stacks import Stack
from eaan.metrics.retrieval import effective_rank, ranks, unit
from eaan.model.network import Network
from eaan.training.pairs import Pairs
from eaan.workspace.runs import FEWEST_FOR_PERCENTILES, Summary

FEWEST_PAIRS = 5  # for any figure
RETRIEVAL = "text to photo R@1"
_CHUNK = 32


class Validated(NamedTuple):
    figures: dict[str, float]
    true: np.ndarray  # each photo's match score with a caption of its own
    false: np.ndarray  # and with another photo's

    def at_least(self, other: "Validated") -> bool:
        return all(self.figures[name] >= other.figures[name] for name in ("match", RETRIEVAL) if name in other.figures)

    def added_to(self, summary: Summary) -> Summary:
        """Figures and percentiles that too few validation pairs would make up are left out."""
        figures = self.figures if len(self.false) >= FEWEST_PAIRS else {}
        added = {"validation_photos": len(self.true), "validation": summary.validation | figures}
        if len(self.false) >= FEWEST_FOR_PERCENTILES:
            added["true_scores"] = np.percentile(self.true, range(101)).round(4).tolist()
            added["false_scores"] = np.percentile(self.false, range(101)).round(4).tolist()
        return summary.model_copy(update=added)


def validate(network: Network, pairs: Pairs) -> Validated:
    """The draws are the same every time, and for every network."""
    rows, drawn = pairs.captions.draw(np.arange(len(pairs)), np.random.default_rng(0))
    unrelated, texts = drawn.numpy(), pairs.captions.features.select(rows)
    negatives = (np.random.default_rng(0).random(unrelated.shape) + unrelated).argmax(1)
    true, false, photo_vectors, text_vectors, joint = _outputs(network, pairs.photos, texts, texts.select(negatives))
    if not np.isfinite([true, false]).all():
        return Validated({"match": 0}, true, false)
    fair = unrelated.any(1)  # a photo that has every drawn caption has no false one
    figures = {"match": 100 * np.mean(true[fair] > false[fair]) if fair.any() else 0}
    if network.shared_space:
        cosines = unit(text_vectors) @ unit(photo_vectors).T
        figures[RETRIEVAL] = 100 * np.mean(ranks(cosines, ~unrelated.T) == 1)
    figures["effective rank"] = effective_rank(joint)
    return Validated({name: round(float(value), 2) for name, value in figures.items()}, true, false[fair])


@torch.no_grad()
def _outputs(network: Network, photos: Stack, texts: Stack, false_texts: Stack) -> list[np.ndarray]:
    """Both match scores and the three vectors, from one pass over the photos."""
    chunks = []
    for first in range(0, len(photos), _CHUNK):
        rows = slice(first, first + _CHUNK)
        photo = network.encode_photos(photos.take(rows, network.device))
        text, false = (network.encode_texts(stack.take(rows, network.device)) for stack in (texts, false_texts))
        scores = network.match(photo, text), network.match(photo, false)
        chunks.append([*scores, network.photo_alone(photo), network.text_alone(text), network.gated(photo, text)])
    return [torch.cat(parts).cpu().numpy() for parts in zip(*chunks, strict=True)]
