"""What a run makes of a pair: stored for the examples, remembered by the session, and otherwise asked of the model."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import streamlit as st

from eaan.data.phrases import noun_phrases
from eaan.explanation import Explanation, PhraseMap
from eaan.explore.examples import Pair, stored_explanation, stored_phrase
from eaan.ui.common import models
from eaan.workspace.runs import Run

REMEMBERED = 200  # answers, of a few kilobytes each, or with outlines a few hundred
SUGGESTED = 8
Answer = TypeVar("Answer")


def _remembered(run: Run, pair: Pair, question: Hashable, answer: Callable[[], Answer]) -> Answer:
    memory: dict[Hashable, Any] = st.session_state.setdefault("answers", {})
    key = run.digest, pair.photo_key, question
    memory[key] = found = memory.pop(key) if key in memory else answer()  # the latest used comes last
    if len(memory) > REMEMBERED:
        del memory[next(iter(memory))]
    return found


def locate(run: Run, pair: Pair, text: str) -> PhraseMap:
    return stored_phrase(pair.example, run.digest, text) or _remembered(
        run, pair, ("phrase", text), lambda: models.model(run).locate(pair.photo, text)
    )


def explain(run: Run, pair: Pair, meanwhile: Callable[[Sequence[PhraseMap]], None] | None = None) -> Explanation:
    """If the model has to work, `meanwhile` gets the phrases that are ready: at first none, then after each."""

    def ask() -> Explanation:
        phrases: list[PhraseMap] = []
        for span in noun_phrases(pair.caption):
            if meanwhile:
                meanwhile(phrases)
            phrases.append(locate(run, pair, span.text))
        if meanwhile:
            meanwhile(phrases)
        return replace(models.model(run).explain(pair.photo, pair.caption, phrases=False), phrases=phrases)

    stored = stored_explanation(pair.example, run.digest, pair.caption)
    return stored or _remembered(run, pair, ("caption", pair.caption), ask)


def outlined(run: Run, pair: Pair, meanwhile: Callable[[], None] | None = None) -> Explanation:
    """`explain`, with each phrase's outline. If the model has to trace them, `meanwhile` is called first."""
    found = explain(run, pair)

    def ask() -> Explanation:
        if meanwhile:
            meanwhile()
        return models.model(run).outlined(pair.photo, found)

    if not any(phrase.needs_outline for phrase in found.phrases):
        return found
    return _remembered(run, pair, ("outlines", pair.caption), ask)


def labels(run: Run, pair: Pair, among: Sequence[str] | None) -> list[PhraseMap]:
    """These labels, best first, or the best of the run's own vocabulary."""
    question, count = ("labels", tuple(among or ())), len(among) if among else SUGGESTED
    return _remembered(run, pair, question, lambda: models.model(run).suggest_labels(pair.photo, among, count))
