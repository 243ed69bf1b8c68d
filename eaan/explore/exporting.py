"""A gallery as a table, for notebooks and other tools."""

import json
from contextlib import suppress
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from eaan.errors import EaanError, NotOurs
from eaan.explore.changes import Watcher
from eaan.explore.gallery import SPACES, Embedded, Space, find_gallery, open_embedded
from eaan.files import digest, file_digest, new_file, write_text
from eaan.home import workspace
from eaan.workspace.runs import find_run

_ADDED = (
    "path",
    "vector",
    "x",
    "y",
    "not_found",
    "phrases_checked",
    "fit",
    "doubtful",
    "likelier",
)  # by one export or another


def photo_rows(embedded: Embedded, rows: np.ndarray | slice) -> pd.DataFrame:
    """What is known of these photos, but for where they lie. A column of the user's never replaces one of ours."""
    gallery = embedded.gallery
    table = gallery.table.iloc[rows]
    found = table.reindex(columns=["id", "caption", "labels", "tags", "credit", "split"])
    found = found.astype({"split": "string"}).assign(match=embedded.match[rows])
    for name, column in gallery.own_columns.items():
        while name.casefold() in map(str.casefold, [*found, *_ADDED]):  # DuckDB, for one, ignores case
            name = f"own_{name}"
        found[name] = table[column]
    return found


def write_parquet(embedded: Embedded, out: Path, space: str | None = None, overwrite: bool = False) -> Space:
    """One row a photo, and which space its `vector`, `x` and `y` are in. It replaces an unchanged export."""
    space, gallery = cast(Space, space or embedded.fullest_space), embedded.gallery
    if space not in SPACES:
        raise EaanError(f"There is no space named {space}. Choose from {', '.join(SPACES)}.")
    if out.suffix.lower() != ".parquet" or out.is_dir():
        raise EaanError(f"An export is a file whose name ends in .parquet, and {out} is not one.")
    receipt = workspace() / ".exports" / digest(str(out.resolve()))  # holds the digest of the last export to `out`
    if out.exists() and receipt.exists() and receipt.read_text() == file_digest(out):
        overwrite = True
    if out.exists() and not overwrite:
        raise NotOurs(f"{out} is no earlier export, or has been changed. Choose another name, or ask to overwrite it.")
    if embedded.pending:
        raise EaanError(f"{embedded.pending:,} photos of the gallery {gallery.name} have not been embedded yet.")
    points, vectors = embedded.maps[space], embedded.vectors_of(space, slice(None))
    if (absent := np.isnan(points[:, 0])).all():
        raise EaanError(f"The gallery {gallery.name} has no captions, so it has only the space photo.")
    photos = photo_rows(embedded, slice(None)).assign(x=points[:, 0], y=points[:, 1])
    photos.insert(0, "path", [str(gallery.root / path) for path in gallery.table["path"]])
    table = pa.Table.from_pandas(photos, preserve_index=False)
    for name in ("labels", "tags"):  # a column of empty lists has no type of its own
        table = table.set_column(table.column_names.index(name), name, table[name].cast(pa.list_(pa.string())))
    starts = np.concatenate([[0], np.cumsum(~absent) * vectors.shape[1]])
    lists = pa.ListArray.from_arrays(pa.array(starts, pa.int32()), vectors[~absent].ravel(), mask=pa.array(absent))
    about = {"format": 1, "gallery": gallery.name, "run": embedded.run.name, "weights": embedded.run.digest}
    about |= {"space": space, "provisional": embedded.info.provisional}
    table = table.append_column("vector", lists)
    with new_file(out, overwrite) as temporary:
        parquet.write_table(
            table.replace_schema_metadata(table.schema.metadata | {"eaan": json.dumps(about)}), temporary
        )
    with suppress(OSError):  # without a receipt, the next export asks first
        write_text(receipt, file_digest(out))
    return space


def export(
    gallery: str, out: str | Path, run: str | Path = "default", space: Space | None = None, overwrite: bool = False
) -> Path:
    """Write a gallery's paths, captions, labels, own columns, match scores, vectors and coordinates as Parquet.

    `space` is "joint", "photo" or "text". By default it is "joint", or "photo" if some photos have no caption.
    """
    embedded, file = open_embedded(find_gallery(gallery), find_run(run)), Path(out).expanduser()
    if (changes := Watcher(embedded.gallery).changes()) and changes.outdates_results:
        raise EaanError(f"{changes.sentence} Embed it again first.")
    write_parquet(embedded, file, space, overwrite)
    return file
