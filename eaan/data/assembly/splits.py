"""Which photos train, validate and test. Copies of a photo count as one."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from eaan.data.dataset import SPLITS, Photo, Split
from eaan.data.source.folder import Folder
from eaan.data.source.names import IN_TAR

_NAMES: dict[Split, str] = {  # copies go to the last of these that any of them is in
    "train": "train|training|restval|trainval",
    "unused": "hold[ _-]?out|held[ _-]?out|eval|evaluation",
    "val": "val|valid|validate|validation|dev",
    "test": "test|testing",
}
_NAMED = {split: re.compile(rf"(?:{names})[ _-]?(?:set|split|data|images|\d{{4}})?") for split, names in _NAMES.items()}


def split_named(text: str) -> Split | None:
    """The split meant by a cell or a folder's name, such as `Validation`, `train_set` or `val2017`."""
    text = unicodedata.normalize("NFKC", text).lower().strip().rstrip(".,;")
    return next((split for split, names in _NAMED.items() if names.fullmatch(text)), None)


def splits_from_names(names: Iterable[str], separators: str = "/") -> dict[str, Split | None]:
    """The split that each file or folder is named after. A lone `train` folder divides nothing."""
    words = {name: re.split("[/._ -]" if IN_TAR.search(name) else f"[{separators}]", name) for name in names}
    found = {name: next(filter(None, map(split_named, words[name])), None) for name in words}
    return found if len(set(found.values()) - {None}) > 1 else dict.fromkeys(found)


def split_folders(names: Iterable[str]) -> dict[str, Split]:
    """The folder names that mean a split: those that differ from another in nothing else, as `seg_train` may."""
    families: dict[str, dict[str, Split]] = defaultdict(dict)
    for name in names:
        words = [name] if split_named(name) else re.findall(r"[^\W\d_]+", name.lower())
        for word in words:
            if split := split_named(word):
                families[" ".join(other for other in words if other != word)][name] = split
    divided = [family for family in families.values() if len(set(family.values())) > 1]
    return {name: split for family in divided for name, split in family.items()}


def folder_splits(photos: Iterable[str]) -> dict[str, Split | None]:
    """The split that each photo's folders or tar are named after."""
    place_of = {photo: "" if photo[0] == "/" else posixpath.dirname(photo) for photo in photos}
    places = splits_from_names(set(place_of.values()))
    if not any(places.values()):
        named = split_folders({name for place in places for name in place.split("/")})
        places = {place: next(filter(None, map(named.get, place.split("/"))), None) for place in places}
    return {photo: places[place] for photo, place in place_of.items()}


def listed_splits(folder: Folder) -> dict[str, set[Split]]:
    """Each photo's splits by lists such as `train.txt`, whose lines begin with a photo's name or id."""
    splits: dict[str, set[Split]] = defaultdict(set)
    for file in folder.named(r"([^/]*[._-])?(train|dev|val|valid|validation|test)(_?images|_list|_ids)?\.(txt|lst)"):
        split = split_named(re.findall(r"(?i)train|dev|val|test", file)[-1])
        if split and file not in folder.owners and "train_test" not in file:
            with folder.trying(file):
                for _, line in folder.lines(file):
                    names = (folder.names.find(name, posixpath.dirname(file)) for name in (line, line.split()[0]))
                    if photo := next(filter(None, names), None):
                        splits[photo].add(split)
                        folder.note("The splits were taken from lists", file)
    return splits


def stated_splits(folder: Folder, stated: dict[str, set[Split]]) -> dict[str, set[Split]]:
    """The splits that the entries name for each photo, or else the folders."""
    if any(stated.values()):
        return stated
    found = folder_splits(stated)
    if any(found.values()):
        folder.note("The splits were taken from the names of the folders.")
    return {photo: {split} if split else set() for photo, split in found.items()}


def assign_splits(folder: Folder, photos: list[Photo], keys: list[str], stated: dict[str, set[Split]]) -> list[Split]:
    """Each photo's split. Copies share their key, and keys order the photos at random."""
    copies: dict[str, list[str]] = defaultdict(list)
    for photo, key in zip(photos, keys, strict=True):
        copies[key].append(photo.id)
    splits: dict[str, Split] = {}
    for key, group in copies.items():
        if named := {split for photo in group for split in stated[photo]}:
            splits[key] = max(named, key=list(_NAMES).index)
        if len(named) > 1:
            text = "Photos listed in several splits were kept in one (test before val before train)"
            folder.note(text, f"{' = '.join(group)} in {splits[key]}")
    captioned = {key for photo, key in zip(photos, keys, strict=True) if photo.captions}
    unnamed = copies.keys() - splits.keys()
    if "train" in splits.values():  # then the dataset has said what to train on
        splits |= dict.fromkeys(unnamed, "unused")
    if others := [key for key in splits if splits[key] == "unused"]:
        fate = "are neither trained on nor scored" if "test" in splits.values() else "were held out as test"
        count = sum(len(copies[key]) for key in others)
        folder.note(f"Photos whose split is empty, or is not train, val or test ({count:,}), {fate}.")
        if "test" not in splits.values():
            splits |= dict.fromkeys(others, "test")
    lacking: list[Split] = [split for split in ("test", "val") if split not in splits.values()]
    unnamed = copies.keys() - splits.keys()
    if unnamed or len(lacking) == 1:
        dealt = deal(unnamed or {key for key in splits if splits[key] == "train"}, captioned, lacking)
        splits |= dealt
        counts = Counter(dealt[key] for key in keys if key in dealt)
        if unnamed:
            shares = ", ".join(f"{counts[split]:,} to {split}" for split in SPLITS if counts[split])
            folder.note(f"Photos without a split were divided at random: {shares}.")
        elif counts[lacking[0]]:
            folder.note(f"There was no {lacking[0]} split, so it got {counts[lacking[0]]:,} of the training photos.")
    return [splits[key] for key in keys]


def deal(keys: set[str], captioned: set[str], held_out: Sequence[Split]) -> dict[str, Split]:
    """Eight shares to train and one to each held-out split, which gets its share of the captions too."""
    groups = [keys & captioned, keys - captioned]
    if max(map(len, groups)) <= len(held_out):
        groups = [keys]
    dealt: dict[str, Split] = dict.fromkeys(keys, "train")
    for group in groups:
        if len(group) > len(held_out):
            share = max(1, round(len(group) / (8 + len(held_out))))
            dealt.update(zip(sorted(group), [s for s in held_out for _ in range(share)], strict=False))
    return dealt
