"""Finding runs, galleries, results, studies and uploads by name: built in, in the workspace, or written elsewhere."""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Literal

from eaan.data.origin import origin_of
from eaan.errors import EaanError
from eaan.files import locked
from eaan.home import ASSETS, workspace
from eaan.manifest import Manifest
from eaan.migrations.names import links
from eaan.model.variants import canonical
from eaan.workspace.names import free_name, is_taken, read_names, slug, write_names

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
    folder = folder.resolve()
    if not is_built_in(folder) and folder not in read_names(workspace() / kind).values():
        with suppress(OSError), _editing(kind) as names:  # a workspace that cannot be written still names it
            _add_names(kind, names, [folder])
    return name_of(folder, kind)


def named(kind: Kind) -> dict[str, Path]:
    """Every name in use, also by items that are unfinished or out of reach. Built-in ones come first."""
    return built_in(kind) | _own(kind)


def listed(kind: Kind) -> dict[str, Path]:
    """The folders that hold such an item, by name."""
    return {name: folder for name, folder in named(kind).items() if holds(kind, folder)}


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
    if isinstance(name, str) and (meant := known.get(name) or built_in(kind).get(canonical(name))):
        if holds(kind, folder) and folder.resolve() != meant:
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
    shipped = built_in(kind)
    with _editing(kind) as names:
        _drop_deleted(names, new)
        if is_taken(new, {*names, *listed(kind)} - {old}) or canonical(new) in shipped:
            raise EaanError(f"The name {new} is taken. Choose another.")
        names[new] = names.pop(old)


def forget(kind: Kind, folder: Path) -> None:
    with _editing(kind) as names:
        for name in [name for name, known in names.items() if known == folder]:
            del names[name]


def is_built_in(folder: Path) -> bool:
    return folder.resolve().is_relative_to(ASSETS)


def manifests(kind: Kind, folder: Path) -> list[Manifest]:
    """Results are written either at once, or row by row as an ablation."""
    return [Manifest(folder, noun) for noun in (["results", "ablation"] if kind == "results" else [NOUNS[kind]])]


def holds(kind: Kind, folder: Path) -> bool:
    if any(manifest.withdrawn for manifest in manifests(kind, folder)):
        return False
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
    return [folder for folder in folders if holds("runs", folder)]


def built_in(kind: Kind) -> dict[str, Path]:
    return dict(shipped_in(ASSETS, kind))


@cache
def shipped_in(assets: Path, kind: Kind) -> dict[str, Path]:
    """Looked up once, since a page asks dozens of times."""
    folders = sorted((assets / kind).glob("*"), key=lambda folder: (folder.name != "default", folder.name))
    found = {folder.name: folder for folder in folders if holds(kind, folder)}
    if kind == "runs":
        found |= {f"{run.parents[1].name}-winner-{run.name}": run for run in _winners(built_in("studies"))}
    return found


def _wanted(kind: Kind, folder: Path) -> str:
    if kind == "uploads":
        return origin_of(folder).title
    if kind == "runs" and folder.parent.name == "winners":
        return f"{name_of(folder.parents[1], 'studies')}-winner-{folder.name}"
    return re.sub(r"~\d+$", "", folder.name)


def _own(kind: Kind) -> dict[str, Path]:
    """The user's names. A study's winner goes by its study's, until the user takes it."""
    names = _settled(kind)
    if kind == "runs":
        _add_names(kind, names, _winners(_settled("studies")))
    return names


def _settled(kind: Kind) -> dict[str, Path]:
    """The stored names, and those that the next change will store. Listing writes nothing."""
    home, shipped = workspace() / kind, built_in(kind)
    names = read_names(home)
    for name in sorted(names.keys() & shipped.keys()):  # a later version ships an item of that name
        folder = names.pop(name)
        names[free_name(name, folder, [*shipped, *names])] = folder
    linked = links(home).values()
    found = [folder for folder in (*sorted(home.glob("[!.]*")), *linked) if holds(kind, folder)]
    _add_names(kind, names, [*found, *linked])  # a linked folder may be on a disk that comes back
    return names


@contextmanager
def _editing(kind: Kind) -> Iterator[dict[str, Path]]:
    home = workspace() / kind
    with locked(home, wait=True):
        names = _settled(kind)
        yield names
        write_names(home, names)
        for link in links(home):
            link.unlink()


def _add_names(kind: Kind, names: dict[str, Path], folders: list[Path]) -> None:
    for folder in map(Path.resolve, folders):
        if folder not in names.values() and not is_built_in(folder):
            wanted = _wanted(kind, folder)
            _drop_deleted(names, wanted)
            names[free_name(wanted, folder, [*built_in(kind), *names])] = folder


def _drop_deleted(names: dict[str, Path], name: str) -> None:
    """Free the name of a folder that was deleted. One whose parent is gone too may be on a disk that comes back."""
    if (folder := names.get(name)) and not folder.exists() and folder.parent.exists():
        del names[name]
