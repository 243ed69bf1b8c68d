"""The left or the right one of several things under one outline. The models do not know left from right."""

import numpy as np
from scipy import ndimage, signal

from eaan.data.phrases import Side

LEAST_PART = 0.15  # of the outline's area, for a thing of its own
LEAST_DIP = 0.25  # of the outline's greatest height, between two things that touch
MOSTLY = 0.8


def one_side(mask: np.ndarray, side: Side) -> np.ndarray:
    if side == "right":
        return one_side(mask[:, ::-1], "left")[:, ::-1]
    if not mask.any():
        return mask
    is_left = np.arange(mask.shape[1]) < _boundary(mask)
    parts, count = ndimage.label(mask)
    shares = ndimage.mean(np.broadcast_to(is_left, mask.shape), parts, np.arange(count + 1))[parts]
    return mask & ((shares > MOSTLY) | (is_left & (shares > 1 - MOSTLY)))  # only a part that spans both is cut


def _boundary(mask: np.ndarray) -> int:
    """The first column that is not the leftmost thing's."""
    heights = mask.sum(0)
    width, share_before = len(heights), heights.cumsum() / heights.sum()
    if share_before[width // 2] > MOSTLY and heights[: np.flatnonzero(heights)[-1]][np.argmax(heights > 0) :].all():
        return width  # one thing, and it is on the left
    smooth = ndimage.gaussian_filter1d(heights.astype(float), width / 100)
    dips, _ = signal.find_peaks(-smooth, prominence=LEAST_DIP * smooth.max())
    between = [dip for dip in dips.tolist() if LEAST_PART < share_before[dip] < 1 - LEAST_PART]
    return between[0] if between else int(np.searchsorted(share_before, 0.5))
