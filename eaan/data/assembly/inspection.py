"""Decoding every photo once, and remembering what was learnt of those that open."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from eaan.data.dataset import Photo
from eaan.data.identity.content import content_digest
from eaan.data.identity.looks import look_of
from eaan.data.photos import MAX_PIXELS, is_figure, load_photo, opened, orientation, plain
from eaan.data.source.embedded import Metadata, metadata_in
from eaan.data.source.memo import recall, remember, stamp
from eaan.errors import EaanError
from eaan.files import bytes_digest, digest, file_digest
from eaan.progress import Progress

_BATCH = 200  # photos between two saves, so that an interrupted check keeps its work
_SMALL_FILE = 10_000  # bytes, under which threads cost more than they save
_SHARED_PIXELS = 30_000_000  # a larger photo is decoded while no other is


class Facts(NamedTuple):
    digest: str
    content: str
    picture: str
    look: str
    width: int  # as stored, before `orientation` turns it
    height: int
    orientation: int
    metadata: Metadata


def inspect(paths: list[Path], progress: Progress) -> list[Facts | str]:
    """Each photo's facts, or why it cannot be used. A failure may pass, as a lack of memory does, so none is kept."""
    stamps = {str(path): stamp(path) for path in paths}
    earlier = {path: (was, Facts(*facts)) for path, (was, facts) in recall(stamps).items() if facts}
    known: dict[str, Facts | str] = {path: facts for path, (was, facts) in earlier.items() if was == stamps[path]}
    new = [path for path in stamps if path not in known]

    def decode(path: str, max_pixels: int) -> Facts | str:
        return _decode(Path(path), max_pixels, earlier[path][1] if path in earlier else None)

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for start in range(0, len(new), _BATCH):
            progress("Checking photos", start, len(new))
            batch = new[start : start + _BATCH]
            large = [path for path in batch if stamps[path] and stamps[path][0] > _SMALL_FILE]
            known.update(zip(large, pool.map(decode, large, [_SHARED_PIXELS] * len(large)), strict=True))
            known |= {path: decode(path, MAX_PIXELS) for path in batch if not isinstance(known.get(path), Facts)}
            remember({path: (stamps[path], known[path]) for path in batch if isinstance(known[path], Facts)})
    if new:
        progress("Checking photos", len(new), len(new))
    return [known[str(path)] for path in paths]


def decode_unchanged(photo: Photo) -> Image.Image:
    """Decode the very bytes that the digest names. Caches, galleries and runs all know a photo by it."""
    try:
        data = photo.path.read_bytes()
    except OSError as error:
        raise EaanError(f"{photo.path} could not be opened: {error.strerror}.") from None
    if bytes_digest(data) != photo.digest:
        remember({str(photo.path): ([], None)})  # on Windows, an edit in place can leave the whole stamp as it was
        raise EaanError(f"{photo.path} changed after the dataset was read. Start again: the work so far is kept.")
    return load_photo(data, photo.path.name)


def _decode(path: Path, max_pixels: int, earlier: Facts | None) -> Facts | str:
    try:
        with opened(path, max_pixels=max_pixels) as (image, size):
            file = file_digest(path)
            if earlier and earlier.digest == file:  # it was only touched, or its drive was mounted again
                return earlier
            look = look_of(plain(image))
            if is_figure(image):
                return f"{path.name} is a figure that EAAN Explorer drew."
            content, turn = content_digest(path, image), orientation(image)
            picture = digest([content, turn, bytes_digest(image.info.get("icc_profile") or b"")])
            return Facts(file, content, picture, look, *size, turn, metadata_in(image))
    except EaanError as error:
        return str(error)
