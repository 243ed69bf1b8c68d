"""Listing a dataset's files, without clutter, our own output, or a second copy of the set inside it."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path

from eaan.data.photos import is_photo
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
    """The files' paths inside `path`, with forward slashes, after `prefix`."""
    try:
        with os.scandir(path) as listing:
            entries = sorted((entry for entry in listing if not is_clutter(entry.name)), key=lambda entry: entry.name)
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
        if (printable := name.encode(errors="replace").decode()) != name:
            skip(printable, "Its name is not UTF-8. Rename it.")
        elif entry.is_symlink() and not allows(entry.path):
            skip(name, "It is a link to a place outside the dataset's folder.")
        elif entry.is_symlink() and not Path(entry.path).exists():
            skip(name, "It is a link to a file that does not exist.")
        elif entry.is_file():
            yield name
        elif entry.is_dir() and (real := Path(entry.path).resolve()) not in (path, *above) and not _is_ours(real):
            yield from walk(real, allows, skip, f"{name}/", path, *above, ours=ours)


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
        return not any(is_photo(file.name) for file in path.rglob("*"))
    return False


def second_copies(root: Path, files: list[str]) -> list[str]:
    """The folders that only repeat the folder around them, as when an archive is unpacked twice."""
    known, inside = set(files), defaultdict(list)
    for file in files:
        for slash in re.finditer("/", file):
            inside[file[: slash.end()]].append(file[slash.end() :])
    copies: list[str] = []
    for folder, names in inside.items():
        outer, path = re.sub(r"[^/]+/$", "", folder), root / folder
        is_class = path.name != path.parent.name and all(is_photo(name) and "/" not in name for name in names)
        if is_class or folder.startswith(tuple(copies)) or not all(outer + name in known for name in names):
            continue
        compared = {*names[:: len(names) // 20 + 1], *[name for name in names if not is_photo(name)][:20]}
        with suppress(OSError):
            sized = all((path / name).stat().st_size == (path.parent / name).stat().st_size for name in names)
            if sized and all(filecmp.cmp(path / name, path.parent / name, shallow=False) for name in compared):
                copies.append(folder)
    return copies
