"""Listing a dataset's files, without clutter or our own output."""

import os
import re
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path

from eaan.data.photos import is_photo
from eaan.data.source.clutter import is_housekeeping
from eaan.home import workspace
from eaan.manifest import HIDDEN, not_data

_MARKERS = ("config.json", "setup.json", "study.json", "gallery.json")  # each is the first file of its folder
_WORKSPACE = "cache datasets downloads galleries jobs results runs studies unpacked uploads".split()


def is_clutter(name: str) -> bool:
    """True for what systems and editors leave in folders."""
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def walk(
    path: Path,
    allows: Callable[[str], bool],
    skip: Callable[[str, str], None],
    prefix: str = "",
    *above: Path,
    ours: Set[Path] = frozenset(),
) -> Iterator[str]:
    """The files' paths inside `path`, with forward slashes, after `prefix`.

    A folder of photos that is passed over is among them, with a closing slash.
    """
    try:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        skip(prefix or path.name, f"The folder could not be opened: {error.strerror}.")
        return
    if os.path.isdir(path / HIDDEN):  # noqa: PTH112 (false, not an error, for a barred folder)
        path = path.resolve()
        ours = ours | not_data(path)
    for entry in entries:
        name = prefix + entry.name
        if ours and entry.is_file() and path / entry.name in ours:
            continue
        printable = name.encode(errors="replace").decode()
        if entry.name.endswith(".icloud"):
            skip(printable, "It is only a placeholder for a file in iCloud. Download it first.")
        elif is_clutter(entry.name) or (_is_folder(entry) and is_housekeeping(Path(entry.path))):
            if _is_folder(entry) and allows(entry.path) and _holds_photos(entry.path):
                yield f"{printable}/"
        elif printable != name:
            skip(printable, "Its name is not UTF-8. Rename it.")
        elif entry.is_symlink() and not allows(entry.path):
            skip(name, "It is a link to a place outside the dataset's folder.")
        elif entry.is_symlink() and not os.path.exists(entry.path):  # noqa: PTH110 (never raises)
            skip(name, "It is a link to a file that does not exist, or is barred.")
        elif entry.is_file():
            yield name
        elif _is_folder(entry) and (real := Path(entry.path).resolve()) not in (path, *above) and not _is_ours(real):
            yield from walk(real, allows, skip, f"{name}/", path, *above, ours=ours)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return entry.is_dir()
    return False


def _holds_photos(folder: str | Path) -> bool:
    return any(is_photo(name) and not name.startswith("._") for _, _, names in os.walk(folder) for name in names)


def is_stored(path: Path) -> bool:
    """True for a JSON file of ours, which begins with its format version."""
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb'\{\s*"format":\s*\d+,', file.read(40)))
    return False


def _is_ours(path: Path) -> bool:
    """True for a folder that EAAN Explorer wrote, finished or not, and for a workspace's parts."""
    if path.name in _WORKSPACE and (path.parent == workspace() or any(path.parent.glob("cache/photos-?.sqlite"))):
        return True
    if any(is_stored(path / name) for name in _MARKERS):
        return not _holds_photos(path)
    return False
