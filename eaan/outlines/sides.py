"""The left or the right one of several things under one outline. The models do not know left from right."""

import numpy as np
from scipy import ndimage

from eaan.data.phrases import Side

LEAST_PART = 0.15  # of the outline's area, for a thing of its own
LEAST_DIP = 0.25  # of the outline's greatest height, between two things that touch
MOSTLY = 0.8


def one_side(mask: np.ndarray, side: Side) -> np.ndarray:
    if side == "right":
        return one_side(mask[:, ::-1], "left")[:, ::-1]
    if not mask.any():
        return mask
    is_left = np.arange(mask.shape[1]) < _boundary(mask.sum(0))
    left, right = mask & is_left, mask & ~is_left
    return left & ~_cut_off(left, right) | _cut_off(right, left)


def _cut_off(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The small pieces of one side that hang on the other, such as a head that leans over the boundary."""
    pieces, _ = ndimage.label(own)
    areas = np.bincount(pieces.ravel())
    touching = np.unique(pieces[ndimage.binary_dilation(other) & own])
    return np.isin(pieces, touching[areas[touching] < 2 * LEAST_PART * own.sum()])


def _boundary(heights: np.ndarray) -> int:
    """From the outline's height in each column, the first column that is not the leftmost thing's."""
    width, share_before = len(heights), heights.cumsum() / heights.sum()
    smooth = ndimage.gaussian_filter1d(heights.astype(float), width / 100)
    dips = np.minimum(np.maximum.accumulate(smooth), np.maximum.accumulate(smooth[::-1])[::-1]) - smooth
    dips[(share_before < LEAST_PART) | (share_before > 1 - LEAST_PART)] = 0
    valleys, count = ndimage.label(dips > LEAST_DIP * smooth.max())
    if count:
        return int(np.argmax(np.where(valleys == 1, dips, 0)))
    if share_before[width // 2] > MOSTLY and dips.max() < LEAST_DIP / 4 * smooth.max():  # one thing, on the left
        return width
    return int(np.searchsorted(share_before, 0.5))
