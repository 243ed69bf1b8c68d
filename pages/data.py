import streamlit as st

from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown
from eaan.ui.data import dataset_view, sources
from eaan.ui.shell import enter

view = enter()
if read_only():
    st.info(
        "This app is read-only, so datasets cannot be added here. You can still upload a photo on the Attention page."
    )
elif path := sources.choose_source():
    if found := dataset_view.read_with_choices(path):
        dataset_view.show_counts(found.dataset)
        with errors_shown():
            dataset_view.offer_uses(path, found, view.run)
        dataset_view.preview(found.dataset)
else:
    sources.show_saved()
    sources.layouts_hint()
