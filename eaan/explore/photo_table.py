"""A gallery's table of photos, and the version that ties stored vectors to it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from eaan.data.dataset import Dataset
from eaan.files import digest

CORE = ["id", "path", "caption", "labels", "tags", "credit"]  # the columns that a gallery's version covers
OWN = "own:"  # before the name of each column of the user's, so that none clashes with ours
_NUMBER = r"-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_NO_NUMBER = ["NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "None"]


def photo_table(dataset: Dataset) -> pd.DataFrame:
    """A path starts from the dataset's root, unless the photo lies elsewhere."""
    root = dataset.root
    table = pd.DataFrame(
        {
            "id": photo.id,
            "path": (photo.path.relative_to(root) if photo.path.is_relative_to(root) else photo.path).as_posix(),
            "caption": photo.captions[0] if photo.captions else "",
            "labels": list(photo.labels),
            "tags": list(photo.tags),
            "credit": photo.credit,
            "split": photo.split,
            "picture": photo.picture,
            "later": list(photo.captions[1:]),
        }
        for photo in dataset.photos
    )
    own = pd.DataFrame([photo.columns.filled() for photo in dataset.photos], index=table.index, dtype=object)
    return table.join(pd.DataFrame({f"{OWN}{name}": _typed(own[name]) for name in own}, index=table.index))


def _typed(cells: pd.Series) -> pd.Series:
    """Numbers if all are, and else text. Digits that a number would change, as in 007 or a long id, are text."""
    texts = cells.astype("string")
    filled = texts.dropna()
    numbers = filled[~filled.isin(_NO_NUMBER)]
    if len(numbers) and numbers.str.fullmatch(_NUMBER).all():
        return pd.to_numeric(numbers, dtype_backend="numpy_nullable").reindex(texts.index)
    return texts


def plain_rows(table: pd.DataFrame) -> list[list]:
    """Equal before and after a trip through Parquet, which turns lists into arrays."""
    return [[cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in row] for row in table.to_numpy()]


def version_of(photo_digests: Sequence[str], table: pd.DataFrame) -> str:
    return digest([list(photo_digests), plain_rows(table[CORE])])[:12]


def details_of(table: pd.DataFrame) -> str:
    """A digest of the splits and the user's columns, on which no vector depends."""
    names = [name for name in table if name == "split" or name.startswith(OWN)]
    return digest({name: table[name].astype("string").fillna("").tolist() for name in names})
