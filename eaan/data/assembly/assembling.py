"""Checking the photos that entries name, and putting the dataset together."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from eaan.data.assembly.boxes import phrases_of
from eaan.data.assembly.described import described
from eaan.data.assembly.duplicates import group_copies
from eaan.data.assembly.entries import Entry
from eaan.data.assembly.folder_labels import folder_labels
from eaan.data.assembly.inspection import Facts, inspect
from eaan.data.assembly.paper_filter import paper_filter
from eaan.data.assembly.splits import assign_splits, listed_splits, stated_splits
from eaan.data.captions import clean_caption
from eaan.data.dataset import Cells, Dataset, Photo, Skipped
from eaan.data.formats import unsupported
from eaan.data.identity.published import own_numbers
from eaan.data.source.folder import Folder, Unfit
from eaan.data.source.names import some
from eaan.errors import EaanError
from eaan.migrations.splits import splits_of_format_1, splits_of_format_2
from eaan.progress import Progress

_NO_TEXT = re.compile(r"(?i).*\.(mp3|wav|py|sh|ya?ml)")
Located = dict[str, list[Entry]]  # by photo id


def photos_of(folder: Folder, located: Located, progress: Progress) -> list[Photo]:
    """The photos that open."""
    photos, embedded = [], {}
    for (photo, group), facts in zip(located.items(), inspect(list(map(folder.path, located)), progress), strict=True):
        if isinstance(facts, str):
            for where in dict.fromkeys(entry.where for entry in group):
                folder.skip(where, facts)
        else:
            photos.append(_photo(folder, photo, group, facts))
            embedded[photo] = facts.metadata
    for photo in folder.photos:
        if photo not in located:
            folder.skip(photo, "No row or annotation names this photo.")
    return described(folder, photos, embedded) if folder.options.seeks_captions else photos


def labelled_by_folder(folder: Folder, photos: list[Photo]) -> list[Photo]:
    captioned = any(photo.captions for photo in photos)
    documents = [file for file in folder.others if file not in folder.owners]
    labels = folder_labels([photo.id for photo in photos], documents, captioned, folder.options.layout == "classes")
    if labels:
        folder.note("The names of the folders were taken as labels", *labels.values())
    return [replace(p, labels=(clean_caption(labels[p.id]),)) if p.id in labels else p for p in photos]


def assemble(
    folder: Folder, name: str, layout: str, photos: list[Photo], located: Located, progress: Progress
) -> Dataset:
    if folder.options.paper_filter:
        photos = paper_filter(folder, photos)
    stated = stated_splits(folder, {p.id: {entry.split for entry in located[p.id] if entry.split} for p in photos})
    earlier = [splits_of_format_1(photos, stated)]
    if not any(stated.values()) and len(set().union(*(lists := listed_splits(folder)).values())) > 1:
        stated = {photo: lists.get(photo, set()) for photo in stated}
    grouped, copy_keys = group_copies(folder, photos, progress)
    if grouped != photos or copy_keys != [photo.content for photo in photos]:  # some photos look alike
        earlier.append(splits_of_format_2(folder, photos, stated))
    keys = dict(zip((photo.id for photo in photos), copy_keys, strict=True))
    own = own_numbers(keys, "flickr" in f"{layout}/{folder.root.name}/{photos[0].id}".lower() or layout == "snap")
    splits = assign_splits(folder, photos, copy_keys, stated)
    photos = [replace(p, split=split, own_number=p.id in own) for p, split in zip(grouped, splits, strict=True)]
    if duplicates := _groups((key, photo) for photo, key in keys.items()):
        folder.note("Copies and near copies of a photo were kept in one split", *map(" = ".join, duplicates))
    labels = _unique(label for photo in photos for label in photo.labels)
    for spellings in _groups((label.casefold(), label) for label in labels):
        folder.note("Labels that differ only in letter case were kept apart", " / ".join(spellings))
    unread = _report_unread(folder, any(photo.captions for photo in photos), has_classes=len(labels) > 1)
    skipped = tuple(dict.fromkeys(folder.skipped))
    return Dataset(name, folder.root, layout, tuple(photos), skipped, duplicates, folder.notes, unread, tuple(earlier))


def _photo(folder: Folder, photo: str, group: list[Entry], facts: Facts) -> Photo:
    boxed = (phrase for e in group if e.objects for phrase in phrases_of(folder, e.where, e.objects, facts))
    return Photo(
        photo,
        folder.path(photo),
        facts.digest,
        "train",  # until `assign_splits`
        captions=tuple(text for e in group for text in _clean(folder, e, e.captions)),
        labels=_unique(text for e in group for text in _clean(folder, e, e.labels)),
        tags=_unique(text for e in group for text in _clean(folder, e, e.tags)),
        phrases=(*(phrase for e in group for phrase in e.phrases), *boxed),
        credit="; ".join(_unique(text for e in group for text in _clean(folder, e, [e.credit]))),
        content=facts.content,
        picture=facts.picture,
        look=facts.look,
        columns=_columns(group),
    )


def _columns(group: list[Entry]) -> Cells:
    """Where several rows name a photo, each column has its first value."""
    first = group[0].columns
    if len(group) == 1 or (None not in first.values and all(e.columns.headers == first.headers for e in group)):
        return first
    merged = {header: value for entry in reversed(group) for header, value in entry.columns.filled().items()}
    return Cells(tuple(merged), tuple(merged.values()))


def _report_unread(folder: Folder, captioned: bool, has_classes: bool) -> tuple[Skipped, ...]:
    """Name the files that were not read, and say that captions are missing only if none of them could hold any."""
    files = [file for file in folder.others if file not in folder.read and not folder.is_plain_document(file)]
    kinds = {file: kind for file in files if (kind := unsupported(file))}
    for file, kind in kinds.items():
        folder.note(f"Files in an unsupported format ({kind.name}) were not read", file)
        folder.failures[file] = Unfit(kind.refusal(file))
    errors = {file: folder.failures.get(file, Unfit("It is no part of the layout that was read.")) for file in files}
    unread = tuple(Skipped(file, getattr(error, "problem", str(error))) for file, error in errors.items())
    broken = [skip for skip in unread if not isinstance(errors[skip.where], Unfit)][:3]
    for skip in broken:
        folder.note(f"{skip.where} was not read. {skip.reason}")
    if others := [skip.where for skip in unread if skip not in broken and skip.where not in kinds]:
        folder.note("Files that were not read", *others)
    places = [f"{' or '.join(map(repr, fields[:8]))} of {file}" for file, fields in folder.unused_text.items()]
    places += [file for file in files if (kinds[file].holds_text if file in kinds else not _NO_TEXT.fullmatch(file))]
    use = "Training uses the class names as text." if has_classes else "The photos can only be mapped and searched."
    if not captioned and places:
        folder.note(f"No caption was read. {use} Captions may be in {some(places)}.")
    elif not captioned:
        folder.note(f"No photo has a caption. {use}")
    return unread


def _clean(folder: Folder, entry: Entry, texts: list[str]) -> list[str]:
    cleaned = []
    for text in filter(None, texts):
        try:
            cleaned.append(clean_caption(text))
        except EaanError as error:
            folder.skip(entry.where, f"{error} The photo was kept without it.")
    return list(filter(None, cleaned))


def _unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _groups(pairs: Iterable[tuple[str, str]]) -> tuple[tuple[str, ...], ...]:
    """The values that share their key with another."""
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return tuple(tuple(group) for group in groups.values() if len(group) > 1)
