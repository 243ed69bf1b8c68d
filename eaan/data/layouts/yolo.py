"""YOLO: a text file for each photo, with a class number and a box, or an outline, in fractions on each line."""

import posixpath
import re
from functools import cache
from itertools import islice

from eaan.data.assembly.boxes import Instance, named
from eaan.data.assembly.entries import Entry
from eaan.data.source.folder import Folder
from eaan.errors import EaanError

_LINE = re.compile(r"\d{1,6}(\.0+)?([\s,]+-?([01](\.\d*)?|\.\d+|\d(\.\d+)?e-\d+)){4}(?![\d.])")
_NAMES = r"[^/]+\.(ya?ml|names|labels)|(classes|labels|labelmap)\.txt"


def read(folder: Folder) -> list[Entry]:
    texts = {photo: [f for f in files if f.lower().endswith(".txt")] for photo, files in folder.companions.items()}
    openings = ([folder.opening(file).strip() for file in files] for files in texts.values())
    sample = [any(map(_is_boxes, group)) for group in islice(filter(any, openings), 40)]
    if (folder.chosen and not folder.sources(_NAMES)) or 2 * sum(sample) <= len(sample):
        return []
    lists = {file: found for file in folder.sources(_NAMES) if (found := _class_list(folder, file))[0]}

    @cache
    def classes(place: str) -> tuple[dict[str, str], bool]:
        """From the nearest list."""
        depths = {file: len(posixpath.commonprefix([place.split("/"), file.split("/")[:-1]])) for file in lists}
        return lists[max(lists, key=lambda file: (depths[file], -file.count("/")))] if lists else ({}, False)

    entries = {photo: Entry(photo, photo) for photo in folder.photos}
    for photo, files in texts.items():
        file = next((file for file in files if _is_boxes(folder.opening(file).strip())), None)
        folder.read.update(file for file in files if not folder.opening(file).strip())  # a photo of nothing
        if file:
            with folder.trying(file):
                entries[photo] = _entry(folder, photo, file, *classes(posixpath.dirname(file)))
    return list(entries.values())


def _is_boxes(text: str) -> bool:
    return bool(_LINE.match(text))


def _entry(folder: Folder, photo: str, file: str, names: dict[str, str], keypoints: bool) -> Entry:
    boxes: list[Instance] = []
    for number, line in folder.lines(file):
        try:
            index, *values = map(float, re.split(r"[\s,]+", line))
            x, y, width, height = values[:4]
            box, name = (x - width / 2, y - height / 2, x + width / 2, y + height / 2), str(int(index))
        except (ValueError, OverflowError):
            folder.skip(f"{file}, line {number}", "The line is not a class number and a box.")
            continue
        if len(values) > 5 and not keypoints:  # an outline, perhaps with a confidence after it
            xs, ys = values[:-1:2], values[1::2]
            box = min(xs), min(ys), max(xs), max(ys)
        if name not in names:
            folder.note("Classes that no data.yaml or classes.txt names are labels by their number", name)
        boxes.append(Instance(names.get(name, name), box))
    return Entry(file, photo, labels=sorted({box.name for box in boxes}), objects=named(boxes, None))


def _class_list(folder: Folder, file: str) -> tuple[dict[str, str], bool]:
    """The names by number, and whether the lines go on with keypoints."""
    import yaml  # rarely needed

    try:
        lines = [line for _, line in folder.lines(file)]
        settings = {"names": lines}
        if file.lower().endswith((".yaml", ".yml")):  # as text, or the classes `no` and `on` would be booleans
            settings = yaml.load(folder.path(file).read_text("utf-8-sig"), yaml.BaseLoader)
        names = settings["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
        return {str(number): name for number, name in numbered if isinstance(name, str)}, "kpt_shape" in settings
    except (EaanError, yaml.YAMLError, KeyError, TypeError, RecursionError):
        folder.read.discard(file)
        return {}, False
