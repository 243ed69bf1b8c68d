import streamlit as st

from eaan.ui.ablations import cases, tabs
from eaan.ui.ablations.compare import comparison, sweeps
from eaan.ui.common import evidence, experiments, url
from eaan.ui.common.pair import has_caption, pair_bar
from eaan.ui.shell import enter

TABS = ["Compare", "Examples", "Your pair", "Sweeps", "Prior", "The paper's tables"]

view = enter()
experiments.offer(["evaluate", "ablate"], shown_by="results")
compare, examples, own, swept, prior, paper = st.tabs(TABS, key=url.linked("tab", TABS), on_change="rerun")

for tab, show in ((compare, comparison), (swept, sweeps)):
    if tab.open:
        with tab:
            top = st.container(horizontal=True)
            if chosen := evidence.choose_results(top, "results", "ablation", "evaluation"):
                show(chosen, top)
if examples.open:
    with examples:
        cases.examples()
if own.open:
    with own:
        if has_caption(pair := pair_bar()):
            tabs.side_by_side(tabs.choose_runs(view.run), pair)
if prior.open:
    with prior:
        tabs.against_prior(tabs.choose_runs(view.run), view.gallery)
if paper.open:
    with paper:
        tabs.reported_by_the_paper()
