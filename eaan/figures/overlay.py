"""Attention drawn over a photo, relative to uniform and on one fixed scale."""

import base64
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageEnhance, ImageFilter

from eaan.metrics.pointing import heat_map
from eaan.outlines.edges import resized
from eaan.outlines.tracing import at_size

TOP = 8  # the scale ends at this many times the uniform weight, so that a flat map looks flat
OUTLINED = 1.5  # until its outline is traced, a phrase covers what gets over this many times the uniform weight
FILL = 0.55  # of the opacity, inside an outline
OPACITY = 0.7  # the paper's
SIDE = 900
HEAT_STOPS = ("#0c0a30", "#541678", "#bc3754", "#f68214", "#fcf082")
_STOPS = np.array([ImageColor.getrgb(stop) for stop in HEAT_STOPS])
_COLOURS = np.stack([np.interp(np.linspace(0, 4, 256), range(5), channel) for channel in _STOPS.T], 1).astype(np.uint8)


def _level(times: np.ndarray | float) -> np.ndarray:
    """A multiple of the uniform weight as a place on the scale, which runs from 0 to 1."""
    return np.log2(1 + times) / math.log2(1 + TOP)


HEAT_TICKS = [(float(_level(times)), f"{times}×") for times in (0, 1, 3, TOP)]


def _mask(share: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * share.clip(0, 1)).astype(np.uint8))


def overlay(photo: Image.Image, regions: np.ndarray, opacity: float = OPACITY, side: int = SIDE) -> Image.Image:
    """The heat map of section IV-E over the photo, in the photo's own shape."""
    shown = fitted(photo, side)
    heat = _mask(_level(heat_map(regions))).resize(shown.size, Image.Resampling.BILINEAR)
    heat.putpalette(_COLOURS.tobytes())
    return Image.blend(shown, heat.convert("RGB"), opacity)


def attended_areas(maps: Sequence[np.ndarray], size: tuple[int, int]) -> list[np.ndarray]:
    """For each map, where it passes `OUTLINED` and beats the others. One that beats none keeps all that passes."""
    levels = np.stack([resized(heat_map(regions), size, smooth=True) for regions in maps])
    won = (levels == levels.max(0)) & (levels > OUTLINED)
    return [own if own.any() else level > OUTLINED for own, level in zip(won, levels, strict=True)]


def _fill_and_edge(area: np.ndarray, size: tuple[int, int]) -> tuple[Image.Image, np.ndarray]:
    """The area at this size with a soft rim, and how much each pixel lies on the line along its inside."""
    inside = _mask(at_size(area, size))
    near_edge = 1 - np.asarray(inside.filter(ImageFilter.BoxBlur(max(size) / 260)), np.float32) / 255
    return inside.filter(ImageFilter.BoxBlur(0.7)), (5 * near_edge).clip(0, 1)


def coloured_areas(
    photo: Image.Image, areas: Sequence[tuple[np.ndarray, str]], opacity: float = OPACITY, side: int = SIDE
) -> Image.Image:
    """Each bool area in its colour, with a line along its edge, over those before it. The rest fades."""
    shown = _scaled(photo, side)  # a small photo too, for smooth outlines
    pale = ImageEnhance.Color(shown).enhance(1 - opacity)  # or the photo's colours would change the phrases'
    drawn = ImageEnhance.Brightness(pale).enhance(1 - 0.4 * opacity)
    for area, colour in areas:
        inside, edge = _fill_and_edge(area, shown.size)
        strength = _mask(np.maximum(FILL * opacity, min(1, 2 * opacity) * edge))
        drawn.paste(Image.composite(Image.new("RGB", shown.size, colour), pale, strength), mask=inside)
    return drawn


def with_line(image: Image.Image, area: np.ndarray) -> Image.Image:
    """A white line along the edge of a bool area."""
    inside, edge = _fill_and_edge(area, image.size)
    return Image.composite(Image.new("RGB", image.size, "white"), image, _mask(edge * np.asarray(inside) / 255))


def _scaled(photo: Image.Image, side: int) -> Image.Image:
    width, height = (max(1, round(length * side / max(photo.size))) for length in photo.size)
    return photo.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def fitted(photo: Image.Image, side: int) -> Image.Image:
    return _scaled(photo, side) if max(photo.size) > side else photo


def jpeg(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85, subsampling=0)  # subsampled colour would blur the outlines
    return file.getvalue()


def jpeg_url(data: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"
