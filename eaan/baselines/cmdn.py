"""Cross-media multiple deep networks: separate representations first, then a shared one built in levels."""

import torch
from torch import Tensor
from torch.nn import functional as F

from eaan.baselines import bimodal_ae, rbm
from eaan.baselines.base import (
    Baseline,
    Embed,
    Fuse,
    Ladder,
    Point,
    PooledPairs,
    Tower,
    dropout_from,
    embed_shared,
    present,
)
from eaan.baselines.training import BATCH, SAMPLE, Draw, minimise, mlp, seeded, squared_error

WIDTH = 256
HIDDEN = 384
RATE = 3e-3
SWEEPS = 5  # of mean field, to generate a missing modality
EARLY = 0.3  # the share of `steps` that each network below the last one trains for


@torch.no_grad()
def standardised(tower: Tower, draw: Draw) -> Tower:
    """Rescale a stage's output to what the Gaussian units of the next one expect."""
    std, mean = torch.std_mean(tower(draw(SAMPLE)), 0)
    return lambda features: (tower(features) - mean) / (std + 1e-6)


def intra_media(draw: Draw, inputs: int, settings: Point) -> Tower:
    """Stage one, within a modality: the code of a deep autoencoder."""
    encoder, decoder = mlp(inputs, HIDDEN, WIDTH), mlp(WIDTH, HIDDEN, inputs)

    def loss() -> Tensor:
        features = draw(BATCH)
        return squared_error(decoder(encoder(F.dropout(features, settings["noise"]))), features)

    minimise([encoder, decoder], loss, settings["steps"], RATE)
    return standardised(encoder, draw)


def inter_media(pairs: PooledPairs, settings: Point) -> tuple[Tower, Tower]:
    """Stage one, across modalities: a multimodal deep belief network's top layer, given either one."""
    steps, rate = settings["steps"], settings["rbm_rate"]
    photo = rbm.train(pairs.sample_photos, WIDTH, steps, rate, gaussian=True)
    text = rbm.train(pairs.sample_texts, WIDTH, steps, rate, gaussian=True)
    hidden = pairs.mapped(lambda x: photo(x).sigmoid(), lambda y: text(y).sigmoid())
    top = rbm.train(lambda n: torch.cat(hidden.sample(n), 1), WIDTH, steps, rate, gaussian=False)
    return (
        standardised(lambda x: top(completed(top, photo(x).sigmoid(), first=True)), pairs.sample_photos),
        standardised(lambda y: top(completed(top, text(y).sigmoid(), first=False)), pairs.sample_texts),
    )


def completed(top: rbm.RBM, given: Tensor, first: bool) -> Tensor:
    """Both pathways' units, of which the joint layer generates the missing ones while the given ones stay clamped."""
    own = (torch.arange(2 * given.shape[1]) < given.shape[1]) == first
    clamped = given.repeat(1, 2)
    both = clamped.where(own, top.offset)
    for _ in range(SWEEPS):
        both = clamped.where(own, (top.down(top(both).sigmoid()) + top.visible_bias).sigmoid())
    return both


def merge(intra: Tower, inter: Tower, draw: Draw, settings: Point) -> Tower:
    """Stage two, first level: a joint RBM over one modality's two representations."""

    @torch.no_grad()
    def both(features: Tensor) -> Tensor:
        return torch.cat([intra(features), inter(features)], 1)  # (batch, 2 * WIDTH)

    joint = rbm.train(lambda n: both(draw(n)), HIDDEN, settings["steps"], settings["rbm_rate"], gaussian=True)
    return standardised(lambda features: joint(both(features)), draw)


def stack(pairs: PooledPairs, dim: int, early: Point, settings: Point) -> Fuse:
    """Stage two, second level: two bimodal autoencoders. The upper reads the lower's input and code."""
    lower = bimodal_ae.train(pairs, WIDTH // 2, HIDDEN, early)

    def photo(x: Tensor) -> Tensor:
        return torch.cat([x, photo_code(x)], 1) * present(x)

    def text(y: Tensor) -> Tensor:
        return torch.cat([y, text_code(y)], 1) * present(y)

    photo_code = standardised(lambda x: lower(x, torch.zeros_like(x)), pairs.sample_photos)
    text_code = standardised(lambda y: lower(torch.zeros_like(y), y), pairs.sample_texts)
    upper = bimodal_ae.train(pairs.mapped(photo, text), dim, HIDDEN, settings)
    return lambda x, y: upper(photo(x), text(y))


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    photos, texts = pairs.sample_photos, pairs.sample_texts
    settings = settings | {"rate": RATE}
    early = settings | {"steps": EARLY * settings["steps"]}
    with seeded(seed):
        inter_photo, inter_text = inter_media(pairs, early)
        photo = merge(intra_media(photos, pairs.photo.shape[1], early), inter_photo, photos, early)
        text = merge(intra_media(texts, pairs.text.shape[1], early), inter_text, texts, early)
        fuse = stack(pairs.mapped(photo, text), dim, early, settings)
        return embed_shared(lambda x, y: fuse(photo(x) * present(x), text(y) * present(y)), pairs)


CMDN = Baseline(
    name="cmdn",
    source=(
        "Peng, Huang and Qi (2016), Cross-media shared representation by hierarchical learning with "
        "multiple deep networks, IJCAI"
    ),
    simplification=(
        "The original also trains on class labels, which no method gets here. The other stages follow the authors' "
        "code, with two bimodal autoencoders in place of four. The networks are shallower, a missing modality is "
        "generated by mean field, and RBMs start from principal axes and hand rescaled log-odds to the next stage."
    ),
    ladders={"rbm_rate": Ladder.around(1e-3, 4), "noise": dropout_from(0.1), "steps": Ladder.of_steps(250)},
    fit=fit,
)
