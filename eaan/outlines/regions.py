"""Evening out a phrase's logits over the grid, by which regions look alike to the photo encoder."""

import numpy as np
from scipy import special

AFFINITY_TEMPERATURE = 0.12
BORDER_NEIGHBOURS = 8
FOREGROUND_WEIGHT = 0.35  # logits, for one standard deviation of the foreground prior


def evened(logits: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(m, m) logits, with the regions' features (m * m, e).

    Each region takes the mean logit of those like it. An encoder also spreads a subject's name over a plain background,
    so where a phrase favours what is unlike the photo's border, it gets more of that. "The sky" does not.
    """
    centred = features - features.mean(0)
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6)
    cosines = unit @ unit.T
    affinity = special.softmax(cosines / AFFINITY_TEMPERATURE, axis=1)
    shared = affinity @ logits.ravel()

    is_border = np.ones(logits.shape, bool)
    is_border[1:-1, 1:-1] = False
    nearest = np.sort(cosines[:, is_border.ravel()], axis=1)[:, -BORDER_NEIGHBOURS - 1 : -1]  # a region is its own best
    foreground = _standardised(affinity @ -nearest.mean(1))
    correlation = np.mean(_standardised(shared) * foreground)
    return (shared + FOREGROUND_WEIGHT * np.clip(3 * correlation, 0, 1) * foreground).reshape(logits.shape)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), 1e-4)
