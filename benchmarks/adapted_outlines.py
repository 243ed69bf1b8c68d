"""A fine-tune's outlines against the default's, on sets that come without masks.

`ucm_shapes.json` is model-labelled: tanks as discs, courts as polygons and aeroplanes as strokes, on 256 pixels a side.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import stats

from eaan.data.dataset import Photo
from eaan.data.photos import load_photo
from eaan.inference import Model
from eaan.outlines.tracing import at_size
from eaan.workspace.runs import Run, find_run

SIDE, STROKE = 256, 16
LAND_COVER = {"agricultural", "buildings", "chaparral", "forest", "golf course", "harbor", "parking lot"} | {
    "dense residential",
    "medium residential",
    "mobile home park",
}  # these fill their photos


class Target(NamedTuple):
    photo: Image.Image
    name: str
    mask: np.ndarray


def ucm_objects(photos: Sequence[Photo]) -> list[Target]:
    shapes, targets = json.loads(Path(__file__).with_name("ucm_shapes.json").read_text()), []
    for photo in (photo for photo in photos if photo.path.name in shapes):
        own, mask = shapes[photo.path.name], Image.new("1", (SIDE, SIDE))
        draw = ImageDraw.Draw(mask)
        for x, y, radius in own.get("discs", ()):
            draw.circle((x, y), radius, 1)
        for corners in own.get("polygons", ()):
            draw.polygon(corners, 1)
        for corners in own.get("strokes", ()):
            draw.line(corners, 1, STROKE)
        targets.append(Target(_square(photo), photo.labels[0], np.array(mask)))
    return targets


def ucm_mosaics(photos: Sequence[Photo]) -> list[Target]:
    """The middle of each photo of land cover, beside that of a photo of another class. Its outline is the left half."""
    random, targets = np.random.default_rng(0), []
    for photo in (photo for photo in photos if photo.labels[0] in LAND_COVER):
        others = [other for other in photos if other.labels != photo.labels]
        mosaic = Image.new("RGB", (SIDE, SIDE))
        for place, part in enumerate((photo, others[random.integers(len(others))])):
            mosaic.paste(_square(part).crop((SIDE // 4, 0, 3 * SIDE // 4, SIDE)), (place * SIDE // 2, 0))
        targets.append(Target(mosaic, photo.labels[0], np.tile(np.arange(SIDE) < SIDE // 2, (SIDE, 1))))
    return targets


def _square(photo: Photo) -> Image.Image:
    return load_photo(photo.path).resize((SIDE, SIDE))


def _change(before: np.ndarray, after: np.ndarray) -> str:
    """Percentages for each photo, with half the 95% interval of their paired difference."""
    margin = stats.t.ppf(0.975, len(before) - 1) * stats.sem(after - before)
    return f"{before.mean():.1f} to {after.mean():.1f} ({np.mean(after - before):+.1f} ± {margin:.1f})"


def _overlaps(model: Model, target: Target) -> tuple[float, float]:
    """The IoU as `segment` draws it, which is 0 for what is not found, and the IoU whether found or not."""
    outline = at_size(model.outline(target.photo, target.name), target.photo.size)
    overlap = 100 * (outline & target.mask).sum() / (outline | target.mask).sum()
    return overlap * (model.locate(target.photo, target.name).found is not False), overlap


def report(title: str, run: Run, targets: Sequence[Target]) -> None:
    models = Model(find_run("default")), Model(run)
    before, after = np.transpose([[_overlaps(model, target) for model in models] for target in targets], (1, 2, 0))
    drawn, either = map(_change, before, after)
    print(f"{title}, {len(targets)} photos: IoU {drawn}; found or not {either}", flush=True)


def report_found(run: Run, photos: Sequence[Photo]) -> None:
    """How often a photo's own class is found in it, and so outlined, and how often each other class is."""
    models, names = (Model(find_run("default")), Model(run)), sorted({photo.labels[0] for photo in photos})

    def shares(model: Model, photo: Photo) -> tuple[float, float]:
        found = {label.text: bool(label.found) for label in model.suggest_labels(photo.path, names, len(names))}
        return 100 * found.pop(photo.labels[0]), 100 * sum(found.values()) / len(found)

    before, after = np.transpose([[shares(model, photo) for model in models] for photo in photos], (1, 2, 0))
    own, other = map(_change, before, after)
    print(f"Found, {len(photos)} photos: its own class {own}; another class {other}", flush=True)
