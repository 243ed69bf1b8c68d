import streamlit as st

from eaan.ui.common import url
from eaan.ui.common.grid import embedded_or_offer
from eaan.ui.common.workarounds import narrow_margins
from eaan.ui.map.views import show_gap, show_map
from eaan.ui.map.worst import show_worst
from eaan.ui.shell import enter

SECTIONS = {"Map": show_map, "Photos against captions": show_gap, "Captions that fit worst": show_worst}

view = enter()
narrow_margins()

if embedded := embedded_or_offer(view.gallery, view.run, for_map=True):
    names = list(SECTIONS) if embedded.captioned.any() else ["Map"]
    for name, tab in zip(names, st.tabs(names, key=url.linked("section", names), on_change="rerun"), strict=True):
        if tab.open:
            with tab:
                SECTIONS[name](embedded)
