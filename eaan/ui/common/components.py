"""Our own scripts in the page, as Streamlit components."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st

_UI = Path(__file__).parents[1]


@cache
def _source(*names: str) -> str | None:
    return "\n".join((_UI / name).read_text("utf-8") for name in names) or None


def component(name: str, *files: str) -> Callable[..., Any]:
    """From its HTML, CSS and scripts, under `eaan/ui`.

    It is declared at each use, since each test of the app has a registry of its own.
    """
    html, css, js = (_source(*(file for file in files if file.endswith(kind))) for kind in (".html", ".css", ".js"))
    return st.components.v2.component(name, html=html, css=css, js=js)
