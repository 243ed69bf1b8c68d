"""Opening tables and annotation files, with errors that name the file and the fix."""

import json
import re
from pathlib import Path
from typing import Any

import psutil

from eaan.errors import EaanError

MAX_TABLE_BYTES = 150 * 10**6
MAX_JSON_BYTES = 500 * 10**6  # above COCO's largest annotation file
_TABLE_GROWTH, _JSON_GROWTH = 27, 8  # bytes of memory for each byte of the file, so 4 GB at either limit
_LONE_SURROGATE = re.compile(r"(?i)\\ud(?:[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f])")


def require_readable_size(path: Path, size: int, document: bool = False) -> None:
    limit, growth = (MAX_JSON_BYTES, _JSON_GROWTH) if document else (MAX_TABLE_BYTES, _TABLE_GROWTH)
    advice = "Remove the rows or columns that are not needed."
    if size > limit:
        kind = "a JSON file" if document else "a table"
        raise EaanError(f"{path.name} holds {size / 1e6:,.0f} MB; the limit for {kind} is {limit / 1e6:g} MB. {advice}")
    if size > 10**6 and size * growth > psutil.virtual_memory().available:
        raise EaanError(f"{path.name} needs about {size * growth / 1e9:.1f} GB of memory, and less is free. {advice}")


def read_text(path: Path, document: bool = False) -> str:
    try:
        require_readable_size(path, path.stat().st_size, document)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EaanError(
            f"{path.name} is not UTF-8 text (see line {line}). Save it again with the encoding UTF-8; "
            "in Excel, choose “CSV UTF-8” or .xlsx."
        ) from None
    except OSError as error:
        raise EaanError(f"{path.name} could not be opened: {error.strerror}.") from None


def parse_json(text: str) -> Any:
    """Half an emoji, which cutting a text can leave, becomes `?`, since no file or terminal takes it."""
    value = json.loads(text)
    if _LONE_SURROGATE.search(text):
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def read_json(path: Path) -> Any:
    text = read_text(path, document=True)
    try:
        return parse_json(text)
    except (ValueError, RecursionError) as error:
        raise EaanError(f"{path.name} is not valid JSON: {error}. Correct it or export it again.") from None


def opening(path: Path) -> str:
    """Roughly the start of a file, by which its layout is recognised. Reading it says what is wrong with it."""
    try:
        with path.open("rb") as file:
            return file.read(65_536).replace(b"\0", b"").decode("utf-8-sig", "ignore")
    except OSError:
        return ""
