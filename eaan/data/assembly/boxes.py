"""From boxes and masks in pixels to phrases, checking the size that an annotation states against its photo."""

import math
import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from eaan.data.assembly.inspection import Facts
from eaan.data.captions import MAX_CHARACTERS, clean_caption
from eaan.data.dataset import Box, Phrase
from eaan.data.masks import Mask
from eaan.data.source.folder import Folder

_WITHOUT_ARTICLE = frozenset({"skis", "scissors", "broccoli"})
Size = tuple[float, float]


class Instance(NamedTuple):
    name: str  # its class, or its phrase
    box: Box
    mask: Mask | None = None


class Objects(NamedTuple):
    instances: list[Instance]
    size: Size | None  # as stated, perhaps wrongly; None if the boxes are fractions of the upright photo


def named(instances: list[Instance], size: Size | None) -> Objects:
    """Instances of classes, as phrases such as "a dog". A class that is only a number makes no phrase."""
    worded = sorted((item for item in instances if re.search(r"[^\d\s]", item.name)), key=lambda item: item.name)
    return Objects([item._replace(name=_with_article(item.name.strip())) for item in worded], size)


def phrases_of(folder: Folder, where: str, objects: Objects, photo: Facts) -> list[Phrase]:
    size, turn = _frame(folder, where, objects, photo) if objects.size and objects.instances else ((1, 1), 1)
    boxes: dict[str, list[Box]] = defaultdict(list)
    masks: dict[str, list[Mask]] = defaultdict(list)
    for text, box, mask in objects.instances:
        x1, y1, x2, y2 = (min(max(value / side, 0.0), 1.0) for value, side in zip(box, size * 2, strict=True))
        if not (x1 < x2 and y1 < y2 and all(map(math.isfinite, box))):
            folder.skip(where, f"A box of {text!r} was left out: it is empty, or outside the photo.")
            continue
        if turn > 4:  # EXIF's orientations 5 to 8 swap the axes, and then mirror as 1 to 4 do
            x1, y1, x2, y2 = y1, x1, y2, x2
        if turn in (2, 3, 6, 7):
            x1, x2 = 1 - x2, 1 - x1
        if turn in (3, 4, 7, 8):
            y1, y2 = 1 - y2, 1 - y1
        boxes[text].append((round(x1, 4), round(y1, 4), round(x2, 4), round(y2, 4)))
        if mask:
            masks[text].append(replace(mask, size=size if mask.polygons else mask.size, orientation=turn))
    phrases = []
    for text, found in boxes.items():
        complete = len(masks[text]) == len(found)  # else a right outline of all the objects would score as wrong
        outlined = tuple(masks[text]) if complete else ()
        phrases.append(Phrase(clean_caption(text[:MAX_CHARACTERS]), tuple(found), outlined))
    return phrases


def _frame(folder: Folder, where: str, objects: Objects, photo: Facts) -> tuple[Size, int]:
    """The size in which the boxes were drawn, and the EXIF orientation that turns them upright."""

    def holds(size: Size) -> bool:
        corners = (item.box[2:] for item in objects.instances)
        return not any(x > 1.05 * size[0] + 1 or y > 1.05 * size[1] + 1 for x, y in corners)

    def alike(size: Size, other: Size) -> bool:
        return math.isclose(size[0] / size[1], other[0] / other[1], rel_tol=0.05)

    stated, stored, sideways = objects.size or (0, 0), (photo.width, photo.height), photo.orientation > 4
    upright = stored[::-1] if sideways else stored
    if not all(0 < side < math.inf for side in stated) or (not holds(stated) and holds(upright)):
        folder.note("Annotations that state no size, or one too small for their boxes, took their photo's", where)
        return (stored, photo.orientation) if holds(stored) and not holds(upright) else (upright, 1)
    if alike(stated, upright):  # the photo may have been resized since
        if photo.orientation > 1 and (not sideways or alike(stated, stored)):
            folder.note("EXIF turns these photos and no size tells if their boxes follow; they were taken to", where)
        return stated, 1
    if sideways and (stated[0] > stated[1]) == (stored[0] > stored[1]):
        folder.note("Boxes in stored pixels were turned upright with their photo", where)
        return stated, photo.orientation
    if alike(stated, upright[::-1]):
        folder.skip(where, "Its boxes were left out: the size that it states is that of the photo on its side.")
        objects.instances.clear()
    else:
        folder.note("Photos of another shape than their annotation states were taken as stretched, not cropped", where)
    return stated, 1


def _with_article(name: str) -> str:
    return name if name in _WITHOUT_ARTICLE else f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"
