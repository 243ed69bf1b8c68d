"""Searching a gallery by a text, a photo or both, for the page and the command alike."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex

from eaan.data.captions import punctuated_words
from eaan.data.language import is_english
from eaan.data.photos import PhotoSource
from eaan.data.phrases import split_negation
from eaan.errors import EaanError
from eaan.explore.gallery import Embedded, Hit, Query, Space, can_compare
from eaan.explore.ranking import Question, Ranking, rank
from eaan.workspace.closeness import TextCentre

if TYPE_CHECKING:
    from eaan.inference import Model

MAX_EXCLUDED = 8  # each takes a pass of the text encoders
# Negations that the phrase splitter leaves, since no noun phrase follows or the text is not English.
_CLAUSE = r"\s+([^,;.!?]+)"
_EXCEPT = regex.compile(rf"(?i)(?<!\b(?:a|an|the)\s)\b(?:(?:but\s+)?not|without|except|excluding){_CLAUSE}")
_WITHOUT = regex.compile(rf"(?i)\b(?:ohne|sans|senza|sin|sem|zonder|bez|без){_CLAUSE}")
# For a run whose calibration has no mean word and mean caption.
_ANY_WORDS = "woman bird car tree house table shirt water street fruit ball window".split()
_ANY_CAPTIONS = [
    "A man walks down a street in the evening.",
    "Two animals stand in a field near some trees.",
    "A plate of food sits on a table by a window.",
    "A child in a blue shirt plays beside the water.",
]


class Answer(NamedTuple):
    ranking: Ranking
    uncaptioned: Ranking | None  # for a pair: the photos that have no joint vector
    notes: list[str]  # where the search was not quite the one typed


def embed_query(model: "Model", photo: PhotoSource | None, text: str | None, doubt: bool = True) -> Query:
    space: Space = "text" if photo is None else "photo" if text is None else "joint"
    return Query(model.embed(photo, text, doubt=doubt)[0], model.run.digest, space)


def search(
    model: "Model",
    embedded: Embedded,
    photo: PhotoSource | Query | None,
    text: str | None,
    count: int,
    allowed: np.ndarray,
    in_captions: bool = False,
) -> Answer:
    """`photo` may be a gallery photo's stored vector. A text then steers it among the photos, and no pair is made."""
    question, notes = _read(model, text) if text else (Question([]), [])
    if photo is not None and not isinstance(photo, Query) and question.text:
        answer = _by_pair(model, embedded, photo, question, count, allowed)
    else:
        if photo is not None:
            stored = photo if isinstance(photo, Query) else embed_query(model, photo, None)
            question = replace(question, wanted=[stored, *question.wanted])
        if text and (in_captions or not model.run.config.settings.shared_space):
            question = replace(question, centre=_centre(model))
        answer = by_vectors(embedded, question, count, allowed, in_captions)
    return answer._replace(notes=notes + answer.notes)


def nearest_captions(model: "Model", embedded: Embedded, text: str, count: int, allowed: np.ndarray) -> list[Hit]:
    """For a caption, whose negations describe, and exclude nothing."""
    text = _cut_to_fit(model, text)[0]
    question = Question([embed_query(model, None, text)], text, centre=_centre(model))
    return rank(embedded, question, "text", count, allowed).hits


def _centre(model: "Model") -> TextCentre:
    closeness = model.run.calibration.closeness
    if closeness and closeness.centre:
        return closeness.centre
    return TextCentre.of(model.embed(captions=_ANY_WORDS), model.embed(captions=_ANY_CAPTIONS))


def _cut_to_fit(model: "Model", text: str) -> tuple[str, str]:
    """What the encoders have room for, and the rest."""
    pieces = punctuated_words(text)
    read = len(pieces) - model.words_cut(text)
    return "".join(pieces[:read]), "".join(pieces[read:]).strip(" .,;:")


def split_query(text: str) -> tuple[str, list[str]]:
    """What a query asks for, which may be empty, and what it leaves out."""
    wanted, excluded = split_negation(text)
    pattern = _EXCEPT if is_english(text) else _WITHOUT
    excluded += pattern.findall(wanted)
    return (pattern.sub("", wanted).strip(" ,;.!?"), excluded) if excluded else (text, [])


def _read(model: "Model", text: str) -> tuple[Question, list[str]]:
    wanted, excluded = split_query(text)
    if len(excluded) > MAX_EXCLUDED:
        raise EaanError(f"The text leaves out {len(excluded)} things; the limit is {MAX_EXCLUDED}.")
    wanted, rest = _cut_to_fit(model, wanted) if wanted else ("", "")
    notes = []
    if rest:
        unread = rest if len(rest) <= 80 else f"{rest[:80]}…"
        notes.append(f"The text is too long for the model, so it was cut. These last words were not read: “{unread}”.")
    if excluded:
        notes.append(f"Left out, as far as the model can tell: {', '.join(f'“{thing}”' for thing in excluded)}.")
    question = Question(
        wanted=[embed_query(model, None, wanted)] if wanted else [],
        text=wanted,
        excluded={thing: embed_query(model, None, _cut_to_fit(model, thing)[0]) for thing in excluded},
    )
    return question, notes


def by_vectors(embedded: Embedded, question: Question, count: int, allowed: np.ndarray, in_captions: bool) -> Answer:
    """A text or a photo meets the photo-only vectors, so that a caption gives no photo an advantage."""
    run, notes = embedded.run, []
    among: Space = "text" if in_captions else "photo"
    leading: Space = question.wanted[0].space if question.wanted else "text"
    if not can_compare(run, leading, among):
        among = leading
        searched = "captions" if among == "text" else "photos"
        notes.append(f"The run {run.name} cannot compare a text with a photo, so it searches the {searched}.")
    if not all(can_compare(run, query.space, among) for query in question.wanted):
        question = replace(question, wanted=question.wanted[:1], text="")
        notes.append(f"The run {run.name} cannot compare a text with a photo, so the photo was used alone.")
    if among == "text" and not embedded.captioned.any():
        raise EaanError(" ".join([*notes, f"The gallery {embedded.gallery.name} has no captions to search."]))
    if among == "text" and (left_out := int((allowed & embedded.uncaptioned).sum())):
        notes.append(f"Photos without a caption were left out: {left_out:,}.")
    return Answer(rank(embedded, question, among, count, allowed), None, notes)


def _by_pair(
    model: "Model", embedded: Embedded, photo: PhotoSource, question: Question, count: int, allowed: np.ndarray
) -> Answer:
    """The text may ask for what the photo lacks, so it is not doubted."""
    pair = embed_query(model, photo, question.text, doubt=False)
    joint = rank(embedded, replace(question, wanted=[pair]), "joint", count, allowed)
    others = allowed & embedded.uncaptioned
    if not others.any():
        return Answer(joint, None, [])
    apart = replace(question, wanted=[embed_query(model, photo, None), *question.wanted])
    answer = by_vectors(embedded, apart, count, others, in_captions=False)
    return Answer(joint, answer.ranking, answer.notes) if joint.hits else answer
