"""What a photo gets with or without a caption: suggested labels, and its neighbours in the gallery."""

import streamlit as st

from eaan.explanation import PhraseMap
from eaan.explore import probing
from eaan.explore.examples import Pair
from eaan.explore.gallery import Gallery
from eaan.figures import panel
from eaan.figures.markup import picture_html
from eaan.ui.common import answers, models
from eaan.ui.common.gallery import embedded_or_offer, origin_note
from eaan.ui.common.pair_view import phrase_label
from eaan.ui.common.photo_grid import photo_grid
from eaan.ui.common.queries import query_of
from eaan.ui.common.text import errors_shown
from eaan.workspace.runs import Run

NEIGHBOURS = 5


def _choose_label(run: Run, pair: Pair, has_vocabulary: bool) -> PhraseMap | None:
    typed = st.text_input(
        "Or rank your own labels" if has_vocabulary else "Labels to rank",
        key="own-labels",
        placeholder="dog, cat, red sofa",
        help=f"Up to {probing.MAX_TYPED_LABELS}, with commas between them.",
        persist_state="session",
    )
    own = probing.label_list(typed)
    if not own and not has_vocabulary:
        st.caption("This run has no vocabulary of its own. Type some labels, then press Enter.")
        return None
    with st.spinner("Reading the labels"):
        labels = {label.text: label for label in answers.labels(run, pair, own or None)}
    chosen = st.pills(
        "Best first. Click one to see where it is.",
        list(labels),
        format_func=lambda text: phrase_label(labels[text]),
        key=f"label-{hash((pair.photo_key, *labels))}",
        wrap=True,
    )
    if any(label.found is None for label in labels.values()):
        st.caption("This run ranks labels, but cannot tell whether any is in the photo.")
    return labels[chosen] if chosen else None


def suggestions(run: Run, gallery: Gallery, pair: Pair) -> None:
    picture, words = st.columns([1.15, 1], gap="large")
    photo = picture.html(picture_html(panel.plain_picture(pair.photo, "The photo"), 280))
    with words:
        st.subheader("Suggested labels", anchor=False)
        has_vocabulary = bool(models.model(run).vocabulary)
        with errors_shown():
            if label := _choose_label(run, pair, has_vocabulary):
                photo.html(picture_html(panel.phrase_picture(pair.photo, label), 280))
    st.subheader("Nearest photos", anchor=False)
    if embedded := embedded_or_offer(gallery, run):
        hits = embedded.neighbours(query_of(run, pair, "photo"), count=NEIGHBOURS)
        photo_grid(gallery, hits, smallest=140, key="nearest")
        st.caption(f"By the photo alone. Scores are cosines. {origin_note(gallery)}")
