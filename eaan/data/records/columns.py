"""Which column of a table plays which role."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from eaan.data.assembly.splits import split_named
from eaan.data.formats import unsupported
from eaan.data.options import ROLES, ChoiceError, Columns
from eaan.data.photos import is_photo
from eaan.data.source.names import PhotoNames
from eaan.errors import EaanError

Cells = dict[str, list[Any]]  # for each header, some of its values that are not empty

# For each role, expressions over `header_key`, from the surest to the least sure.
_HEADERS = {
    "file": (
        r"filename",
        r"(image|img|photo|picture|pic)?(file)?(name|path)|(image|img|photo|picture|pic)(file)?|file",
        r"(image|img|photo|picture|file)id",
        r"id",
    ),
    "caption": (
        r"(image|photo)?captions?(text)?",
        r"captions?(?!id|n[ou]|index|count|len|token)\w+|(image|photo)?descriptions?|texts?|sentences?|alt(text)?"
        r"|prompt|title",
        r"comments?|gpt|assistant",  # the last two are the answers of a conversation
    ),
    "labels": (r"labels?(names?)?", r"class(es)?(names?)?|categor(y|ies)(names?)?|concepts?"),
    "tags": (r"(hash)?tags?", r"keywords?"),
    "split": (r"split", r"(sub)?set|partition"),
    "credit": (r"credits?|attribution", r"author|photographer|licen[cs]e"),
}
_KNOWN = re.compile("|".join(pattern for patterns in _HEADERS.values() for pattern in patterns))
_VALUE = r"raw|text|value|content|caption|sent(ence)?|name|path"  # a nested field that stands for its parent
_REJECTIONS = ("is_rejected", "is_precanned", "is_canned", "rejected", "precanned", "canned")
REJECTED = "The caption is flagged as rejected or canned."
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?")


@lru_cache(4096)
def header_key(header: str) -> str:
    """Equal for `File Name` and `file_name`, and for `caption_1` and `Caption 2`."""
    return _spelling(header).rstrip("0123456789")


def _spelling(header: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def is_known_header(cell: str) -> bool:
    return bool(_KNOWN.fullmatch(header_key(cell))) and not re.search(r"[,;|\t]", cell)


@lru_cache(4096)
def role_of(name: str) -> str | None:
    """The role that a field's or a folder's name suggests."""
    return next((role for role in ROLES if _best(role, [name]) or _best(role, [name], True)), None)


def is_numbers(text: str) -> bool:
    """True for text that is numbers, or a name among many numbers, as boxes are written."""
    tokens = re.findall(r"[^\s,;\[\]()]+", text[:2000].lower())
    return 10 * sum(bool(_NUMBER.fullmatch(token)) for token in tokens) > 7 * len(tokens)


def names_photo(cell: Any) -> bool:
    return isinstance(cell, str) and is_photo(cell.strip())


def is_rejected(caption: dict[str, Any]) -> bool:
    """True for a caption's record that its makers flagged as spam, or as a stock text, as VizWiz does."""
    return any(str(caption[flag]).strip().lower() in ("true", "1", "yes") for flag in _REJECTIONS if flag in caption)


def class_columns(cells: Cells, stated: list[str], asked: Columns) -> Columns:
    """The labels, where a file states which columns hold classes. Of several, those that are called so."""
    taken = {header for headers in asked.values() for header in headers}
    free = [h for h in stated if h not in taken and not (role_of(h) == "split" and _hold_splits(cells[h]))]
    return {"labels": _best("labels", free) or free} if free else {}


def _hold_splits(values: list[Any]) -> bool:
    return all(split_named(str(value)) for value in values)


def sample_cells(headers: list[str], rows: list[dict[str, Any]]) -> Cells:
    """Values from all over a table, since the user may have the photos of only one part of it."""
    cells: Cells = {header: [] for header in headers}
    for row in rows[:100] + rows[100 :: len(rows) // 400 + 1]:
        for header in row.keys() & cells.keys():
            values = row[header] if isinstance(row[header], list) else [row[header]]
            cells[header] += [value for value in values[:20] if value is not None and str(value).strip()]
    return cells


def guess_columns(names: PhotoNames, cells: Cells, asked: Columns) -> Columns:
    """Every role with the headers that were asked for, or else with all of its best candidates."""
    if unknown := sorted(asked.keys() - set(ROLES)):
        raise EaanError(f"{unknown[0]!r} is not a column role. The roles are: {', '.join(ROLES)}.")
    columns = {role: [h for name in chosen for h in _called(name, list(cells))] for role, chosen in asked.items()}
    for role in (role for role in ROLES if role not in columns):
        taken = {header for headers in columns.values() for header in headers}
        free = {header: values for header, values in cells.items() if header not in taken}
        worded = [h for h, values in free.items() if not all(is_numbers(str(v)) or names_photo(v) for v in values)]
        unnamed = [header for header in worded if header_key(header) == "column"]
        splits = [header for header in unnamed if _hold_splits(free[header])]
        if role == "file":
            columns[role] = _file_columns(names, free)
        elif role == "caption":  # only a column that is plainly called so may hold numbers
            plain = [h for h in free if h in worded or not free[h] or header_key(h) in ("caption", "text")]
            text = [header for header in unnamed if header not in splits and len(free) == len(unnamed) <= 2]
            lone = text if len(text) == 1 else []
            columns[role] = _best(role, plain) or _best(role, worded, True) or lone or prose(free, unnamed)
        else:
            columns[role] = _best(role, list(free)) or _best(role, worded, True) or (splits if role == "split" else [])
    taken = {header for headers in columns.values() for header in headers}
    rest = [header for header in cells if header not in taken and header_key(header) != "column"]
    flags = flag_columns(cells, rest)
    if "labels" not in asked and not columns["labels"] and (flags == rest or not columns["caption"]):
        columns["labels"] = flags
    return {role: columns[role] for role in ROLES}


def flag_columns(cells: Cells, headers: list[str]) -> list[str]:
    """The columns of 0 or 1 for a class each, if they are several and most of `headers`."""

    def are_flags(values: list[Any]) -> bool:
        numbers = [number for number in map(number_in, values) if number is not None]
        return 2 * len(numbers) > len(values) and set(numbers) <= {-1, 0, 1}

    flags = [header for header in headers if are_flags(cells[header])]
    return flags if len(flags) > max(1, len(headers) / 2) else []


def number_in(cell: Any) -> float | None:
    return float(text) if _NUMBER.fullmatch(text := str(cell).strip().lower()) else None


def prose(cells: Cells, headers: list[str]) -> list[str]:
    """The columns that mostly hold several words."""

    def is_prose(value: Any) -> bool:
        spaced = isinstance(value, str) and re.search(r"[^\W\d] +\w|[\u0e00-\ud7ff]{3}", value)
        return bool(spaced) and not names_photo(value) and not is_numbers(value)

    return [header for header in headers if 2 * sum(map(is_prose, cells[header])) > len(cells[header])]


def require_clear(file: str, headers: list[str], columns: Columns, asked: Columns) -> None:
    """Stop where going on would mean a guess."""
    listed = ", ".join(map(repr, headers[:30]))
    if not columns["file"] and "file" not in asked:
        problem = f"No column of {file} names the photos' files. Its columns: {listed}."
        raise ChoiceError(problem, "column", headers, "file")
    for role, names in asked.items():
        if missing := [name for name in names if not _called(name, headers)]:
            problem = f"{file} has no column {missing[0]!r} to use as {role}. Its columns: {listed}."
            raise ChoiceError(problem, "column", headers, role)
    for role in ("file", "caption", "split"):
        names = columns[role]
        numbered = len(set(map(header_key, names))) == 1 and (role == "caption" or header_key(names[0]) != "column")
        if len({_spelling(name) for name in names}) > 1 and (role == "split" or not (role in asked or numbered)):
            problem = f"In {file}, the {role} could be in {' or '.join(map(repr, names))}."
            raise ChoiceError(problem, "column", names, role)


def _called(name: str, headers: list[str]) -> list[str]:
    """A nested field may be given with more or fewer of its parents."""
    alike = [name] if name in headers else [h for h in headers if _spelling(h) == _spelling(name) != ""]
    longer = [header for header in headers if header.endswith(f".{name}")]
    return alike or longer or sorted((header for header in headers if name.endswith(f".{header}")), key=len)[-1:]


def _best(role: str, headers: list[str], by_last_part: bool = False) -> list[str]:
    def keys(header: str) -> list[str]:
        parent = re.sub(rf"(\.({_VALUE}))+$", "", header)
        found = [header.rpartition(".")[2]] if by_last_part else [header, parent.rpartition(".")[2]]
        return [header_key(key) for key in (found if parent != header or by_last_part else found[:1])]

    for pattern in _HEADERS[role]:
        if found := [header for header in headers if any(re.fullmatch(pattern, key) for key in keys(header))]:
            return sorted(found, key=lambda h: header_key(h).startswith("licen"))  # "author, licence"
    return []


def _file_columns(names: PhotoNames, cells: Cells) -> list[str]:
    """Columns that hold file names come first, then those that are called so, then others that hold photos' ids."""

    def mostly(test: Any) -> list[str]:
        return [header for header, values in cells.items() if 2 * sum(map(test, values)) > len(values)]

    holding = mostly(lambda value: names_photo(value) and ".parquet/" in value)  # unpacked from the table itself
    holding = holding or mostly(lambda value: names_photo(value) and "://" not in value)
    holding = [header for header in holding if any(map(names.has, cells[header]))] or holding
    spelt_alike = [header for header in cells if _spelling(header) in map(_spelling, _best("file", holding))]
    present = [header for header, values in cells.items() if any(map(names.has, values))]
    called = _best("file", present) or [header for header in present if header == "column 1"]
    by_id = mostly(lambda value: names.has(value) and not re.fullmatch(r"\d{1,4}", str(value)))  # or by chance
    found = spelt_alike or holding or called or _best("file", present, True) or by_id[:1]
    return found or _best("file", list(cells)) or mostly(lambda value: bool(unsupported(str(value))))[:1]
