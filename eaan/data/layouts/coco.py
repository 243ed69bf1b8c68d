"""COCO's `captions_*.json` and `instances_*.json`, and other tools' exports in that format."""

import posixpath
import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import Any

from eaan.data.assembly.boxes import Instance, named
from eaan.data.assembly.entries import Entry
from eaan.data.assembly.splits import splits_from_names
from eaan.data.masks import Mask, parse_mask
from eaan.data.records.columns import REJECTED, is_rejected
from eaan.data.source.folder import Folder, Unfit
from eaan.errors import EaanError

_OTHER_TASKS = ("person_keypoints_", "stuff_", "panoptic_", "image_info_")
_LISTS = re.compile(r'\s*\{[\s\S]*"(images|annotations|licenses|categories)"\s*:\s*\[')


def read(folder: Folder) -> list[Entry]:
    subsets = defaultdict(list)  # such as "annotations/val2017", with its captions and its instances
    for file in _files(folder):
        subsets[_subset(file)].append(file)
    places = {posixpath.basename(place): place for place in map(posixpath.dirname, folder.photos)}
    if any(posixpath.basename(subset) in places for subset in subsets):
        for subset in [s for s in subsets if re.search(r"20\d\d$", s) and posixpath.basename(s) not in places]:
            folder.failures |= dict.fromkeys(subsets.pop(subset), Unfit("Its folder of photos is absent."))
    splits = splits_from_names(subsets, "/._-")
    entries: list[Entry] = []
    for subset, files in subsets.items():
        first: dict[str, str] = {}
        for file in files:
            draft, found = folder.draft(), []
            with folder.trying(file):
                found = _entries(draft, file)
            near = places.get(posixpath.basename(subset), posixpath.dirname(file))
            if found and (folder.chosen or not folder.photos or any(folder.names.has(e.name) for e in found)):
                folder.keep(draft)
                for entry in found:
                    entry.where = first.setdefault(entry.name, entry.where)  # so that a missing photo counts once
                    entry.near, entry.split = near, splits[subset]
                entries += found
            elif found:
                cause = folder.names.absence(found[0].name)
                folder.failures[file] = EaanError(f"It names no photo of the folder: {cause}")
    return entries


def _subset(file: str) -> str:
    path = PurePosixPath(file)
    return str(path.parent / (re.sub(r"^(captions|instances)_?", "", path.stem) or "all"))


def _files(folder: Folder) -> list[str]:
    """A file that the user named brings its twin: captions bring instances, and the reverse."""
    files = [file for file in folder.named(r"[^/]+\.json") if file not in folder.owners]
    if folder.chosen:
        files = [file for file in files if _subset(file) == _subset(folder.chosen) and folder.chosen in files]
    else:
        others = [file for file in files if posixpath.basename(file).startswith(_OTHER_TASKS)]
        folder.failures |= dict.fromkeys(others, Unfit("It is for another task than captions and objects."))
        files = [file for file in files if file not in others]
    certain = folder.named(r"(captions|instances)_[a-z]+20\d\d\.json")  # even if they are empty or damaged
    return [
        file for file in files if file in certain or (_LISTS.match(text := folder.opening(file)) and '"id"' in text)
    ]


def _entries(folder: Folder, file: str) -> list[Entry]:
    """No entries for other JSON, which the reader of tables takes."""
    document = folder.json(file)
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        return []
    if not isinstance(annotations := document.get("annotations", document.get("captions")), list):
        return []
    try:
        images = {str(image["id"]): image for image in document["images"]}
        if len(images) < len(document["images"]):
            raise ValueError("two images have the same id")
        names = {str(item["id"]): str(item["name"] or item["id"]) for item in document.get("categories") or ()}
        licences = {str(item.get("id")): item.get("name") for item in document.get("licenses") or ()}
        entries = {key: Entry(f"{file}, image {key}", _file_name(image)) for key, image in images.items()}
        objects = _annotate(folder, file, annotations, entries, names)
        for key, image in images.items():
            credit = (image.get("flickr_url"), licences.get(str(image.get("license"))))
            entries[key].captions += _captions(image)
            entries[key].credit = ", ".join(filter(None, credit))
            width, height = float(image.get("width") or 0), float(image.get("height") or 0)
            entries[key].objects = named(objects[key], (width, height))
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise EaanError(
            f"{file} is not in the COCO format: {cause}. It needs `images`, each with `id` and `file_name`."
        ) from None
    return list(entries.values())


def _file_name(image: dict[str, Any]) -> str:
    """LVIS gives only an address."""
    return str(image.get("file_name") or image.get("filename") or image.get("coco_url") or image["file_name"])


def _captions(item: dict[str, Any]) -> list[str]:
    found = item.get("caption", item.get("captions"))
    return [str(text) for text in (found if isinstance(found, list) else [found]) if isinstance(text, str | int)]


def _annotate(
    folder: Folder, file: str, annotations: list[Any], entries: dict[str, Entry], names: dict[str, str]
) -> dict[str, list[Instance]]:
    """Add the captions to the entries, and return each image's objects."""
    objects = defaultdict(list)
    for number, item in enumerate(annotations, 1):
        where = f"{file}, annotation {number}"
        try:
            entry = entries[key := str(item["image_id"])]
            if "caption" in item and is_rejected(item):
                folder.skip(where, REJECTED)
                continue
            entry.captions += _captions(item)
            if "category_id" not in item and not item.keys() & {"caption", "captions"}:
                folder.unused_text[file] = [field for field, value in item.items() if isinstance(value, str | list)]
                raise KeyError("caption")
            if "category_id" in item:
                entry.labels.append(name := names[str(item["category_id"])])
                if item.get("bbox"):
                    x, y, width, height = map(float, item["bbox"])
                    mask = _mask(folder, where, item)
                    objects[key].append(Instance(name, (x, y, x + width, y + height), mask))
        except KeyError as error:
            folder.skip(where, f"The field, image or category {error} is missing.")
        except (TypeError, ValueError, OverflowError):
            folder.skip(where, "It is not an object with a caption or a valid box.")
    for entry in entries.values():
        entry.labels.sort()
    return objects


def _mask(folder: Folder, where: str, item: dict[str, Any]) -> Mask | None:
    try:
        return parse_mask(item.get("segmentation"))
    except ValueError:
        folder.skip(where, "Its mask was left out: it is neither polygons nor run lengths that fill their size.")
        return None
