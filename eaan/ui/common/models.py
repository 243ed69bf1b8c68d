"""Encoders download and models load behind the page, once for all visitors."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from typing import TYPE_CHECKING, TypeVar

import streamlit as st
from PIL import Image

from eaan.encoders.catalogue import EncoderRef, resolve
from eaan.encoders.downloads import download, missing
from eaan.errors import EaanError, NotReady
from eaan.ui.common.access import read_only
from eaan.ui.common.text import literal, show_error
from eaan.workspace.runs import Run

if TYPE_CHECKING:
    from eaan.inference import Model

Result = TypeVar("Result")
_LOADER = ThreadPoolExecutor(1, "model-loader")  # it gets a run only once the run's encoders are on disk
_device_warning = ""


def _behind(work: Callable[[], Result]) -> Future[Result]:
    """Run in a thread that, unlike an executor's, does not keep a stopped server waiting for a download."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _Download:
    """The download of some encoders. After a failure it stays failed, so that it can be shown, until `start`."""

    def __init__(self, encoders: tuple[EncoderRef, ...]) -> None:
        self.encoders = encoders
        self.start()

    def start(self) -> None:
        self.done, self.total = 0, round(sum(source.megabytes for source in missing(self.encoders)))
        self.future = _behind(lambda: download(self.encoders, self._progress))

    def retry(self) -> None:
        if self.future.done():  # another visitor may have been first
            self.start()

    def _progress(self, stage: str, done: int, total: int) -> None:
        self.done, self.total = done, total


_download = cache(_Download)


def _load(run: Run) -> "Model":
    from eaan.device import device_warning
    from eaan.inference import Model

    global _device_warning
    _device_warning = device_warning()
    model = Model(run)
    model.explain(Image.new("RGB", (32, 32)), "a photo")  # loads the encoders
    return model


@lru_cache(maxsize=8)
def _loading(run: Run) -> Future["Model"]:
    def load() -> "Model":
        _download(tuple(run.config.encoders)).future.result()
        return _LOADER.submit(_load, run).result()

    return _LOADER.submit(_load, run) if ready(run) else _behind(load)


def ready(run: Run) -> bool:
    """Whether the run's encoders are on disk."""
    return not missing(run.config.encoders)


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


def load_behind(run: Run) -> Future["Model"]:
    """The run's model, once it is downloaded and loaded. A load that failed is tried again."""
    if reason := _why_barred(run):
        refused: Future[Model] = Future()
        refused.set_exception(EaanError(reason))
        return refused
    if (loading := _loading(run)).done() and loading.exception():
        _loading.cache_clear()
    return _loading(run)


def model(run: Run) -> "Model":
    """For a page: it waits for the disk, but not for the network."""
    if reason := _why_barred(run):
        raise EaanError(reason)
    if sources := missing(run.config.encoders):
        raise NotReady(f"This will appear once {sources[-1].title} has been downloaded.")
    loading = load_behind(run)
    if not loading.done():
        with st.spinner(literal(f"Loading {run.config.encoders.titles}"), show_time=True):
            loading.exception()
    return loading.result()


def status(run: Run) -> None:
    """Start the download of the run's encoders if it is needed, and show it. When it ends, the page is drawn again."""
    with st.container():  # always there, so that the page below keeps its place
        if _device_warning:
            st.caption(literal(_device_warning))
        if reason := _why_barred(run):
            st.caption(literal(reason))
        if reason or ready(run):
            return
        fetching = _download(tuple(run.config.encoders))
        if fetching.future.done() and (error := fetching.future.exception()):
            show_error(str(error))
            st.button("Retry the download", on_click=fetching.retry, icon=":material/refresh:")
        else:
            fetching.retry()  # the files may have been deleted since it finished
            _progress(fetching)


@st.fragment(run_every=1)
def _progress(fetching: _Download) -> None:
    sources = missing(fetching.encoders)
    if fetching.future.done() or not sources:
        st.rerun()
    note = "This happens once, and the examples work meanwhile."
    if not missing([resolve("dinov2", "photo"), resolve("minilm", "text")]):
        note = "This happens once. The examples work meanwhile, and so do small runs such as vta-wgan."
    with st.container(border=True, gap="xsmall"):
        label = f"Downloading {sources[0].title}: {fetching.done:,} of {fetching.total:,} MB in all"
        st.progress(fetching.done / max(1, fetching.total), label)
        st.caption(f"{note} The app needs up to 4 GB of memory.")
