"""Features of a few photos and texts at once, remembered by content for every run in this process."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from PIL import Image

from eaan.device import device_lock
from eaan.encoders.base import Encoded, padded
from eaan.encoders.loading import features_key, photo_encoder, text_encoder
from eaan.encoders.runtime import MANY
from eaan.encoders.spec import EncoderSpec

REMEMBERED_PHOTOS, REMEMBERED_TEXTS = 128, 1024
Content = TypeVar("Content", bound=Hashable)
_Memory = OrderedDict[tuple[str, Hashable], tuple[torch.Tensor, torch.Tensor]]  # least recently used first
_photos: _Memory = OrderedDict()
_texts: _Memory = OrderedDict()


def encode_photos(spec: EncoderSpec, photos: Sequence[Image.Image], needs_regions: bool = True) -> Encoded:
    """A few photos get their regions anyway, which saves loading a second model."""
    encoder = photo_encoder(spec)
    for photo in photos:
        photo.load()  # which no two threads may do
    with ThreadPoolExecutor(torch.get_num_threads()) as resizers:
        pixels = list(resizers.map(encoder.prepare, photos))
    if not needs_regions and len(photos) >= MANY:
        return encoder.without_regions(pixels, spec.grid)
    return _recall(_photos, REMEMBERED_PHOTOS, spec, pixels, encoder)


def encode_texts(spec: EncoderSpec, texts: Sequence[str]) -> Encoded:
    return _recall(_texts, REMEMBERED_TEXTS, spec, texts, text_encoder(spec))


@device_lock()
def _recall(
    memory: _Memory, most: int, spec: EncoderSpec, items: Sequence[Content], encode: Callable[[list[Content]], Encoded]
) -> Encoded:
    key = features_key(spec)
    new = [item for item in dict.fromkeys(items) if (key, item) not in memory]
    if new:
        encoded = encode(new)
        for item, pooled, tokens, mask in zip(new, encoded.pooled, encoded.tokens, encoded.mask, strict=True):
            memory[key, item] = pooled.clone(), tokens[mask]
    for item in items:
        memory.move_to_end((key, item))
    all_pooled, all_tokens = zip(*(memory[key, item] for item in items), strict=True)
    while len(memory) > most:
        memory.popitem(last=False)
    return padded(torch.stack(all_pooled), all_tokens, spec.grid)
