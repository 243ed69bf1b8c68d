import streamlit as st

from eaan.ui.common import pair_view
from eaan.ui.common.gallery import embedded_or_offer, labels_filter
from eaan.ui.search.box import look_in, search_box
from eaan.ui.search.results import find, show_answer, show_sample
from eaan.ui.shell import enter

view = enter()

if embedded := embedded_or_offer(view.gallery, view.run):
    search = search_box(view.gallery)
    asked = bool(search.text) or search.has_photo
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if embedded.captioned.any() and not (search.text and search.has_photo):
            look_in(search)
        allowed = view.gallery.with_labels(labels_filter(view.gallery))
        count = st.selectbox("Results", [12, 24, 48], key="search-count", persist_state="session", width=100)
        overlays = asked and st.toggle("Heat maps", key="search-overlays", persist_state="session")

    if asked:
        if overlays:
            pair_view.show_legend()
        show_answer(embedded, search, find(embedded, search, allowed, count), overlays)
    else:
        show_sample(view.gallery, allowed, count)
