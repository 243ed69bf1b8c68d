"""Galleries as earlier releases wrote them. What they lack is left blank, and the next `eaan embed` fills it in."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eaan.files import Migration


def _without_cluster_names(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """They are now found on opening."""
    return {"weights": raw["weights"]}


def _unchanged(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """What changed was the table or the arrays, and not the JSON."""
    return raw


GALLERY_MIGRATIONS: dict[int, Migration] = {1: _unchanged, 2: _unchanged}
EMBEDDING_MIGRATIONS: dict[int, Migration] = {1: _without_cluster_names, 2: _unchanged}


def table_before_3(table: pd.DataFrame) -> pd.DataFrame:
    """It had no digests of the pictures, and no later captions."""
    return table.assign(picture="", later=[[]] * len(table))


def arrays_before_3(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Later captions were not scored, and format 1 put photos without a caption on the joint map."""
    match = arrays["match"]
    return arrays | {
        "map.joint": np.where(np.isnan(match)[:, None], np.float32(np.nan), arrays["map.joint"]),
        "later.fit": np.full(len(match), np.nan, np.float32),
        "later.place": np.zeros(len(match), np.int32),
    }
