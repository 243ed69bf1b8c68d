"""Segmentation masks in COCO's encodings. They are kept encoded, and decoded when asked for."""

import math
import re
import warnings
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from eaan.data.photos import MAX_PIXELS, upright
from eaan.errors import EaanError

_COMPRESSED = re.compile(r"(?:[P-o]{0,6}[0-O])+")  # pycocotools reads past the end of any other string


@dataclass(frozen=True, slots=True)
class Mask:
    """One object, or one crowd, as polygons or as run lengths (RLE)."""

    polygons: tuple[bytes, ...] = ()  # x, y, x, y… as doubles, which take a quarter of the memory of a list
    counts: str | tuple[int, ...] = ()
    size: tuple[float, float] = (1, 1)  # the width and height that it was drawn in
    orientation: int = 1  # EXIF's number for how it is turned upright


def parse_mask(segmentation: Any) -> Mask | None:
    """COCO's `segmentation` field, checked, since pycocotools trusts it. Raises `ValueError` for a damaged one."""
    if not segmentation:
        return None
    try:
        return _run_lengths(segmentation) if isinstance(segmentation, dict) else _polygons(segmentation)
    except (LookupError, TypeError, OverflowError) as error:
        raise ValueError(error) from None


def decode_masks(masks: Iterable[Mask], size: tuple[int, int]) -> np.ndarray:
    """Their union on the upright photo at this width and height: bool (height, width)."""
    union = np.zeros(size[::-1], bool)
    for mask in masks:
        stored = size[::-1] if mask.orientation > 4 else size
        for pixels in _decoded(mask, *stored):
            image = Image.fromarray(pixels).resize(stored, Image.Resampling.NEAREST)
            union |= np.asarray(upright(image, mask.orientation)) > 0
    return union


def encode_mask(mask: np.ndarray) -> dict[str, Any]:
    """A bool array as COCO's `segmentation` field, in compressed run lengths."""
    from pycocotools import mask as coco

    rle = coco.encode(np.asfortranarray(mask, np.uint8))
    return {"size": list(mask.shape), "counts": rle["counts"].decode()}


def _polygons(segmentation: list[Any]) -> Mask | None:
    nested = segmentation if isinstance(segmentation[0], list) else [segmentation]
    polygons = [array("d", map(float, polygon)) for polygon in nested]
    if any(len(polygon) % 2 or not math.isfinite(sum(polygon)) for polygon in polygons):
        raise ValueError("not pairs of numbers")
    kept = tuple(polygon.tobytes() for polygon in polygons if len(polygon) >= 6)  # two points have no inside
    return Mask(polygons=kept) if kept else None


def _run_lengths(rle: dict[str, Any]) -> Mask:
    height, width = map(int, rle["size"])
    counts = rle["counts"] if isinstance(rle["counts"], str) else tuple(array("I", rle["counts"]))
    valid = _COMPRESSED.fullmatch(counts) if isinstance(counts, str) else sum(counts) == height * width
    if not (valid and height > 0 and 0 < height * width <= MAX_PIXELS):
        raise ValueError("the runs do not fill the size")
    return Mask(counts=counts, size=(width, height))


def _decoded(mask: Mask, width: int, height: int) -> list[np.ndarray]:
    """Polygons are filled at the given size, and run lengths at their own."""
    from pycocotools import mask as coco  # rarely needed

    if mask.polygons:
        scale = np.divide((width, height), mask.size)
        limit = 2 * max(width, height)  # filling takes memory for every step along an edge
        points = [(np.frombuffer(polygon).reshape(-1, 2) * scale).clip(-limit, limit) for polygon in mask.polygons]
        rles = coco.frPyObjects([polygon.ravel().tolist() for polygon in points], height, width)
    else:
        width, height = map(int, mask.size)
        rles = [{"size": [height, width], "counts": mask.counts}]
        if not isinstance(mask.counts, str):
            rles = coco.frPyObjects(rles, height, width)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its own use of NumPy 2
            return [coco.decode(rle) for rle in rles]
    except ValueError:
        raise EaanError("A segmentation mask is damaged: its runs do not fit its size. Export it again.") from None
