"""Flickr8k's and Flickr30k's caption files, `1.jpg#0<tab>A dog` or `1.jpg| 0| A dog`, and Flickr30k Entities."""

import csv
import re

from eaan.data.assembly.boxes import Instance, Objects
from eaan.data.assembly.entries import Entry
from eaan.data.assembly.splits import listed_splits
from eaan.data.dataset import SPLITS
from eaan.data.layouts import voc
from eaan.data.layouts.parts import read_parts
from eaan.data.source.folder import Folder

_LINE = re.compile(r"([^#|\t]+)(?:#\d+|\|\s*\d+\s*\|?)(?:\s+|$|(?<=\|))(.*)")
_RESAVED = re.compile(r'"?[^#|\t]+#\d+(?:"(\t)|"?([,;]))')  # by a spreadsheet
_OPENING = re.compile(r'(?m)^[^#|\t\n,;]+\.\w{3,4}#\d+[\s,;"]|image_name\s*\|\s*comment_number')
_MARKED = re.compile(r"\[/EN#(\d+)\S* ([^\]]*)\]")  # [/EN#12/people A man]


def read(folder: Folder) -> list[Entry]:
    files = folder.sources(r"[^/]+\.(token|txt|csv|tsv)")
    tokens = [file for file in files if re.search(r"(?<!lemma)\.token(\.txt)?$", file)]
    if not (folder.chosen and folder.options.layout):
        files = tokens or [file for file in files if _OPENING.search(folder.opening(file)[:1000])]
    entries = [] if folder.chosen else _entities(folder)
    entries = entries or read_parts(folder, files, _captions)
    lists = listed_splits(folder) if entries else {}
    trains = any("train" in splits for splits in lists.values())
    for entry in entries if lists else ():
        entry.split = max(lists.get(folder.names.find(entry.name) or "", ()), key=SPLITS.index, default=None)
        if trains and not entry.split and folder.names.has(entry.name):
            entry.split = "train"  # so that the published val and test sets stay as they are
            folder.note("Photos in none of the split lists went to train", entry.name)
    return entries


def _captions(folder: Folder, file: str) -> list[Entry]:
    entries = []
    for number, line in folder.lines(file):
        if (resaved := _RESAVED.match(line)) and len(line) < csv.field_size_limit():
            separator = resaved[1] or resaved[2]
            key, *cells = next(csv.reader([line], delimiter=separator))
            line = f"{key}\t{separator.join(cells)}"
        if match := _LINE.fullmatch(line):
            entries.append(Entry(f"{file}, line {number}", match[1].strip(), captions=[match[2]]))
        elif not line.startswith("image_name"):
            folder.skip(f"{file}, line {number}", "The line is not “photo.jpg#0”, a tab and a caption.")
    return entries


def _entities(folder: Folder) -> list[Entry]:
    """A photo's sentences mark phrases with ids, and its XML has each id's boxes."""
    texts = [
        (photo, file) for photo, files in folder.companions.items() for file in files if file.lower().endswith(".txt")
    ]
    if not any(_MARKED.search(folder.opening(file)) for _, file in texts[:20]):
        return []
    entries = []
    for photo, file in texts:
        with folder.trying(file):
            lines = [line for _, line in folder.lines(file)]
            marked = list(dict.fromkeys(found for line in lines for found in _MARKED.findall(line)))
            entries.append(entry := Entry(file, photo, captions=[_MARKED.sub(r"\2", line) for line in lines]))
            for _, annotation in voc.parsed(
                folder, [f for f in folder.companions[photo] if f.lower().endswith(".xml")]
            ):
                items = [item for item in annotation.findall("object") if item.find("bndbox") is not None]
                boxes = [(name.text, voc.box_of(item)) for item in items for name in item.findall("name")]
                found = dict.fromkeys(Instance(text, box) for key, text in marked for name, box in boxes if name == key)
                entry.objects = Objects(list(found), voc.size_of(annotation))
    return entries
