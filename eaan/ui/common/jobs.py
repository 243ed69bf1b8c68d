"""Starting, watching and stopping jobs from a page."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import streamlit as st

from eaan.progress import Progress
from eaan.ui.common import url
from eaan.ui.common.access import read_only, require_owner
from eaan.ui.common.text import errors_shown, literal, show_error
from eaan.workspace import jobs, registry
from eaan.workspace.jobs import Job, Paths


def is_running(target: Path) -> bool:
    return (job := jobs.find_job(target)) is not None and job.state == "running"


def start(kind: str, target: Path, arguments: Sequence[str], datasets: Paths = (), runs: Paths = ()) -> None:
    require_owner()
    jobs.start_job(kind, target, arguments, datasets, runs)


def _status(job: Job | None, was_running: bool) -> None:
    """A job's progress and buttons. When the job ends, the page is drawn again."""
    if (job is not None and job.state == "running") != was_running:
        st.rerun()
    if job is None:
        return
    if job.state == "running":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(
                job.fraction, literal(f"{job.stage}: {job.done:,} of {job.total:,}" if job.total else job.stage)
            )
            if not read_only() and st.button("Stop", key=f"stop-{job.target}", icon=":material/stop:"):
                jobs.stop_job(job.target)
                st.rerun()
    elif job.state != "done" and not read_only():
        if job.error:
            show_error(f"The job {'is dead' if job.state == 'dead' else 'failed'}. {job.error}")
        else:
            st.info(literal(f"{job.name} is stopped."))
        with st.container(horizontal=True):
            if st.button("Resume", key=f"resume-{job.target}", icon=":material/play_arrow:"):
                jobs.resume_job(job)
                st.rerun()
            about = "Forget this job. What it wrote stays, and is listed on the Workspace page."
            if st.button("Dismiss", key=f"dismiss-{job.target}", icon=":material/close:", type="tertiary", help=about):
                jobs.dismiss_job(job.target)
                st.rerun()


def watch(target: Path, draw: Callable[[Path, bool], None] | None = None) -> None:
    """The job's status, then `draw(target, running)`: one fragment, drawn again each second while it runs."""
    running = is_running(target)

    @st.fragment(run_every=1 if running else None)
    def live() -> None:
        with errors_shown():
            with st.container():  # always there, so that the charts below keep their place
                _status(jobs.find_job(target), running)
            if draw:
                draw(target, running)

    live()


def choose_item(label: str, kind: registry.Kind, key: str, log: str) -> Path | None:
    """One of the items of a kind, finished or not. `log` is the file that grows while one is made.

    Unless a link names another, the page opens on a running one, or on the user's latest if it has not shown that yet.
    """
    folders, state = jobs.with_unfinished(kind, running_only=read_only()), st.session_state
    begun = _when_begun(folders, log)
    running = [name for name in begun if is_running(folders[name])]
    latest = max(running or begun, key=begun.__getitem__, default=None)
    news = latest and (latest, begun[latest])
    if latest and url.arrived() and state.get(key) not in running and (running or state.get(f"{key}-news") != news):
        state[key] = latest
    state[f"{key}-news"] = news
    name = st.selectbox(label, list(folders), key=url.linked(key, list(folders)), width=260)
    if latest:
        url.show(key, name)  # a link that named none would open on the latest
    return folders.get(name)


def _when_begun(folders: dict[str, Path], log: str) -> dict[str, float]:
    """The time of each item that the user made themselves: its job's, or else its log's."""
    by_job = {job.target: job.born for job in jobs.list_jobs()}
    times = {}
    for name, folder in folders.items():
        if folder in by_job:
            times[name] = by_job[folder]
        elif (folder / log).exists() and not registry.is_built_in(folder) and folder.parent.name != "winners":
            times[name] = (folder / log).stat().st_mtime
    return times


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """For work that is quick enough to be done in the page."""
    bar = st.empty()

    def progress(stage: str, done: int, total: int) -> None:
        bar.progress(min(1, done / max(total, 1)), literal(stage))

    try:
        yield progress
    finally:
        bar.empty()
