"""Users' text on a page. Streamlit reads most strings as Markdown and LaTeX, so they pass through here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

import streamlit as st

from eaan.errors import EaanError, NotReady
from eaan.ui.common.access import read_only
from eaan.workspace.jobs import problem_of


def literal(text: str) -> str:
    """For labels and alerts. The word joiner stops links, emoji codes and arrows from forming."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", re.sub(r"(?<=[:@<=-])(?=\S)|(?<=www)(?=\.)", "\u2060", text))


def without_paths(text: str) -> str:
    """Visitors are not told where things lie on the server."""
    return (
        re.sub(r"(?<![\w.:/])(?:[A-Za-z]:)?(?:[/\\][^/\\\n]*?)+[/\\](?=[^/\\\s]+(?:\s|$))", "", text)
        if read_only()
        else text
    )


def small(text: str) -> None:
    st.html(f'<p dir="auto" style="font-size:.85rem;opacity:.7;margin:0;overflow-wrap:anywhere">{escape(text)}</p>')


def show_error(error: EaanError | str) -> None:
    message = problem_of(error) if isinstance(error, EaanError) else error
    st.error(literal(without_paths(message)), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """A problem that the user can fix ends the block with a message, and no traceback."""
    try:
        yield
    except NotReady as error:
        st.info(literal(str(error)), icon=":material/hourglass_top:")
    except EaanError as error:
        show_error(error)
    except OSError as error:
        show_error(f"A file could not be read or written: {error.strerror or error}.")
