"""Whether a gallery still agrees with its dataset.

The sizes and times of the dataset's files are compared with those at the last check. Only when they differ is the
dataset read again, so a file that was merely touched, or that is no part of it, raises no alarm.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from eaan.data.dataset import Dataset
from eaan.data.photos import is_photo
from eaan.data.reading import read_dataset
from eaan.data.source import memo
from eaan.data.source.walking import is_clutter
from eaan.errors import EaanError
from eaan.explore.gallery import GALLERY, Gallery
from eaan.explore.photo_table import details_of, photo_table, plain_rows
from eaan.explore.sources import table_with_pictures
from eaan.files import Stored, digest
from eaan.home import workspace
from eaan.progress import Progress, quiet
from eaan.workspace import registry

LAST_CHECK = "checked.json"
REST = 10  # a listing stands for this many times as long as it took, so that a large gallery's pages stay quick
LANDMARKS = 500  # the topmost folders and tables, which are looked at every time

Stamp = list[int]  # size, and the times of the last write and of the last change of any kind
_STAMPED = 4 if os.name == "nt" else 3  # Windows has no time of the last change, so the file's number is added


class Changes(BaseModel):
    kind: Literal["added", "edited", "missing"]
    sentence: str

    @property
    def outdates_results(self) -> bool:
        """New photos leave the stored ones true."""
        return self.kind != "added"


class LastCheck(Stored):
    version: str = ""  # of the gallery
    listing: str = ""  # a digest of the files' stamps
    changes: Changes | None = None


class Watcher:
    """Answers for one gallery, as often as it is asked."""

    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery
        self._turn = threading.Lock()
        self._last: LastCheck | None = None
        self._landmarks: dict[str, Stamp | None] = {}
        self._due = 0.0

    def changes(self, progress: Progress = quiet) -> Changes | None:
        if registry.is_built_in(self.gallery.folder):
            return None
        with self._turn:
            if not self._last or time.monotonic() > self._due or _stamps(self._landmarks) != self._landmarks:
                named, started = self._named, time.monotonic()
                stamps = _stamps(named) | _walk(self.gallery.root)
                listing, took = digest(stamps), time.monotonic() - started
                self._last = self._check(stamps, listing, progress)
                tables_and_folders = [path for path in stamps if not is_photo(path)][:LANDMARKS]
                self._landmarks = {path: stamps[path] for path in tables_and_folders}
                self._due = time.monotonic() + REST * took
            return self._last.changes

    @cached_property
    def _named(self) -> list[str]:
        """What a walk of the root may not meet."""
        paths = self.gallery.table["path"]
        outside = paths[paths.str.match(r"/|\w:|\.")]
        return [str(self.gallery.source), *(os.path.join(self.gallery.root, path) for path in outside)]  # noqa: PTH118

    def _check(self, stamps: dict[str, Stamp | None], listing: str, progress: Progress) -> LastCheck:
        gallery, file = self.gallery, self.gallery.folder / LAST_CHECK
        check, last = LastCheck(version=gallery.info.version, listing=listing), self._last
        if last is None:
            with suppress(EaanError):
                last = LastCheck.read(file)
        if last and (last.version, last.listing) == (check.version, listing):
            return last
        # A gallery that was never checked is trusted while no file is newer than it.
        written = (gallery.folder / GALLERY).stat().st_mtime_ns
        if last or file.exists() or not all(stamp and max(stamp[1:3]) < written for stamp in stamps.values()):
            try:
                check.changes = compare(gallery, read_dataset(gallery.source, progress=progress))
            except EaanError as error:  # which may pass, as when a drive is not plugged in, so it is not stored
                return LastCheck(changes=Changes(kind="missing", sentence=_missing(gallery, error)))
        with suppress(OSError):  # a folder that cannot be written costs time, and nothing else
            check.write(file)
        return check


def compare(gallery: Gallery, dataset: Dataset) -> Changes | None:
    was, now = gallery.table, photo_table(dataset).set_index("id", drop=False)
    kept = was[was["id"].isin(now.index)]
    photos = {photo.id: photo for photo in dataset.photos}
    texts = ["caption", "labels", "tags", "credit", *(["later"] if gallery.knows_pictures else [])]
    rows = zip(plain_rows(kept[texts]), plain_rows(now.loc[kept["id"], texts]), strict=True)
    counts = {
        "photos gone": len(was) - len(kept),
        "captions or labels edited": sum(old != new for old, new in rows),
        "photos added": len(now) - len(kept),
    }
    found = [f"{what}: {count:,}" for what, count in counts.items() if count]
    pictures = table_with_pictures(gallery, dataset)["picture"][kept.index]  # which a new star rating does not change
    if len(kept) == len(was) and pictures.tolist() != now.loc[kept["id"], "picture"].tolist():
        found.append("photos edited")
    places = zip(kept["id"], kept["path"], strict=True)
    if any(os.path.normpath(gallery.root / path) != str(photos[name].path) for name, path in places):
        found.append("photos moved")
    if not found and gallery.info.details and details_of(now.loc[was["id"]]) != gallery.info.details:
        found.append("splits or other columns edited")
    if not found:
        return None
    return Changes(
        kind="added" if len(found) == 1 and counts["photos added"] else "edited",
        sentence=f"The gallery {gallery.name} is out of date ({'; '.join(found)}).",
    )


def _missing(gallery: Gallery, error: EaanError) -> str:
    if not gallery.root.exists():
        return f"The photos of the gallery {gallery.name} are no longer in {gallery.root}."
    return f"The dataset of the gallery {gallery.name} can no longer be read. {error}"


def _stamp(path: str) -> Stamp | None:
    return memo.stamp(Path(path))[:_STAMPED] or None


def _stamps(paths: Iterable[str]) -> dict[str, Stamp | None]:
    return {path: _stamp(path) for path in paths}


def _walk(root: Path) -> dict[str, Stamp | None]:
    """Every folder and file, topmost first. The workspace may lie inside, and changes all the time."""
    stamps, waiting, seen = _stamps([str(root)]), deque([str(root)]), {str(workspace())}
    while waiting:
        if (real := os.path.realpath(folder := waiting.popleft())) in seen:  # links can lead in circles
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not is_clutter(entry.name):
                    stamps[entry.path] = _stamp(entry.path)
                    if entry.is_dir():
                        waiting.append(entry.path)
    return stamps
