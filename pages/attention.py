import streamlit as st

from eaan.ui.attention import tabs
from eaan.ui.attention.noisy_tags import noisy_tags, show_gates
from eaan.ui.attention.place import CLICKABLE, name_clicked_place
from eaan.ui.attention.suggestions import suggestions
from eaan.ui.common import pair_view, url
from eaan.ui.common.pair import pair_bar, show_credit
from eaan.ui.shell import enter

TABS = ["Phrases", "Noisy tags", "Two captions", "Labels and neighbours", "Faithfulness"]

view = enter()
pair = pair_bar()
toolbar, opacity = tabs.toolbar()
panels = []

main, tags, compare, suggest, check = st.tabs(TABS, key=url.linked("show", TABS), on_change="rerun")
if main.open and pair.caption:
    picture, words = main.columns([1.3, 1], gap="medium")
    photo = picture.container(key=CLICKABLE)
    shown = pair_view.show_pair(view.run, pair, photo, words, "attention", opacity=opacity, any_words=True, linked=True)
    panels.append(shown)
    if shown:
        with picture:
            name_clicked_place(view.run, pair)
        with words:
            show_gates(view.run, pair)
elif main.open:
    with main:
        st.info("The caption is empty. Type one above to see where the model looks.", icon=":material/edit:")
        suggestions(view.run, view.gallery, pair)
if tags.open:
    with tags:
        noisy_tags(view.run, pair, opacity)
if compare.open:
    with compare:
        panels = tabs.compare_captions(view.run, pair, opacity)
if suggest.open:
    with suggest:
        suggestions(view.run, view.gallery, pair)
if check.open and pair.caption:
    with check:
        tabs.faithfulness(view.run, pair)
elif check.open:
    check.info("The caption is empty. Type one above to check its map.", icon=":material/edit:")
with toolbar:
    tabs.download_figure(view.run, panels)
show_credit(pair)
