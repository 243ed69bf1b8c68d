"""The one dataset type that every reader produces."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from eaan.data.identity.looks import is_look, near_pairs
from eaan.data.identity.published import published_id
from eaan.data.masks import Mask
from eaan.files import digest

Split = Literal["train", "val", "test", "unused"]  # an unused photo is shown, but neither trained on nor scored
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Box = tuple[float, float, float, float]  # x1, y1, x2, y2 as fractions of the upright photo
Cell = str | int | float | None


@dataclass(frozen=True)
class Phrase:
    text: str
    boxes: tuple[Box, ...]
    masks: tuple[Mask, ...] = field(default=(), repr=False)  # one for each box, or none. See `decode_masks`.


class Cells(NamedTuple):
    """A row's values in the columns that have no role. The rows of a table share one tuple of headers."""

    headers: tuple[str, ...] = ()
    values: tuple[Cell, ...] = ()

    def filled(self) -> dict[str, Cell]:
        return {header: value for header, value in zip(self.headers, self.values, strict=True) if value is not None}


NO_CELLS = Cells()


@dataclass(frozen=True, slots=True)
class Photo:
    id: str  # the file's path inside the dataset, with forward slashes
    path: Path
    digest: str  # of the file's bytes
    split: Split
    captions: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    phrases: tuple[Phrase, ...] = ()
    credit: str = ""
    content: str = ""  # a digest that a change of metadata leaves as it is
    picture: str = ""  # the same, with the metadata that changes how it is shown: orientation and colour profile
    look: str = ""  # a perceptual hash; empty for a plain photo, and for one that looks like a different photo
    own_number: bool = False  # the file's name only looks like a COCO or Flickr id
    columns: Cells = NO_CELLS  # the user's own, which are shown and exported, and never trained on

    @property
    def identities(self) -> set[str]:
        """Names under which other datasets may hold this photo. Compare them with `known_among`."""
        names = {self.digest, self.content, self.look} - {""}
        if not self.own_number and (found := published_id(self.id)):
            names.add(f"{found.scheme}:{found.number}")
        return names


def known_among(photos: Sequence[Photo], identities: Iterable[str]) -> list[bool]:
    """For each photo, whether it or a near copy of it has one of these identities."""
    known = set(identities)
    looks = [photo.look for photo in photos if photo.look]
    known.update(looks[index] for index, _ in near_pairs(looks, sorted(filter(is_look, known))))
    return [not known.isdisjoint(photo.identities) for photo in photos]


def without_known(photos: Sequence[Photo], identities: Iterable[str]) -> list[Photo]:
    return [photo for photo, known in zip(photos, known_among(photos, identities), strict=True) if not known]


@dataclass(frozen=True)
class Skipped:
    where: str  # a file, or a file and its row
    reason: str


@dataclass(frozen=True)
class Dataset:
    name: str
    root: Path
    layout: str
    photos: tuple[Photo, ...]
    skipped: tuple[Skipped, ...] = ()  # every photo, row and value that was left out
    duplicates: tuple[tuple[str, ...], ...] = ()  # ids of files that are copies, or near copies, of one photo
    notes: tuple[str, ...] = ()  # choices made while reading, which the user should know of
    unread: tuple[Skipped, ...] = ()  # files that may hold annotations, and were not read
    earlier_splits: tuple[tuple[Split, ...], ...] = field(default=(), repr=False)  # by release; see `as_stored`

    def split(self, *names: Split) -> list[Photo]:
        return [photo for photo in self.photos if photo.split in names]

    def pairs(self, *names: Split) -> list[Photo]:
        """The photos of these splits that have a caption."""
        return [photo for photo in self.split(*names) if photo.captions]

    def without(self, identities: set[str], *names: Split) -> "Dataset":
        """Leave the given photos, and near copies of them, out of the named splits."""
        known = known_among(self.photos, identities)
        kept = (photo for photo, seen in zip(self.photos, known, strict=True) if not (seen and photo.split in names))
        return replace(self, photos=tuple(kept))

    def as_stored(self, fingerprints: Collection[str]) -> "Dataset":
        """The dataset with the splits of an earlier release, if a run or study recorded it so; else itself."""
        for splits in self.earlier_splits:
            if fingerprints and len(splits) == len(self.photos):
                photos = (replace(photo, split=split) for photo, split in zip(self.photos, splits, strict=True))
                earlier = replace(self, photos=tuple(photos))
                if earlier.fingerprint in fingerprints:
                    return earlier
        return self

    @property
    def label_counts(self) -> dict[str, int]:
        return dict(Counter(label for photo in self.photos for label in photo.labels).most_common())

    @property
    def fingerprint(self) -> str:
        """Changes when anything that training or scoring reads changes, but not when the folder moves."""
        return digest(
            [
                (p.digest, p.split, p.captions, p.labels, p.tags, [(f.text, f.boxes) for f in p.phrases])
                for p in self.photos
            ]
        )
