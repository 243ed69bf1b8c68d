"""Which photos that look alike are copies. Invoices, slides and a fixed camera's frames differ only in detail."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from eaan.data.photos import load_photo, upright

# The largest difference anywhere between copies, in levels of 255 after a slight blur. Resampling and compression
# disturb every edge a little, whereas another word or object changes a few places a lot.
_BRIGHTNESS, _PER_EDGE_ERROR, _MOST_BRIGHTNESS = 12, 7, 45
_COLOUR = 14
_SIDE = 32  # of the thumbnails by which each photo's likeliest original is found
_ORIENTATIONS = range(1, 9)  # EXIF's numbers for every mirroring and quarter turn
_BLOCK = 128


def originals(paths: Sequence[Path]) -> Iterator[tuple[int, int]]:
    """Each photo's position, and that of the largest photo of which it is a copy, or else its own.

    A photo is compared in detail with one other. That is an original, so a film's frames do not chain into one photo.
    """
    load = lru_cache(4)(lambda index: load_photo(paths[index]))
    areas, thumbnails = [], []
    for index in range(len(paths)):
        areas.append(load(index).width * load(index).height)
        thumbnails.append(load(index).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC).convert("L"))
    order = sorted(range(len(paths)), key=lambda index: -areas[index])
    original = {order[0]: order[0]}
    yield order[0], order[0]
    for index, nearest in zip(order[1:], _nearest_before([thumbnails[index] for index in order]), strict=True):
        other = original[order[nearest]]
        errors = ((_turned(thumbnails[index]) - np.asarray(thumbnails[other]).ravel()) ** 2).sum(axis=1)
        turned = upright(load(index), _ORIENTATIONS[int(errors.argmin())])
        original[index] = other if same_in_detail(turned, load(other)) else index
        yield index, original[index]


def same_in_detail(first: Image.Image, second: Image.Image) -> bool:
    """Compare two photos at the resolution that both have."""
    size = min(first.width, second.width), min(first.height, second.height)
    photos = [photo.resize(size, Image.Resampling.BICUBIC) for photo in (first, second)]
    one, other = (np.asarray(photo.convert("L").filter(ImageFilter.GaussianBlur(1.2)), np.int16) for photo in photos)
    errors = np.abs(one - other - round(one.mean() - other.mean()))
    if errors.max() > _MOST_BRIGHTNESS:
        return False
    slopes = np.abs(np.diff(one, axis=0, prepend=one[:1])) + np.abs(np.diff(one, axis=1, prepend=one[:, :1]))
    on_edges = errors[slopes >= np.quantile(slopes, 0.98)]
    if errors.max() > _BRIGHTNESS + _PER_EDGE_ERROR * np.median(on_edges):
        return False
    one, other = (np.asarray(p.reduce(4).filter(ImageFilter.GaussianBlur(1)).convert("YCbCr"), int) for p in photos)
    return np.abs(one - other)[..., 1:].max() <= _COLOUR


def _nearest_before(thumbnails: list[Image.Image]) -> Iterator[int]:
    """For each but the first, the position of the earlier one that is nearest, in any orientation."""
    rows = np.array(thumbnails, np.float32).reshape(len(thumbnails), -1)  # (n, pixels)
    mean = rows.mean(axis=0)
    rows -= mean  # or float32 would round their small differences away
    half_norms = (rows**2).sum(axis=1) / 2
    for start in range(1, len(rows), _BLOCK):
        end = min(start + _BLOCK, len(rows))
        turned = np.concatenate([_turned(thumbnail) for thumbnail in thumbnails[start:end]]) - mean
        distances = (turned**2).sum(axis=1, keepdims=True) / 2 - turned @ rows[:end].T + half_norms[:end]
        least = distances.reshape(end - start, len(_ORIENTATIONS), end).min(axis=1)
        yield from (int(row[:position].argmin()) for position, row in enumerate(least, start))


def _turned(thumbnail: Image.Image) -> np.ndarray:
    """(orientations, pixels)"""
    return np.array([upright(thumbnail, number) for number in _ORIENTATIONS], np.float32).reshape(-1, _SIDE**2)
