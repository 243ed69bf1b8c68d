"""A figure for each photo of a dataset, and all their outlines in COCO's format."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eaan.data.class_names import has_class_text
from eaan.data.dataset import Photo
from eaan.data.masks import encode_mask
from eaan.data.photos import upright_size
from eaan.encoders.extraction import decode_unchanged
from eaan.explanation import PhraseMap
from eaan.explore.examples import Pair
from eaan.explore.reading import plain_reading
from eaan.figures.figure import figure_png
from eaan.figures.panel import pair_panel
from eaan.files import write_bytes, write_text
from eaan.inference import Model
from eaan.outlines.tracing import at_size, bounding_box
from eaan.progress import Progress, quiet
from eaan.workspace.names import slug

KIND, MASKS = "figures", "masks.json"
_ARTICLE = re.compile(r"^(?:an?|the) ")


class Written(NamedTuple):
    figures: int
    masks: int


def caption_for(photo: Photo) -> str:
    """Its first caption, or else its labels as a list of tags. Empty if it has neither."""
    if photo.captions and not has_class_text(photo):
        return photo.captions[0]
    return ", ".join(label.replace("_", " ") for label in photo.labels)


def figure_names(photos: list[Photo]) -> list[str]:
    """Numbered, since photos in different folders can share a name."""
    digits = len(str(len(photos)))
    return [f"{number:0{digits}}-{slug(Path(photo.id).stem)[:60]}.png" for number, photo in enumerate(photos, 1)]


def explain_photos(model: Model, photos: list[Photo], out: Path, progress: Progress = quiet) -> Written:
    """Each photo needs a `caption_for`, and `out` a claim."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    categories: dict[str, int] = {}
    for number, (photo, figure) in enumerate(zip(photos, figure_names(photos), strict=True), 1):
        progress("Explaining", number - 1, len(photos))
        pair = Pair(decode_unchanged(photo), caption_for(photo), photo.credit)
        found = model.outlined(pair.photo, model.explain(pair.photo, pair.caption))
        write_bytes(out / figure, figure_png(model.run, [pair_panel(model.run, pair, found)]))

        width, height = upright_size(photo.path, pair.photo)
        reading = plain_reading(model.run, found)
        images.append(
            {"id": number, "file_name": photo.id, "width": width, "height": height, "figure": figure}
            | {"caption": found.caption, "reading": reading.verdict, "not_found": reading.not_found}
        )
        for phrase in found.phrases:
            mask = None if phrase.outline is None else at_size(phrase.outline, (width, height))
            if mask is not None and mask.any():
                category = categories.setdefault(_ARTICLE.sub("", phrase.text.lower()), len(categories) + 1)
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": category}
                annotations.append(ids | _annotation(phrase, mask))
    coco = {
        "info": {"description": f"Outlines drawn by EAAN Explorer with the run {model.run.name}"},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": category, "name": name} for name, category in categories.items()],
    }
    write_text(out / MASKS, json.dumps(coco) + "\n")
    return Written(len(images), len(annotations))


def _annotation(phrase: PhraseMap, mask: np.ndarray) -> dict[str, Any]:
    left, top, right, bottom = np.rint(np.multiply(bounding_box(mask) or 0, mask.shape[::-1] * 2)).astype(int).tolist()
    return {
        "segmentation": encode_mask(mask),
        "bbox": [left, top, right - left, bottom - top],
        "area": int(mask.sum()),
        "iscrowd": 0,
        "score": round(phrase.evidence, 3),
        "phrase": phrase.text,
    }
