"""The captions that fit their photos worst, a page at a time."""

import math
from functools import partial

import numpy as np
import streamlit as st

from eaan.errors import EaanError
from eaan.explore.gallery import Embedded
from eaan.explore.reading import quoted
from eaan.figures.maps import photos_csv
from eaan.ui.common import models
from eaan.ui.common.grid import labels_filter, origin_note, photo_grid

PAGE = 8
Missing = dict[int, list[str]]  # by row, the phrases that were not found


def _note(embedded: Embedded, missing: Missing, row: int) -> str:
    if row not in missing:
        caption = embedded.gallery.table["caption"].iat[row]
        try:
            phrases = models.model(embedded.run).explain(embedded.gallery.path(row), caption).phrases
        except EaanError:  # the card, or the top of the page, says why
            return ""
        missing[row] = [phrase.text for phrase in phrases if phrase.found is False]
    return f"Not found: {', '.join(map(quoted, missing[row]))}" if missing[row] else ""


def _csv(embedded: Embedded, rows: np.ndarray, missing: Missing) -> bytes:
    not_found = ["; ".join(missing.get(row, ())) for row in rows.tolist()]
    return photos_csv(embedded, rows, phrases_checked=np.isin(rows, list(missing)), not_found=not_found)


def show_worst(embedded: Embedded) -> None:
    gallery, can_tell = embedded.gallery, embedded.run.calibration.presence is not None
    missing: Missing = st.session_state.setdefault(f"not-found-{embedded.file.name}", {})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        labels = labels_filter(gallery)
        rows = embedded.worst_fits(labels)
        pages, key = max(1, math.ceil(len(rows) / PAGE)), f"worst-{embedded.file.name}-{labels}"
        page = st.pagination(pages, key=key, persist_state="session")
        st.download_button(
            f"Export all {len(rows):,}",
            partial(_csv, embedded, rows, missing),
            "worst-captions.csv",
            help="Worst first. Phrases are checked on the pages that you have opened.",
            on_click="ignore",
            icon=":material/download:",
        )
    phrases = (
        "Phrases that were not found are named." if can_tell else "This run cannot tell whether a phrase is in a photo."
    )
    st.caption(
        "The lowest match scores first: wrong captions, or things that the run does not know. "
        f"{phrases} {origin_note(gallery)}"
    )
    hits = [(int(row), float(embedded.match[row])) for row in rows[(page - 1) * PAGE : page * PAGE]]
    photo_grid(gallery, hits, smallest=190, key="worst", note=partial(_note, embedded, missing) if can_tell else None)
