"""Uploads and zip files into a new folder, whole or not at all, and never outside it."""

import hashlib
import io
import shutil
import stat
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, NamedTuple

from eaan.data.origin import ORIGIN, Origin, folder_name
from eaan.data.photos import is_photo
from eaan.data.source import unpacking
from eaan.data.source.unpacking import ADVICE, Allowance, new_folder, safe_parts
from eaan.data.source.walking import is_clutter
from eaan.errors import EaanError
from eaan.files import digest
from eaan.home import workspace
from eaan.manifest import Manifest
from eaan.progress import Progress, quiet

_storing = threading.Lock()  # a page can rerun before its last run has ended


class Member(NamedTuple):
    parts: tuple[str, ...]
    size: int  # a zip's member never yields more than it declares
    open: Callable[[], AbstractContextManager[IO[bytes]]]


def store_upload(files: list[tuple[str, BinaryIO]]) -> Path:
    """Store a zip, or photos with an optional table, in the workspace. The same files get the same folder."""
    members = []
    for name, stream in files:
        if name.lower().endswith(".zip"):
            members += zip_members(name, stream)
        elif name.lower().endswith((".gz", ".tgz", ".7z", ".rar")):
            raise EaanError(f"{name} is not a zip file. Upload a zip, or the photos themselves.")
        else:
            members.append(_loose_member(name, stream))
    members = [member for member in members if member.parts and not any(map(is_clutter, member.parts))]
    if not members:
        raise EaanError("The upload holds no files. Choose a zip, or photos with an optional table.")
    while all(len(member.parts) > 1 and member.parts[0] == members[0].parts[0] for member in members):
        members = [member._replace(parts=member.parts[1:]) for member in members]  # a wrapping folder
    Allowance().spend(len(members), sum(member.size for member in members))
    key = digest(sorted((member.parts, _member_digest(member)) for member in members))[:12]
    named = [PurePosixPath(name).stem for name, _ in files if not is_photo(name) or len(files) == 1]
    title = (named[0] if 0 < len(named) < 3 else "")[:80].strip() or f"{sum(is_photo(n) for n, _ in files):,} photos"
    origin = _loose_member(ORIGIN, io.BytesIO(Origin(title=title).model_dump_json().encode()))
    with _storing:
        uploads = workspace() / "uploads"
        target = next(uploads.glob(f"[!.]*-{key}"), uploads / folder_name(title, key))
        if not Manifest(target, "upload").is_whole:
            unpack([*members, origin], target, "upload")
    return target


def _member_digest(member: Member) -> str:
    found = hashlib.sha256()
    with _undamaged(member), member.open() as source:
        for block in iter(partial(source.read, 1 << 20), b""):
            found.update(block)
    return found.hexdigest()


@contextmanager
def _undamaged(member: Member) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise EaanError(f"{'/'.join(member.parts)} is damaged in the zip ({error}). Zip the folder again.") from None


def _loose_member(name: str, stream: BinaryIO) -> Member:
    def from_start() -> AbstractContextManager[IO[bytes]]:
        stream.seek(0)
        return nullcontext(stream)  # the caller closes it

    return Member(safe_parts(name), stream.seek(0, io.SEEK_END), from_start)


def zip_members(name: str, stream: BinaryIO) -> list[Member]:
    """List a zip's files without unpacking any. They can be read while `stream` is open."""
    stream.seek(0)  # `zipfile` holds the whole index in memory, so its records are counted first
    records = sum(block.count(b"PK\x01\x02") for block in iter(partial(stream.read, 1 << 20), b""))
    if records > 3 * unpacking.MAX_FILES:  # folders and macOS's shadow files have records too
        raise EaanError(f"{name} holds more than the limit of {unpacking.MAX_FILES:,} files. {ADVICE}")
    try:
        archive = zipfile.ZipFile(stream, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise EaanError(f"The file names in {name} are not UTF-8. {ADVICE}") from None
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise EaanError(f"{name} is not a zip file, or was cut short. Zip the folder again.") from None
    members = []
    for info in archive.infolist():
        if info.flag_bits & 1:
            raise EaanError(f"{name} is protected by a password. Zip the folder without one.")
        if stat.S_ISLNK(info.external_attr >> 16):
            raise EaanError(f"{info.filename} in {name} is a link. Zip the files themselves.")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others have no memory bound
            raise EaanError(f"{name} uses a compression method other than the usual Deflate. {ADVICE}")
        if not info.filename.endswith(("/", "\\")):
            members.append(Member(safe_parts(info.filename), info.file_size, partial(archive.open, info)))
    return members


def unpack(members: list[Member], target: Path, kind: str, progress: Progress = quiet) -> None:
    with new_folder(target, sum(member.size for member in members), kind) as staging:
        for done, member in enumerate(members, 1):
            path, name = staging.joinpath(*member.parts), "/".join(member.parts)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with _undamaged(member), member.open() as source, path.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
            except (FileExistsError, NotADirectoryError):
                raise EaanError(f"Two files are called {name}. Rename one, or zip their folders.") from None
            progress("Unpacking", done, len(members))
