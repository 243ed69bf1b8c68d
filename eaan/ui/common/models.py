"""Encoders download and models load behind the page, once for all visitors."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from PIL import Image

from eaan.encoders.downloads import HubFiles, missing
from eaan.errors import EaanError, NotReady
from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown, literal, show_error
from eaan.workspace.fetching import fetch_target, start_fetch
from eaan.workspace.jobs import Job, find_job, stop_job
from eaan.workspace.runs import Run, find_run

if TYPE_CHECKING:
    from eaan.inference import Model

_SMALL_RUN = "vta-wgan"
_LOADER = ThreadPoolExecutor(1, "model-loader")  # it gets a run only once the run's encoders are on disk
_fetched: set[Path] = set()  # the jobs that this server has started: an earlier server's failure is tried again
_device_warning = ""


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
    return _LOADER.submit(_load, run)


def _missing(run: Run) -> list[HubFiles]:
    return missing(run.config.encoders.hub_files)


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
    if _why_barred(run) or _missing(run):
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
        _fetch_job(run)
        titles = " and ".join(files.title for files in _missing(run))
        raise NotReady(f"This will appear after the download of {titles}.")
    if not loading.done():
        with st.spinner(literal(f"Loading {run.config.encoders.titles}"), show_time=True):
            loading.exception()
    return loading.result()


def _fetch_job(run: Run) -> Job:
    """The download, started if need be. One that failed or was stopped stays so until somebody asks again."""
    target = fetch_target(run)
    job = find_job(target)
    if job is None or job.state == "done" or target not in _fetched:
        _fetched.add(target)
        return job if job and job.state == "running" else start_fetch(run)
    return job


def status(run: Run) -> None:
    """Start the download of the run's encoders if it is needed, and show it. When it ends, the page is drawn again."""
    with st.container(), errors_shown():  # always there, so that the page below keeps its place
        if _device_warning:
            st.caption(literal(_device_warning))
        reason = _why_barred(run)
        if reason:
            st.caption(literal(reason))
        if reason or not _missing(run):
            return
        job = _fetch_job(run)
        if job.state == "running":
            _progress(run)
            return
        if job.error:
            show_error(job.error)
        else:
            st.info("The download of this run's encoders is stopped.")
        if job.error or not read_only():
            st.button("Retry the download", on_click=start_fetch, args=(run,), icon=":material/refresh:")


@st.fragment(run_every=1)
def _progress(run: Run) -> None:
    job = find_job(fetch_target(run))
    if job is None or job.state != "running" or not _missing(run):
        st.rerun()
    note = "This happens once, and the examples work meanwhile."
    if not _missing(find_run(_SMALL_RUN)):
        note = f"This happens once. The examples work meanwhile, and so do small runs such as {_SMALL_RUN}."
    label = "Asking the model hub for this run's encoders"
    if job.total:
        label = f"{job.stage.removesuffix(' (MB)')}: {job.done:,} of {job.total:,} MB in all"
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(job.fraction, literal(label))
            if not read_only() and st.button("Stop", key="stop-fetch", icon=":material/stop:"):
                stop_job(job.target)
                st.rerun()
        st.caption(f"{note} The app needs up to 4 GB of memory.")
