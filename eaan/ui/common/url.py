"""The view in the address bar. A link sets widgets, and the URL then mirrors them without adding to the history.

Streamlit's own `bind="query-params"` and `st.query_params` push a history entry for each change that the server makes,
so a page change would take several presses of Back to undo. Pages use this module in their place.
"""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.figures.links import listed
from eaan.ui.common.text import literal
from eaan.ui.common.workarounds import replace_in_link


@dataclass
class _Place:
    page: str | None = None
    arrived: bool = False
    seen: set[tuple[str, str | None]] = field(default_factory=set)  # parameters that this page has read or written
    link: dict[str, str] = field(default_factory=dict)  # what the URL asked on arrival, and no widget has taken yet
    values: dict[str, Any] = field(default_factory=dict)  # Streamlit forgets a widget that is not on the page
    shown: dict[str, str | None] = field(default_factory=dict)
    replaced: dict[tuple[str, str], str | None] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)


def _place() -> _Place:
    return st.session_state.setdefault("place", _Place())


@contextmanager
def mirrored(page: str) -> Iterator[None]:
    """Around a page: reads the link on arrival, and afterwards writes the URL and says what was not honoured."""
    place, notices = _place(), st.empty()
    place.arrived = place.page != page
    if place.arrived:
        place.page, place.seen, place.link, place.refusals = page, set(), {}, {}
    # The browser sends back what was written here, and sometimes late. Anything else is a link.
    place.link |= {key: value for key, value in st.query_params.items() if (key, value) not in place.seen}
    place.seen.update(st.query_params.items())
    place.shown = dict.fromkeys(place.shown)
    _show_refusals(notices)  # those that stand, so that the page does not jump while it runs
    yield
    _show_refusals(notices)
    place.seen.update(place.shown.items())
    replace_in_link(**place.shown)


def _show_refusals(slot: DeltaGenerator) -> None:
    if refusals := _place().refusals:
        slot.warning(literal(" ".join(refusals.values())), icon=":material/link_off:")
    else:
        slot.empty()


def arrived() -> bool:
    """Whether this is the first run of the page since the user came to it."""
    return _place().arrived


def asked(key: str) -> str | None:
    """What the URL held for `key` when the user came to this page, by a link, a reload or Back. It answers once."""
    return _place().link.pop(key, None)


def show(key: str, value: str) -> None:
    """Put a value in the URL, for this run of the page. An empty one is left out."""
    _place().shown[key] = value or None


def refuse(key: str, message: str) -> None:
    """Say under the title that a link was not honoured, until the user chooses for themselves or leaves the page."""
    _place().refusals[key] = message


def withdraw(key: str) -> None:
    _place().refusals.pop(key, None)


def replace(keys: Sequence[str], old: str, new: str | None) -> None:
    """Let the widgets that hold `old` follow a rename at their next run or, with None, return to their default."""
    _place().replaced |= {(key, old): new for key in keys if _place().values.get(key) == old}


def linked(
    key: str,
    options: Sequence[Any] | None = None,
    default: Any = None,
    label: Callable[[Any], str] = str,
    everywhere: bool = False,
) -> str:
    """The key for a widget whose value is in the URL, and is still there when the user comes back to the page.

    Without `options` the value is a text. The default, which is else the first option, is left out of the URL.
    A choice that holds `everywhere` is set by the session's first URL alone, so that Back does not undo it.

    The browser loads each kind of widget late. One that appears after a second run starts from its own default, and
    sends that back, unless the run has set it. So a choice is set at every run. That would wipe what is being typed,
    so a text box must be given its text as `value` too.
    """
    place, state = _place(), st.session_state
    if default is None:
        default = "" if options is None else next(iter(options), None)
    known, wanted = key in place.values, asked(key)
    value = state.get(key, place.values.get(key, default))
    if (key, value) in place.replaced:
        value = place.replaced.pop((key, value)) or default
    if value != place.values.get(key):
        withdraw(key)
    if known and everywhere:
        wanted = None
    if options is None:
        value = value if wanted is None else wanted
    else:
        if value not in options:
            wanted, value = (label(value) if everywhere and value else wanted), default
        if wanted:
            value = option_named(key, wanted, options, label, value)
    if options is not None or state.get(key) != value:
        state[key] = value
    place.values[key] = value
    show(key, "" if value == default else label(value))
    return key


def linked_list(key: str, parameter: str, options: Sequence[str], default: Sequence[str] = ()) -> str:
    """Like `linked`, for a choice of any number of texts. The URL holds them as a row of CSV, under `parameter`."""
    place, state = _place(), st.session_state
    values = state.get(key, place.values.get(key, list(default)))
    if values != place.values.get(key):
        withdraw(parameter)
    wanted = asked(parameter)
    if wanted:
        names = next(csv.reader([wanted.replace("\r", " ").replace("\n", " ")]))
        values = [option_named(parameter, name, options, str, None) for name in names]
    state[key] = place.values[key] = [value for value in dict.fromkeys(values) if value in options]
    show(parameter, "" if state[key] == list(default) else listed(state[key]))
    return key


def option_named(key: str, wanted: str, options: Sequence[Any], label: Callable[[Any], str], otherwise: Any) -> Any:
    """The option that a link names. If there is none, the page says so."""
    exact = [option for option in options if label(option) == wanted]
    alike = [option for option in options if wanted.casefold() in (label(option).casefold(), str(option).casefold())]
    if exact or alike:
        return (exact or alike)[0]
    instead = "" if otherwise is None else f", so {label(otherwise)} is shown"
    refuse(key, f"There is no {key} named {wanted[:80]}{instead}.")
    return otherwise
