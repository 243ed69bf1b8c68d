"""Downloads on a page: a run's encoders at its first use, and a pretrained model that the user names."""

from pathlib import Path

import streamlit as st

from eaan.encoders.downloads import HubFiles, missing
from eaan.errors import EaanError
from eaan.ui.common import backbones
from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown, literal, show_error
from eaan.workspace.fetching import fetch_target, start_fetch
from eaan.workspace.jobs import Job, dismiss_job, find_job, stop_job
from eaan.workspace.runs import Run, find_run

_SMALL_RUN = "vta-wgan"
_started: set[Path] = set()  # by this server, and not to be started again unasked


def missing_files(run: Run) -> list[HubFiles]:
    return missing(run.config.encoders.hub_files)


def job_for(run: Run) -> Job:
    """The download, started if need be. One that failed or was stopped stays so until somebody asks again.

    A read-only app has its own first start, and downloads nothing beyond that.
    """
    if read_only():
        first_start = {(files.repository, files.revision) for files in missing_files(find_run("default"))}
        if any((files.repository, files.revision) not in first_start for files in missing_files(run)):
            raise EaanError("This run's encoders are not here, and a read-only app does not download them.")
    target = fetch_target(run)
    job = find_job(target)
    if job is None or job.state == "done" or (job.state != "running" and target not in _started):
        job = start_fetch(run)
    _started.add(target)
    return job


def show_download(run: Run) -> None:
    job = job_for(run)
    if job.state == "running":
        note = "This happens once, and the examples work meanwhile."
        if not missing_files(find_run(_SMALL_RUN)):
            note = f"This happens once. The examples work meanwhile, and so do small runs such as {_SMALL_RUN}."
        _progress(job.target, f"{note} The app needs up to 3 GB of memory.")
        return
    if job.error:
        show_error("This run's encoders could not be downloaded." if read_only() else job.error)
    else:
        st.info("The download of this run's encoders is stopped.")
    if job.error or not read_only():
        st.button("Retry the download", on_click=_started.discard, args=(job.target,), icon=":material/refresh:")


def add_pretrained(typed: str) -> str | None:
    """Make a run of the model just `typed`, or follow the last one. Returns the run's name as soon as it is ready."""
    with st.container(), errors_shown():  # always there, so that the page below keeps its place
        if typed:
            name = backbones.tidied(typed)
            backbones.check({"anchor": name})
            start_fetch(name)
            st.session_state["adding"] = name
        if "adding" not in st.session_state:
            return None
        name = st.session_state["adding"]
        job = find_job(fetch_target(name))
        if job and job.state == "running":
            _progress(job.target, literal(f"{name} will become the run when it is ready."))
            return None
        del st.session_state["adding"]
        if job and job.state == "done":
            return find_run(name).name
        if job and job.error:
            dismiss_job(job.target)
            show_error(job.error)
    return None


@st.fragment(run_every=1)
def _progress(target: Path, note: str) -> None:
    """When the job ends, the page is drawn again."""
    job = find_job(target)
    if job is None or job.state != "running":
        st.rerun()
    label = "Looking up the model"
    if job.total and job.done == job.total:
        label = "Preparing the model for this machine"
    elif job.total:
        stage = job.stage.removesuffix(" (MB)")
        label = f"{stage}: {job.done:,} of {job.total:,}{'' if stage == job.stage else ' MB'}"
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(job.fraction, literal(label))
            if not read_only() and st.button("Stop", key=f"stop-fetch-{target.name}", icon=":material/stop:"):
                stop_job(target)
                st.rerun()
        st.caption(note)
