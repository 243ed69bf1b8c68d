"""Photos with one or more tables of records, in any format that `eaan.data.records` reads."""

import ast
import json
import math
import os
import posixpath
import re
import warnings
from contextlib import nullcontext, suppress
from pathlib import PurePosixPath
from typing import Any

from eaan.data.assembly.entries import Entry
from eaan.data.assembly.splits import split_named, splits_from_names
from eaan.data.captions import clean_caption
from eaan.data.dataset import NO_CELLS, Cell, Cells, Phrase
from eaan.data.layouts import yolo
from eaan.data.layouts.parts import family, read_parts
from eaan.data.options import ChoiceError, Columns
from eaan.data.photos import is_photo
from eaan.data.records.columns import (
    REJECTED,
    class_columns,
    flag_columns,
    guess_columns,
    header_key,
    is_rejected,
    number_in,
    prose,
    require_clear,
    role_of,
    sample_cells,
)
from eaan.data.records.tables import Table, read_table
from eaan.data.source.folder import Folder, Unfit
from eaan.data.source.names import parts
from eaan.errors import EaanError

_TABLES = r"[^/]+\.(csv|tsv|xls[xm]?|ods|numbers|jsonl|ndjson|parquet)|(metadata|captions)\.(txt|json)"
_PLAIN = re.compile(rf"(?i)(^|/)({_TABLES})$")
_MAYBE_TABLES = r"[^/]+\.(json|jsonlines|txt|tab|lst)"
_TELLING_NAME = re.compile(r"(?i)caption|metadata|dataset|annotation|(?<![a-z])(train|val|test)[^/]*$")
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


def candidates(folder: Folder) -> list[str]:
    files = folder.sources(f"{_TABLES}|{_MAYBE_TABLES}")
    return [file for file in files if not folder.is_plain_document(file)]


def read(folder: Folder) -> list[Entry]:
    """The table that was named; else those called `metadata`, those named after splits, or whichever fit."""
    every = [file for file in candidates(folder) if file not in folder.settled]
    if folder.chosen and folder.chosen not in folder.settled and not yolo.is_settings(folder.chosen):
        kin = folder.others if folder.options.table else []  # one that was picked brings its shards and splits
        every = [folder.chosen, *(f for f in kin if f != folder.chosen and family(f) == family(folder.chosen))]
    splits = splits_from_names(every, "/._ -")

    def read_one(draft: Folder, file: str) -> list[Entry]:
        entries = _entries_if_fit(draft, file)
        for entry in entries:
            entry.split = entry.split or splits[file]
        return entries

    metadata = [file for file in every if PurePosixPath(file).stem.lower() == "metadata"]
    best: tuple[Folder, list[Entry]] = folder.draft(), []
    for files in [every] if folder.chosen else (metadata, [file for file in every if splits[file]], every):
        if best[1] and (any(entry.captions for entry in best[1]) or best[0].read.issuperset(files)):
            continue
        with suppress(ChoiceError) if best[1] else nullcontext():  # the wider search is only for captions
            entries = read_parts(draft := folder.draft(), [f for f in files if f not in folder.failures], read_one)
            captioned = any(entry.captions for entry in entries)
            for error in map(folder.failures.get, files):
                if isinstance(error, ChoiceError) and error.role != "file" and not captioned:
                    raise error
            if entries and (captioned or not best[1]) and (folder.chosen or _covers(draft, entries)):
                best = draft, entries
    folder.keep(best[0])
    return best[1]


def _covers(folder: Folder, entries: list[Entry], place: str = "") -> bool:
    """Files that mention a few of the photos, as a log does, are their tables only if their names say so."""
    listing = folder.columns and (len(folder.columns[0]) == 1 or any(e.captions or e.labels for e in entries))
    if any(_TELLING_NAME.search(f) or (_PLAIN.search(f) and listing and not folder.companions) for f in folder.read):
        return True
    photos = sum(photo.startswith(f"{place}/") for photo in folder.photos) or len(folder.photos)
    return 2 * len({folder.names.find(entry.name, entry.near) for entry in entries} - {None}) >= photos


def _entries_if_fit(folder: Folder, file: str) -> list[Entry]:
    table = read_table(folder, file)
    plainly = file == folder.chosen or _PLAIN.search(file)
    if not table.rows:
        raise Unfit(f"{file} has no readable rows.")
    try:
        entries = entries_of(folder, file, table, {})
    except ChoiceError as error:
        if error.role == "file" and not plainly:
            raise Unfit(error.problem) from None
        raise
    if file == folder.chosen:
        return entries
    outside = filter(folder.allows, (folder.root / e.near / e.name for e in entries if "\0" not in e.name))
    if not any(folder.names.has(e.name) for e in entries) and not any(map(os.path.isfile, outside)):
        kind = EaanError if _TELLING_NAME.search(file) else Unfit
        raise kind(f"{file} names no photo of the folder: {folder.names.absence(entries[0].name or 'its first row')}")
    if file.endswith(".parquet") and folder.companions and not any(is_photo(entry.name) for entry in entries):
        raise Unfit(f"{file} only indexes photos that have text files of their own.")  # as img2dataset's does
    if "column 1" in table.headers and not _covers(folder, entries, posixpath.dirname(file)):
        raise Unfit(f"{file} has no header, and names few of the photos.")
    tells = folder.unused_text or any(e.captions or e.labels or e.tags or e.phrases or e.split for e in entries)
    return entries if tells or (plainly and any(is_photo(entry.name.strip()) for entry in entries)) else []


def entries_of(folder: Folder, file: str, table: Table, fixed: Columns) -> list[Entry]:
    """An entry for each photo of each row. `fixed` has the roles that are not the user's to choose."""
    asked, sample = folder.options.columns | fixed, sample_cells(table.headers, [row for _, row in table.rows])
    columns = guess_columns(folder.names, sample, class_columns(sample, table.classes, asked) | asked)
    role = role_of(PurePosixPath(file).stem)  # a column of single words without a header, in `labels.csv`
    if (
        role in ("labels", "tags")
        and not asked
        and columns["caption"] == ["column 2"]
        and not prose(sample, ["column 2"])
    ):
        columns |= {"caption": [], role: ["column 2"]}
    folder.columns = table.headers, columns
    folder.offered.append(folder.columns)
    require_clear(file, table.headers, columns, asked)
    phrases = [header for header in table.headers if header_key(header) == "phrases"]
    used = {header for headers in columns.values() for header in headers}.union(phrases)
    unused = [header for header in table.headers if header not in used]
    places = [h for h in unused if re.fullmatch("(file|image)?(path|folder|dir)", header_key(h))]  # of the photos
    places = [
        h for h in places if not fixed and any(parts(str(cell))[-1] in folder.names.folders for cell in sample[h])
    ][:1]
    if unused := [header for header in unused if header not in places]:
        folder.note("Columns that are only for the Map and for exports", *unused)
    if not columns["caption"] and (texts := prose(sample, unused)):
        folder.unused_text[file] = texts
    if flags := flag_columns(sample, [header for header in columns["labels"] if header not in table.classes]):
        folder.note("Columns of 0 and 1 were read as labels", *flags)
    entries, own = [], tuple(unused)
    for number, row in table.rows:
        where = f"{file}, row {number}"
        for header in flags:
            if (flag := number_in(row.get(header) or 0)) not in (-1, 0, 1):
                folder.skip(where, f"The value of {header!r} is neither 0 nor 1, so the label was left out.")
            row[header] = [header] if flag == 1 else []
        cells = {
            role: [text for header in headers for text in _texts(folder, where, role, header, row.get(header))]
            for role, headers in columns.items()
        }
        if "is_precanned" in row and is_rejected(row):  # elsewhere, `rejected` may speak of the thing in the photo
            folder.skip(where, REJECTED)
            cells["caption"] = []
        names = [posixpath.join(*(str(row.get(h) or "") for h in places), name) for name in cells["file"]] or [""]
        kept = Cells(own, tuple(_own_cell(row.get(header)) for header in own)) if own else NO_CELLS
        if paired := len(names) == len(cells["caption"]) > 1:
            folder.note("Rows with as many captions as photos gave one to each, in order", where)
        for index, name in enumerate(names):
            entry = Entry(where, name, posixpath.dirname(file), labels=cells["labels"], tags=cells["tags"])
            entry.captions = [cells["caption"][index]] if paired else cells["caption"]
            entry.credit = ", ".join(text.strip() for text in cells["credit"])
            entry.columns = kept
            entry.phrases = tuple(phrase for h in phrases for phrase in _phrases(folder, where, row.get(h)))
            for text in cells["split"]:
                entry.split = split_named(text) or "unused"
                if entry.split == "unused":
                    folder.note("Splits other than train, val and test", text)
            entries.append(entry)
    return entries


def _own_cell(cell: Any) -> Cell:
    """A number or a text. Lists of texts are joined; vectors, bytes and nested records are left out."""
    if isinstance(cell, list):
        cell = "; ".join(item for item in cell if isinstance(item, str))
    if isinstance(cell, str):
        return cell.strip() or None
    if cell is None or isinstance(cell, dict | bytes) or (isinstance(cell, float) and math.isnan(cell)):
        return None
    return cell if type(cell) in (int, float) else str(cell)


def _texts(folder: Folder, where: str, role: str, header: str, cell: Any) -> list[str]:
    """A cell's values as text. It may hold a list, or a list written as text."""
    if isinstance(cell, str):
        if (items := _written_list(cell.strip())) is not None:
            cell = items
        elif role in ("labels", "tags"):
            cell = re.split(r"[,;|\n]|\s(?=#)", re.sub(r"^\s*\[(.*)\]\s*$", r"\1", cell))
            if len(cell) > 1:
                folder.note("Cells were divided at commas, semicolons and bars in the column", header)
    texts = []
    for value in cell if isinstance(cell, list) else [cell]:
        if isinstance(value, dict | list | bytes):
            folder.skip(where, f"A value of {header!r} was left out: it is neither text nor a list of texts.")
        elif value is not None and not (isinstance(value, float) and math.isnan(value)):
            if not isinstance(value, str):
                folder.note("Numbers and other values were read as text in the column", header)
            texts.append(str(int(value) if isinstance(value, float) and value.is_integer() else value))
    return [text.encode(errors="replace").decode() for text in texts if text.strip()]


def _written_list(text: str) -> list[str] | None:
    """The items of `["a", "b"]`, `['a', 'b']` or NumPy's `['a' 'b']`, which pandas writes into CSV files."""
    if not (text.startswith("[") and re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*\]", text)):
        return None
    try:
        return json.loads(text)
    except ValueError:
        try:
            with warnings.catch_warnings(action="ignore"):  # of unknown escapes
                return [ast.literal_eval(item) for item in re.findall(_QUOTED, text)]
        except (ValueError, SyntaxError):
            return None


def _phrases(folder: Folder, where: str, cell: Any) -> list[Phrase]:
    try:
        items = json.loads(cell) if isinstance(cell, str) and cell.strip() else cell
        phrases = [Phrase(clean_caption(p["text"]), tuple(map(tuple, p["boxes"]))) for p in items or ()]
        boxes = [box for phrase in phrases for box in phrase.boxes]
        if all(0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1 for x1, y1, x2, y2 in boxes) and all(
            phrase.text and phrase.boxes for phrase in phrases
        ):
            return phrases
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        pass
    folder.skip(where, "Its phrases were left out. Each needs `text`, and `boxes` of x1, y1, x2, y2 between 0 and 1.")
    return []
