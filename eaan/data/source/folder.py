"""A dataset's folder while it is being read: its files, and what the user must be told."""

import copy
import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eaan.data.dataset import Skipped
from eaan.data.options import Columns, ReadOptions
from eaan.data.photos import is_photo
from eaan.data.source import text
from eaan.data.source.clutter import record_fields, second_copies, thumbnail_folders
from eaan.data.source.names import PhotoNames, companions, some
from eaan.data.source.parquet import is_export
from eaan.data.source.unpacking import Allowance, holds_photos, unpacked
from eaan.data.source.walking import is_stored, walk
from eaan.errors import EaanError
from eaan.progress import Progress, quiet


class Unfit(EaanError):
    """A file holds something else than this folder's annotations."""


class Folder:
    """Files are named by their path inside the folder, with forward slashes. An archive of photos is a subfolder."""

    def __init__(self, root: Path, chosen: str | None, options: ReadOptions, progress: Progress = quiet) -> None:
        self.root = root
        self.chosen = chosen  # the table or annotation file that the user named
        self.options = options
        self.failures: dict[str, EaanError] = {}  # why each file that was tried could not be read
        self.settled: set[str] = set()  # files that the folder's layout has read, and no other need try
        self.archives: dict[str, Path] = {}  # where each was unpacked
        self.offered: list[tuple[list[str], Columns]] = []  # the `columns` of every table that was tried
        self._begin_report()
        filecmp.clear_cache()  # which goes by size and date
        self.files = self._list(progress)
        self.photos = [file for file in self.files if is_photo(file)]
        self.others = [file for file in self.files if not is_photo(file)]
        self.names = PhotoNames(self.photos, self.others, self.path)
        self.companions = companions(self.names, self.others)  # the files about one photo, by that photo
        self.owners = {file: photo for photo, group in self.companions.items() for file in group}

    def path(self, file: str) -> Path:
        for slash in re.finditer("/", file) if self.archives else ():
            if place := self.archives.get(file[: slash.start()]):
                return place / file[slash.end() :]
        return self.root / file

    def allows(self, path: str | Path) -> bool:
        return not self.options.confined or Path(os.path.realpath(path)).is_relative_to(self.root)

    def named(self, pattern: str) -> list[str]:
        """The files, other than photos, whose path ends with this expression, in any letter case."""
        expression = re.compile(rf"(?:^|/)(?:{pattern})$", re.IGNORECASE)
        return [file for file in self.others if expression.search(file)]

    def sources(self, pattern: str) -> list[str]:
        """Like `named`, without the files about one photo. A file that the user named is the only candidate."""
        if not self.chosen:
            return [file for file in self.named(pattern) if file not in self.owners]
        return [self.chosen] if self.options.layout or self.chosen in self.named(pattern) else []

    def is_plain_document(self, file: str) -> bool:
        """True for a readme or a licence, for an archive that was unpacked, and for a file that we wrote."""
        name = file.rpartition("/")[2].lower()
        if name.endswith(".json"):
            return is_stored(self.path(file)) and file not in self.owners
        if name.endswith(".parquet"):
            return is_export(self.path(file))
        if name.endswith(".csv") and self.opening(file).startswith("file_name,label,score,score:"):
            return file != self.chosen  # `eaan label` wrote it, and its guesses must not pass for the user's labels
        return file in self.archives or bool(re.match(r"readme|licen[cs]e|.*\.(md|html|tex|safetensors)$", name))

    def opening(self, file: str) -> str:
        return text.opening(self.path(file))

    def lines(self, file: str) -> list[tuple[int, str]]:
        """The lines that are not blank, stripped, each with its number."""
        lines = enumerate(text.read_text(self.path(file)).split("\n"), 1)
        self.read.add(file)
        return [(number, line.strip()) for number, line in lines if line.strip()]

    def json(self, file: str) -> Any:
        document = text.read_json(self.path(file))
        self.read.add(file)
        return document

    def skip(self, where: str, reason: str) -> None:
        self.skipped.append(Skipped(where, reason))

    def note(self, text: str, *cases: str) -> None:
        """Tell the user of a choice, once, with the first few cases to which it applied."""
        self._notes[text].update(dict.fromkeys(cases))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(f"{text}: {some(list(cases))}." if cases else text for text, cases in self._notes.items())

    @contextmanager
    def trying(self, file: str) -> Iterator[None]:
        """One unfit file does not stop the others from being read."""
        try:
            yield
        except EaanError as error:
            self.failures[file] = error.with_traceback(None)
        except MemoryError:
            self.failures[file] = EaanError(f"{file} needs more memory than is free. Split it into several files.")

    def _begin_report(self) -> None:
        self.skipped: list[Skipped] = []
        self.read: set[str] = set()
        self.columns: tuple[list[str], Columns] | None = None  # the first table's fields, and their roles
        self.unused_text: dict[str, list[str]] = {}  # by file, the fields that may hold captions
        self._notes: dict[str, dict[str, None]] = defaultdict(dict)

    def draft(self) -> "Folder":
        """The same files with an empty report, for a reading that may not be kept."""
        draft = copy.copy(self)
        draft._begin_report()
        return draft

    def keep(self, draft: "Folder") -> None:
        self.skipped += draft.skipped
        self.read |= draft.read
        self.columns = self.columns or draft.columns
        self.unused_text |= draft.unused_text
        for note, cases in draft._notes.items():
            self.note(note, *cases)

    def _list(self, progress: Progress) -> list[str]:
        files = sorted(walk(self.root, self.allows, self.skip))
        files = self._without(files, second_copies(self.root, files), "Folders that repeat the folder around them")
        files += self._unpack(files, progress)
        clutter = [file for file in files if file.endswith("/")] + thumbnail_folders(files, self.path)
        files = self._without(files, clutter, "Hidden folders, and those of thumbnails, caches or deleted files,")
        if fields := dict.fromkeys(record_fields(files)):
            self.note("Further pictures of a record were not taken as photos", *fields)
        return [file for file in files if file not in fields and not file.endswith("/")]

    def _without(self, files: list[str], folders: list[str], what: str) -> list[str]:
        passed = tuple(folder for folder in folders if not (self.chosen or "").startswith(folder))
        if passed:
            self.note(f"{what} were passed over", *passed)
        return [file for file in files if not file.startswith(passed)]

    def _unpack(self, files: list[str], progress: Progress) -> list[str]:
        loose = {file.rpartition("/")[2] for file in files if is_photo(file)}
        named = [self.chosen] if self.chosen and holds_photos(self.root / self.chosen, set()) else []
        archives = named or [file for file in files if not is_photo(file) and holds_photos(self.root / file, loose)]
        inside, shared = [], Allowance()
        for done, file in enumerate(archives):
            progress("Unpacking", done, len(archives))
            with self.trying(file):
                allowance = shared if self.options.confined else Allowance()  # an upload's limits are for all of it
                self.archives[file], names = unpacked(self.root, file, allowance)
                inside += [f"{file}/{name}" for name in names]
        if named and not named[0].lower().endswith(".parquet"):
            self.chosen = None  # a tar stands for the files in it
            files[:] = named
        return inside
