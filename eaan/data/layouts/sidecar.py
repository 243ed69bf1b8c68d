"""A file for each photo, beside it or in a parallel folder: `1.jpg` with `1.txt`, `1.caption` or `1.json`."""

import posixpath
import re
from collections import defaultdict

from eaan.data.assembly.entries import Entry
from eaan.data.assembly.splits import split_named
from eaan.data.layouts.table import entries_of
from eaan.data.records.columns import is_numbers, role_of
from eaan.data.records.nested import flattened
from eaan.data.records.tables import Rows, Table
from eaan.data.source.folder import Folder
from eaan.errors import EaanError

_PHOTO = "file_name"


def read(folder: Folder) -> list[Entry]:
    entries = {photo: Entry(photo, photo) for photo in folder.photos}
    for photo, files in folder.companions.items():
        texts = [
            file
            for file in files
            if file not in folder.settled and file.lower().endswith((".caption", ".txt", ".tags", ".cls"))
        ]
        for file in sorted(texts, key=lambda file: _rank(photo, file)):
            try:
                _add_text(folder, entries[photo], file)
            except EaanError as error:
                folder.skip(file, f"{error} The photo was kept without it.")
    _add_records(folder, entries)
    return list(entries.values()) if folder.read or folder.skipped or folder.options.layout else []


def _rank(photo: str, file: str) -> tuple[bool, ...]:
    """The surest caption first."""
    beside = posixpath.dirname(photo) == posixpath.dirname(file)
    name = file.lower()
    is_text = re.search("caption|text|sent", name)
    return not name.endswith(".caption"), not beside, not is_text, bool(_field(photo, file))


def _field(photo: str, file: str) -> str:
    """WebDataset's `label` in `0.label.txt`."""
    words = posixpath.basename(file).split(".")[1:-1]
    return "".join(word for word in words if word not in posixpath.basename(photo).split("."))


def _add_text(folder: Folder, entry: Entry, file: str) -> None:
    suffix, places = file.rpartition(".")[2].lower(), set(file.split("/")[:-1]) - set(entry.name.split("/"))
    roles = set(map(role_of, {*places, _field(entry.name, file)}))  # as of a parallel folder called `tags`
    was_read, lines = file in folder.read, [line for _, line in folder.lines(file)]
    if suffix == "cls":
        entry.labels += lines
    elif "split" in roles and lines and split_named(lines[0]):
        entry.split = split_named(lines[0])
    elif lines and all(map(is_numbers, lines)):
        folder.note("Text files that hold numbers were not taken as captions", file)
    elif "labels" in roles and not any(line.count(" ") > 2 and "," not in line for line in lines):
        entry.labels += [label for line in lines for label in line.split(",")]
    elif suffix == "tags" or "tags" in roles or (entry.where.lower().endswith(".caption") and not places):
        entry.tags += [tag for line in lines for tag in line.split(",")]
        folder.note("Text files were read as tags", file)
    elif not entry.captions:
        entry.where, entry.captions = file if lines else entry.where, lines
        if len(lines) > 1:
            folder.note("Each line of a text file was read as one caption", file)
    elif not was_read:
        folder.read.remove(file)  # a second set of captions


def _add_records(folder: Folder, entries: dict[str, Entry]) -> None:
    """The photos' JSON files are the rows of one table. A text file's captions stay, unless a column is chosen."""
    rows: Rows = []
    files = defaultdict(list)
    for photo, group in folder.companions.items():
        for file in (file for file in group if file.lower().endswith(".json") and file not in folder.settled):
            with folder.trying(file):
                row = flattened(folder.json(file))
                rows.append((len(rows), ({"column 2": row[""]} if "" in row else row) | {_PHOTO: photo}))
                files[photo].append(file)
    if rows:
        first = next(iter(files.values()))[0]
        fixed, chosen = {"file": [_PHOTO]}, "caption" in folder.options.columns
        if not chosen and all(entries[photo].captions for photo in files):
            fixed["caption"] = []
        for found in entries_of(folder, first, Table.of(rows), fixed):
            found.where, found.near, entry = files[found.name][0], "", entries[found.name]
            found.captions = (found.captions or entry.captions) if chosen else (entry.captions or found.captions)
            found.labels, found.tags = found.labels or entry.labels, found.tags or entry.tags
            found.split = found.split or entry.split
            entries[found.name] = found
