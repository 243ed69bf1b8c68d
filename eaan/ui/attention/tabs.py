"""The Attention page's toolbar, and its tabs that compare two captions and check a map."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.explore import probing
from eaan.explore.examples import Pair, examples
from eaan.explore.reading import better_caption
from eaan.figures.overlay import OPACITY
from eaan.figures.panel import Panel
from eaan.figures.robustness import faithfulness_chart
from eaan.ui.common import models
from eaan.ui.common.pair_view import show_pair
from eaan.ui.common.workarounds import download_button
from eaan.workspace.runs import Run

_BESIDE_TABS = """<style>@media (min-width: 1200px) {
.st-key-toolbar { margin-bottom: -3.9rem; min-height: 2.5rem; position: relative; z-index: 1; pointer-events: none; }
.st-key-toolbar > * { pointer-events: auto; }
}</style>"""


def toolbar() -> tuple[DeltaGenerator, float]:
    """A row above the tabs, and the opacity chosen in it. No caption moves it, so a click after typing still lands."""
    st.html(_BESIDE_TABS)
    row = st.container(key="toolbar", horizontal=True, horizontal_alignment="right", vertical_alignment="center")
    opacity = row.popover("Opacity", type="tertiary", icon=":material/opacity:").slider(
        "Opacity", 0.0, 1.0, OPACITY, 0.05, key="opacity", label_visibility="collapsed", persist_state="session"
    )
    return row, opacity


def download_figure(run: Run, panels: Sequence[Panel | None]) -> None:
    shown = [one for one in panels if one]

    def figure() -> bytes:
        from eaan.figures.figure import figure_png

        return figure_png(run, shown)

    download_button(
        "Download the figure", figure, "attention.png", "image/png", key="figure", type="tertiary", disabled=not shown
    )


def compare_captions(run: Run, pair: Pair, opacity: float) -> list[Panel | None]:
    """The pair's caption beside another. An example comes with one that names something absent."""
    wrong = examples()[pair.example].wrong_caption if pair.example else ""
    defaults = {"First": pair, "Second": replace(pair, caption=wrong, model_labelled=bool(wrong))}
    better, panels = st.container(key="better-caption", height=28, border=False), []
    for (which, default), column in zip(defaults.items(), st.columns(2, gap="medium"), strict=True):
        key = f"{which}-caption-{hash((pair.photo_key, default.caption))}"
        typed = default.captioned(
            column.text_input(f"{which} caption", default.caption, key=key, persist_state="session")
        )
        if typed.caption:
            panels.append(show_pair(run, typed, column, column, which, 260, opacity))
        else:
            column.caption(f"Type a {which.lower()} caption to compare, then press Enter.")
    readings = [shown.score.reading for shown in panels if shown]
    if len(readings) == 2:
        better.markdown(f"**{better_caption(run, *readings)}**")
    return panels


def faithfulness(run: Run, pair: Pair) -> None:
    st.caption(
        "If attention matters, hiding what it points at lowers the match more than hiding the same shape elsewhere."
    )
    model = models.model(run)
    with st.spinner("Hiding regions", show_time=True):
        table, photos = probing.faithfulness(model, pair.photo, pair.caption)
    chart, attended, random = st.columns([2, 1, 1], vertical_alignment="center")
    chart.plotly_chart(faithfulness_chart(table), key="faithfulness")
    attended.image(photos[0], "Most attended quarter hidden", width="stretch", output_format="JPEG")
    random.image(photos[1], "The same shape elsewhere", width="stretch", output_format="JPEG")
    gap = (table["Random"] - table["Most attended"])[1:].mean()
    st.markdown(f"Here the attended regions cost **{abs(gap):.2f} {'more' if gap > 0 else 'less'}** match, on average.")
