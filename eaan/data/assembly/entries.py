"""What a layout says about a photo, and finding the file that it means."""

import os
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from eaan.data.assembly.boxes import Objects
from eaan.data.dataset import NO_CELLS, Cells, Phrase, Split
from eaan.data.source.folder import Folder
from eaan.data.source.names import is_tail, parts
from eaan.errors import EaanError


@dataclass(slots=True)
class Entry:
    where: str  # a file, or a file and its row
    name: str  # the photo's file, as it was written there
    near: str = ""  # the subfolder in which to look first
    split: Split | None = None
    captions: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    phrases: tuple[Phrase, ...] = ()
    objects: Objects | None = None  # boxes in pixels, which become phrases once the photo's size is known
    credit: str = ""
    columns: Cells = NO_CELLS


def caption_with_tags(folder: Folder, entries: list[Entry]) -> None:
    """Give a set whose only text is its tags something to train on."""
    for entry in entries:
        if entry.tags:
            entry.captions = [", ".join(entry.tags)]
            folder.note("This set has no titles, so each photo's tag list is its caption.")


def locate(folder: Folder, entries: list[Entry]) -> dict[str, list[Entry]]:
    """Group the entries by photo id, in their order. An entry without a certain file is skipped."""
    found: dict[str, list[tuple[Entry, bool]]] = defaultdict(list)
    for entry in entries:
        try:
            if not entry.name.strip():
                raise EaanError("The row names no photo.")
            exact = folder.names.exact(entry.name, entry.near) or _unlisted(folder, entry)
            found[exact or folder.names.nearest(entry.name, entry.near)].append((entry, bool(exact)))
        except EaanError as error:
            outside = folder.options.confined and re.match(r"[/\\]|\w:|.*\.\.[/\\]", entry.name)
            folder.skip(entry.where, f"{entry.name} is outside the dataset's folder." if outside else str(error))
    located: dict[str, list[Entry]] = defaultdict(list)
    for photo, claims in found.items():
        contested = not all(exact for _, exact in claims) and _contested([entry for entry, _ in claims])
        for entry, exact_name in claims:
            if exact_name or not contested:
                located[photo].append(entry)
            else:
                folder.skip(entry.where, f"{entry.name} was not found, and {photo} may be another row's photo.")
            if not (exact_name or contested) and not is_tail(parts(entry.name)[:-1], parts(photo)[:-1]):
                folder.note("Found by file name, in another folder than the one written", entry.name)
    return dict(located)


def _unlisted(folder: Folder, entry: Entry) -> str | None:
    """A file that is not among the folder's photos: it lies outside, or has an unusual extension."""
    name = posixpath.join(entry.near, entry.name.strip().replace("\\", "/"))
    path = Path(os.path.normpath(folder.root / name))
    if "\0" in name or not folder.allows(path) or not os.path.isfile(path):  # noqa: PTH113
        return None
    if not path.is_relative_to(folder.root):
        return path.as_posix()
    name = path.relative_to(folder.root).as_posix()  # a file system that ignores case must not give a photo two ids
    return next((file for file in folder.names.by_name.get(parts(name)[-1], ()) if parts(file) == parts(name)), name)


def _contested(entries: list[Entry]) -> bool:
    """True if the entries name different folders, as `cats/1.jpg` and `dogs/1.jpg` do."""
    folders = {parts(f"{entry.near}/{entry.name}")[:-1] for entry in entries}
    return not all(is_tail(folder, max(folders, key=len)) for folder in folders)
