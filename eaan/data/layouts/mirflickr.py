"""MIRFLICKR-25000: `im<N>.jpg`, `meta/tags/tags<N>.txt`, and a `<concept>.txt` of photo numbers."""

import re
from pathlib import PurePosixPath

from eaan.data.assembly.entries import Entry, caption_with_tags
from eaan.data.source.folder import Folder
from eaan.errors import EaanError

_TAGS = r"meta/tags/tags\d+\.txt"


def read(folder: Folder) -> list[Entry]:
    if not folder.options.layout and (folder.chosen or not folder.named(_TAGS)):
        return []
    numbered = [(int(m[1]), p) for p in folder.photos if (m := re.fullmatch(r"im(\d+)", PurePosixPath(p).stem))]
    entries = {number: Entry(photo, photo) for number, photo in sorted(numbered)}

    def entry(number: int, where: str) -> Entry:
        return entries.setdefault(number, Entry(where, f"im{number}.jpg"))  # a missing photo is reported

    for file in folder.named(_TAGS):
        try:
            tags = [tag for _, tag in folder.lines(file)]
            entry(int(PurePosixPath(file).stem[4:]), file).tags = tags
        except EaanError as error:
            folder.skip(file, f"{error} The photo was kept without tags.")
    for file in _concept_lists(folder):
        concept = PurePosixPath(file).stem.removesuffix("_r1")
        for number, line in folder.lines(file):
            if line.isdecimal() and len(line) < 10:
                entry(int(line), f"{file}, line {number}").labels.append(concept)
            else:
                folder.skip(f"{file}, line {number}", "The line is not a photo's number.")
    caption_with_tags(folder, list(entries.values()))
    return list(entries.values())


def _concept_lists(folder: Folder) -> list[str]:
    """The 24 lists of photos that a concept may apply to, or the 14 `_r1` lists of those where it is prominent."""
    strict: list[str] = []
    wide: list[str] = []
    for file in folder.named(r"[^/]+\.txt"):
        path = PurePosixPath(file)
        if not {"meta", "doc"} & set(path.parts) and path.stem.lower() not in ("readme", "license", "licence"):
            (strict if path.stem.endswith("_r1") else wide).append(file)
    if strict and (folder.options.paper_filter or not wide):
        folder.note("The labels are those of the `_r1` lists, as in the paper", *strict)
        folder.read.update(wide)
        return strict
    if strict:
        folder.note("The stricter `_r1` lists, which the paper's filter takes, were not used", *strict)
        folder.read.update(strict)
    elif folder.options.paper_filter:
        folder.note("The paper's 14 labels are those of the `_r1` lists, which this folder lacks.")
    return wide
