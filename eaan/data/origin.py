"""What a folder that the workspace filled with photos was made from: an upload, or a dataset's archives."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from eaan.errors import EaanError
from eaan.files import Stored, digest
from eaan.home import workspace

ORIGIN = ".eaan-origin.json"


class Origin(Stored):
    title: str
    source: Path | None = None  # the dataset's folder, for photos that were unpacked from its files


def origin_of(folder: Path) -> Origin:
    with suppress(EaanError):
        return Origin.read(folder / ORIGIN)
    return Origin(title=re.sub(r"-[0-9a-f]{12}$", "", folder.name))


def date_of(upload: Path) -> str:
    """When it was stored, by its files: the folder's own date changes with its title."""
    with suppress(OSError, ValueError):
        stored = datetime.fromtimestamp(min(file.stat().st_mtime for file in islice(upload.iterdir(), 20)))
        return f"{stored.day} {stored:%b %Y, %H:%M}"
    return ""


def retitle(folder: Path, title: str) -> None:
    """The folder keeps its name, since saved datasets and galleries point into it."""
    if not 0 < len(title := " ".join(title.split())) <= 80:
        raise EaanError("Give a title of 1 to 80 characters.")
    Origin(title=title, source=origin_of(folder).source).write(folder / ORIGIN)


def folder_name(title: str, key: str) -> str:
    return f"{re.sub(r'[^0-9A-Za-z_]+', '-', title)[:40].strip('-_') or 'photos'}-{key[:12]}"


def unpacked_folder(root: Path) -> Path:
    """Where the photos inside a dataset's Parquet and tar files go."""
    root = root.resolve()
    return workspace() / "unpacked" / folder_name(root.name, digest(str(root)))
