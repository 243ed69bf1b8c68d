"""A phrase's outline: its map, a second look at a small thing, the photo's edges, and no specks.

The constants were chosen on the validation split of COCO's masks.
"""

from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy import ndimage, special

from eaan.outlines.edges import colours_of, diffused, flattened, mean_by_colour, resized, with_area

SIDE = 512  # an outline's longer side
FLAT_RANGE = 0.5  # of logits
LEAST_RANGE = 4.0  # a thing that fills the view gives a flatter map, and more of that lies inside it
INSIDE, STRONG, STEEPNESS = 0.7, 0.8, 20.0  # on a map that is scaled from 0 to 1
LARGEST_CROP = 0.65  # of the photo's area; a larger one shows little more
SCATTERED = 0.25  # of that area too; a map with less of it inside, but no small crop, has several things
CROP_WEIGHT = 0.6  # of the second look, beside the first
CROP_SIDE = 256
COARSE, FINE = 64, 192  # the sides at which a map is filtered
COLOUR_WEIGHT = 0.25  # of how much of a pixel's colour lies inside the object
GAP, OWN_COLOUR = 23, 0.7  # a gap of so many coarse pixels is closed, if this share of its colour lies inside
SPECK, HOLE = 0.03, 0.1  # of the largest part, and of the whole area

Look = Callable[[Image.Image], np.ndarray]  # a photo to the phrase's logits over it, (m, m)
Crop = tuple[slice, slice]  # rows and columns of an outline
Box = tuple[float, float, float, float]  # left, top, right, bottom, as fractions


def outline_size(photo: Image.Image) -> tuple[int, int]:
    width, height = (max(1, round(length * SIDE / max(photo.size))) for length in photo.size)
    return width, height


def trace_outline(photo: Image.Image, look: Look) -> np.ndarray:
    """A bool array of `outline_size`, which is empty where attention is nearly uniform."""
    size, logits = outline_size(photo), look(photo)
    if np.ptp(logits) < FLAT_RANGE:
        return np.zeros(size[::-1], bool)
    level = _scaled(logits, size)
    crops = _crops(level)
    if not crops:
        return _tidied(_along_edges(level, photo))

    closer, looks = np.zeros_like(level), np.zeros_like(level)
    for crop in crops:
        closer[crop] += level[crop].max() * _scaled(look(_cut(photo, crop)), level[crop].shape[::-1])
        looks[crop] += 1
    level = np.where(looks, CROP_WEIGHT * closer / looks.clip(1) + (1 - CROP_WEIGHT) * level, level)
    (around,) = ndimage.find_objects((looks > 0).astype(np.uint8))
    mask = np.zeros(level.shape, bool)
    mask[around] = _along_edges(level[around] / level[around].max(), _cut(photo, around))
    return _tidied(mask)


def _cut(photo: Image.Image, crop: Crop) -> Image.Image:
    rows, columns = crop
    box = np.divide((columns.start, rows.start, columns.stop, rows.stop), outline_size(photo) * 2) * (photo.size * 2)
    size = with_area((columns.stop - columns.start, rows.stop - rows.start), CROP_SIDE)
    return photo.resize(size, Image.Resampling.BICUBIC, box=tuple(box.tolist()))


def _scaled(logits: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """At this size, and 1 at the peak."""
    enlarged = resized(logits, size, smooth=True)
    return 1 - (enlarged.max() - enlarged) / max(np.ptp(enlarged), LEAST_RANGE)


def _crops(level: np.ndarray) -> list[Crop]:
    """Where to look again: at a small thing, at each half of a scattered one, and nowhere for a large one."""
    whole = _crop_around(level)
    if level[whole].size <= LARGEST_CROP * level.size:
        return [whole]
    if np.mean(level > INSIDE) > SCATTERED:
        return []
    longer = int(np.argmax(level.shape))
    is_first = np.indices(level.shape)[longer] < level.shape[longer] // 2
    halves = (np.where(is_own, level, 0) for is_own in (is_first, ~is_first))
    return [_crop_around(half) for half in halves if half.max() > STRONG]


def _crop_around(level: np.ndarray) -> Crop:
    """The parts of a map that have a strong place, with enough around them to tell what they are."""
    parts, _ = ndimage.label(level > 0.65)
    rows, columns = np.nonzero(np.isin(parts, np.unique(parts[level > STRONG])))
    low, high = np.array([columns.min(), rows.min()]), np.array([columns.max(), rows.max()]) + 1
    size = np.array(level.shape[::-1])
    extent = np.maximum(1.15 * (high - low) + 0.12 * size, 0.3 * size)
    extent = np.minimum(np.maximum(extent, extent.max() / 1.5), size)  # the encoders squash it square
    start = np.clip((low + high - extent) / 2, 0, size - extent)
    left, top = np.floor(start).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(start + extent), size).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _along_edges(level: np.ndarray, photo: Image.Image) -> np.ndarray:
    """The coarse pass moves the boundary to the object's edge, and the fine one draws it."""
    coarse, fine = with_area(photo.size, COARSE), with_area(photo.size, FINE)
    colours = colours_of(photo, coarse)
    inside = _soft_threshold(_by_colour(resized(level, coarse), colours), INSIDE)
    inside = diffused(flattened(inside, colours), colours, (1, 2, 4))
    inside = _soft_threshold(resized(inside / inside.max(), fine), 0.43)
    inside = diffused(inside, colours_of(photo, fine), (1, 3), rounds=4)
    return resized(ndimage.gaussian_filter(inside, 0.7), level.shape[::-1]) > 0.5


def _soft_threshold(values: np.ndarray, threshold: float) -> np.ndarray:
    return special.expit(STEEPNESS * (values - threshold))


def _by_colour(level: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """The object's colours gain. A dog's open mouth joins it, and the grass between its legs does not."""
    level = level + COLOUR_WEIGHT * (mean_by_colour(_soft_threshold(level, INSIDE), colours) - 0.5)
    closed = ndimage.grey_closing(level, GAP)
    return np.where(mean_by_colour(_soft_threshold(closed, INSIDE), colours) > OWN_COLOUR, closed, level)


def _tidied(mask: np.ndarray) -> np.ndarray:
    """Without specks, and with small holes filled, such as a dog's eyes and nose."""
    parts, _ = ndimage.label(mask)
    areas = np.bincount(parts[mask], minlength=1)
    mask = mask & (areas >= SPECK * areas.max())[parts]
    gaps, _ = ndimage.label(~mask)
    is_hole = np.bincount(gaps.ravel()) < HOLE * mask.sum()
    is_hole[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = False
    return mask | is_hole[gaps]


def at_size(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """An outline at another width and height, without steps along its edge."""
    smooth = ndimage.gaussian_filter(mask * np.uint8(255), 0.8, mode="nearest")
    return np.asarray(Image.fromarray(smooth).resize(size, Image.Resampling.BILINEAR)) > 127


def bounding_box(mask: np.ndarray) -> Box | None:
    if not mask.any():
        return None
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    height, width = mask.shape
    return columns.start / width, rows.start / height, columns.stop / width, rows.stop / height


def innermost_point(mask: np.ndarray) -> tuple[float, float]:
    """The point furthest inside, as fractions x, y."""
    depth = ndimage.distance_transform_edt(np.pad(mask[::2, ::2], 1))[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), depth.shape[1])
    return (column + 0.5) / depth.shape[1], (row + 0.5) / depth.shape[0]
