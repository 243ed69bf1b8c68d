"""`eaan embed`: a dataset becomes a gallery, with one run's vectors, indexes and maps."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import load_file, save_file

from eaan.data.dataset import Dataset
from eaan.data.description import saved_datasets
from eaan.errors import EaanError
from eaan.explore import index
from eaan.explore.changes import LAST_CHECK, LastCheck
from eaan.explore.gallery import (
    GALLERY,
    SPACES,
    Embedded,
    EmbeddingInfo,
    Gallery,
    GalleryInfo,
    NeedsEmbedding,
    Space,
    open_embedded,
    open_gallery,
    own_folder,
    vectors_name,
)
from eaan.explore.layout import FEWEST, NEIGHBOURS, principal_plane, umap_layout
from eaan.explore.photo_table import details_of, photo_table, version_of
from eaan.files import claim, discard, replacing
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

    It is published with a provisional layout, which UMAP's then replaces.
    Only with `shipped` is anything written among the assets.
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
            if _vectors_hold(earlier, dataset, table):
                _carry_vectors(earlier, gallery)
            elif not (moved or _is_update(earlier, gallery)):
                raise EaanError(
                    f"The gallery {gallery.name} already shows {earlier.source}. Give this one another name."
                )
        try:
            open_embedded(gallery, run)
        except NeedsEmbedding:
            _embed(dataset, run, target / vectors_name(gallery, run), progress)
        if target == folder:
            _publish(gallery, table)
        if (embedded := open_embedded(gallery, run)).info.provisional:
            _finish_maps(embedded, progress)
    return gallery


def _vectors_hold(earlier: Gallery, dataset: Dataset, table: pd.DataFrame) -> bool:
    """Vectors depend on each row's photo and caption, and not on its name, place, labels or credit."""
    try:
        stored = earlier.table
    except NeedsEmbedding:
        return False
    same_photos = version_of([photo.digest for photo in dataset.photos], stored) == earlier.info.version
    return same_photos and stored["caption"].tolist() == table["caption"].tolist()


def _carry_vectors(earlier: Gallery, gallery: Gallery) -> None:
    for file in gallery.folder.glob(f"{earlier.info.version}-*"):
        with replacing(file.with_name(file.name.replace(earlier.info.version, gallery.info.version, 1))) as temporary:
            shutil.copyfile(file, temporary)


def _is_update(earlier: Gallery, gallery: Gallery) -> bool:
    """The same source, or the same folder read as the dataset that was saved under the gallery's name."""
    saved = saved_datasets().get(gallery.name)
    return gallery.source == earlier.source or (gallery.source == saved and gallery.root == earlier.root)


def _publish(gallery: Gallery, table: pd.DataFrame) -> None:
    with replacing(gallery.table_file) as temporary:
        table.to_parquet(temporary)
    if not registry.is_built_in(gallery.folder):
        LastCheck().write(gallery.folder / LAST_CHECK)  # the dataset may have been edited since it was read
    gallery.info.write(gallery.folder / GALLERY)  # last, so that a kill leaves the earlier gallery whole
    for file in Manifest(gallery.folder.resolve(), "gallery").files():
        if file.name not in (GALLERY, LAST_CHECK) and not file.name.startswith(gallery.info.version):
            discard(file)


def _embed(dataset: Dataset, run: Run, file: Path, progress: Progress) -> None:
    from eaan.inference import embed_dataset  # a gallery that has only moved needs no torch

    vectors = embed_dataset(run, dataset.photos, progress)
    match = vectors.pop("match")
    captioned = ~np.isnan(match)
    arrays = {space: rows.astype(np.float16) for space, rows in vectors.items()}
    if not all(np.isfinite(rows).all() for rows in arrays.values()):
        raise EaanError(f"The run {run.name} gives vectors that are not finite, so they cannot be searched.")

    with replacing(file) as temporary:
        # The helper process reads the vectors from here. Photos without a caption must not crowd out joint neighbours.
        save_file(arrays | {"joint": np.where(captioned[:, None], arrays["joint"], 0)}, temporary)
        for done, space in enumerate(SPACES):
            progress("Indexing", done, len(SPACES))
            rows = np.arange(len(match)) if space == "photo" else np.flatnonzero(captioned)
            index.build_index(temporary, space, rows, [space])
            points = arrays[f"map.{space}"] = np.full((len(match), 2), np.nan, dtype=np.float32)
            if len(rows):
                points[rows] = principal_plane(vectors[space][rows])
            if index.index_file(temporary, space).exists():
                with replacing(index.index_file(file, space)) as index_temporary:
                    index.index_file(temporary, space).replace(index_temporary)
        info = EmbeddingInfo(weights=run.digest, provisional=len(match) >= FEWEST)
        save_file(arrays | {"match": match}, temporary, {"info": info.model_dump_json()})
    progress("Indexing", len(SPACES), len(SPACES))


def _finish_maps(embedded: Embedded, progress: Progress) -> None:
    arrays = load_file(embedded.file)
    for done, space in enumerate(SPACES):
        progress("Drawing maps", done, len(SPACES))
        if len(rows := np.flatnonzero(~np.isnan(embedded.maps[space][:, 0]))) >= FEWEST:
            vectors = arrays[space][rows].astype(np.float32)
            arrays[f"map.{space}"][rows] = umap_layout(vectors, *_neighbours(embedded, space, vectors, rows))
    with replacing(embedded.file) as temporary:
        save_file(arrays, temporary, {"info": EmbeddingInfo(weights=embedded.run.digest).model_dump_json()})
    progress("Drawing maps", len(SPACES), len(SPACES))


def _neighbours(
    embedded: Embedded, space: Space, vectors: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `rows`' nearest among them, as UMAP takes them: -1 where there is none."""
    place = np.full(len(embedded.match), -1)
    place[rows] = np.arange(len(rows))
    # A stored index holds zeros for the other rows, and a filter would make it scan every list.
    allowed = None if index.index_file(embedded.file, space).exists() else place >= 0
    neighbours, cosines = np.full((len(rows), NEIGHBOURS), -1), np.full((len(rows), NEIGHBOURS), -np.inf)
    for row, (found, scores) in enumerate(index.search(embedded.file, space, vectors, NEIGHBOURS, allowed)):
        kept = place[found] >= 0
        neighbours[row, : kept.sum()], cosines[row, : kept.sum()] = place[found][kept], scores[kept]
    return neighbours, cosines
