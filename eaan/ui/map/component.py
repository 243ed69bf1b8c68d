"""The map in the browser.

It gets every point once, and then draws, zooms, selects and pages by itself. It asks only for the photos that it is
about to show, and each request reruns this fragment alone. Exports are asked for in the same way, since
such a rerun would withdraw the file of a `st.download_button` that had just been pressed.
"""

import base64
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import streamlit as st
from pydantic import BaseModel, Field, NonNegativeInt

from eaan.errors import EaanError
from eaan.explore.clusters import Cluster
from eaan.explore.gallery import Embedded
from eaan.figures.maps import Colouring, photos_csv
from eaan.files import digest
from eaan.ui.common import files
from eaan.ui.common.components import component
from eaan.ui.common.pair import open_in_attention
from eaan.ui.common.text import errors_shown, without_paths

_DECODERS = ThreadPoolExecutor(4, "thumbnails")


@dataclass(frozen=True, eq=False)
class Scene:
    embedded: Embedded
    rows: np.ndarray  # (n,), of the gallery
    points: np.ndarray  # (n, 2)
    colouring: Colouring
    names: list[Cluster]
    captions: np.ndarray | None = None  # (n, 2): points that are joined to `points` by lines
    bounds: tuple[float, float, float, float] | None = None  # left, bottom, right and top; by default the points'

    @cached_property
    def packed(self) -> dict[str, Any]:
        points = _packed(self.points, "<f4")
        return {
            "layout": digest(points),  # the zoom holds while this does
            "points": points,
            "rows": _packed(self.rows, "<u4"),
            "codes": _packed(self.colouring.codes[self.rows], "u1"),
            "captions": None if self.captions is None else _packed(self.captions, "<f4"),
            "colours": self.colouring.colours,
            "legend": [name[:200] for name in self.colouring.names],
            "ends": self.colouring.ends,
            "names": self.names,
            "bounds": self.bounds,
        }

    @cached_property
    def key(self) -> str:
        return digest(self.packed)


class _Request(BaseModel):
    scene: str = ""  # the key of the one that the browser holds
    photos: list[NonNegativeInt] = Field([], max_length=64)
    export: str | None = None  # the selection: a bit for each row of the gallery, in base64


def _packed(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _photo(embedded: Embedded, row: int) -> dict[str, Any]:
    record, match = embedded.gallery.table.iloc[row], float(embedded.match[row])
    photo = {
        "row": row,
        "caption": record["caption"][:400] or record["id"],
        "credit": record["credit"][:200],
        "match": "" if np.isnan(match) else f"{match:.2f}",
    }
    try:
        return photo | {"url": files.thumbnail_url(embedded.gallery, row)}
    except EaanError as error:
        return photo | {"problem": without_paths(str(error))}


@st.fragment
@errors_shown()
def photo_map(scene: Scene, beside: dict[str, Any], key: str) -> None:
    """`beside` fills the side of the map while nothing is selected: see `Panel` in panel.js."""
    embedded, gallery = scene.embedded, scene.embedded.gallery
    request = _Request.model_validate(st.session_state.get(key, {}).get("request") or {})
    wanted = [row for row in request.photos if row < gallery.info.photos]
    mount = component("photo_map", "map/map.html", "map/map.css", "map/drawing.js", "map/panel.js", "map/map.js")
    data = {
        "gallery": gallery.info.version,
        "weights": embedded.run.digest,
        "count": gallery.info.photos,
        "key": scene.key,
        "scene": None if request.scene == scene.key else scene.packed,
        "photos": list(_DECODERS.map(partial(_photo, embedded), wanted)),
        "beside": beside,
        "csv": None if request.export is None else _csv(scene, request.export),
    }
    events = mount(key=key, data=data, on_request_change=lambda: None, on_open_change=lambda: None)
    if events.open is not None:
        open_in_attention(gallery, events.open)


def _csv(scene: Scene, selection: str) -> str:
    """The scene's selected photos, or all of them."""
    bits = np.frombuffer(base64.b64decode(selection), np.uint8)
    kept = np.unpackbits(bits, count=scene.embedded.gallery.info.photos, bitorder="little")[scene.rows].astype(bool)
    kept = kept if kept.any() else ~kept
    x, y = scene.points[kept].T
    return photos_csv(scene.embedded, scene.rows[kept], x=x, y=y).decode()
