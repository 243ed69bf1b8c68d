"""Pictures in a dataset's folder that are not its photos: thumbnails, deleted files, repeats and depth maps.

An ordinary name is never enough to pass a folder over, since `trash` and `thumbs` are classes too.
"""

import filecmp
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from eaan.data.photos import is_photo, opened
from eaan.data.source.names import IN_TAR
from eaan.errors import EaanError

_HOUSEKEEPING = (  # the end of a folder's path
    r"@eaDir|[#@]recycle(\.bin)?|[#~]snapshots?|@tmp|@sharebin|@SynoResource",  # Synology and NetApp
    r"@Recently-Snapshot|@__thumb|@Transcode|trashbox",  # QNAP and Buffalo
    r"\$RECYCLE\.BIN|(?-i:RECYCLER)|System Volume Information|FOUND\.\d{3}",  # Windows
    r"Network Trash Folder|Temporary Items|Library/Caches|iPod Photo Cache|lost\+found",  # macOS and Linux
    r"LOST\.DIR|Android/(data|media)/[^/]+/cache|THMBNL|AVF_INFO|MISC/THM",  # phones' and cameras' cards
    r"[^/]+\.(photos?|migratedphoto|ap)library/(?!(originals|masters)$)[^/]+",  # Apple's Photos, iPhoto and Aperture
    r"[^/]+\.(lrdata|lrcat-data)|(CaptureOne|[^/]+\.cocatalog)/Cache",  # Lightroom and Capture One
    r"Google [FP]h?otos?/(Trash|Bin|Papierkorb|Corbeille|Papelera|Cestino)",
    r"files_trashbin|files_versions|appdata_\w+/preview|pwg_representative",  # Nextcloud and Piwigo
    r"node_modules|site-packages",
)
_BY_PATH = re.compile(rf"(?:^|/)(?:{'|'.join(_HOUSEKEEPING)})$", re.IGNORECASE)
_MARKED_BY = {"thumbs": [".immich"], "profile": [".immich"], "Trash": ["info/*.trashinfo", "../*.cosessiondb"]}
_THUMBNAILS = re.compile(r"(?i)(?:^|/)[_@]*(?:thumb(?:nail)?s?|previews?|(?:\w*[ _-])?cache)(?:[ _-]?\d\w*)?/")
_DECORATION = re.compile(r"(?i)^(tn|thumb(nail)?)[_-]|([_-](tn|thumb(nail)?|small|preview|\d+x\d+))?(\.\w{3,4})+$")
_RECORD_FILES = (".txt", ".json", ".cls", ".caption")
_DERIVED_FIELD = re.compile(r"(?i)\w*(depth|mask|seg|normal|label|edge|canny|pose|flow|alpha|thumb|condition)\w*")
_MAIN_FIELD = re.compile(r"(?i)rgb|colou?r|image|img|photo|original")


def is_housekeeping(folder: Path) -> bool:
    """True for a folder of thumbnails, caches or deleted files that a device, a system or a program keeps."""
    if _BY_PATH.search("/".join(folder.parts[-4:])):
        return True
    if any(os.path.isfile(folder / mark) for mark in ("CACHEDIR.TAG", ".ppstorage")):  # noqa: PTH113 (never raises)
        return True
    return any(any(folder.glob(mark)) for mark in _MARKED_BY.get(folder.name, ()))


def thumbnail_folders(files: list[str], path: Callable[[str], Path]) -> list[str]:
    """Folders called `thumbnails` or the like, if their photos are smaller namesakes of photos elsewhere."""
    inside: dict[str, list[str]] = defaultdict(list)
    outside: list[str] = []
    for photo in filter(is_photo, files):
        match = _THUMBNAILS.search(photo)
        (inside[photo[: match.end()]] if match else outside).append(photo)
    originals = {_plain_name(photo): photo for photo in outside} if inside else {}

    def is_thumbnail(photo: str) -> bool:
        original = originals.get(_plain_name(photo))
        return original is not None and 0 < 2 * _pixels(path(photo)) <= _pixels(path(original))

    samples = {folder: photos[:: len(photos) // 20 + 1] for folder, photos in inside.items()}
    return [folder for folder, sample in samples.items() if sum(map(is_thumbnail, sample)) >= 0.8 * len(sample)]


def record_fields(files: list[str]) -> list[str]:
    """WebDataset's `0.depth.png` beside `0.jpg`: the further pictures of a record, whose key ends at the first dot."""
    records: dict[str, dict[str, str]] = defaultdict(dict)  # by key, each photo's field
    for photo in filter(is_photo, files):
        name = posixpath.basename(photo)
        field = name.partition(".")[2].rpartition(".")[0]
        if not field or re.fullmatch(r"[A-Za-z]\w*", field):  # not `cat.1.jpg`
            records[photo.removesuffix(name) + name.partition(".")[0]][photo] = field
    known, further = set(files), []
    for key, fields in records.items():
        if len(fields) > 1:
            main = min(fields, key=lambda photo: _rank(photo, fields[photo]))
            is_sample = IN_TAR.search(key) and any(key + suffix in known for suffix in _RECORD_FILES)
            further += [p for p in fields if p != main and (is_sample or _DERIVED_FIELD.fullmatch(fields[p]))]
    return further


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


def _plain_name(photo: str) -> str:
    return _DECORATION.sub("", posixpath.basename(photo)).casefold()


def _pixels(path: Path) -> int:
    with suppress(EaanError), opened(path) as (_, (width, height)):
        return width * height
    return 0


def _rank(photo: str, field: str) -> tuple[bool, ...]:
    """The likeliest to be the record's photo first."""
    is_jpeg = photo.lower().endswith((".jpg", ".jpeg"))
    return bool(field), not _MAIN_FIELD.fullmatch(field), bool(_DERIVED_FIELD.fullmatch(field)), not is_jpeg
