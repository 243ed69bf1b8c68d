"""Which photos a run trains and validates on."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from eaan.data.captions import text_key
from eaan.data.class_names import with_class_text
from eaan.data.dataset import SPLITS, Dataset, Photo, Split, without_known
from eaan.errors import EaanError
from eaan.model.settings import Settings
from eaan.workspace.runs import PhotoRecord

MAX_VALIDATION = 1000


def identities(photos: Sequence[Photo]) -> set[str]:
    return {identity for photo in photos for identity in photo.identities}


def choose_photos(
    datasets: Sequence[Dataset], settings: Settings, seen: Collection[str] = ()
) -> tuple[list[Photo], list[Photo]]:
    """Training and validation pairs. In class folders, a photo's class is its caption.

    A photo that any dataset holds out is never trained on, and one that a parent run has `seen` never validates.
    """
    datasets = [with_class_text(data) for data in datasets]
    tested = identities([photo for data in datasets for photo in data.split("test")])
    held_out = tested | identities([photo for data in datasets for photo in data.split("val", "unused")])
    train, val = _pairs(datasets, "train", held_out), _pairs(datasets, "val", tested.union(seen))
    if not has_negatives(val):
        digests = list(dict.fromkeys(map(_digest, without_known(train, seen))))
        spare = set(digests[: max(2, len(digests) // 10)])
        val += [photo for photo in train if photo.digest in spare]
        train = without_known(train, identities(val))
    train, val = train[: settings.max_photos], val[:MAX_VALIDATION]
    if not has_negatives(train):
        raise EaanError(
            "Training needs at least four photos outside the test split, with classes or captions that differ. "
            "Photos without either can still be mapped and searched, as a gallery."
        )
    if not val:
        raise EaanError("The run to start from was trained on all of these photos, so none is left to validate on.")
    train, val = ([replace(p, captions=p.captions[: settings.max_captions]) for p in some] for some in (train, val))
    return train, val


def record_photos(datasets: Sequence[Dataset], train: Sequence[Photo], inherited: Collection[str] = ()) -> PhotoRecord:
    splits: dict[str, dict[str, list[str]]] = {}
    for data in datasets:
        name = f"{data.name} ({data.fingerprint[:6]})" if data.name in splits else data.name
        splits[name] = {split: [photo.id for photo in data.split(split)] for split in SPLITS}
    trained_on = sorted(inherited) + sorted(identities(train).difference(inherited))
    return PhotoRecord(splits=splits, trained_on=trained_on, inherited=len(inherited))


def _pairs(datasets: Sequence[Dataset], split: Split, barred: set[str]) -> list[Photo]:
    """Digests order photos at random, yet the same way on every machine."""
    return sorted(without_known([photo for data in datasets for photo in data.pairs(split)], barred), key=_digest)


def _digest(photo: Photo) -> str:
    return photo.digest


def has_negatives(photos: Sequence[Photo]) -> bool:
    return len({frozenset(map(text_key, photo.captions)) for photo in photos}) > 1 < len(set(map(_digest, photos)))
