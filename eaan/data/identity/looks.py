"""A perceptual hash, which a photo shares with its resized, recompressed, mirrored and turned copies.

A look is `~` and 71 characters of six bits each: the 65 lowest spatial frequencies of the photo's brightness, and
the colours of its lighter and darker parts. Runs store looks, so another recipe needs another prefix.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

PREFIX = "~"
NEAR = 0.98  # the least cosine between copies. See docs/data.md for how it was chosen.
_COLOUR_STEPS = 3  # the most by which copies' colours differ, in 64ths
_SIDE = 32
_TABLES, _WINDOW = 20, 3  # of the search
_ALPHABET = b"-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"
_TO_TEXT, _TO_CODES = bytes.maketrans(bytes(range(64)), _ALPHABET), bytes.maketrans(_ALPHABET, bytes(range(64)))

_BASIS = np.cos(np.outer(np.arange(11), np.arange(_SIDE) + 0.5) * np.pi / _SIDE) * np.sqrt(2 / _SIDE)  # of the DCT
_BASIS[0] /= np.sqrt(2)
_DOWN, _ACROSS = np.array([(u, v) for u in range(11) for v in range(11 - u) if u + v]).T
# Photos' amplitudes fall with frequency. Undoing that keeps a shared horizon from outweighing the detail.
_WEIGHTS = np.hypot(_DOWN, _ACROSS) / _SIDE
# Mirroring a photo negates the odd frequencies along one axis, and transposing it swaps the axes.
_SWAPS = np.eye(len(_DOWN)), (_DOWN[:, None] == _ACROSS) & (_ACROSS[:, None] == _DOWN)
_SIGNS = [down**_DOWN * across**_ACROSS for down in (1, -1) for across in (1, -1)]
_TURNS = np.array([swap * signs for swap in _SWAPS for signs in _SIGNS], np.float32)  # (8, 65, 65)
_LUMA = np.array([0.299, 0.587, 0.114])


def look_of(photo: Image.Image) -> str:
    """Empty for a photo with too little in it to tell its copies from other plain photos."""
    pixels = np.frombuffer(photo.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC).tobytes(), np.uint8).reshape(-1, 3)
    grey = pixels @ _LUMA
    median = np.partition(grey, len(grey) // 2)[len(grey) // 2]
    if np.count_nonzero(abs(grey - median) > 8) < 0.05 * len(grey):  # flat, dark, or a speck on a plain ground
        return ""
    shape = (_BASIS @ grey.reshape(_SIDE, _SIDE) @ _BASIS.T)[_DOWN, _ACROSS] * _WEIGHTS
    energy, total = shape**2, shape @ shape
    if total < 10**2 or total**2 < 3 * (energy @ energy):  # faint, or under three frequencies
        return ""
    parts = np.maximum(np.outer((1, -1), grey - grey.sum() / len(grey)), 0)  # (lighter and darker, pixels)
    colours = parts @ pixels / parts[0].sum() // 4  # the two parts weigh the same
    codes = np.concatenate([np.rint(shape * 31 / energy.max() ** 0.5) + 31, colours.ravel()])
    return PREFIX + codes.astype(np.uint8).tobytes().translate(_TO_TEXT).decode()


def is_look(identity: str) -> bool:
    return identity.startswith(PREFIX) and len(identity) == 1 + len(_DOWN) + 6


def near_pairs(looks: Sequence[str], others: Sequence[str], turned: bool = True) -> set[tuple[int, int]]:
    """The positions of a look and of another that are near, by default in any orientation, in n log n time.

    Each of several tables sorts the looks by the signs of random projections, which near looks mostly share, and
    only neighbours in a table are compared. So of very many copies, each is paired with some and not with all.
    """
    if not (looks and others):
        return set()
    stored, colours = decoded(looks)
    other_stored, other_colours = (stored, colours) if others is looks else decoded(others)
    turns = _TURNS if turned else _TURNS[:1]
    pairs: set[tuple[int, int]] = set()
    for planes in np.random.default_rng(0).standard_normal((_TABLES, len(_DOWN), 32), np.float32):
        shapes, keys = _hashed(stored, planes, turns)
        other_shapes, other_keys = (shapes, keys) if others is looks else _hashed(other_stored, planes, turns)
        order = np.argsort(other_keys, kind="stable")
        places = np.searchsorted(other_keys[order], keys)
        if others is looks:  # each need only meet those after it
            places[order] = np.arange(len(order))
        for offset in range(1 if others is looks else -_WINDOW, _WINDOW + 1):
            found = order[np.clip(places + offset, 0, len(order) - 1)]
            (rows,) = np.nonzero(np.einsum("ij,ij->i", shapes, other_shapes[found]) >= NEAR)
            rows = rows[np.abs(colours[rows] - other_colours[found[rows]]).max(axis=1) <= _COLOUR_STEPS]
            pairs.update(zip(rows.tolist(), found[rows].tolist(), strict=True))
    return pairs


def lookalikes(looks: Sequence[str]) -> list[list[int]]:
    """The positions in each group of two or more looks that near pairs connect."""
    pairs = [(first, second) for first, second in near_pairs(looks, looks) if first != second]
    if not pairs:
        return []
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    groups = DisjointSet(sorted({index for pair in pairs for index in pair}))
    for pair in pairs:
        groups.merge(*pair)
    return sorted(map(sorted, groups.subsets()))


def _hashed(shapes: np.ndarray, planes: np.ndarray, turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each shape in the orientation that best suits the first plane, as its mirrored copies will be, and its key."""
    best = (shapes @ (turns @ planes[:, 0]).T).argmax(axis=1)
    turned = np.empty_like(shapes)
    for number, turn in enumerate(turns):
        turned[best == number] = shapes[best == number] @ turn
    return turned, np.packbits(turned @ planes > 0, axis=1).view(">u4")[:, 0]


def decoded(looks: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Unit vectors (n, 65) and colours (n, 6)."""
    text = "".join(look[1:] for look in looks).encode("ascii", "replace")
    codes = np.frombuffer(text.translate(_TO_CODES), np.int8).reshape(-1, len(_DOWN) + 6)
    shapes = codes[:, : len(_DOWN)].astype(np.float32) - 31
    return shapes / np.linalg.norm(shapes, axis=1, keepdims=True), codes[:, len(_DOWN) :]
