"""The list of what we wrote in a folder. A file that it lacks, or that has changed since, is the user's.

Writers need none of this: see `claim` in `eaan.files`.
"""

import hashlib
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from eaan.errors import EaanError, NotOurs
from eaan.migrations import folders as released

HIDDEN = ".eaan-files"
FORMAT = 1
ANY = "any"  # in place of a digest, for a file that changes in place
COPIES = ("upload", "download", "unpacked")  # kinds of folder that hold a dataset
_FIRST_FILES = {"run": "config.json", "study": "study.json", "ablation": "setup.json"}  # without it, none can resume
_DERIVED = ("gallery", "cache")  # nobody edits their files, so a changed one is damaged, and is made again


@dataclass(frozen=True)
class Manifest:
    """JSON lines that are only appended, so that workers can share it. A folder has one for each kind of item in it.

    After the format version, a line gives a file and a digest of it, or a folder and the kind of its own manifest.
    """

    folder: Path  # resolved
    kind: str

    @property
    def home(self) -> Path:
        """Holds the list, the lock and unfinished files."""
        return self.folder / HIDDEN / self.kind

    @property
    def file(self) -> Path:
        return self.home / "files.jsonl"

    @property
    def withdrawn(self) -> bool:
        """Whether a removal has begun. The item is then gone, whichever of its files are left."""
        return os.path.isfile(self.home / "withdrawn")  # noqa: PTH113 (false, not an error, for a barred folder)

    @property
    def half_removed(self) -> bool:
        return self.withdrawn and self.file.exists()

    @property
    def is_whole(self) -> bool:
        return self.folder.is_dir() and not self.withdrawn

    @property
    def can_resume(self) -> bool:
        files = self.files()
        return self.folder / _FIRST_FILES[self.kind] in files if self.kind in _FIRST_FILES else bool(files)

    def entries(self) -> dict[Path, set[str]]:
        """All that was ever listed. We make no links, and a manifest from elsewhere must not reach outside."""
        found, resolved = defaultdict(set), cache(Path.resolve)
        for name, mark in self._lines():
            path = self.folder / name
            inside = ".." not in PurePosixPath(name).parts and self.folder in path.parents
            if inside and resolved(path.parent) == path.parent and not path.is_symlink():
                found[path].add(mark)
        return found

    def _lines(self) -> list[tuple[str, str]]:
        if not self.file.exists():
            return [] if self.withdrawn else released.written(self.folder, self.kind, ANY)
        lines = []
        for text in self.file.read_bytes().splitlines():
            with suppress(ValueError):  # a line that was torn by a kill or a full disk
                lines.append(json.loads(text))
        if any(line["format"] > FORMAT for line in lines if isinstance(line, dict)):
            raise EaanError(f"{self.file} has a newer format version. Upgrade EAAN Explorer to change this folder.")
        return [(line[0], line[1]) for line in lines if isinstance(line, list)]

    def parts(self) -> list["Manifest"]:
        """The folders that were claimed inside this one, such as an ablation's runs."""
        marks = [(path, mark) for path, marks in self.entries().items() for mark in marks]
        return [Manifest(path, mark.removesuffix("/")) for path, mark in marks if mark.endswith("/") and path.is_dir()]

    def files(self, keep: Collection[Path] = ()) -> list[Path]:
        """The listed files that exist, changed or not, with those of all parts but `keep`."""
        inner = [file for part in self.parts() if part.folder not in keep for file in part.files(keep)]
        return inner + [path for path in self.entries() if path.is_file()]

    def mark_of(self, file: Path) -> str:
        return ANY if self.kind in _DERIVED else file_digest(file)

    def add_all(self) -> None:
        """For a new folder that we have filled ourselves."""
        marks = {file: self.mark_of(file) for file in self.folder.rglob("*") if file.is_file()}
        self.withdraw()  # so that it is not taken for an earlier release's
        self.add(marks)

    def add(self, marks: Mapping[Path, str]) -> None:
        """A file is listed before it takes its place, so that a kill leaves none unlisted."""
        lines: list[object] = []
        if not self.file.exists():
            lines.append({"format": FORMAT})
            for name, mark in self._lines():  # of a release that kept no list
                is_fixed = mark == ANY and name != released.JOURNAL
                lines.append([name, self.mark_of(self.folder / name) if is_fixed else mark])
        lines += [[path.relative_to(self.folder).as_posix(), mark] for path, mark in marks.items()]
        self.home.mkdir(parents=True, exist_ok=True)
        with self.file.open("ab") as file:
            file.write("".join("\n" + json.dumps(line) for line in lines).encode())
        (self.home / "withdrawn").unlink(missing_ok=True)

    def require_ours(self, paths: Iterable[Path], even_if_changed: bool = False) -> None:
        existing = [path for path in paths if os.path.lexists(path)]
        entries = self.entries() if existing else {}
        for path in existing:
            if path not in entries or not path.is_file():
                raise NotOurs(f"{path} exists, and was not written by this command. Move it, or choose another folder.")
            if not (even_if_changed or _is_unchanged(path, entries[path])):
                raise NotOurs(f"{path} has been changed since it was written. Move it, or choose another folder.")

    def discard(self, below: Path, keep: Collection[Path] = ()) -> int:
        """Delete our unchanged files at or below a path, and the folders that this empties. Returns the bytes freed."""
        parts = [part for part in self.parts() if part.folder.is_relative_to(below) and part.folder not in keep]
        entries = {path: marks for path, marks in self.entries().items() if path.is_relative_to(below)}
        freed = sum(part.remove(keep) for part in parts)
        for path, marks in entries.items():
            with suppress(FileNotFoundError):
                if path.is_file() and _is_unchanged(path, marks):
                    freed += path.stat().st_size
                    path.unlink()
        remove_empty({parent for path in entries for parent in path.parents if self.folder in parent.parents})
        return freed

    def withdraw(self) -> None:
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "withdrawn").touch()

    def remove(self, keep: Collection[Path] = ()) -> int:
        """Delete all that is ours, and the folder if nothing else is in it. After a kill, a second call goes on."""
        if not self.file.exists():
            self.add({})
        self.withdraw()
        freed = self.discard(self.folder, keep)
        shutil.rmtree(self.home, ignore_errors=True)  # on Windows, all but a lock that is held
        remove_empty([self.home.parent, self.folder])
        return freed


def manifests_in(folder: Path) -> list[Manifest]:
    return [Manifest(folder, file.parent.name) for file in folder.glob(f"{HIDDEN}/*/files.jsonl")]


def not_data(folder: Path) -> set[Path]:
    """The files that a dataset's reader passes over: our output, and what is left of photos that were removed."""
    outputs = [manifest for manifest in manifests_in(folder) if manifest.kind not in COPIES or manifest.withdrawn]
    return {path for manifest in outputs for path in manifest.entries()}


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # it holds other files
            if folder != Path.cwd():
                folder.rmdir()


def file_digest(path: Path) -> str:
    """The `bytes_digest` of a file of any size."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


def _is_unchanged(path: Path, marks: set[str]) -> bool:
    return ANY in marks or file_digest(path) in marks
