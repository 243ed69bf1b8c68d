"""What the Search page shows under its box."""

from functools import partial

import numpy as np
import streamlit as st
from PIL import Image

from eaan.data.photos import load_photo
from eaan.data.phrases import noun_phrases
from eaan.errors import EaanError
from eaan.explore import searching
from eaan.explore.gallery import Embedded, Gallery, Query
from eaan.explore.ranking import Question, Ranking
from eaan.explore.searching import Answer
from eaan.figures.overlay import jpeg, overlay
from eaan.ui.common import files, models
from eaan.ui.common.gallery import origin_note
from eaan.ui.common.photo_grid import photo_grid
from eaan.ui.common.text import literal
from eaan.ui.search.box import Search, ask, find_similar
from eaan.workspace.runs import Run

SUGGESTIONS = 5


def show_sample(gallery: Gallery, allowed: np.ndarray, count: int) -> None:
    """Before any search: some photos, and things that their captions name. It needs no model."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(allowed))[:count].tolist()
    named = [phrases[0].text.lower() for row in rows if (phrases := noun_phrases(gallery.table["caption"].iat[row]))]
    if named:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.caption("Try", width="content")
            for place, text in enumerate(list(dict.fromkeys(named))[:SUGGESTIONS]):
                st.button(literal(text), f"try-{place}", on_click=ask, args=(text,), size="small")
    photo_grid(gallery, [(row, None) for row in rows], more=partial(find_similar, gallery), key="sample")
    st.caption(f"{len(rows):,} of {allowed.sum():,} photos, drawn at random. {origin_note(gallery)}")


def find(embedded: Embedded, search: Search, allowed: np.ndarray, count: int) -> Answer:
    """The session remembers its last answer, for reruns that leave the question as it is."""
    question = embedded, search, np.packbits(allowed).tobytes(), count
    asked, answer = st.session_state.get("last-search", (None, None))
    if asked != question:
        answer = _search(embedded, search, allowed, count)
        st.session_state["last-search"] = question, answer
    return answer


def _search(embedded: Embedded, search: Search, allowed: np.ndarray, count: int) -> Answer:
    """A gallery's own photo has stored vectors, and without words needs no model."""
    in_captions = search.in_captions and bool(embedded.captioned.any()) and not (search.text and search.has_photo)
    photo: Image.Image | Query | None = search.photo
    if (row := search.row(embedded.gallery)) is not None:
        if not embedded.present("photo")[row]:
            raise EaanError("This photo has not been embedded yet.")
        photo, allowed = embedded.query("photo", row), allowed & (np.arange(len(allowed)) != row)
        if not search.text:
            return searching.by_vectors(embedded, Question([photo]), count, allowed, in_captions)
    return searching.search(models.model(embedded.run), embedded, photo, search.text, count, allowed, in_captions)


def _with_attention(gallery: Gallery, run: Run, text: str, row: int) -> bytes:
    """The map of the search's text, or else of the photo's own caption. What is not found gets no colour."""
    if text := text or gallery.table["caption"].iat[row]:
        photo = load_photo(gallery.path(row))
        if (found := models.model(run).locate(photo, text)).found is not False:
            return jpeg(overlay(photo, found.regions, 0.6, 360))
    return files.thumbnail(gallery.path(row))


def show_answer(embedded: Embedded, search: Search, answer: Answer, overlays: bool) -> None:
    gallery, ranking = embedded.gallery, answer.ranking
    wanted = searching.split_query(search.text)[0] if search.text else ""
    picture = partial(_with_attention, gallery, embedded.run, wanted) if overlays else None
    grid = partial(photo_grid, gallery, picture=picture, more=partial(find_similar, gallery))
    with st.container():  # always there, so that the photos keep their place
        if answer.notes:
            st.info(literal(" ".join(answer.notes)), icon=":material/info:")
        if not ranking.hits:
            st.info("No photo is left to show.", icon=":material/search_off:")
        elif ranking.nothing_close:
            nothing = f"Nothing here is close to {_query_in_words(search)}. These are only the nearest photos."
            st.info(literal(nothing), icon=":material/search_off:")
    close, others = ranking.by_closeness()
    grid(close, key="hit")
    if close and others:
        st.subheader("Not close", anchor=False)
    grid(others, key="far", faded=True)
    st.caption(f"{ranking.scale} {_closeness_note(ranking)} {origin_note(gallery)}")
    if answer.uncaptioned:
        st.subheader("Without a caption", anchor=False)
        grid(answer.uncaptioned.hits, key="uncaptioned")
        st.caption(f"{answer.uncaptioned.scale} They cannot be compared with the scores above.")


def _query_in_words(search: Search) -> str:
    words = f"“{search.text}”" if len(search.text) <= 80 else "your text"
    return " with ".join(part for part, given in (("this photo", search.has_photo), (words, search.text)) if given)


def _closeness_note(ranking: Ranking) -> str:
    if ranking.close is None:
        return "These are the nearest; whether any is close cannot be told."
    return "What counts as close was set on the run's validation photos. A look-alike can pass."
