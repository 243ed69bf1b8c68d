"""Clicking the photo names what is there."""

import streamlit as st

from eaan.explanation import Explanation
from eaan.explore.examples import Pair
from eaan.explore.reading import quoted
from eaan.ui.common import answers, models
from eaan.ui.common.components import component
from eaan.ui.common.text import errors_shown, literal
from eaan.workspace.runs import Run

CLICKABLE = "clickable-photo"  # the key of the container that holds the photo


def _named(run: Run, pair: Pair, found: Explanation, x: float, y: float) -> str:
    phrases = ", ".join(f"**{literal(quoted(text))}**" for text in found.phrases_at(x, y))
    words = ", ".join(map(literal, models.model(run).name_place(pair.photo, x, y)))
    from_caption = f"There: {phrases}." if phrases else "No phrase of the caption is there."
    return f"{from_caption} From the vocabulary: **{words}**." if words else from_caption


@st.fragment  # a click redraws only this
@errors_shown()
def name_clicked_place(run: Run, pair: Pair) -> None:
    line = st.container(key="named-place")
    listen = component("photo_clicks", "attention/place.js")
    data = {"within": f".st-key-{CLICKABLE}", "pair": hash((run.digest, pair.photo_key, pair.caption))}
    place = listen(key="photo-clicks", data=data, on_place_change=lambda: None).place
    if place is None:
        line.caption("Click the photo to name what is there.")
        return
    x, y = (min(max(float(part), 0), 1) for part in place)
    line.markdown(_named(run, pair, answers.outlined(run, pair), x, y))
