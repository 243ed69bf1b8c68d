"""Tables of cells, as people save and type them: finding the separator and the header."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from eaan.data.photos import SUFFIXES
from eaan.data.records.columns import is_known_header, names_photo
from eaan.data.source.folder import Folder
from eaan.data.source.text import read_text

Grid = list[tuple[int, list[str]]]  # the rows that are not blank, each with its number
HEAD = 50  # the header is among this many rows
_NAME_THEN_TEXT = re.compile(rf"(?i)\s*([^,;|\t]+?(?:{'|'.join(map(re.escape, SUFFIXES))})|[^,;|\s]+):?[ \xa0]+(.*)")


def read_delimited(folder: Folder, file: str) -> Grid:
    lines = read_text(folder.path(file)).split("\n")
    head = list(islice(filter(str.strip, lines), 2 * HEAD))
    fits = {mark: _fit(folder, head, mark) for mark in ",;\t| "}
    separator = max(",;\t|", key=lambda mark: fits[mark])
    if fits[" "][1] > 2 * fits[separator][1] and not any(map(names_photo, head[-1].split(separator))):
        separator = " "
    grid = []
    for number, cells, remark in _rows(folder, lines, separator):
        if not cells:
            folder.skip(f"{file}, row {number}", remark)
            continue
        if remark:
            folder.note(remark, f"{file}, row {number}")
        grid.append((number, cells))
    header = header_position(folder, grid)
    body = grid if header is None else grid[header + 1 :]
    width = min((len(cells) for _, cells in body), default=0) if header is None else len(grid[header][1])
    if width == 2:  # then a further separator can only be text
        for number, cells in body:
            line = lines[number - 1]
            if any(cells[2:]) and (names_photo(cells[0]) or folder.names.has(cells[0])) and '"' not in line:
                cells[:] = line.split(separator, 1)
                folder.note(f"An unquoted {separator!r} was read as part of the text", f"{file}, row {number}")
    return grid


def header_position(folder: Folder, grid: Grid) -> int | None:
    """Where the header is, under any title; None if the table begins with its data."""
    rows = [cells for _, cells in grid[:HEAD]]
    known = [sum(map(is_known_header, cells)) for cells in rows]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    naming = [i for i, cells in enumerate(rows) if any(map(names_photo, cells))]
    if not naming and any(folder.names.has(cells[0]) and len(cells) > 1 for _, cells in grid):  # ids, not file names
        ids = [i for i, cells in enumerate(rows) if re.search(r"\d", cells[0]) and filled[i] > 1]
        naming = ids or [i for i, cells in enumerate(rows) if folder.names.has(cells[0]) and not known[i]]
    first = min(naming, key=lambda i: filled[i] == 1, default=None)  # a title may mention a photo
    if first is None:
        return max(range(len(rows)), key=lambda i: (filled[i] > 1, known[i], filled[i]), default=None)
    above = [i for i in range(first) if filled[i] > 1 or filled[first] == 1]
    return max(above, key=lambda i: (known[i], filled[i], i), default=None)


def _fit(folder: Folder, lines: list[str], separator: str) -> tuple[int, int, int]:
    """Higher for the separator that the table was written with."""
    grid = [(number, cells) for number, cells, _ in _rows(folder, lines, separator) if cells]
    position = header_position(folder, grid)
    header = [] if position is None else grid[position][1]
    parted = sum(len(cells) > 1 and (any(map(names_photo, cells)) or folder.names.has(cells[0])) for _, cells in grid)
    return sum(map(is_known_header, header)), parted, len(header)


def _rows(folder: Folder, lines: list[str], separator: str) -> Iterator[tuple[int, list[str], str]]:
    """Each row's first line number, its cells, and a remark. A stray quotation mark affects one row only."""
    start = 0
    while start < len(lines):
        cells: list[str]
        remark, length, limit = "", 1, csv.field_size_limit()
        if len(lines[start]) > limit and (separator == " " or not _quoted_row(lines, start, separator, False)):
            cells, remark = [], f"A cell is longer than the limit of {limit:,} characters."
        elif separator == " ":  # only the space after the file's name divides
            cells = list(match.groups()) if (match := _NAME_THEN_TEXT.fullmatch(lines[start])) else [lines[start]]
        elif (
            row := _quoted_row(lines, start, separator, False) or _quoted_row(lines, start, separator, True)
        ) and not any(_is_row(folder, line, separator) for line in lines[start + 1 : start + row[1]]):
            cells, length = row
        else:
            cells = lines[start].split(separator)
            remark = "Quotation marks that do not enclose a cell were kept as text"
        if remark or any(cell.strip() for cell in cells):
            yield start + 1, cells, remark
        start += length


def _is_row(folder: Folder, line: str, separator: str) -> bool:
    """True for a line that is a photo's own row, and so does not go on with a quotation that an earlier one opens."""
    cells = line.split(separator)
    unquoted = cells if '"' not in line else line.partition('"')[0].split(separator)[:-1]
    named = any(names_photo(cell) and " " not in cell.strip() for cell in unquoted)
    return len(cells) > 1 and (named or any(folder.names.has(cell) for cell in unquoted[:1]))


def _quoted_row(lines: list[str], start: int, separator: str, padded: bool) -> tuple[list[str], int] | None:
    """The cells and the lines they take up, if the quoting is right. `padded` allows spaces after a quote."""
    rest = (lines[index] + "\n" for index in range(start, len(lines)))
    if padded:
        rest = (re.sub(rf'" +(?={re.escape(separator)}|$)', '"', line) for line in rest)
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None
