"""Edge-aware filtering: a map spreads among nearby pixels of like colour, and so stops at the photo's edges."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import sparse

COLOUR_SCALE = 0.014  # a neighbour whose colour differs by this much more counts 1 / e as much
CHROMA_WEIGHT = 4.0  # beside brightness, which shadows and texture change within an object


def resized(values: np.ndarray, size: tuple[int, int], smooth: bool = False) -> np.ndarray:
    """A 2D map at another width and height."""
    resampling = Image.Resampling.BICUBIC if smooth else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, resampling))


def with_area(size: tuple[int, int], side: int) -> tuple[int, int]:
    """The same shape with about as many pixels as a square of this side. A thin strip is made less thin."""
    stretch = np.clip(size[0] / size[1], 1 / 4, 4) ** 0.5
    return round(side * stretch), round(side / stretch)


def _neighbours(values: np.ndarray, distances: Sequence[int]) -> list[np.ndarray]:
    """(..., h, w) shifted by each distance in eight directions, with the border repeated."""
    reach, (height, width) = max(distances), values.shape[-2:]
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(reach, reach)] * 2, mode="edge")
    steps = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
    corners = [(reach + down * far, reach + across * far) for far in distances for down, across in steps]
    return [padded[..., top : top + height, left : left + width] for top, left in corners]


def colour_graph(photo: Image.Image, size: tuple[int, int], distances: Sequence[int]) -> sparse.csr_array:
    """(pixels, pixels) at this size: each row is a softmax over a pixel's neighbours, by their likeness in colour."""
    small = photo.resize(size, Image.Resampling.BILINEAR, reducing_gap=2).convert("YCbCr")
    scales = np.array([1, CHROMA_WEIGHT, CHROMA_WEIGHT], np.float32) / (3 * 255 * COLOUR_SCALE)
    colours = np.ascontiguousarray((np.asarray(small) * scales).transpose(2, 0, 1))
    differences = np.stack([np.abs(other - colours).sum(0).ravel() for other in _neighbours(colours, distances)])
    weights = np.exp(differences.min(0) - differences)
    weights /= weights.sum(0)
    count, pixels = weights.shape
    columns = np.stack(_neighbours(np.arange(pixels, dtype=np.int32).reshape(size[::-1]), distances), axis=-1)
    starts = np.arange(pixels + 1, dtype=np.int32) * count
    return sparse.csr_array((weights.T.ravel(), columns.ravel(), starts), shape=(pixels, pixels))


def diffused(values: np.ndarray, graph: sparse.csr_array, rounds: int) -> np.ndarray:
    flat = values.ravel()
    for _ in range(rounds):
        flat = graph @ flat
    return flat.reshape(values.shape)
