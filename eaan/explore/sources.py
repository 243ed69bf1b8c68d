"""A gallery's dataset: which one a command means, whether another has the same photos, and following a move."""

from contextlib import suppress
from pathlib import Path, PurePosixPath

import pandas as pd

from eaan.data.dataset import Dataset
from eaan.data.description import open_description, saved_datasets
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.explore.gallery import BUILT_IN, GALLERY, Gallery, NeedsEmbedding, list_galleries, open_gallery
from eaan.explore.photo_table import version_of
from eaan.progress import Progress
from eaan.workspace import registry
from eaan.workspace.datasets import find_dataset, source_of


def gallery_target(data: str, name: str | None = None) -> tuple[Path, Path]:
    """What to read and which folder to write: for a saved dataset, else for a path, else for a gallery's name."""
    galleries = list_galleries()
    if name is None and data not in saved_datasets():
        folder = Path(data).expanduser().resolve() if Path(data).exists() or data not in galleries else galleries[data]
        if (folder / GALLERY).is_file() and folder in galleries.values():
            return open_gallery(folder).source, folder
    source = find_dataset(data).resolve()
    default = (
        source.name.removesuffix(".eaan.json")
        if source.is_dir() or source.name.endswith(".eaan.json")
        else source.parent.name
    )
    folder = registry.folder_for("galleries", name or default)
    if folder.name == BUILT_IN:
        raise EaanError(f"The name {BUILT_IN} is taken. Give the gallery another name.")
    return source, folder


def table_with_pictures(gallery: Gallery, dataset: Dataset) -> pd.DataFrame:
    """The gallery's table. One without pictures' digests gets the dataset's, if its version proves the files equal."""
    table = gallery.table
    if gallery.knows_pictures:
        return table
    by_id = {photo.id: photo for photo in dataset.photos}
    for photos in ([by_id[name] for name in table["id"] if name in by_id], dataset.photos):
        if version_of([photo.digest for photo in photos], table) == gallery.info.version:
            return table.assign(picture=[photo.picture for photo in photos])
    return table


def updates(gallery: Gallery, source: Path, dataset: Dataset) -> bool:
    """Whether this is the gallery's own folder or table, or at least half of the photos of each are the other's."""
    if source_of(gallery.source) == source_of(source):
        return True
    with suppress(NeedsEmbedding):
        table = table_with_pictures(gallery, dataset)
        same = table["picture"].isin([photo.picture for photo in dataset.photos])
        if gallery.root == dataset.root:
            same |= table["id"].isin([photo.id for photo in dataset.photos])
        return bool(2 * same.sum() >= max(len(table), len(dataset.photos)))
    return gallery.root == dataset.root


def follow_move(gallery: Gallery, place: Path, progress: Progress) -> Path:
    """The gallery's source, now that its folder or its table is at `place`. A saved dataset follows too."""
    description = open_description(gallery.source) if gallery.source.exists() else None
    if description and gallery.source not in saved_datasets().values():
        raise EaanError(f"{gallery.source} says where the photos are. Change the path in it, then update the gallery.")
    old, new = (description.path.resolve() if description else gallery.source), place.expanduser().resolve()
    if old.is_relative_to(gallery.root) and (table := new / old.relative_to(gallery.root)).is_file():
        new = table
    dataset = read_dataset(new, description.options if description else None, progress)
    names = {PurePosixPath(name).name for name in gallery.table["id"]}
    shared = len(names & {PurePosixPath(photo.id).name for photo in dataset.photos})
    if 2 * shared < len(names):
        raise EaanError(f"{new} holds only {shared:,} of the gallery's {len(names):,} photos. Nothing was changed.")
    if description is None:
        return new
    description.model_copy(update={"path": new}).write(gallery.source)
    return gallery.source
