"""`eaan embed`: a dataset becomes a gallery, with one run's vectors, indexes and maps.

Only what is missing is computed: a row keeps its vectors while its picture and first caption stay the same.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from rich.filesize import decimal
from safetensors import SafetensorError

from eaan.data.dataset import Dataset
from eaan.errors import DiskFull, EaanError
from eaan.explore import thumbnails
from eaan.explore.arrays import blank_arrays, read_arrays, write_arrays
from eaan.explore.changes import LAST_CHECK, LastCheck
from eaan.explore.embedding import Embedding, disk_needed
from eaan.explore.gallery import GALLERY, Gallery, GalleryInfo, NeedsEmbedding, open_gallery, own_folder
from eaan.explore.photo_table import details_of, photo_table, version_of
from eaan.explore.sources import table_with_pictures, updates
from eaan.files import claim, discard, free_bytes, replacing
from eaan.home import ASSETS
from eaan.manifest import Manifest
from eaan.progress import Progress, quiet
from eaan.workspace import registry
from eaan.workspace.runs import Run


def build_gallery(
    dataset: Dataset,
    source: Path,
    folder: Path,
    run: Run,
    progress: Progress = quiet,
    shipped: bool = False,
    moved: bool = False,
) -> Gallery:
    """Make or update the gallery in `folder`. With `moved`, it takes this source in place of its own.

    It can be searched from its first batch on. Only with `shipped` is anything written among the assets.
    """
    table = photo_table(dataset)
    where = [
        Path(os.path.relpath(path, folder)) if folder.is_relative_to(ASSETS) else path
        for path in (source.resolve(), dataset.root)
    ]
    version = version_of([photo.digest for photo in dataset.photos], table)
    info = GalleryInfo(source=where[0], root=where[1], version=version, photos=len(table), details=details_of(table))
    gallery = Gallery(folder, info)
    target = folder if shipped else own_folder(gallery)
    with claim(target, "gallery", names=[]):
        earlier = open_gallery(folder) if (folder / GALLERY).exists() else None
        if earlier and earlier.info.version != version:
            if target != folder:
                raise EaanError("The built-in gallery's photos have been changed. Embed them under another name.")
            if not (moved or updates(earlier, source, dataset)):
                raise EaanError(
                    f"The gallery {gallery.name} already shows {earlier.source}. Give this one another name."
                )
        lacking = set()
        if not registry.is_built_in(folder):
            lacking = set(table["picture"]) - thumbnails.stored_pictures(folder)
        require_disk(target, disk_needed(run, len(table), len(lacking)))
        if target == folder:
            if earlier:
                _carry_vectors(earlier, gallery, dataset, table)
            _publish(gallery, table)
        Embedding(gallery, dataset.photos, run, target, lacking, progress).complete()
    return gallery


def require_disk(folder: Path, needed: int) -> None:
    free = free_bytes(folder)
    if needed > free:
        raise DiskFull(
            f"The gallery needs about {decimal(needed)} in {folder}, where {decimal(free)} is free. "
            "Free some space, or set EAAN_HOME to a larger disk."
        )


def _carry_vectors(earlier: Gallery, gallery: Gallery, dataset: Dataset, table: pd.DataFrame) -> None:
    """Every run's vectors follow their pictures and captions into the new table."""
    same_version = earlier.info.version == gallery.info.version
    try:
        stored = table_with_pictures(earlier, dataset)
    except NeedsEmbedding:
        if not same_version:
            return
        stored = table.assign(later=[[]] * len(table))
    row_of = {key: row for row, key in enumerate(zip(stored["picture"], stored["caption"], strict=True))}
    found = np.array([row_of.get(key, -1) for key in zip(table["picture"], table["caption"], strict=True)])
    rows = np.flatnonzero(found >= 0)
    old_rows = found[rows]
    later = zip(table["later"].iloc[rows], stored["later"].iloc[old_rows], strict=True)
    recaptioned = rows[[new != list(old) for new, old in later]]
    if not len(rows) or (same_version and not len(recaptioned)):
        return
    for file in sorted(gallery.folder.glob(f"{earlier.info.version}-*.safetensors")):
        try:
            old, info = read_arrays(file)
        except (SafetensorError, EaanError):
            continue  # its run embeds the gallery again
        if len(old["match"]) == len(stored):
            arrays = blank_arrays(len(table), old["photo"].shape[1])
            for name, values in arrays.items():
                values[rows] = old[name][old_rows]
            arrays["later.fit"][recaptioned] = np.nan
            write_arrays(file.with_name(file.name.replace(earlier.info.version, gallery.info.version, 1)), arrays, info)


def _publish(gallery: Gallery, table: pd.DataFrame) -> None:
    with replacing(gallery.table_file) as temporary:
        table.to_parquet(temporary)
    if not registry.is_built_in(gallery.folder):
        LastCheck().write(gallery.folder / LAST_CHECK)  # the dataset may have been edited since it was read
    gallery.info.write(gallery.folder / GALLERY)  # last, so that a kill leaves the earlier gallery whole
    for file in Manifest(gallery.folder.resolve(), "gallery").files():
        if file.name not in (GALLERY, LAST_CHECK, *thumbnails.FILES) and not file.name.startswith(gallery.info.version):
            discard(file)
    thumbnails.keep_thumbnails(gallery.folder, table["picture"])
