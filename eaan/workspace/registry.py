"""Finding runs, galleries, results, studies and uploads by name: built in, in the workspace, or written elsewhere."""

import json
import logging
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from eaan.data.origin import origin_of
from eaan.errors import EaanError
from eaan.home import ASSETS, workspace
from eaan.model.variants import canonical
from eaan.workspace.names import editing_names, free_name, is_taken, read_names, slug

Kind = Literal["runs", "galleries", "results", "studies", "uploads"]
NOUNS: dict[Kind, str] = {
    "runs": "run",
    "galleries": "gallery",
    "results": "results",
    "studies": "study",
    "uploads": "upload",
}
_MARKERS = {  # the file of a finished item
    "runs": "weights.safetensors",
    "galleries": "gallery.json",
    "results": "results.json",
    "studies": "study.json",
}
_PASSING: dict[tuple[Path, Path], str] = {}  # this process's names for folders that it was given by their path


def folder_for(kind: Kind, name: str) -> Path:
    """The folder of the user's item of this name, or else where the workspace would keep one."""
    if not (safe := slug(name)):
        raise EaanError("Give a name with at least one letter or digit.")
    names = _own(kind)
    if (known := names.get(name) or names.get(safe)) and known.exists():
        return known
    others = [folder for other, folder in names.items() if other.casefold() != safe.casefold()]
    folders = (workspace() / kind / (f"{safe}~{number}" if number > 1 else safe) for number in count(1))
    return next(folder for folder in folders if folder.resolve() not in others)  # a renamed item keeps its folder


def remember(kind: Kind, folder: Path) -> str:
    """Give a folder its name, wherever it lies and whether or not it has been written yet."""
    if not is_built_in(folder):
        _own(kind, folder.resolve())
    return name_of(folder, kind)


def named(kind: Kind) -> dict[str, Path]:
    """Every name in use, also by items that are unfinished or out of reach. Built-in ones come first."""
    return _built_in(kind) | _own(kind)


def listed(kind: Kind) -> dict[str, Path]:
    """The folders that hold such an item, by name."""
    return {name: folder for name, folder in named(kind).items() if _holds(kind, folder)}


def name_of(folder: Path, kind: Kind = "runs") -> str:
    """The name that means this folder, and no other."""
    folder, names, home = folder.resolve(), named(kind), workspace() / kind
    if name := next((name for name, known in names.items() if known == folder), None):
        return name
    others = [name for (where, other), name in list(_PASSING.items()) if where == home and other != folder]
    name = _PASSING[home, folder] = free_name(_wanted(kind, folder), folder, [*names, *others])
    return name


def find(kind: Kind, name: str | Path) -> Path:
    """A folder by its name, or by its path. A `Path` is always a path."""
    folder, known = Path(name).expanduser(), listed(kind)
    if isinstance(name, str) and (meant := known.get(name) or _built_in(kind).get(canonical(name))):
        if _holds(kind, folder) and folder.resolve() != meant:
            check_namesake(NOUNS[kind], name, meant)
        for other, own in known.items():
            if is_built_in(meant) and other == free_name(name, own, [name]):
                logging.getLogger("eaan").warning(f"{name} is built in. Your own {name} is named {other}.")
        return meant
    if not folder.is_dir():
        raise EaanError(f"There is no {NOUNS[kind]} named {str(name)!r}. Give a folder, or one of: {', '.join(known)}.")
    return folder


def check_namesake(noun: str, name: str, meant: Path) -> None:
    """For a name that is also a path to something else. It never means that, and is refused if it may seem to."""
    if not is_built_in(meant):
        raise EaanError(
            f"The {noun} named {name} is {meant}, and there is another {name} in this folder. "
            f"Write ./{name} for the one here, or the whole path for the other."
        )
    logging.getLogger("eaan").warning(f"{name} is built in. Write ./{name} for the one in this folder.")


def rename(kind: Kind, old: str, new: str) -> None:
    """The folder stays where it is, so nothing that points to it breaks."""
    if not re.fullmatch(r"\w[\w .()+-]{0,79}", new) or new != new.strip():
        raise EaanError(f"{new!r} cannot be a name. Use up to 80 letters, digits, spaces or dashes.")
    built_in = _built_in(kind)
    with editing_names(workspace() / kind) as names:
        _drop_deleted(names, new)
        if is_taken(new, (names.keys() | built_in.keys()) - {old}) or canonical(new) in built_in:
            raise EaanError(f"The name {new} is taken. Choose another.")
        names[new] = names.pop(old)


def forget(kind: Kind, folder: Path) -> None:
    with editing_names(workspace() / kind) as names:
        for name in [name for name, known in names.items() if known == folder]:
            del names[name]
        for link, linked in _links(kind).items():
            if linked == folder:
                link.unlink()


def is_built_in(folder: Path) -> bool:
    return folder.resolve().is_relative_to(ASSETS)


def _holds(kind: Kind, folder: Path) -> bool:
    if kind == "uploads":
        return bool(re.fullmatch(r"[^.].*-[0-9a-f]{12}", folder.name)) and folder.is_dir()
    return os.path.isfile(folder / _MARKERS[kind])  # noqa: PTH113 (false, not an error, for a folder that is barred)


def _winners(studies: dict[str, Path]) -> list[Path]:
    """Each study's winner. An earlier best joins the runs only when the user takes it."""
    folders = []
    for study in studies.values():
        with suppress(OSError, ValueError, LookupError, TypeError):  # its own page says what is damaged
            winner = json.loads((study / _MARKERS["studies"]).read_bytes())["winner"]
            folders.append(study / "winners" / str(winner))
    return [folder for folder in folders if _holds("runs", folder)]


def _built_in(kind: Kind) -> dict[str, Path]:
    folders = sorted((ASSETS / kind).glob("*"), key=lambda folder: (folder.name != "default", folder.name))
    found = {folder.name: folder for folder in folders if _holds(kind, folder)}
    if kind == "runs":
        found |= {f"{run.parents[1].name}-winner-{run.name}": run for run in _winners(_built_in("studies"))}
    return found


def _links(kind: Kind) -> dict[Path, Path]:
    """Version 0.1.0 kept a file for each folder outside the workspace, and gave the oldest the plain name."""
    links = sorted((workspace() / kind).glob("*.link"), key=lambda link: link.stat().st_mtime)
    return {link: Path(os.fsdecode(link.read_bytes())) for link in links}


def _wanted(kind: Kind, folder: Path) -> str:
    if kind == "uploads":
        return origin_of(folder).title
    if kind == "runs" and folder.parent.name == "winners":
        return f"{name_of(folder.parents[1], 'studies')}-winner-{folder.name}"
    return re.sub(r"~\d+$", "", folder.name)


def _own(kind: Kind, *new: Path) -> dict[str, Path]:
    """The user's names. Folders that have none yet get theirs, which is recorded where the workspace can be written."""
    home, built_in = workspace() / kind, _built_in(kind)
    found = [*sorted(home.glob("[!.]*")), *_links(kind).values()]
    if kind == "runs":
        found += _winners(_own("studies"))
    found = [*(folder.resolve() for folder in found if _holds(kind, folder) and not is_built_in(folder)), *new]
    names = read_names(home)
    if _add_names(kind, names, found, built_in):
        with suppress(OSError), editing_names(home) as stored:
            _add_names(kind, stored, found, built_in)
            names = stored
    return names


def _add_names(kind: Kind, names: dict[str, Path], found: list[Path], built_in: dict[str, Path]) -> bool:
    before = dict(names)
    for name in names.keys() & built_in.keys():  # a later version ships an item of that name
        folder = names.pop(name)
        names[free_name(name, folder, [*built_in, *names])] = folder
    for folder in found:
        if folder not in names.values():
            _drop_deleted(names, wanted := _wanted(kind, folder))
            names[free_name(wanted, folder, [*built_in, *names])] = folder
    return names != before


def _drop_deleted(names: dict[str, Path], name: str) -> None:
    """Free the name of a folder that was deleted. One whose parent is gone too may be on a disk that comes back."""
    if (folder := names.get(name)) and not folder.exists() and folder.parent.exists():
        del names[name]
