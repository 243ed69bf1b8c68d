"""The file of one run's vectors for a gallery. Each array has a row for each row of the gallery's table.

joint, photo, text       (n, d) float16; zeros where a row has none
match                    (n,) of the first caption; NaN without one
map.SPACE                (n, 2); NaN where a row is not in that space, or has not been embedded yet
later.fit, later.place   (n,) the lowest cosine between the photo and a later caption, and which one that is
"""

from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from eaan.files import Stored, replacing
from eaan.migrations.galleries import EMBEDDING_MIGRATIONS, arrays_before_3

Arrays = dict[str, np.ndarray]
VECTORS = ("joint", "photo", "text")


class EmbeddingInfo(Stored):
    migrations = EMBEDDING_MIGRATIONS
    format: int = 3
    weights: str
    provisional: bool = False  # the maps are principal components, and UMAP's are still to come
    placed: int = 0  # photos that were put on the maps by their neighbours, after UMAP drew them


def blank_arrays(count: int, dim: int) -> Arrays:
    arrays: Arrays = {space: np.zeros((count, dim), np.float16) for space in VECTORS}
    arrays |= {f"map.{space}": np.full((count, 2), np.nan, np.float32) for space in VECTORS}
    arrays |= {name: np.full(count, np.nan, np.float32) for name in ("match", "later.fit")}
    return arrays | {"later.place": np.zeros(count, np.int32)}


def read_arrays(file: Path, vectors: bool = True) -> tuple[Arrays, EmbeddingInfo]:
    with safe_open(file, "np") as opened:
        info = EmbeddingInfo.parse((opened.metadata() or {}).get("info", ""), file)
        names = [name for name in opened.keys() if vectors or name not in VECTORS]  # noqa: SIM118
        arrays = {name: opened.get_tensor(name) for name in names}
    return (arrays if "later.fit" in arrays else arrays_before_3(arrays)), info


def write_arrays(file: Path, arrays: Arrays, info: EmbeddingInfo) -> None:
    with replacing(file) as temporary:
        save_file(arrays, temporary, {"info": info.model_dump_json()})
