"""From a photo's name, as someone wrote it in a table or gave it to a text file, to its file."""

import filecmp
import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from eaan.data.formats import unsupported
from eaan.errors import EaanError

IN_TAR = re.compile(r"(?i)\.(tar|tar\.gz|tgz)(/|$)")
_COMPANION = re.compile(r"(.+)\.(txt|caption|tags|cls|json|xml|xmp)", re.IGNORECASE)
_TAKEOUT = re.compile(r"(.+)(\.\w{3,4})(?:\.s[a-z-]*|\.)?(\(\d+\))?")  # `a.jpg.supplemental-met(1)` is `a(1).jpg`'s
_NUMBER = re.compile(r"(?:coco_[a-z]+20\d\d_)?0*(\d+)")


def some(items: Sequence[str]) -> str:
    """The first few items, for a message."""
    more = f" and {len(items) - 5:,} more" if len(items) > 5 else ""
    return ", ".join(item[:120] for item in items[:5]) + more


def parts(name: str) -> tuple[str, ...]:
    """Equal for paths that Windows or macOS take as equal."""
    folded = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return tuple(part for part in folded.split("/") if part not in ("", ".", "..")) or ("",)


def is_tail(tail: tuple[str, ...], whole: tuple[str, ...]) -> bool:
    return not tail or whole[-len(tail) :] == tail


class PhotoNames:
    def __init__(self, photos: list[str], others: list[str], path: Callable[[str], Path]) -> None:
        self.photos, self.path = set(photos), path
        self.unsupported = {parts(file)[-1].rpartition(".")[0]: file for file in others if unsupported(file)}  # by stem
        self.folders: set[str] = set()
        self.by_name: dict[str, list[str]] = defaultdict(list)  # with and without the extension
        self.by_number: dict[str, list[str]] = defaultdict(list)  # 42 is 000042.jpg, if nothing is called 42
        for photo in photos:
            *folders, base = parts(photo)
            self.folders.update(folders)
            self.by_name[base].append(photo)
            self.by_name[stem := base.rpartition(".")[0]].append(photo)
            if (number := _NUMBER.fullmatch(stem)) and number[1] != stem:
                self.by_number[number[1]].append(photo)

    def has(self, value: object) -> bool:
        """True if a photo has this name or id, in whatever folder."""
        return isinstance(value, str | int) and bool(self._called(parts(str(value).strip())[-1]))

    def exact(self, name: str, near: str) -> str | None:
        for written in (name, name.strip().replace("\\", "/")):
            if (photo := posixpath.normpath(posixpath.join(near, written))) in self.photos:
                return photo
        return None

    def nearest(self, name: str, near: str) -> str:
        """Allow for another letter case, a missing extension, and a folder that has moved."""
        *folders, base = parts(name := name.strip())
        candidates = self._called(base)
        if folders and folders[-1] in self.folders:
            candidates = [file for file in candidates if parts(file)[-2:-1] == (folders[-1],)]
        candidates = [file for file in candidates if file.startswith(f"{near}/")] or candidates
        candidates = [file for file in candidates if is_tail(tuple(folders), parts(file)[:-1])] or candidates
        if not candidates:
            raise EaanError(self.absence(name))
        first, *rest = sorted(candidates, key=lambda file: file.count("/"))
        with suppress(OSError):
            if all(filecmp.cmp(self.path(first), self.path(file), shallow=False) for file in rest):
                return first
        raise EaanError(f"{name} could be any of {some(candidates)}. Write its path in full.")

    def absence(self, name: str) -> str:
        """Why no photo has this name."""
        if "://" in name:
            return f"{name} is a web address. Download the photo into the dataset's folder."
        base = parts(name)[-1]
        file = self.unsupported.get(base) or self.unsupported.get(base.rpartition(".")[0]) or name
        kind = unsupported(name) or unsupported(file)
        return kind.refusal(name if unsupported(name) else file) if kind else f"{name} was not found."

    def find(self, name: str, near: str = "") -> str | None:
        with suppress(EaanError):
            return self.exact(name, near) or self.nearest(name, near)
        return None

    def _called(self, base: str) -> list[str]:
        return self.by_name.get(base) or self.by_number.get(base) or []


def companions(names: PhotoNames, files: list[str]) -> dict[str, list[str]]:
    """The files that are named after each photo: first those beside it, then those in a parallel folder."""
    matches = [(file, match) for file in files if (match := _COMPANION.fullmatch(posixpath.basename(file)))]
    beside, within = defaultdict(list), defaultdict(list)
    for photo in sorted(names.photos) if matches else ():
        *folders, base = parts(photo)
        for name in {base, base.rpartition(".")[0], base.partition(".")[0] if IN_TAR.search(photo) else base}:
            beside[*folders, name].append(photo)
            for folder in {"", *folders}:
                within[folder, name].append(photo)
    found, apart, with_photos = defaultdict(list), [], {key[:-1] for key in beside}
    for file, match in matches:
        place, name = parts(file)[:-1], parts(match[1])[-1]
        if takeout := match[2].lower() == "json" and _TAKEOUT.fullmatch(name):
            name = f"{takeout[1]}{takeout[3] or ''}{takeout[2]}" if (*place, name) not in beside else name
        if (*place, name) not in beside and IN_TAR.search(file):  # WebDataset's key ends at the first dot
            name = name.partition(".")[0]
        for photo in beside.get((*place, name), ()):
            found[photo].append(file)
        if place not in with_photos:
            shared = [folder for folder in place if folder in names.folders]  # as `train` in `labels/train`
            fitting = [p for p in within.get(("".join(shared[-1:]), name), ()) if set(shared) <= set(parts(p))]
            fitting = [photo for photo in fitting if photo.lower().endswith(("jpg", "jpeg"))] or fitting  # not masks
            apart.append((place, file, fitting))
    paired = Counter(place for place, _, fitting in apart if len(fitting) == 1)
    listed = Counter(place for place, _, _ in apart)
    for place, file, fitting in apart:  # one match among many files is chance, unless the photos are few
        if len(fitting) == 1 and 2 * paired[place] > min(listed[place], len(names.photos) / 5):
            found[fitting[0]].append(file)
    return dict(found)
