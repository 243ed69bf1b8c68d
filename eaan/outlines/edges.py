"""Edge-aware filters: a map spreads among pixels of like colour, and so stops at the photo's edges."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage, sparse
from scipy.sparse.linalg import splu

COLOUR_BINS = (16, 8, 8)  # the widths of a colour histogram's bins


def resized(values: np.ndarray, size: tuple[int, int], smooth: bool = False) -> np.ndarray:
    """A 2D map at another width and height."""
    resampling = Image.Resampling.BICUBIC if smooth else Image.Resampling.BILINEAR
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, resampling))


def with_area(size: tuple[int, int], side: int) -> tuple[int, int]:
    """The same shape with about as many pixels as a square of this side. A thin strip is made less thin."""
    stretch = np.clip(size[0] / size[1], 1 / 4, 4) ** 0.5
    return round(side * stretch), round(side / stretch)


def colours_of(photo: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """(3, height, width): brightness and two colour differences, each from 0 to 255."""
    small = photo.resize(size, Image.Resampling.BILINEAR, reducing_gap=2).convert("YCbCr")
    return np.ascontiguousarray(np.asarray(small).transpose(2, 0, 1), np.float32)


def mean_by_colour(values: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """For each pixel, the mean value among all pixels of about its colour, wherever they are."""
    shape = [256 // width for width in COLOUR_BINS]
    places = (colours.reshape(3, -1) / np.reshape(COLOUR_BINS, (3, 1))).astype(int)
    bins = np.ravel_multi_index(tuple(places), shape)
    totals, counts = (np.bincount(bins, weights, np.prod(shape)).reshape(shape) for weights in (values.ravel(), None))
    totals, counts = (ndimage.gaussian_filter(histogram.astype(float), 0.7).ravel() for histogram in (totals, counts))
    return (totals[bins] / counts[bins]).reshape(values.shape)


def flattened(values: np.ndarray, colours: np.ndarray, strength: float = 100, scale: float = 4) -> np.ndarray:
    """Weighted least squares smoothing, which evens a map out over a plain area of any size."""
    pixels = np.arange(values.size).reshape(values.shape)
    first, second = np.r_[pixels[:, :-1].ravel(), pixels[:-1].ravel()], np.r_[pixels[:, 1:].ravel(), pixels[1:].ravel()]
    weighted = colours.reshape(3, -1).T * (1, 2, 2)
    ties = strength * np.exp(-np.linalg.norm(weighted[first] - weighted[second], axis=1) / scale)
    graph = sparse.coo_array((ties, (first, second)), shape=(values.size, values.size))
    graph = graph + graph.T
    system = sparse.diags_array(1 + graph.sum(1)) - graph
    solver = splu(system.tocsc(), permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return solver.solve(values.ravel().astype(float)).reshape(values.shape)


def diffused(values: np.ndarray, colours: np.ndarray, distances: Sequence[int], rounds: int = 6) -> np.ndarray:
    """In each round a pixel takes the mean of its neighbours, under a softmax of their likeness in colour."""
    scaled = colours * np.array([0.1, 0.4, 0.4], np.float32)[:, None, None]  # shadows change brightness, not hue
    differences = np.stack([np.abs(other - scaled).sum(0) for other in _neighbours(scaled, distances)])
    weights = np.exp(differences.min(0) - differences)
    weights /= weights.sum(0)
    values = values.astype(np.float32)
    for _ in range(rounds):
        values = np.einsum("khw,khw->hw", weights, _neighbours(values, distances))
    return values


def _neighbours(values: np.ndarray, distances: Sequence[int]) -> list[np.ndarray]:
    """(..., h, w) shifted by each distance in eight directions, with the border repeated."""
    reach, (height, width) = max(distances), values.shape[-2:]
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(reach, reach)] * 2, mode="edge")
    steps = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]
    corners = [(reach + down * far, reach + across * far) for far in distances for down, across in steps]
    return [padded[..., top : top + height, left : left + width] for top, left in corners]
