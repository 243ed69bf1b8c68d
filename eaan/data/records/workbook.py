"""An Excel workbook's cells as text."""

import re
import zipfile
from typing import Any

from eaan.data.records.columns import is_known_header, names_photo
from eaan.data.records.delimited import HEAD, Grid
from eaan.data.source.folder import Folder
from eaan.data.source.text import require_readable_size
from eaan.errors import EaanError


def read_workbook(folder: Folder, file: str) -> Grid:
    """The first sheet that names photos."""
    import openpyxl  # slow to import, and rarely needed

    path, sheets = folder.path(file), {}
    try:
        with path.open("rb") as stream:
            require_readable_size(path, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()))
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                rows = (_row_text(folder, row) for row in sheet.iter_rows())
                if grid := [(n, cells) for n, cells in enumerate(rows, 1) if any(map(str.strip, cells))]:
                    sheets[sheet.title] = grid
    except (EaanError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise EaanError(
            f"{file} could not be read as an Excel workbook ({error}). Save it as .xlsx, without a password."
        ) from None

    def fit(title: str) -> tuple[bool, bool]:
        cells = [cell for _, row in sheets[title][:HEAD] for cell in row]
        return any(map(names_photo, cells)), any(map(is_known_header, cells))

    if not sheets:
        return []
    best = max(sheets, key=fit)
    if len(sheets) > 1:
        folder.note(f"Only the sheet {best!r} of {file} was read, and not", *(s for s in sheets if s != best))
    grid = sheets[best]
    width = max(len(cells) for _, cells in grid)
    for _, cells in grid[:HEAD]:  # so that a column without a header gets one
        cells += [""] * (width - len(cells))
    return grid


def _row_text(folder: Folder, row: tuple[Any, ...]) -> list[str]:
    end = max((index for index, cell in enumerate(row, 1) if cell.value is not None), default=0)
    return [_cell_text(folder, cell) for cell in row[:end]]


def _cell_text(folder: Folder, cell: Any) -> str:
    if cell.value is None:
        return ""
    if cell.data_type == "e":
        folder.note("Cells that hold an Excel error were read as empty", f"{cell.coordinate} ({cell.value})")
        return ""
    if isinstance(cell.value, str):
        return cell.value.replace("_x000D_", "\r")
    text = str(cell.value).removesuffix(" 00:00:00")
    if re.fullmatch("0+", cell.number_format):  # how Excel keeps 007 as a number
        text = text.zfill(len(cell.number_format))
    folder.note("Cells that Excel stored as numbers or dates were read as text", f"{cell.coordinate} as {text}")
    return text
