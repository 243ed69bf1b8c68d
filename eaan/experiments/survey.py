"""The families of Guo, Wang and Wang's survey (2019), each fitted at one point of its settings, timed and counted."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from eaan.baselines import BASELINES, SURVEY_BASELINES
from eaan.baselines.alignment import Aligner, pair_scores
from eaan.baselines.base import Baseline, Counted, Ladder, Point, dropout_from, parameters_of
from eaan.baselines.captioner import Captioner
from eaan.baselines.parts import PartPairs
from eaan.data.dataset import Dataset
from eaan.device import CPU
from eaan.encoders.base import Encoded
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import Stack, photo_stack, text_stack
from eaan.experiments import methods
from eaan.experiments.methods import Method, PooledFeatures
from eaan.model.applying import Chosen
from eaan.model.settings import Settings
from eaan.training.lineage import encoders_of
from eaan.training.loop import train
from eaan.training.pairs import Pairs
from eaan.training.selection import choose_photos

TUNED_NETWORK = "tuned-network"
NETWORK_LADDERS = {"fusion_rate": Ladder.around(0.2, 4), "dropout": dropout_from(0.1)}
_CHUNK = 64


class Fit(NamedTuple):
    method: Method
    parameters: int  # learned ones that it needs after training: no frozen encoder, critic or discriminator
    seconds: float  # on cached features

    @property
    def costs(self) -> dict[str, np.ndarray]:
        return {"parameters, millions": np.array([self.parameters / 1e6]), "training seconds": np.array([self.seconds])}


def ladders_of(name: str) -> dict[str, Ladder]:
    return NETWORK_LADDERS if name == TUNED_NETWORK else (BASELINES | SURVEY_BASELINES)[name].ladders


def fit_at(name: str, settings: Settings, point: Point, datasets: Sequence[Dataset], seed: int) -> Fit:
    if name == TUNED_NETWORK:
        return _network(settings.changed(**point), datasets, seed)
    encoders, photos = Encoders(encoders_of(settings).own), choose_photos(datasets, settings)[0]
    baseline, pooled = SURVEY_BASELINES[name], PooledFeatures(encoders, photos)
    captions = [caption for photo in photos for caption in photo.captions]
    features = photo_stack(encoders, photos).own, text_stack(encoders, captions).own
    started = time.perf_counter()
    if isinstance(baseline, Baseline):
        views = baseline.fit(pooled.pairs, settings.dim, point, seed)
        assert isinstance(views, Counted)
        return Fit(methods.of_views(views, pooled), views.parameters, time.perf_counter() - started)
    model = baseline.fit(PartPairs(pooled.pairs, *features, captions), settings.dim, point, seed)
    method = of_aligner(model, encoders) if isinstance(model, Aligner) else of_captioner(model, encoders)
    return Fit(method, parameters_of(model), time.perf_counter() - started)


def _network(settings: Settings, datasets: Sequence[Dataset], seed: int) -> Fit:
    """Trained afresh, since a resumed run could not be timed."""
    encoders, (photos, val) = encoders_of(settings), choose_photos(datasets, settings)
    Pairs(photos, encoders, settings)  # fills the feature cache before the clock starts
    Pairs(val, encoders, settings.changed(corrupted_share=0))
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        network = train(datasets, Path(folder), settings, seed=seed).network()
        return Fit(methods.of_network(network, encoders), parameters_of(network), time.perf_counter() - started)


def _chunks(stack: Stack) -> Iterator[Encoded]:
    return (stack.own.take(slice(first, first + _CHUNK)).to(CPU) for first in range(0, len(stack), _CHUNK))


def _each(stack: Stack, ask: Callable[[Encoded], Tensor]) -> Tensor:
    return torch.cat([ask(chunk) for chunk in _chunks(stack)])


def _one(stack: Stack, row: int) -> Encoded:
    return stack.own.take(slice(row, row + 1)).to(CPU)


def of_aligner(model: Aligner, encoders: Encoders) -> Method:
    def towers(photos: Stack, texts: Stack) -> tuple[np.ndarray, np.ndarray]:
        return _each(photos, model.photo_vector).numpy(), _each(texts, model.text_vector).numpy()

    def embed(photos: Stack | None, texts: Stack | None) -> np.ndarray:
        assert photos and texts  # no survey row is scored with a missing modality
        return np.hstack(towers(photos, texts))

    def table(photos: Stack, texts: Stack) -> np.ndarray:
        read = [(model.words(chunk.tokens), chunk.mask) for chunk in _chunks(texts)]

        def scores(seen: Encoded) -> Tensor:
            regions = model.regions(seen.tokens)
            return torch.cat([pair_scores(regions, *words) for words in read], dim=1)

        return _each(photos, scores).numpy()

    def regions(photos: Stack, texts: Stack, chosen: Chosen) -> list[np.ndarray]:
        return [model.maps(_one(photos, row), texts.own.take(own).to(CPU)).numpy() for row, own in enumerate(chosen)]

    return Method(encoders, embed, towers, table=table, regions=regions)


def of_captioner(model: Captioner, encoders: Encoders) -> Method:
    def embed(photos: Stack | None, texts: Stack | None) -> np.ndarray:
        assert photos
        return _each(photos, model.vector).numpy()

    def regions(photos: Stack, phrases: Sequence[str], chosen: Chosen) -> list[np.ndarray]:
        return [model.maps(_one(photos, row), [phrases[i] for i in own]).numpy() for row, own in enumerate(chosen)]

    def write(photos: Stack) -> list[str]:
        return [caption for chunk in _chunks(photos) for caption in model.write(chunk)]

    return Method(encoders, embed, regions_by_spelling=regions, write=write)
