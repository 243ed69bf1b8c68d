"""A folder for each class: `dog/1.jpg`, or `train/dog/1.jpg`."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from eaan.data.assembly.splits import split_folders
from eaan.data.dataset import Split

_ARCHIVE = re.compile(r"(?i)[^/]+\.(tar|tar\.gz|tgz|parquet)/")
_SHARD = re.compile(
    r"(?i)0\d+|\d{4,}|\d{4}([ _.-]\d\d)+|(?=.*\d)[0-9a-f-]{16,}"
    r"|(shard|part|partition|chunk|batch|images?|imgs?|data|folder|dir|fold)[ _=-]?\d+"
    r"|(sample|record|item|case|patient|study|scene|seq|sequence|video|clip|episode|doc|post)[ _=-]?\d+"
    r"|(?-i:[1-9]\d\d[A-Z_][A-Z_\d]{4})|\d{6}_[_a-z]|Photos from \d{4}"  # as cameras, phones and Takeout name them
)
_PICTURES = re.compile(r"(?i)(jpe?g|png)?_?(images?|imgs?)|jpe?gs?|pngs?|photos?|pictures?|frames|rgb|files|data")
_COMPANIONS = re.compile(r"(?i)masks?|depths?|labels?|annotations?|gt|ground_?truth|segmentations?(class|object)?")


def folder_labels(photos: list[str], documents: list[str], captioned: bool, asked: bool) -> dict[str, str]:
    """Each photo's folder, at the first depth where folders differ in more than their split, shard or record.

    `documents` are the files that are neither photos nor named after one.
    """
    documented = {Path(file).parent.name for file in documents}
    paths = {photo: _ARCHIVE.sub("", photo).split("/") for photo in photos}
    named = split_folders({name for path in paths.values() for name in path[:-1]})
    splits = {photo: _remove_split(path, named) for photo, path in paths.items()}
    for depth in range(max(map(len, paths.values()), default=1) - 1):
        contents = defaultdict(list)  # of each folder at this depth
        siblings = defaultdict(set)
        for photo, path in paths.items():
            if len(path) > depth + 1:
                contents[path[depth]].append("/".join(path[depth + 1 :]))
                siblings[splits[photo]].add(path[depth])
        # A split's only folder, such as `val/images`, is a class only if another split has it among others.
        classes = {name for names in siblings.values() if len(names) > 1 for name in names}
        classes = classes or {name for name in contents if not _PICTURES.fullmatch(name)}
        contents_of_classes = {name: contents[name] for name in classes}
        if len(classes) > 1 and (asked or _are_classes(contents_of_classes, documented, captioned)):
            found = {photo: [n for n in path[depth:-1] if n in classes] for photo, path in paths.items()}
            return {photo: names[0] for photo, names in found.items() if names}
    return {}


def _remove_split(path: list[str], named: dict[str, Split]) -> Split | None:
    """Only the first such folder goes, since `test/train` may hold the vehicle."""
    name = next((name for name in path[:-1] if name in named), None)
    if name is None:
        return None
    path.remove(name)
    return named[name]


def _are_classes(contents: dict[str, list[str]], documented: set[str], captioned: bool) -> bool:
    counts = Counter({name: len(files) for name, files in contents.items()})
    are_parts = all(_PICTURES.fullmatch(name) or _COMPANIONS.fullmatch(name) for name in contents)
    are_splits = 2 * len(split_folders(contents)) > len(contents)  # as in `train/train` and `test/test`
    return not (are_parts or are_splits or _are_records(contents, documented) or _are_shards(counts, captioned))


def _are_records(contents: dict[str, list[str]], documented: set[str]) -> bool:
    """True for one photo and a document in each, or photos named after their folder or their part, as `front.jpg`."""
    if all(len(files) == 1 and name in documented for name, files in contents.items()):
        return True
    stems = [(name, file.rpartition(".")[0]) for name, files in contents.items() for file in files]
    repeats = Counter(stem for _, stem in stems if re.fullmatch(r"\D{3,}", stem))
    return 2 * sum(stem == name or repeats[stem] > len(contents) / 2 for name, stem in stems) > len(stems)


def _are_shards(counts: Counter[str], captioned: bool) -> bool:
    """Without captions, `0` to `9` are rather classes, as of digits."""
    numbered = [name for name in counts if re.search(r"\d", name)]
    if all(name.isdecimal() for name in counts) and (captioned or any(map(_SHARD.fullmatch, counts))):
        return True
    hashed = all(re.fullmatch("[0-9a-f]{2,3}", name) for name in counts) and not "".join(counts).isdecimal()
    ids = len(numbered) == len(counts) > 2 and counts.total() < 2 * len(counts)
    return bool(numbered and hashed) or ids or 2 * sum(bool(_SHARD.fullmatch(name)) for name in counts) > len(counts)
