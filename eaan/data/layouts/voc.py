"""PASCAL VOC: `Annotations/<id>.xml`, `JPEGImages/<id>.jpg` and `ImageSets/Main/<split>.txt`."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, ParseError, parse

from eaan.data.assembly.boxes import Instance, named
from eaan.data.assembly.entries import Entry
from eaan.data.dataset import SPLITS, Box, Split
from eaan.data.source.folder import Folder


def read(folder: Folder) -> list[Entry]:
    found = annotations(folder, folder.sources(r"[^/]+\.xml") if folder.chosen else folder.named(r"[^/]+\.xml"))
    splits: dict[tuple[str, str], Split] = {}
    for split in SPLITS:
        for file in folder.named(rf"ImageSets/Main/{split}\.txt"):
            with folder.trying(file):
                splits |= {(str(PurePosixPath(file).parents[2]), stem): split for _, stem in folder.lines(file)}
    entries = []
    for annotation, entry in found:
        path, boxes = PurePosixPath(entry.where), []
        for item in annotation.findall("object"):
            if name := item.findtext("name", "").strip():
                boxes.append(Instance(name, box_of(item)))
            else:
                folder.skip(entry.where, "An object without a name was left out.")
        entry.split = splits.get((str(path.parent.parent), path.stem))
        entry.labels, entry.objects = sorted({box.name for box in boxes}), named(boxes, size_of(annotation))
        entries.append(entry)
    return entries if any(entry.labels for entry in entries) or folder.options.layout else []


def parsed(folder: Folder, files: list[str]) -> Iterator[tuple[str, Element]]:
    """The files whose root is `annotation`, each with its XML."""
    for file in (file for file in files if re.search(r"<annotation[\s>]", folder.opening(file)[:1000])):
        try:
            if (root := parse(folder.path(file)).getroot()).tag == "annotation":
                folder.read.add(file)
                yield file, root
        except (ParseError, OSError, ValueError, LookupError) as error:
            folder.skip(file, f"The file could not be read as XML: {error}.")


def annotations(folder: Folder, files: list[str]) -> Iterator[tuple[Element, Entry]]:
    """Each file's XML, and an entry that names its photo."""
    for file, annotation in parsed(folder, files):
        path = PurePosixPath(file)
        # Labelling tools leave `filename` as it was when the files are renamed.
        name = path.stem if folder.names.has(path.stem) else annotation.findtext("filename") or path.stem
        near = path.parent.with_name("JPEGImages") if path.parent.name == "Annotations" else path.parent
        owner = folder.owners.get(file)
        yield annotation, Entry(file, owner) if owner else Entry(file, name, posixpath.normpath(near))


def box_of(item: Element) -> Box:
    x1, y1, x2, y2 = (_number(item, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
    return x1 - 1, y1 - 1, x2, y2  # VOC counts pixels from 1, and includes both ends


def size_of(annotation: Element) -> tuple[float, float]:
    return _number(annotation, "size/width"), _number(annotation, "size/height")


def _number(element: Element, path: str) -> float:
    try:
        return float(element.findtext(path, ""))
    except ValueError:
        return float("nan")  # which `phrases_of` reports
