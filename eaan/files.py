"""Writing files so that a kill or a full disk leaves the earlier state whole, and none of the user's is replaced.

An item's files are written inside `claim`, with `replacing`, `write_bytes`, `write_text` or `Stored.write`.
A single file that the user named is written with `new_file`.
"""

import errno
import hashlib
import json
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError
from safetensors import SafetensorError

from eaan.errors import DiskFull, EaanError, InUse, NotOurs
from eaan.home import cache_dir, workspace
from eaan.manifest import ANY, HIDDEN, Manifest, manifests_in, remove_empty
from eaan.manifest import file_digest as file_digest

Result = TypeVar("Result")
Migration = Callable[[dict[str, Any], Path], dict[str, Any]]  # a file's JSON and its path, to the next version's JSON
_WINDOWS = sys.platform == "win32"
_UNFINISHED = "unfinished"
_held: list[Manifest] = []  # this process's claims


@contextmanager
def claim(
    folder: Path, kind: str, names: Collection[str] | None = None, overwrite: bool = False, wait: bool = False
) -> Iterator[None]:
    """Hold a folder for one kind of item. What this module writes below it is then listed in its manifest.

    The folder must be new, empty or this item's. With the `names` of the files to come, it may hold the user's files
    too. Only our own unchanged files are ever replaced; with `overwrite`, also named ones that have been changed.
    A refusal leaves the folder as it was.
    """
    folder = folder.resolve()
    manifest, named = Manifest(folder, kind), [folder / name for name in names or ()]
    if manifest.half_removed:
        remove_listed(manifest)
    require_free(folder, kind, names, overwrite)
    created = [path for path in (manifest.home, *manifest.home.parents) if not path.exists()]
    if not any(folder.glob("*")):
        list_as_ours(folder, f"{kind}/")
    try:
        with locked(manifest.home, wait, folder), _holding([manifest]):
            shutil.rmtree(manifest.home / _UNFINISHED, ignore_errors=True)  # left by a kill
            if overwrite and any(path.exists() for path in named):
                manifest.add({path: manifest.mark_of(path) for path in named if path.exists()})
            yield
    except InUse:
        raise
    except BaseException:
        if created and not manifest.file.exists():
            shutil.rmtree(manifest.home, ignore_errors=True)
            remove_empty(created)
        raise


def require_free(folder: Path, kind: str, names: Collection[str] | None = None, overwrite: bool = False) -> None:
    """Refuse what `claim` would refuse. Call it before slow work."""
    manifest = Manifest(folder.resolve(), kind)
    if folder.is_file():
        raise NotOurs(f"{folder} is a file. Choose a new or empty folder.")
    if names is not None:
        manifest.require_ours([manifest.folder / name for name in names], even_if_changed=overwrite)
    elif any(folder.glob("[!.]*")) and not (manifest.can_resume or manifest.half_removed):
        raise NotOurs(f"{folder} already holds other files. Choose a new or empty folder.")


def remove_listed(manifest: Manifest, keep: Collection[Path] = ()) -> int:
    """`Manifest.remove`, unless some program is writing there."""
    with locked(manifest.home, shown_as=manifest.folder):
        freed = manifest.remove(keep)
    remove_empty([manifest.home, manifest.home.parent, manifest.folder])  # Windows keeps a lock's file while it is held
    return freed


@contextmanager
def _holding(manifests: Sequence[Manifest]) -> Iterator[None]:
    _held.extend(manifests)
    try:
        yield
    finally:
        for manifest in manifests:
            _held.remove(manifest)


def claimed_items() -> list[Path]:
    """For each claim that this process holds, the outermost first, a path that exists as long as its item does."""
    return [manifest.home for manifest in _held]


def with_claims(work: Callable[..., Result]) -> Callable[..., Result]:
    """`work` for another process, which then writes under this one's claims."""
    return partial(_work_holding, list(_held), work)


def _work_holding(manifests: Sequence[Manifest], work: Callable[..., Result], *arguments: Any) -> Result:
    with _holding(manifests):
        return work(*arguments)


def _located(path: Path) -> Path:
    """Resolved, but for a link at its end."""
    return path.parent.resolve() / path.name


def _manifest_for(path: Path) -> Manifest | None:
    """The innermost claim that covers a path, or else the manifest beside it that lists it already."""
    home = workspace()
    covering = [one for one in (*_held, Manifest(cache_dir().resolve(), "cache")) if one.folder in path.parents]
    for manifest in sorted(covering, key=lambda one: one.folder, reverse=True):
        in_workspace_below = home in path.parent.parents and home.is_relative_to(manifest.folder)
        if not (HIDDEN in path.parts or in_workspace_below):
            return manifest
    return next((manifest for manifest in manifests_in(path.parent) if path in manifest.entries()), None)


def list_as_ours(path: Path, mark: str = ANY) -> None:
    """For a file that a library is about to write or change in place, such as a database."""
    path = _located(path)
    manifest = _manifest_for(path)
    if manifest and not (manifest.file.exists() and mark in manifest.entries().get(path, ())):
        manifest.add({path: mark})


def discard(path: Path) -> None:
    """Delete what we wrote at or below a path in a claimed folder."""
    path = _located(path)
    if manifest := _manifest_for(path):
        manifest.discard(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block finishes."""
    path = _located(path)
    manifest = _manifest_for(path)
    with _staged(path, manifest.home / _UNFINISHED if manifest else path.parent) as temporary:
        yield temporary
        if manifest:
            manifest.require_ours([path])
            manifest.add({path: manifest.mark_of(temporary)})


def require_new(path: Path, overwrite: bool = False) -> None:
    """Call this before slow work whose result goes to `new_file`."""
    if path.is_dir():
        raise NotOurs(f"{path} is a folder. Give the name of a file.")
    if os.path.lexists(path) and not overwrite:
        raise NotOurs(f"{path} exists. Choose another name, or add --overwrite (in Python, overwrite=True).")


@contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """As `replacing`, for a file that the user named. It is theirs, and belongs to no item."""
    require_new(path, overwrite)
    with _staged(path, path.parent) as temporary:
        yield temporary
        require_new(path, overwrite)


@contextmanager
def _staged(path: Path, scratch: Path) -> Iterator[Path]:
    temporary = scratch / f".{uuid.uuid4().hex}.{path.name[-100:]}"
    try:
        scratch.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        usual_mode = temporary.stat().st_mode
        yield temporary
        with suppress(OSError):  # some file systems have no modes
            temporary.chmod(usual_mode)  # safetensors makes its files private
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        _when_free(lambda: temporary.replace(path))
    except (OSError, SafetensorError) as error:
        if isinstance(error, SafetensorError) and "I/O error" in str(error):
            reason = str(error).partition("I/O error: ")[2]
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            reason = os.strerror(error.errno)
        else:
            raise
        raise DiskFull(f"{path} could not be written: {reason}. Free some space, and try again.") from None
    finally:
        with suppress(FileNotFoundError, NotADirectoryError):
            temporary.unlink()


def _when_free(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that is being read, and to read one that is being replaced. Both pass."""
    deadline = time.monotonic() + 5
    while _WINDOWS and time.monotonic() < deadline:
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


@contextmanager
def locked(folder: Path, wait: bool = False, shown_as: Path | None = None) -> Iterator[None]:
    """Hold a folder for one process. The lock dies with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise InUse(f"{shown_as or folder} is in use by another process.") from None
    try:
        yield
    finally:
        lock.release()


def digest(value: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return bytes_digest(json.dumps(value, sort_keys=True).encode())


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def free_bytes(folder: Path) -> int:
    """On the disk that holds this folder, or that will."""
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def size_of(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(FileNotFoundError):  # a job's files come and go
            size += file.lstat().st_size
    return size


def differences(stored: dict[str, Any], asked: dict[str, Any], prefix: str = "") -> list[str]:
    """Name each field in which two nested dictionaries differ."""
    found = []
    for key in stored | asked:
        was, now = stored.get(key), asked.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            found += differences(was, now, f"{prefix}{key}.")
        elif was != now:
            found.append(f"{prefix}{key} was {was!r} and is now {now!r}")
    return found


def explain_invalid(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:4])


class Stored(BaseModel):
    """A JSON file with a format version. A subclass raises `format` when its layout changes, and adds a migration."""

    model_config = ConfigDict(extra="forbid")
    migrations: ClassVar[Mapping[int, Migration]] = {}  # from `eaan.migrations`, by the version that each reads
    format: int = 1

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.parse(_when_free(path.read_bytes), path)
        except OSError as error:
            raise EaanError(f"{path} could not be read: {error.strerror}.") from None

    @classmethod
    def parse(cls, text: str | bytes, path: Path) -> Self:
        try:
            raw = json.loads(text)
        except ValueError as error:
            raise EaanError(f"{path} is damaged: {error}") from None
        version = raw.get("format") if isinstance(raw, dict) else None
        if not isinstance(version, int):
            raise EaanError(f"{path} was not written by EAAN Explorer: it has no format version.")
        if version > cls.model_fields["format"].default:
            raise EaanError(f"{path} has the newer format version {version}. Upgrade EAAN Explorer to open it.")
        try:
            for old, migrate in sorted(cls.migrations.items()):
                if old >= version:
                    raw = migrate(raw, path) | {"format": old + 1}
        except (LookupError, TypeError, AttributeError) as error:
            raise EaanError(f"{path} is damaged, or of another kind: {error!r}") from None
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            raise EaanError(f"{path} is damaged, or of another kind: {explain_invalid(error)}") from None
