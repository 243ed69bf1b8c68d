"""A network applied to cached features, in float32 and in small batches."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from eaan.encoders.stacks import Stack
from eaan.model.network import Network

_CHUNK = 32
Chosen = Sequence[np.ndarray] | np.ndarray  # for each photo, the rows of its texts
OfPair = Callable[[Any, Any], Tensor]  # of a network's own features of photos and of texts


@torch.no_grad()
def for_each_pair(network: Network, photos: Stack | None, texts: Stack | None, ask: OfPair) -> np.ndarray:
    """What `ask` gives for the rows of both. It gets None for a modality that is left out."""
    chunks = []
    for first in range(0, len(photos or texts or ()), _CHUNK):
        rows = slice(first, first + _CHUNK)
        photo_features = network.encode_photos(photos.take(rows, network.device)) if photos else None
        text_features = network.encode_texts(texts.take(rows, network.device)) if texts else None
        chunks.append(ask(photo_features, text_features).cpu().numpy())
    return np.concatenate(chunks) if chunks else np.empty((0, network.dim), dtype=np.float32)


def embed_features(network: Network, photos: Stack | None, texts: Stack | None) -> np.ndarray:
    return for_each_pair(network, photos, texts, network.embed)


@torch.no_grad()
def for_each_photo(network: Network, photos: Stack, texts: Stack, chosen: Chosen, ask: OfPair) -> Iterator[np.ndarray]:
    """What `ask` gives for each photo with its chosen texts, of which there is at least one."""
    for first in range(0, len(photos), _CHUNK):
        groups = chosen[first : first + _CHUNK]
        wanted, places = np.unique(np.concatenate(list(groups)), return_inverse=True)
        photo_features = network.encode_photos(photos.take(slice(first, first + _CHUNK), network.device))
        text_features = network.encode_texts(texts.take(wanted, network.device))
        for row, own in enumerate(torch.from_numpy(places).split([len(group) for group in groups])):
            yield ask(photo_features.take(slice(row, row + 1)), text_features.take(own)).cpu().numpy()


def presence_scores(network: Network, photos: Stack, texts: Stack, chosen: Chosen) -> list[np.ndarray]:
    return list(for_each_photo(network, photos, texts, chosen, lambda *pair: network.attention(*pair).presence))
