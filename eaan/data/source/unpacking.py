"""Photos inside tar and Parquet files, written once into the workspace so that each is a file."""

import hashlib
import io
import json
import re
import shutil
import tarfile
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any

from rich.filesize import decimal

from eaan.data.formats import recognise
from eaan.data.origin import ORIGIN, Origin, unpacked_folder
from eaan.data.photos import is_photo, suffix_of
from eaan.data.source import parquet
from eaan.data.source.memo import stamp
from eaan.data.source.walking import is_clutter, walk
from eaan.errors import EaanError
from eaan.files import claim, discard, free_bytes, list_as_ours, remove_listed, write_text
from eaan.manifest import Manifest

MAX_UNPACKED_BYTES = 10 * 10**9
MAX_FILES = 200_000
ADVICE = "Unpack it yourself and give the folder's path."
ROWS = ".rows.jsonl"  # a Parquet file's rows, with the name of each photo in place of its bytes
TARS = (".tar", ".tar.gz", ".tgz")
_STAMP = ".unpacked-1"  # raise the number when files are unpacked otherwise
_TAR_ERRORS = (tarfile.TarError, EOFError, zlib.error, ValueError)


class Allowance:
    """What may still be unpacked."""

    def __init__(self) -> None:
        self.files = self.size = 0

    def spend(self, files: int, size: int) -> None:
        self.files, self.size = self.files + files, self.size + size
        if self.files > MAX_FILES:
            raise EaanError(f"There are more files than the limit of {MAX_FILES:,}. {ADVICE}")
        if self.size > MAX_UNPACKED_BYTES:
            raise EaanError(f"The files unpack to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. {ADVICE}")


@contextmanager
def new_folder(target: Path, size: int, kind: str) -> Iterator[Path]:
    """Yield a hidden folder, whose files become those of `target` only if the block finishes."""
    target = target.resolve()
    staging = target.with_name(f".{target.name}.partial")
    shutil.rmtree(staging, ignore_errors=True)  # left by a process that was killed
    try:
        staging.mkdir(parents=True)
        free = free_bytes(staging)
        if size > free:
            raise EaanError(f"The files need {decimal(size)}, and the disk has {decimal(free)} free.")
        yield staging
        _publish(Manifest(staging, kind), Manifest(target, kind))
    except OSError as error:
        raise EaanError(f"The files could not be stored: {error.strerror or error}. Nothing was kept.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _publish(staged: Manifest, target: Manifest) -> None:
    staged.add_all()
    if target.half_removed:
        remove_listed(target)
    if not target.folder.exists():
        staged.folder.rename(target.folder)
        return
    # The user's files outlived an earlier copy, so ours move in among them.
    places = {file: target.folder / file.relative_to(staged.folder) for file in staged.files()}
    target.withdraw()
    target.require_ours(places.values())
    staged.file.replace(target.file)
    for file, place in places.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        file.rename(place)
    target.add({})


def safe_parts(name: str) -> tuple[str, ...]:
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    if path.is_absolute() or "\0" in name or any(re.match(r"\.\.$|[A-Za-z]:", part) for part in path.parts):
        raise EaanError(f"{name!r} would be written outside the upload's folder. Pack the folder again.")
    return path.parts


def holds_photos(path: Path, loose: set[str]) -> bool:
    """`loose` names the photos that are files already. Beside any, a tar is a backup unless it has new samples."""
    if path.name.lower().endswith(".parquet"):
        return parquet.holds_photos(path)
    if not path.name.lower().endswith(TARS):
        return False
    if not loose:
        return True
    with suppress(OSError, *_TAR_ERRORS), tarfile.open(path, "r|*") as tar:
        names = [PurePosixPath(member.name).name for member in islice(tar, 12)]
        keys = {name.partition(".")[0] for name in names if not is_photo(name)}
        return loose.isdisjoint(names) and any(is_photo(name) and name.partition(".")[0] in keys for name in names)
    return False


def unpacked(root: Path, file: str, allowance: Allowance) -> tuple[Path, list[str]]:
    """The folder that has an archive's files, and their names. It is written again if either side has changed."""
    home, source = unpacked_folder(root), root / file
    target = home / file

    def stamp_of(names: list[str]) -> str:
        return f"{stamp(source)} {len(names)}"

    try:
        with claim(home, "unpacked", names=[], wait=True):
            names = _names_in(target)
            if not (target / _STAMP).exists() or (target / _STAMP).read_text() != stamp_of(names):
                if not (home / ORIGIN).exists():
                    Origin(title=root.name, source=root).write(home / ORIGIN)
                discard(target)
                Allowance().spend(0, size := source.stat().st_size)
                list_as_ours(target, "unpacked/")
                with new_folder(target, size, "unpacked") as staging:
                    (_unpack_tar if file.lower().endswith(TARS) else _unpack_parquet)(source, staging, allowance)
                names = _names_in(target)
                write_text(target / _STAMP, stamp_of(names))
    except (EaanError, OSError, *_TAR_ERRORS) as error:
        raise EaanError(f"{file} could not be unpacked: {str(error).rstrip('.')}.") from None
    return target, names


def _names_in(folder: Path) -> list[str]:
    return sorted(walk(folder, bool, lambda *_: None))


def _unpack_tar(source: Path, folder: Path, allowance: Allowance) -> None:
    with tarfile.open(source, "r|*") as tar:
        for member in tar:
            allowance.spend(1, member.size)
            if member.isfile() and not any(map(is_clutter, names := safe_parts(member.name))):  # so, no links
                _write(folder.joinpath(*names), tar.extractfile(member) or io.BytesIO())


def _unpack_parquet(source: Path, folder: Path, allowance: Allowance) -> None:
    def with_names(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(with_names, value))
        if isinstance(value, bytes):
            value = {"bytes": value}
        if not isinstance(value, dict):
            return value
        if "bytes" not in value or not isinstance(data := value["bytes"], bytes | None):
            return {key: with_names(item) for key, item in value.items()}
        if data is None:  # the photo is a file beside the table
            return value.get("path")
        given = re.sub(r"^.*[/\\]|[^\w .()+-]", "", str(value.get("path") or "")).lstrip(".")[-100:]
        key, suffix = hashlib.sha256(data).hexdigest()[:16], "" if is_photo(given) else _suffix(data)
        name = given if is_photo(given) else suffix and key + suffix
        if name and (folder / name).exists() and (folder / name).read_bytes() != data:
            name = f"{key}-{name}"
        if name and not (folder / name).exists():
            allowance.spend(1, len(data))
            _write(folder / name, io.BytesIO(data))
        return name and f"{source.name}/{name}"

    with (folder / ROWS).open("w", encoding="utf-8") as file:
        for row in parquet.rows(source, with_photos=True):
            line = json.dumps({key: with_names(value) for key, value in row.items()}, default=str)
            allowance.spend(0, file.write(line + "\n"))


def _suffix(data: bytes) -> str:
    """An unsupported picture gets its own, by which the report then names it."""
    kind = recognise(data[:512])
    return suffix_of(data) or (f".{kind.suffixes.split()[0]}" if kind and kind.suffixes else "")


def _write(path: Path, stream: IO[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists():
        raise EaanError(f"Two files are called {path.name}. {ADVICE}")
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file)
