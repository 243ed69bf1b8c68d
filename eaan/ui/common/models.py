"""Models load behind the page, once for all visitors."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import streamlit as st
from PIL import Image

from eaan.errors import EaanError, NotReady
from eaan.ui.common import fetching
from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown, literal
from eaan.workspace.runs import Run

if TYPE_CHECKING:
    from eaan.inference import Model

_LOADER = ThreadPoolExecutor(1, "model-loader")  # it gets a run only once the run's encoders are on disk
_devices: dict[str, "_Device"] = {}  # by the digest of each loaded run, since asking takes torch


class _Device(NamedTuple):
    title: str = ""
    warning: str = ""


def _load(run: Run) -> "Model":
    from eaan.device import device_title, device_warning
    from eaan.encoders.loading import runtime_name
    from eaan.inference import Model

    model = Model(run)
    model.explain(Image.new("RGB", (32, 32)), "a photo")  # loads the encoders
    runtimes = " and ".join(dict.fromkeys(map(runtime_name, run.config.encoders)))
    _devices[run.digest] = _Device(f"{device_title()} ({runtimes})", device_warning())
    return model


@lru_cache(maxsize=8)
def _loading(run: Run) -> Future["Model"]:
    return _LOADER.submit(_load, run)


def _why_barred(run: Run) -> str:
    """Why this visitor may not load the run, if its fusion is a user's file. Asked before any cache."""
    file = run.config.settings.fusion_file
    if file and read_only():
        return f"This run needs Python code of its own, {file}, and a read-only app runs none. Choose another run."
    if file and not file.allowed:
        return (
            f"This run needs someone else's Python code, {file}, which has not been trusted here. "
            "The manual's page “Your own method” says how to trust it."
        )
    return ""


def load_behind(run: Run) -> Future["Model"] | None:
    """The run's model, unless it is barred or not downloaded. A load that failed is tried again."""
    if _why_barred(run) or fetching.missing_files(run):
        return None
    loading = _loading(run)
    if loading.done() and loading.exception():
        _loading.cache_clear()
    return _loading(run)


def model(run: Run) -> "Model":
    """For a page: it waits for the disk, but not for the network."""
    loading = load_behind(run)
    if loading is None:
        reason = _why_barred(run)
        if reason:
            raise EaanError(reason)
        fetching.job_for(run)
        titles = " and ".join(files.title for files in fetching.missing_files(run))
        raise NotReady(f"This will appear after the download of {titles}.")
    if not loading.done():
        with st.spinner(literal(f"Loading {run.config.encoders.titles}"), show_time=True):
            loading.exception()
    return loading.result()


def status(run: Run) -> None:
    """Start the download of the run's encoders if it is needed, and show it."""
    with st.container(), errors_shown():  # always there, so that the page below keeps its place
        warning = device_of(run).warning
        if warning:
            st.caption(literal(warning))
        reason = _why_barred(run)
        if reason:
            st.caption(literal(reason))
        elif fetching.missing_files(run):
            fetching.show_download(run)


def device_of(run: Run) -> _Device:
    """Empty, until the run has been loaded."""
    return _devices.get(run.digest, _Device())
