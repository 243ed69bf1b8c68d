"""The captions and labels that fit their photos worst, a page at a time."""

import math
from functools import lru_cache, partial

import pandas as pd
import streamlit as st

from eaan.errors import EaanError
from eaan.explore import misfits
from eaan.explore.gallery import Embedded, can_compare
from eaan.explore.reading import quoted
from eaan.figures.maps import photos_csv
from eaan.ui.common import models, url
from eaan.ui.common.gallery import is_settled, labels_filter, offer_job, origin_note
from eaan.ui.common.photo_grid import photo_grid

PAGE = 8
CAPTIONS, LABELS = "Captions", "Labels"
Missing = dict[int, list[str]]  # by row, the phrases that were not found


@lru_cache(maxsize=4)
def _worst(embedded: Embedded, kind: str) -> pd.DataFrame:
    return misfits.worst_labels(embedded) if kind == LABELS else misfits.worst_captions(embedded)


def _not_found(embedded: Embedded, missing: Missing, row: int, caption: str) -> str:
    if embedded.run.calibration.presence is None:
        return ""
    if row not in missing:
        try:
            phrases = models.model(embedded.run).explain(embedded.gallery.path(row), caption).phrases
        except EaanError:  # the card, or the top of the page, says why
            return ""
        missing[row] = [phrase.text for phrase in phrases if phrase.found is False]
    return f"Not found: {', '.join(map(quoted, missing[row]))}" if missing[row] else ""


def _caption_note(embedded: Embedded, worst: pd.DataFrame, missing: Missing, row: int) -> str:
    caption = worst["doubtful"][row]
    later = "" if caption == embedded.gallery.table["caption"].iat[row] else "A later caption of this photo."
    return f"{later} {_not_found(embedded, missing, row, caption)}".strip()


def _label_note(worst: pd.DataFrame, row: int) -> str:
    likelier = worst["likelier"][row]
    return f"Looks more like {quoted(likelier)}" if likelier else ""


def _csv(embedded: Embedded, worst: pd.DataFrame, missing: Missing | None) -> bytes:
    if missing is not None:
        not_found = ["; ".join(missing.get(row, ())) for row in worst.index]
        worst = worst.assign(phrases_checked=worst.index.isin(list(missing)), not_found=not_found)
    return photos_csv(embedded, worst.index.to_numpy(), **dict(worst.items()))


def _explain(embedded: Embedded, kind: str) -> None:
    gallery, run = embedded.gallery, embedded.run
    if kind == LABELS:
        st.caption(
            "Each photo's labels against what the gallery's other photos predict for it: below 0, another label fits "
            f"better. A label needs {misfits.FEWEST_PHOTOS} photos to be checked. {origin_note(gallery)}"
        )
        return
    has_cosines, can_tell = can_compare(run, "photo", "text"), run.calibration.presence is not None
    order = "Each photo's worst caption, by its cosine" if has_cosines else "First captions, by their match score"
    phrases = (
        "Phrases that were not found are named." if can_tell else "This run cannot tell whether a phrase is in a photo."
    )
    st.caption(f"{order}: wrong captions, or things that the run does not know. {phrases} {origin_note(gallery)}")
    if has_cosines and (not gallery.knows_pictures or misfits.unchecked_later_captions(embedded)):
        st.caption("Later captions have not been checked with this run. That encodes no photo.")
        if is_settled(embedded):
            offer_job("Check later captions", gallery, run)


def show_worst(embedded: Embedded) -> None:
    gallery = embedded.gallery
    kinds = [kind for kind, offered in ((CAPTIONS, embedded.captioned.any()), (LABELS, gallery.labels)) if offered]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.segmented_control("Check", kinds, required=True, key=url.linked("check", kinds)) or kinds[0]
        labels = labels_filter(gallery)
        worst = _worst(embedded, kind)
        worst = worst[gallery.with_labels(labels)[worst.index.to_numpy(int)]]
        missing: Missing = st.session_state.setdefault(f"not-found-{embedded.file.name}", {})
        pages, key = max(1, math.ceil(len(worst) / PAGE)), f"worst-{embedded.file.name}-{kind}-{labels}"
        page = st.pagination(pages, key=key, persist_state="session")
        st.download_button(
            f"Export all {len(worst):,}",
            partial(_csv, embedded, worst, missing if kind == CAPTIONS else None),
            f"worst-{kind.lower()}.csv",
            help="Worst first. Phrases are checked on the pages that you have opened.",
            on_click="ignore",
            icon=":material/download:",
        )
    _explain(embedded, kind)
    shown = worst[(page - 1) * PAGE : page * PAGE]
    note = partial(_label_note, shown) if kind == LABELS else partial(_caption_note, embedded, shown, missing)
    hits = list(zip(shown.index.tolist(), shown["fit"].tolist(), strict=True))
    photo_grid(gallery, hits, smallest=190, key="worst", note=note, titles=shown["doubtful"].to_dict())
