"""Region-word alignment: each word takes its best region. Equation numbers are those of Guo, Wang and Wang's survey."""

from torch import Tensor, nn

from eaan.baselines.base import Ladder, Point, dropout_from, tower_width
from eaan.baselines.parts import PartBaseline, PartPairs, part_scale
from eaan.baselines.training import minimise, seeded
from eaan.device import CPU
from eaan.encoders.base import Encoded
from eaan.model.dropout import Dropout
from eaan.model.scaling import Standardiser

BATCH = 64
START = 0.3  # of torch's first weights, so that a caption's score starts near the margin's size


def pair_scores(regions: Tensor, words: Tensor, mask: Tensor) -> Tensor:
    """Equation 6: (k, regions, d) and (l, words, d) give (k, l)."""
    best = (words[mask] @ regions.flatten(0, 1).T).unflatten(1, regions.shape[:2]).max(2).values.float()  # (all, k)
    return best.new_zeros(len(words), len(regions)).index_add(0, mask.nonzero()[:, 0], best).T


def rank_loss(scores: Tensor) -> Tensor:
    """Equation 7. Its terms for l = k are constant."""
    true = scores.diagonal()[:, None]
    return (1 - true + scores).relu().sum() + (1 - true + scores.T).relu().sum()


class Aligner(nn.Module):
    def __init__(self, region_scale: Standardiser, word_scale: Standardiser, width: int, dropout: float) -> None:
        super().__init__()
        region, word = nn.Linear(len(region_scale.mean), width), nn.Linear(len(word_scale.mean), width)
        region.weight.data *= START
        word.weight.data *= START
        self.regions = nn.Sequential(region_scale, Dropout(dropout), region)  # v
        self.words = nn.Sequential(word_scale, Dropout(dropout), word, nn.ReLU())  # s

    def forward(self, photos: Encoded, texts: Encoded) -> Tensor:
        return pair_scores(self.regions(photos.tokens), self.words(texts.tokens), texts.mask)

    def photo_vector(self, photos: Encoded) -> Tensor:
        return self.regions(photos.tokens.mean(1))

    def text_vector(self, texts: Encoded) -> Tensor:
        return (self.words(texts.tokens) * texts.mask[..., None]).sum(1) / texts.mask.sum(1, keepdim=True)

    def maps(self, photo: Encoded, texts: Encoded) -> Tensor:
        """For one photo, (texts, regions): a softmax of each region's standardised score with a text's words."""
        scores = self.text_vector(texts) @ self.regions(photo.tokens[0]).T
        return (scores / scores.std(1, keepdim=True).clamp(min=1e-6)).softmax(1)


def fit(pairs: PartPairs, dim: int, settings: Point, seed: int) -> Aligner:
    with seeded(seed):
        model = Aligner(part_scale(pairs.photos), part_scale(pairs.texts), tower_width(dim), settings["dropout"])

        def loss() -> Tensor:
            photos, captions = pairs.sample(BATCH)
            return rank_loss(model(photos, pairs.texts.take(captions).to(CPU))) / len(captions)

        minimise([model], loss, settings["steps"], settings["rate"])
    return model.requires_grad_(False)


ALIGNMENT = PartBaseline(
    name="region-word-alignment",
    source="Karpathy and Fei-Fei (2015), Deep visual-semantic alignments for generating image descriptions, CVPR.",
    simplification=(
        "The frozen encoders' grid and words stand in for detected regions and a recurrent network. It retrieves by "
        "its own score; the probe gets its mean region beside its mean word."
    ),
    ladders={"rate": Ladder.around(1e-3, 3), "dropout": dropout_from(0.1), "steps": Ladder.of_steps(500)},
    fit=fit,
)
