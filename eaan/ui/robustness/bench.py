"""The Robustness page's live bench."""

from dataclasses import replace

import streamlit as st

from eaan.data.corruptions import PHOTO, TEXT
from eaan.explore.examples import Pair
from eaan.explore.gallery import Embedded
from eaan.explore.junk import JUNK_TAGS
from eaan.explore.probing import corrupt_pair
from eaan.figures.markup import caption_html, picture_html, score_html
from eaan.figures.overlay import SIDE, fitted
from eaan.figures.panel import pair_panel, plain_picture
from eaan.figures.word_gates import gates_html
from eaan.metrics.retrieval import unit
from eaan.model.variants import gates_words
from eaan.ui.common import answers
from eaan.ui.common.pair import show_credit
from eaan.ui.common.photo_grid import photo_grid
from eaan.ui.common.queries import query_of
from eaan.ui.common.text import errors_shown
from eaan.workspace.runs import Run

NEIGHBOURS = 5


@st.fragment  # the slider redraws only this
@errors_shown()
def live_bench(run: Run, embedded: Embedded | None, pair: Pair) -> None:
    with st.container(horizontal=True, gap="large"):
        names = [*PHOTO, *TEXT, JUNK_TAGS]
        name = st.selectbox("Corruption", names, key="bench-corruption", persist_state="session", width=220)
        severity = st.slider("Severity", 0, 5, 0, key="bench-severity", persist_state="session")
    photo, caption = corrupt_pair(pair.photo, pair.caption, name, severity)
    corrupted = pair.captioned(caption)
    if photo is not pair.photo:  # it comes back square, as the encoder gets it, and is shown in the photo's shape
        corrupted = Pair(photo, corrupted.caption, photo_key=f"{pair.photo_key} {name} {severity}")
    clean, found = answers.explain(run, pair), answers.explain(run, corrupted)
    shown = replace(corrupted, photo=photo.resize(fitted(pair.photo, SIDE).size))
    view = pair_panel(run, shown, found)

    plain, attended, words = st.columns(3)
    with plain:
        st.html(picture_html(plain_picture(shown.photo), 300))
        show_credit(pair)
    attended.html(picture_html(view.picture, 300))
    words.html(caption_html(view.caption))
    words.html(score_html(view.score, detailed=False))
    if gates_words(run.config.settings):
        words.html(gates_html(found, run.config.settings))
    figures = st.container(horizontal=True)
    figures.metric(
        "Drift",
        f"{max(0, 1 - unit(clean.vector) @ unit(found.vector)):.3f}",
        help="One minus the cosine with the clean pair's vector.",
    )
    if embedded:
        queries = (query_of(run, one, embedded.fullest_space) for one in (pair, corrupted))
        before, after = (embedded.neighbours(query, count=NEIGHBOURS) for query in queries)
        figures.metric(
            "Neighbours kept", f"{len({hit.row for hit in before} & {hit.row for hit in after})} of {len(before)}"
        )
        photo_grid(embedded.gallery, after)
