import streamlit as st

from eaan.home import workspace as home
from eaan.manage.items import list_items
from eaan.ui.common.access import read_only
from eaan.ui.common.text import small
from eaan.ui.shell import enter
from eaan.ui.workspace import listing

enter()
if read_only():
    st.info("This app is read-only, so its workspace cannot be seen or changed here.")
else:
    items = list_items()
    own = [item for item in items if not item.built_in]
    listing.show_news()
    listing.show_sizes(own)
    listing.show_jobs()
    if own:
        listing.choose_and_change(own)
        listing.show_items(own)
    else:
        st.markdown("Nothing of your own yet. Runs, galleries, datasets, results, studies and uploads will show here.")
    with st.expander("Built in"):
        listing.show_items([item for item in items if item.built_in])
    small(f"The workspace is {home()}.")
