"""The view of a pair on a page: its phrases on the photo, the tinted caption, and the reading."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.data.phrases import Span, noun_phrases
from eaan.explanation import Explanation, PhraseMap
from eaan.explore.examples import Pair
from eaan.figures import panel
from eaan.figures.markup import caption_html, legend_html, picture_html, score_html
from eaan.figures.overlay import OPACITY, SIDE, overlay
from eaan.figures.panel import Focus, Panel, Picked, Picture
from eaan.ui.common import answers, url
from eaan.ui.common.pair import is_in_link
from eaan.ui.common.text import errors_shown, literal
from eaan.workspace.runs import Run


class _Slot:
    """A place whose HTML is replaced. `st.empty` would blank it first, and the page would jump."""

    def __init__(self, parent: DeltaGenerator) -> None:
        self._place = parent.container()

    def show(self, html: str) -> None:
        self._place = self._place.html(html)


def phrase_label(phrase: PhraseMap, colour: str | None = None) -> str:
    if phrase.found is False:
        return f":gray[{literal(phrase.text)} · not found]"
    return f':color[●]{{foreground="{colour}"}} {literal(phrase.text)}' if colour else literal(phrase.text)


def _keep_focus_in_link(names: dict[str | int, str], map_key: str, words_key: str, word_count: int) -> None:
    """The chosen phrase by its text, or the picked words by their places in the caption."""
    state, (first, *_) = st.session_state, names
    phrase, words = url.asked("phrase"), url.asked("words")
    places = [int(place) for place in (words or "").split("-") if place in map(str, range(word_count))]
    if places and is_in_link():
        state[map_key], state[words_key] = None, places
    elif phrase and is_in_link():
        state[map_key], state[words_key] = url.option_named("phrase", phrase, list(names), names.__getitem__, first), []
    chosen = state.get(map_key)
    if is_in_link():
        url.show("phrase", "" if chosen in (None, first) else names[chosen])
        url.show("words", "-".join(map(str, sorted(state.get(words_key, [])))) if word_count else "")


def _as_written(spans: Sequence[Span]) -> str:
    """Picked words as one text. Those that touch in the caption, as in Japanese, get no space between them."""
    gaps = ["", *(" " if before.end < after.start else "" for before, after in pairwise(spans))]
    return "".join(gap + span.text for gap, span in zip(gaps, spans, strict=True))


def _choose_focus(run: Run, pair: Pair, found: Explanation, name: str, any_words: bool, linked: bool) -> Focus:
    """A phrase, all of them or the whole caption; or any words, which take the place of that choice."""
    labels: dict[str | int, str] = {"phrases": "All phrases"} if found.phrases else {}
    labels |= {index: phrase_label(phrase, panel.phrase_colour(index)) for index, phrase in enumerate(found.phrases)}
    labels["caption"] = "Whole caption"
    state, first = st.session_state, next(iter(labels))
    map_key, words_key = (f"{name}-{part}-{hash((run.digest, pair.photo_key, pair.caption))}" for part in "mw")

    def take_map() -> None:
        state[words_key] = []
        url.withdraw("phrase")

    def take_words() -> None:
        state[map_key] = None

    words = panel.word_spans(pair.caption, len(found.words)) if any_words else []
    if linked:
        names = {key: found.phrases[key].text if isinstance(key, int) else label for key, label in labels.items()}
        _keep_focus_in_link(names, map_key, words_key, len(words))
    if state.get(map_key) is None and not (any_words and state.get(words_key)):
        state[map_key] = first
    chosen = st.pills(
        "Map of",
        list(labels),
        format_func=labels.__getitem__,
        key=map_key,
        on_change=take_map,
        persist_state="session",
        label_visibility="collapsed",
        wrap=True,
    )
    if any_words:
        picked = st.expander("Pick any words", expanded=not found.phrases, type="compact").pills(
            "Words to map",
            range(len(words)),
            selection_mode="multi",
            format_func=lambda index: literal(words[index].text[:40]) + "\u200b" * index,  # pills go by their labels
            key=words_key,
            on_change=take_words,
            persist_state="session",
            label_visibility="collapsed",
            wrap=True,
        )
        if spans := [words[index] for index in sorted(picked)]:
            with errors_shown():
                return Picked(answers.locate(run, pair, _as_written(spans)), spans)
    if isinstance(chosen, int):
        return Picked(found.phrases[chosen], [noun_phrases(pair.caption)[chosen]])
    return "caption" if chosen == "caption" else "phrases"


def _drawn(
    name: str, run: Run, pair: Pair, found: Explanation, focus: Focus, opacity: float, tallest: int
) -> tuple[Panel, str]:
    """The panel and its picture's HTML. Drawing takes most of a rerun's time, so each view keeps its last."""
    if isinstance(focus, Picked):  # it was picked before the outlines came
        traced = {phrase.text: phrase for phrase in found.phrases}
        focus = focus._replace(phrase=traced.get(focus.phrase.text, focus.phrase))
    mapped = (focus.phrase.text, tuple(focus.spans)) if isinstance(focus, Picked) else focus
    key, drawn = (run.digest, pair.photo_key, pair.credit_line, pair.caption, mapped, opacity), f"{name}-drawn"
    if st.session_state.get(drawn, [None])[0] != key:
        shown = panel.pair_panel(run, pair, found, focus, opacity)
        st.session_state[drawn] = key, shown, picture_html(shown.picture, tallest)
    return st.session_state[drawn][1:]


def show_pair(
    run: Run,
    pair: Pair,
    picture: DeltaGenerator,
    words: DeltaGenerator,
    name: str,
    tallest: int = 420,
    opacity: float = OPACITY,
    any_words: bool = False,
    linked: bool = False,
) -> Panel | None:
    """Each phrase shows as soon as it is located, and then sharpens to its outline.

    Returns what is on screen, or None after a message.
    `name` keeps apart the widgets of two views. A `linked` view has its chosen phrase in the URL.
    """
    photo, caption, choices, score = _Slot(picture), _Slot(words), words.container(gap="xsmall"), _Slot(words)

    def meanwhile(phrases: Sequence[PhraseMap]) -> None:
        so_far = panel.phrases_picture(pair.photo, phrases, opacity, SIDE // 2)  # a draft, which is quicker to draw
        photo.show(picture_html(replace(so_far, title="Looking…"), tallest))
        caption.show(caption_html(panel.tinted_caption(pair.caption, phrases)))
        score.show("<span></span>")  # the last caption's reading must not stand under this one

    with words.container(), errors_shown():
        found = answers.explain(run, pair, meanwhile)
        with choices:
            focus = _choose_focus(run, pair, found, name, any_words, linked)
        caption.show(caption_html(panel.caption_pieces(pair.caption, found, focus)))
        score.show(score_html(panel.score_of(run, found)))

        def first_map() -> None:
            draft = panel.pair_panel(run, pair, found, focus, opacity, SIDE // 2).picture
            photo.show(picture_html(replace(draft, title="Tracing outlines…"), tallest))

        shown, html = _drawn(name, run, pair, answers.outlined(run, pair, first_map), focus, opacity, tallest)
        photo.show(html)
        return shown
    photo.show(picture_html(panel.plain_picture(pair.photo), tallest))
    return None


# The parts of the whole caption's view, for pages that set several runs side by side.


def show_overlay(pair: Pair, found: Explanation, tallest: int = 460) -> None:
    st.html(picture_html(Picture(overlay(pair.photo, found.regions), ""), tallest))


def show_words(found: Explanation) -> None:
    st.html(caption_html(panel.shaded_caption(" ".join(found.words), found)))


def show_match(run: Run, found: Explanation, detailed: bool = True) -> None:
    st.html(score_html(panel.score_of(run, found), detailed))


def show_legend() -> None:
    st.html(legend_html())
