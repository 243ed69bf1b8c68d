"""YOLO: a text file for each photo, with a class number and a box, or an outline, in fractions on each line."""

import os
import posixpath
import re
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from eaan.data.assembly.boxes import Instance, named
from eaan.data.assembly.entries import Entry
from eaan.data.assembly.splits import folder_splits
from eaan.data.dataset import SPLITS, Split
from eaan.data.layouts.yolo_lines import Style, numbers_in, shape_of, style_of
from eaan.data.source.folder import Folder
from eaan.data.source.text import read_text
from eaan.errors import EaanError

_LINE = re.compile(r"\d{1,6}(\.0+)?([\s,]+-?([01](\.\d*)?|\.\d+|\d(\.\d+)?e[-+]\d+)){4}(?![\d.])")
_NAMES = r"[^/]+\.(ya?ml|names|labels)|(classes|labels|labelmap)\.txt"
_SAMPLE = 40  # photos by whose files the layout, and the style of its lines, are recognised
Settings = dict[str, Any]


def is_settings(file: str) -> bool:
    return file.lower().endswith((".yaml", ".yml"))


def root_of(file: Path) -> Path:
    """The folder that holds a `data.yaml`'s photos. Its paths are often another machine's, and then it is its own."""
    settings, own = _yaml(file), file.parent.resolve()
    stated = own / str(settings.get("path", ""))
    places = [stated / place for place in _places(settings) if re.search(r"\w", place)]
    places = [place.resolve() for place in places if os.path.exists(place)]  # noqa: PTH110 (never raises)
    if not places:
        return own
    if all(stated.resolve() in place.parents for place in places):
        return stated.resolve()
    holders = {place.parent.parent for place in places if "images" in place.parts[-2:]}  # or `train/images`
    return holders.pop() if len(holders) == 1 else own


def read(folder: Folder) -> list[Entry]:
    texts = {photo: [f for f in files if f.lower().endswith(".txt")] for photo, files in folder.companions.items()}
    openings = ([folder.opening(file).strip() for file in files] for files in texts.values())
    sample = [next(filter(_LINE.match, group), "") for group in islice(filter(any, openings), _SAMPLE)]
    if (folder.chosen and not folder.sources(_NAMES)) or 2 * sum(map(bool, sample)) <= len(sample):
        return []
    lists = {file: found for file in folder.sources(_NAMES) if (found := _settings(folder, file))}
    has_keypoints = any("kpt_shape" in settings for settings in lists.values())
    style = Style(boxes=True) if has_keypoints else style_of([line for text in sample for line in text.split("\n")])
    if style.remark:
        folder.note(style.remark)

    @cache
    def nearest(place: str) -> Settings:
        depths = {file: len(posixpath.commonprefix([place.split("/"), file.split("/")[:-1]])) for file in lists}
        return lists[max(lists, key=lambda file: (depths[file], -file.count("/")))] if lists else {"names": {}}

    entries = {photo: Entry(photo, photo) for photo in folder.photos}
    for photo, files in texts.items():
        file = next((file for file in files if _LINE.match(folder.opening(file).strip())), None)
        folder.read.update(file for file in files if not folder.opening(file).strip())  # a photo of nothing
        if file:
            with folder.trying(file):
                entries[photo] = _entry(folder, photo, file, nearest(posixpath.dirname(file))["names"], style)
    if len(lists) == 1 and not any(folder_splits(entries).values()):
        _set_splits(entries, _places(nearest("")))
    return list(entries.values())


def _entry(folder: Folder, photo: str, file: str, names: dict[str, str], style: Style) -> Entry:
    instances = []
    for number, line in folder.lines(file):
        if not (values := numbers_in(line)):
            folder.skip(f"{file}, line {number}", "The line is not a class number and a box.")
            continue
        name = str(int(values[0]))
        if name not in names:
            folder.note("Classes that no data.yaml or classes.txt names are labels by their number", name)
        instances.append(Instance(names.get(name, name), *shape_of(values[1:], style)))
    return Entry(file, photo, labels=sorted({item.name for item in instances}), objects=named(instances, None))


def _set_splits(entries: dict[str, Entry], places: dict[str, Split]) -> None:
    """For folders whose own names are not those of splits."""
    tails = {"/".join(Path(place).parts[-2:]).lstrip("./"): split for place, split in places.items()}
    found = {photo: split for photo in entries for tail, split in tails.items() if f"/{tail}/" in f"/{photo}"}
    if len(set(found.values())) > 1:
        for photo, split in found.items():
            entries[photo].split = split


def _places(settings: Settings) -> dict[str, Split]:
    """The folders of photos that a `data.yaml` names."""
    stated = {split: settings.get(split) for split in SPLITS}
    lists = {split: places if isinstance(places, list) else [places] for split, places in stated.items()}
    return {place: split for split, places in lists.items() for place in places if isinstance(place, str) and place}


def _settings(folder: Folder, file: str) -> Settings:
    """A `data.yaml` or a list of classes, with `names` by number; empty if it names none."""
    settings: Settings = {}
    with folder.trying(file):
        settings = _yaml(folder.path(file)) if is_settings(file) else {"names": [t for _, t in folder.lines(file)]}
    names = settings.get("names")
    numbered = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else ())
    settings["names"] = {str(number): name for number, name in numbered if isinstance(name, str)}
    if not (settings["names"] or "nc" in settings):
        folder.read.discard(file)
        return {}
    folder.read.add(file)
    return settings


def _yaml(path: Path) -> Settings:
    """Every value as text, or the classes `no` and `on` would be booleans."""
    import yaml  # rarely needed

    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise EaanError(f"{path.name} is not valid YAML: {' '.join(str(error).split())[:300]}") from None
    return settings if isinstance(settings, dict) else {}
