"""Pieces of the Workspace page."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st
from rich.filesize import decimal

from eaan.data.origin import date_of
from eaan.manage.items import Item, rename_item
from eaan.manage.removal import plan_removal, remove
from eaan.ui.common import jobs, url
from eaan.ui.common.access import require_owner
from eaan.ui.common.text import errors_shown, literal, small
from eaan.workspace.cache import cache_size, clear_cache
from eaan.workspace.jobs import list_jobs

_CHOSEN_AS = {  # the widgets that hold a name of each kind
    "run": ("run", "training"),
    "gallery": ("gallery",),
    "dataset": ("dataset",),
    "results": ("results", "curves"),
    "study": ("study",),
    "upload": ("upload",),
}


def show_sizes(items: Sequence[Item]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        sizes = [item.size() for item in items if item.path.parent.name != "winners"]  # a study counts those
        st.metric("Your items", decimal(sum(sizes)), width="content")
        about = "Photos' and captions' features. They are computed again when they are needed."
        st.metric("Cache", decimal(cached := cache_size()), help=about, width="content")
        if st.button("Empty the cache", disabled=not cached, icon=":material/mop:"):
            _ask_about_cache()


def show_jobs() -> None:
    for job in list_jobs():
        if job.state == "running":
            small(f"Running: {job.kind} {job.name}")
            jobs.watch(job.target)


def show_items(items: Sequence[Item]) -> None:
    rows = [(item.kind, item.name, decimal(item.size()), item.state, str(item.path)) for item in items]
    table = pd.DataFrame(rows, columns=["Kind", "Name", "Size", "State", "Where"])
    if any(item.kind == "upload" for item in items):
        table.insert(4, "Uploaded", [date_of(item.path) if item.kind == "upload" else "" for item in items])
    st.dataframe(table, hide_index=True, height="content" if len(table) < 12 else 420)


def choose_and_change(items: Sequence[Item]) -> None:
    by_title = {f"{item.kind}: {item.name}": item for item in items}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        about = "Choose one to rename or remove"
        title = st.selectbox("Item", list(by_title), None, key="item", placeholder=about, width=380)
        item = by_title.get(title or "")
        fixed = item is None or item.kind in ("download", "unpacked")
        if st.button("Rename", disabled=fixed, icon=":material/edit:") and item:
            _ask_for_name(item)
        if st.button("Remove", disabled=item is None, icon=":material/delete:") and item:
            _ask_to_remove(item)


def _finish(message: str) -> None:
    st.session_state["workspace-news"] = message
    st.rerun()


def show_news() -> None:
    if news := st.session_state.pop("workspace-news", None):
        st.toast(literal(news), icon=":material/check:")


@st.dialog("Rename")
def _ask_for_name(item: Item) -> None:
    with st.form("rename", border=False), errors_shown():
        name = st.text_input("New name", item.name).strip()
        if st.form_submit_button("Rename it", type="primary"):
            require_owner()
            rename_item(item, name)
            url.replace(_CHOSEN_AS.get(item.kind, ()), item.name, name)
            _finish(f"Renamed {item} to {name}.")


@st.dialog("Remove")
def _ask_to_remove(item: Item) -> None:
    with errors_shown():
        plan = plan_removal(item)
        st.markdown(literal(f"Remove {item} ({decimal(plan.size())})? This cannot be undone."))
        small(plan.scope())
        if plan.dependents:
            st.warning("\n".join(f"- {literal(str(one))}" for one in plan.dependents))
        with st.container(horizontal=True):
            if st.button("Remove it", type="primary"):
                require_owner()
                freed = remove(plan)
                for gone in (item, *plan.inner):
                    url.replace(_CHOSEN_AS.get(gone.kind, ()), gone.name, None)
                _finish(f"Removed {item}, which freed {decimal(freed)}.")
            if st.button("Keep it"):
                st.rerun()


@st.dialog("Empty the cache")
def _ask_about_cache() -> None:
    st.markdown("Runs, galleries, results and studies stay. The next training or embedding reads its photos again.")
    with errors_shown():
        if st.button("Empty it", type="primary"):
            require_owner()
            _finish(f"Freed {decimal(clear_cache())}.")
