"""The start of every page: navigation, the title and the sidebar."""

import os
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

import streamlit as st

from eaan.home import ASSETS
from eaan.ui.common import url
from eaan.ui.common.access import read_only
from eaan.ui.common.navigation import PAGES, page_file
from eaan.ui.common.text import errors_shown

if TYPE_CHECKING:
    from eaan.explore.gallery import Gallery
    from eaan.workspace.runs import Run

_SECTIONS = {
    "": ["home"],
    "Explore": ["attention", "map", "search"],
    "Evidence": ["findings", "ablations", "robustness", "evolution"],
    "Your own": ["train", "data", "workspace"],
}
_INSIDE_APP: ContextVar[bool] = ContextVar("inside_app", default=False)


@dataclass(frozen=True)
class View:
    run: "Run"
    gallery: "Gallery"


def run_app() -> None:
    # Before torch loads, and inherited by jobs: OpenMP's threads otherwise spin, and two processes stall each other.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    st.set_page_config(layout="wide", page_icon=str(ASSETS / "icon.svg"))
    st.logo(str(ASSETS / "icon.svg"))
    pages = {
        name: st.Page(page_file(name), title=title, icon=f":material/{icon}:", default=name == "home")
        for name, (title, icon, _) in PAGES.items()
    }
    current = st.navigation(
        {section: [pages[name] for name in names] for section, names in _SECTIONS.items()}, expanded=True
    )
    title, _, purpose = PAGES[current.url_path or "home"]
    st.title(title if current.url_path else "EAAN Explorer", anchor=False)
    st.caption(purpose)

    # After the title, which then shows while these import.
    from eaan.ui import sidebar
    from eaan.ui.common import models, pair

    inside = _INSIDE_APP.set(True)
    try:
        with url.mirrored(current.url_path):
            with errors_shown():
                view = st.session_state["view"] = View(*sidebar.choose())
                models.status(view.run)
                with errors_shown():
                    current.run()
                sidebar.finish(view.run, view.gallery)
                models.load_behind(view.run)
            pair.keep_in_link()
    finally:
        _INSIDE_APP.reset(inside)
    if read_only():
        st.sidebar.badge("Read-only", icon=":material/lock:", color="gray")


def enter() -> View:
    """The chosen run and gallery.

    Streamlit runs a file of `pages/` on its own, without `app.py`, when that is the first URL opened.
    """
    if not _INSIDE_APP.get():
        run_app()
        st.stop()
    return st.session_state["view"]
