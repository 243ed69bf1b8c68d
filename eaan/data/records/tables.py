"""Delimited text, Excel, JSON, JSON lines and Parquet as headers and rows. No value is guessed to be a number."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eaan.data.records.delimited import Grid, header_position, read_delimited
from eaan.data.records.nested import Row, records_in, rows_of
from eaan.data.records.workbook import read_workbook
from eaan.data.source import parquet
from eaan.data.source.folder import Folder
from eaan.data.source.text import parse_json
from eaan.data.source.unpacking import ROWS
from eaan.errors import EaanError

Rows = list[tuple[int, Row]]  # each with its number in the file
_LINES = (".jsonl", ".ndjson", ".jsonlines")
_JSON = re.compile(r'\s*\[?\s*\{\s*"')
_JSON_LINES = re.compile(r"\s*\{.*\},?\s*[\r\n]\{")


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: Rows
    classes: list[str] = field(default_factory=list)  # the columns whose stated type is a class

    @classmethod
    def of(cls, rows: Rows, classes: Iterable[str] = ()) -> "Table":
        names = dict.fromkeys(name for _, row in rows for name in row)
        parents = {name.rpartition(".")[0] for name in names}  # fields where a nested value is empty
        headers = [name for name in names if name and name not in parents]
        return cls(headers, rows, [name for name in classes if name in headers])


def read_table(folder: Folder, file: str) -> Table:
    suffix, opening = Path(file).suffix.lower(), folder.opening(file)
    folder.read.add(file)
    if suffix in (".xls", ".ods", ".numbers"):
        raise EaanError(f"{file} is in a spreadsheet format that is not read. Save it as .xlsx or .csv.")
    if suffix in (".xlsx", ".xlsm"):
        return _from_grid(folder, file, read_workbook(folder, file))
    if suffix not in (".parquet", ".json", *_LINES) and not _JSON.match(opening):
        return _from_grid(folder, file, read_delimited(folder, file))
    records: Iterable[tuple[int, Any]]
    if file in folder.archives:
        records = _json_lines(folder, f"{file}/{ROWS}")
    elif suffix == ".parquet":
        records = enumerate(parquet.rows(folder.path(file)), 1)
    elif _JSON_LINES.match(opening) or (suffix in _LINES and not re.match(r"\s*\[\s*\{", opening)):
        records = _json_lines(folder, file)
    else:
        records = enumerate(records_in(folder.names, folder.json(file)), 1)
    rows: Rows = []
    try:
        for number, record in records:
            if not (flat := rows_of(folder.names, record)):
                folder.skip(f"{file}, row {number}", 'The row is not an object such as {"file_name": "a.jpg"}.')
            rows += [(number, row) for row in flat]
    except RecursionError:
        raise EaanError(f"{file} is nested too deeply to be a table.") from None
    classes = parquet.class_names(folder.path(file)) if suffix == ".parquet" else {}
    for _, row in rows:
        for column in classes.keys() & row.keys():  # -1, for a hidden class, becomes none
            cells = row[column] if isinstance(row[column], list) else [row[column]]
            row[column] = [classes[column].get(cell) if isinstance(cell, int) else cell for cell in cells]
    return Table.of(rows, classes)


def _from_grid(folder: Folder, file: str, grid: Grid) -> Table:
    position = header_position(folder, grid)
    if position is None:
        names, body = [""] * max((len(cells) for _, cells in grid), default=0), grid
        folder.note("A table has no header, so its columns are called “column 1” and so on", file)
    else:
        names, body = [" ".join(cell.split()) for cell in grid[position][1]], grid[position + 1 :]
        for number, _ in grid[:position]:
            folder.note("Rows above the header were taken as a title", f"{file}, row {number}")
    headers: dict[str, None] = {}
    for index, name in enumerate(names, 1):
        headers[f"{name} ({index})" if name in headers else name or f"column {index}"] = None
    rows: Rows = []
    for number, cells in body:
        if any(cell.strip() for cell in cells[len(names) :]):
            folder.skip(
                f"{file}, row {number}",
                f"The row has {len(cells)} cells and the header has {len(names)}. "
                "Put double quotes around text that holds the separator, or add the missing header.",
            )
        else:
            rows.append((number, dict(zip(headers, cells, strict=False))))
    blank = {header for header, name in zip(headers, names, strict=False) if not name}
    blank -= {header for _, row in rows for header, cell in row.items() if cell.strip()}
    return Table([header for header in headers if header not in blank], rows)


def _json_lines(folder: Folder, file: str) -> Iterator[tuple[int, Any]]:
    for number, line in folder.lines(file):
        try:
            yield number, parse_json(line.removesuffix(","))
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            folder.skip(f"{file}, row {number}", f"The line is not one whole JSON object: {cause}.")
