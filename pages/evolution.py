import streamlit as st

from eaan.ui.common import jobs
from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown
from eaan.ui.evolution import study_form, study_view
from eaan.ui.shell import enter
from eaan.workspace import registry
from eaan.workspace.studies import JOURNAL

enter()
top = st.container(horizontal=True, vertical_alignment="bottom")
if not read_only() and (own := st.expander("Start one on your own data", key="own-study", on_change="rerun")).open:
    with own:
        study_form.start_form()

with top:
    folder = jobs.choose_item("Study", "studies", "study", JOURNAL)
    st.button(
        "Start a live evolution",
        on_click=study_form.start_live,
        type="primary",
        disabled=read_only(),
        help="A small one on the built-in gallery. It goes on if you close this tab.",
        icon=":material/play_arrow:",
    )

if folder:
    if (running := jobs.is_running(folder)) or registry.is_built_in(folder):
        top.badge("Live" if running else "Recorded", color="green" if running else "gray")
    jobs.watch(folder, study_view.show_study)
    with errors_shown():
        study_view.show_comparison(folder)
