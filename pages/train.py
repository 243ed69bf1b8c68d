import streamlit as st

from eaan.ui.common import files, jobs
from eaan.ui.common.access import read_only
from eaan.ui.common.card import run_card
from eaan.ui.common.navigation import use_button
from eaan.ui.shell import enter
from eaan.ui.train import training
from eaan.ui.train.verdict import show_verdict
from eaan.workspace.runs import HISTORY, WEIGHTS

enter()
outcome = st.container()
if read_only():
    st.info("This app is read-only, so training cannot be started here.")
else:
    training.start_form()

with (top := st.container(horizontal=True, vertical_alignment="bottom")):
    folder = jobs.choose_item("Training of", "runs", "training", HISTORY)
    others = training.choose_others(folder) if folder else {}

if folder:
    training.show_curves(folder, others)
    if (folder / WEIGHTS).exists():
        with top:
            use_button("Use this run", "run", folder)
        with outcome:
            show_verdict(files.run(folder))
        run_card(files.run(folder))
