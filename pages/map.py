from itertools import compress

import streamlit as st

from eaan.ui.common import url
from eaan.ui.common.gallery import embedded_or_offer
from eaan.ui.common.workarounds import narrow_margins
from eaan.ui.map.views import show_gap, show_map
from eaan.ui.map.worst import show_worst
from eaan.ui.shell import enter

SECTIONS = {"Map": show_map, "Photos against captions": show_gap, "Captions that fit worst": show_worst}

view = enter()
narrow_margins()

if embedded := embedded_or_offer(view.gallery, view.run, for_map=True):
    has_captions = embedded.captioned.any()
    names = list(compress(SECTIONS, [True, has_captions, has_captions or view.gallery.labels]))
    for name, tab in zip(names, st.tabs(names, key=url.linked("section", names), on_change="rerun"), strict=True):
        if tab.open:
            with tab:
                SECTIONS[name](embedded)
