"""The record of which folder each name means. A name is given once, and changes only when the user renames it."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from eaan.files import Stored, digest

NAMES = ".names.json"


class Names(Stored):
    folders: dict[str, Path]  # relative to this file inside the workspace, which can then be moved


def read_names(home: Path) -> dict[str, Path]:
    if not (home / NAMES).exists():
        return {}
    return {name: (home / folder).resolve() for name, folder in Names.read(home / NAMES).folders.items()}


def write_names(home: Path, names: dict[str, Path]) -> None:
    stored = {
        name: Path(os.path.relpath(folder, home.resolve())) if folder.is_relative_to(home.parent) else folder
        for name, folder in names.items()
    }
    Names(folders=stored).write(home / NAMES)


def is_taken(name: str, names: Collection[str]) -> bool:
    """Names that differ only in case would share a folder on macOS and Windows."""
    return name.casefold() in {other.casefold() for other in names}


def free_name(wanted: str, folder: Path, taken: Collection[str]) -> str:
    """The wanted name or, if that is taken, one with an ending that comes from the folder's path."""
    ending = digest(str(folder))
    choices = [wanted, *(f"{wanted}-{ending[:length]}" for length in (4, 8, len(ending)))]
    return next(name for name in choices if not is_taken(name, taken))


def slug(name: str) -> str:
    return re.sub(r"[^\w+.-]+", "-", name).strip("-.")[:80]
