"""The Attention page's tab for the paper's Figure 1: tags that the photo bears out stay, and the others fade."""

from dataclasses import replace

import streamlit as st

from eaan.explanation import Explanation
from eaan.explore.examples import Pair, examples
from eaan.explore.junk import EXAMPLE_TAGS
from eaan.figures.markup import picture_html
from eaan.figures.panel import Picture, pair_panel, plain_picture
from eaan.figures.word_gates import gates_html, gates_of, strengths_of
from eaan.model.variants import gates_words
from eaan.ui.common import answers
from eaan.ui.common.text import errors_shown, literal
from eaan.workspace.runs import Run, find_run

SOCIAL = "social"
MOST_MAPPED = 3
GATES_NOTE = (
    "A word's figure is its gate: how far the photo bears it out. The weight that no word takes goes to an empty slot. "
    "Gates err: a true word can fade, and a camera can pass if it went with such photos in training."
)


def noisy_tags(chosen: Run, pair: Pair, opacity: float) -> None:
    run = chosen if gates_words(chosen.config.settings) else find_run(SOCIAL)
    if pair.example and pair.caption == examples()[pair.example].caption:
        pair = replace(pair, caption=EXAMPLE_TAGS[pair.example])
    picture, words = st.columns([1.3, 1], gap="medium")
    key = f"tags-{hash((pair.photo_key, pair.caption))}"
    with words, errors_shown():
        pair = pair.captioned(st.text_input("Tags", pair.caption, key=key, persist_state="session"))
        if not pair.caption:
            picture.html(picture_html(plain_picture(pair.photo), 420))
            st.caption("Type a few tags, with a camera or an award among them, then press Enter.")
            return
        found = answers.explain(run, pair)
        st.html(gates_html(found, run.config.settings))
        st.caption(GATES_NOTE)
        if run is not chosen:
            st.caption(f"This is the run **{SOCIAL}**, since {literal(chosen.name)} has no gate for each word.")
        picture.html(picture_html(_kept_tags(run, pair, found, opacity), 420))


def _kept_tags(run: Run, pair: Pair, found: Explanation, opacity: float) -> Picture:
    strengths = dict(zip(found.words, strengths_of(gates_of(found, run.config.settings)), strict=True))
    best = sorted(strengths, key=strengths.__getitem__, reverse=True)[:MOST_MAPPED]
    kept = pair.captioned(", ".join(word for word in best if strengths[word] >= 0.5))
    if not kept.caption:
        return plain_picture(pair.photo, "The photo bears out none of these words")
    picture = pair_panel(run, kept, answers.outlined(run, kept), opacity=opacity).picture
    return replace(picture, title="Where the best tags point")


def show_gates(run: Run, pair: Pair) -> None:
    """Under the view of a pair, for a run that has them."""
    if gates_words(run.config.settings):
        st.html(gates_html(answers.explain(run, pair), run.config.settings))
