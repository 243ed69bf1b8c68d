"""Grouping a dataset's copies: found by their looks, and confirmed in detail."""

from dataclasses import replace

from eaan.data.dataset import Photo
from eaan.data.identity.copies import originals
from eaan.data.identity.looks import lookalikes
from eaan.data.source.folder import Folder
from eaan.data.source.memo import recall, remember
from eaan.files import digest
from eaan.progress import Progress


def group_copies(folder: Folder, photos: list[Photo], progress: Progress) -> tuple[list[Photo], list[str]]:
    """The photos, and for each the least content digest among its copies.

    A look that different photos share identifies none of them, in this dataset or another, so they lose it.
    """
    by_content = {photo.content: photo for photo in sorted(photos, key=lambda photo: (photo.look, photo.picture))}
    distinct = [by_content[content] for content in sorted(by_content) if by_content[content].look]
    groups = [[distinct[index] for index in group] for group in lookalikes([photo.look for photo in distinct])]
    keys: dict[str, str] = {}
    ambiguous: set[str] = set()
    for group, found in zip(groups, _originals(groups, progress), strict=True):
        least: dict[int, str] = {}
        for photo, original in zip(group, found, strict=True):
            keys[photo.content] = least.setdefault(original, photo.content)
        if len(least) > 1:
            ambiguous.update(photo.content for photo in group)
    if alike := [photo.id for photo in photos if photo.content in ambiguous]:
        folder.note("Photos that look alike but differ in detail were kept apart", *alike)
    photos = [replace(photo, look="") if photo.content in ambiguous else photo for photo in photos]
    return photos, [keys.get(photo.content, photo.content) for photo in photos]


def _originals(groups: list[list[Photo]], progress: Progress) -> list[list[int]]:
    names = [digest([photo.picture for photo in group]) for group in groups]
    known = recall(names)
    new = {name: group for name, group in zip(names, groups, strict=True) if name not in known}
    done, total = 0, sum(map(len, new.values()))
    try:
        for name, group in new.items():
            found = [0] * len(group)
            for index, original in originals([photo.path for photo in group]):
                found[index] = original
                done += 1
                progress("Comparing photos that look alike", done, total)
            known[name] = found
    finally:  # an interrupted check keeps its work
        remember({name: known[name] for name in new if name in known})
    return [known[name] for name in names]
