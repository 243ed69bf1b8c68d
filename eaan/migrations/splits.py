"""The splits that earlier releases dealt, so that their runs, results and studies find their photos again."""

import numpy as np

from eaan.data.assembly.splits import assign_splits, deal
from eaan.data.dataset import Photo, Split
from eaan.data.identity.looks import NEAR, decoded, near_pairs
from eaan.data.source.folder import Folder

Stated = dict[str, set[Split]]  # by photo id


def splits_of_format_1(photos: list[Photo], stated: Stated) -> tuple[Split, ...]:
    """Only files with equal bytes were copies."""
    splits: dict[str, Split] = {}
    for split in ("train", "val", "test"):
        splits |= {photo.digest: split for photo in photos if split in stated[photo.id]}
    captioned, present = {photo.digest for photo in photos if photo.captions}, set(splits.values())
    if unnamed := {photo.digest for photo in photos} - splits.keys():
        splits |= deal(unnamed, captioned, ["test", "val"])
    elif len(present) == 2 and "train" in present:
        train = {digest for digest in splits if splits[digest] == "train"}
        splits |= deal(train, captioned, ["val" if "test" in present else "test"])
    return tuple(splits[photo.digest] for photo in photos)


def splits_of_format_2(folder: Folder, photos: list[Photo], stated: Stated) -> tuple[Split, ...]:
    """Photos with near looks were copies, unconfirmed, and mirrored ones were not."""
    look_of = {photo.content: photo.look for photo in sorted(photos, key=lambda photo: photo.look)}
    leaders = _leaders(sorted(set(filter(None, look_of.values()))))
    least: dict[str, str] = {}
    keys = {content: least.setdefault(leaders.get(look_of[content], content), content) for content in sorted(look_of)}
    return tuple(assign_splits(folder.draft(), photos, [keys[photo.content] for photo in photos], stated))


def _leaders(looks: list[str]) -> dict[str, str]:
    """Each look with the first of its group. Two groups joined only if their first looks were alike too."""
    shapes, leaders = decoded(looks)[0], list(range(len(looks)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    for pair in sorted(near_pairs(looks, looks, turned=False)):
        first, second = sorted(map(leader, pair))
        if 1 - np.dot(shapes[first], shapes[second]) <= 4 * (1 - NEAR):
            leaders[second] = first
    return {look: looks[leader(index)] for index, look in enumerate(looks)}
