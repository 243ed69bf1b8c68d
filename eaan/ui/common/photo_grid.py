"""A gallery's photos as a grid. It is one element, since a Streamlit button for each photo doubles a page's time."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import streamlit as st

from eaan.errors import EaanError
from eaan.explore.gallery import Gallery
from eaan.figures.markup import macro
from eaan.figures.overlay import jpeg_url
from eaan.ui.common import files
from eaan.ui.common.components import component
from eaan.ui.common.pair import open_in_attention
from eaan.ui.common.text import without_paths


class _Cell(NamedTuple):
    row: int
    source: str  # of its picture
    problem: str  # or why there is none
    score: float | None
    title: str
    note: str
    credit: str


def photo_grid(
    gallery: Gallery,
    hits: Sequence[tuple[int, float | None]],
    picture: Callable[[int], bytes] | None = None,
    more: Callable[[int], None] | None = None,
    smallest: int = 170,
    key: str = "",
    faded: bool = False,
    note: Callable[[int], str] | None = None,
    titles: Mapping[int, str] | None = None,
) -> None:
    """`picture` draws a row in place of its plain photo, `titles` replace the captions, and `note` adds a line.

    With a `key`, each photo has a button that opens it in Attention, and with `more` one that searches by it.
    """
    if not hits:
        return
    captions = {row: titles[row] if titles else gallery.table["caption"].iat[row] for row, _ in hits}
    cells = []
    for row, score in hits:
        try:
            source, problem = jpeg_url(picture(row)) if picture else files.thumbnail_url(gallery, row), ""
        except EaanError as error:
            source, problem = "", without_paths(str(error))
        title, credit = captions[row][:200] or gallery.table["id"].iat[row], gallery.table["credit"].iat[row]
        cells.append(_Cell(row, source, problem, score, title, note(row) if note else "", credit))
    key = key and f"grid-{key}-{gallery.info.version}"
    st.html(macro("page.html", "photo_grid")(cells, smallest, faded, key, bool(more)))
    if key:
        _listen(gallery, captions, key, more)


def _listen(gallery: Gallery, captions: dict[int, str], key: str, more: Callable[[int], None] | None) -> None:
    def search_by_it() -> None:
        row = st.session_state[key].get("similar")
        if more and row in captions:
            more(row)

    listen = component("grid_clicks", "common/photo_grid.js")
    opened = listen(key=key, data={"key": key}, on_open_change=lambda: None, on_similar_change=search_by_it).open
    if opened in captions:
        open_in_attention(gallery, opened, captions[opened])
