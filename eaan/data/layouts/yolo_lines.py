"""What the numbers on YOLO's lines mean: a box with any keypoints, or an outline; then perhaps a confidence and an id.

The files do not say which, and one line often cannot tell, so a dataset's lines are judged together.
"""

import math
import re
from typing import NamedTuple

from eaan.data.dataset import Box
from eaan.data.masks import Mask, parse_mask


class Style(NamedTuple):
    boxes: bool  # else a line of over five numbers is an outline
    tracked: bool = False  # outlines end in a track's id
    remark: str = ""


def numbers_in(line: str) -> list[float]:
    """The class and at least four more; empty for any other line."""
    try:
        values = [float(text) for text in re.split(r"[\s,]+", line.strip())]
    except ValueError:
        return []
    return values if len(values) > 4 and math.isfinite(sum(values)) else []


def style_of(lines: list[str]) -> Style:
    long = [values[1:] for values in map(numbers_in, lines) if len(values) > 6]
    if not long:
        return Style(boxes=False)
    lengths = list(map(len, long))
    votes = sum(map(_may_be_box, long))
    if max(lengths) - min(lengths) <= 1 and (votes == len(long) or votes > len(long) / 2 + 1):
        return Style(True, remark="The numbers after each box were taken as keypoints, a confidence or a track's id.")
    ends = [values[-1] for values in long]
    return Style(False, tracked=all(end.is_integer() and end >= 1 for end in ends) and (max(ends) > 1 or len(ends) > 2))


def shape_of(values: list[float], style: Style) -> tuple[Box, Mask | None]:
    if len(values) > 6 and (style.tracked or values[-1] >= 2):
        values = values[:-1]
    if style.boxes or len(values) < 6 or max(values[4:]) >= 2:  # an id or a visibility, and no coordinate
        x, y, width, height = values[:4]
        return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), None
    outline = values[: len(values) // 2 * 2]  # without a confidence
    xs, ys = outline[::2], outline[1::2]
    return (min(xs), min(ys), max(xs), max(ys)), parse_mask(outline)


def _may_be_box(values: list[float]) -> bool:
    x, y, width, height, *rest = values
    if len(rest) == 2:  # a confidence and an id in either order, unless it is a triangle
        return any(value.is_integer() for value in rest)
    if 4 <= len(rest) <= 6 and math.dist((x - width, y - height), (rest[2] - rest[0], rest[3] - rest[1])) < 0.005:
        return False  # the four corners of a turned box
    if set(rest[2::3]) <= {0, 1, 2}:  # each keypoint's visibility
        return True
    if abs(x - 0.5) + width / 2 > 0.52 or abs(y - 0.5) + height / 2 > 0.52:
        return False
    readings = [(rest[: len(rest) - extra], step) for step in (2, 3) for extra in (0, 1, 2)]
    return any(_are_keypoints(values[:4], numbers, step) for numbers, step in readings if len(numbers) % step == 0)


def _are_keypoints(box: list[float], numbers: list[float], step: int) -> bool:
    """Keypoints mostly lie in their box, and spread over it. Those that were not seen are at 0, 0."""
    x, y, width, height = box
    points = [point for point in zip(numbers[::step], numbers[1::step], strict=True) if any(point)]
    if not points:
        return bool(numbers)
    xs, ys = zip(*points, strict=True)
    inside = sum(abs(px - x) <= 0.6 * width and abs(py - y) <= 0.6 * height for px, py in points) > 0.75 * len(points)
    spread = max(xs) - min(xs) > width / 4 or max(ys) - min(ys) > height / 4
    return inside and (spread or len(numbers) == step)
