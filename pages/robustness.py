import streamlit as st

from eaan.ui.common import experiments, url
from eaan.ui.common.gallery import embedded_or_offer
from eaan.ui.common.pair import has_caption, pair_bar
from eaan.ui.robustness import tabs
from eaan.ui.robustness.bench import live_bench
from eaan.ui.shell import enter

TABS = ["Tested on corruptions", "Curves", "Retrained on noise (Figure 4)", "Live bench"]

view = enter()
experiments.offer(["robustness"], shown_by="curves")
tested, curves, retrained, bench = st.tabs(TABS, key=url.linked("protocol", TABS), on_change="rerun")

for tab, show in ((tested, tabs.gaps), (curves, tabs.curves), (retrained, tabs.retrained)):
    if tab.open:
        with tab:
            show()
if bench.open:
    with bench:
        if has_caption(pair := pair_bar()):
            live_bench(view.run, embedded_or_offer(view.gallery, view.run), pair)
