"""A Parquet file's rows, a few at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from eaan.data.source.text import require_readable_size
from eaan.errors import EaanError

MAX_ROWS = 2_000_000
_PHOTO_COLUMN = re.compile(r"bytes|image|img|photo|jpe?g|png|webp|data|content", re.IGNORECASE)


def holds_photos(path: Path) -> bool:
    with suppress(EaanError), _opened(path) as file:
        binary = (c.path for c in file.schema if c.physical_type == "BYTE_ARRAY" and c.logical_type.type == "NONE")
        return any(map(_PHOTO_COLUMN.search, binary))
    return False


def is_export(path: Path) -> bool:
    """True for a gallery that `eaan export` wrote."""
    with suppress(EaanError), _opened(path) as file:
        return {"path", "vector", "x", "y"} <= set(file.schema_arrow.names)
    return False


def rows(path: Path, with_photos: bool = False) -> Iterator[dict[str, Any]]:
    """Without columns of vectors."""
    with _opened(path) as file:
        about, schema = file.metadata, file.schema_arrow
        if about.num_rows > MAX_ROWS:
            raise EaanError(f"{path.name} has {about.num_rows:,} rows; the limit is {MAX_ROWS:,}.")
        columns = [c.name for c in schema if not re.fullmatch(r"\w*list<\w+: (\w*float|double)>.*", str(c.type))]
        size = 0
        for batch in file.iter_batches(8 if with_photos else 512, columns=columns, use_threads=False):
            if not with_photos:  # the file's own sizes hide what repeats
                require_readable_size(path, size := size + batch.nbytes)
            yield from batch.to_pylist()


def class_names(path: Path) -> dict[str, dict[int, str]]:
    """The model hub's `ClassLabel` columns, nested ones by their path, each with its names by number."""
    with suppress(KeyError, ValueError, TypeError, RecursionError), _opened(path) as file:
        return dict(_class_features(json.loads((file.schema_arrow.metadata or {})[b"huggingface"])["info"]["features"]))
    return {}


def _class_features(feature: Any, column: str = "") -> Iterator[tuple[str, dict[int, str]]]:
    if isinstance(feature, list):
        for item in feature:
            yield from _class_features(item, column)
    elif not isinstance(feature, dict):
        return
    elif feature.get("_type") == "ClassLabel":
        yield column, dict(enumerate(map(str, feature["names"])))
    elif "_type" in feature:  # a list, or a plain value
        yield from _class_features(feature.get("feature"), column)
    else:
        for name, inner in feature.items():
            yield from _class_features(inner, f"{column}.{name}" if column else name)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pyarrow.parquet  # slow to import, and rarely needed

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:  # not whole row groups
            yield file
    except (pyarrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
        raise EaanError(f"{path.name} could not be read as Parquet: {error} Export it again.") from None
