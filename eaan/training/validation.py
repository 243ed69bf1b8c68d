"""Stored weights on validation pairs, in float32."""

from typing import NamedTuple

import numpy as np

from eaan.metrics.retrieval import effective_rank, ranks, unit
from eaan.model.applying import embed_features, match_scores
from eaan.model.network import Network
from eaan.training.pairs import Pairs
from eaan.workspace.runs import FEWEST_FOR_PERCENTILES, Summary

FEWEST_PAIRS = 5  # for any figure
RETRIEVAL = "text to photo R@1"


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
    own = np.arange(len(pairs))
    rows, drawn = pairs.captions.draw(own, np.random.default_rng(0))
    unrelated, texts = drawn.numpy(), pairs.captions.features.select(rows)
    negatives = (np.random.default_rng(0).random(unrelated.shape) + unrelated).argmax(1)
    true, false = np.array(match_scores(network, pairs.photos, texts, np.stack([own, negatives], axis=1))).T
    if not np.isfinite([true, false]).all():
        return Validated({"match": 0}, true, false)
    fair = unrelated.any(1)  # a photo that has every drawn caption has no false one
    figures = {"match": 100 * np.mean(true[fair] > false[fair]) if fair.any() else 0}
    if network.shared_space:
        cosines = unit(embed_features(network, None, texts)) @ unit(embed_features(network, pairs.photos, None)).T
        figures[RETRIEVAL] = 100 * np.mean(ranks(cosines, ~unrelated.T) == 1)
    figures["effective rank"] = effective_rank(embed_features(network, pairs.photos, texts))
    return Validated({name: round(float(value), 2) for name, value in figures.items()}, true, false[fair])
