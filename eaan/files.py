"""Writing files so that a kill or a full disk leaves the earlier state whole, and reading them back."""

import errno
import hashlib
import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from eaan.errors import DiskFull, EaanError

Result = TypeVar("Result")
Migration = Callable[[dict[str, Any], Path], dict[str, Any]]  # a file's JSON and its path, to the next version's JSON
_WINDOWS = sys.platform == "win32"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block finishes."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        _when_free(lambda: temporary.replace(path))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(f"{path} could not be written: {error.strerror}. Free some space, and try again.") from None
        raise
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
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """Hold a folder for one process. The lock dies with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise EaanError(f"{folder} is in use by another process.") from None
    try:
        yield
    finally:
        lock.release()


def require_unused(folder: Path) -> None:
    """Refuse to start something new in a folder that holds other files."""
    if folder.is_file() or any(not entry.name.startswith(".") for entry in folder.glob("*")):
        raise EaanError(f"{folder} already holds other files. Choose a new or empty folder.")


def digest(value: Any) -> str:
    """A short, stable name for anything that JSON can hold."""
    return bytes_digest(json.dumps(value, sort_keys=True).encode())


def bytes_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def file_digest(path: Path) -> str:
    """The `bytes_digest` of a file of any size."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:24]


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
