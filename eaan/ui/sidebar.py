"""The run and gallery that hold across pages, running jobs, and the report."""

from pathlib import Path
from typing import Any

import streamlit as st

from eaan.errors import EaanError
from eaan.explore.gallery import Gallery, list_galleries
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.ui.common import backbones, fetching, files, models, url
from eaan.ui.common.access import read_only
from eaan.ui.common.navigation import page_file
from eaan.ui.common.text import literal
from eaan.ui.report import offer_report
from eaan.workspace.jobs import Job, list_jobs
from eaan.workspace.runs import Run, list_runs


def choose() -> tuple[Run, Gallery]:
    added = fetching.add_pretrained(st.session_state.pop("typed-run", ""))
    if added:
        st.session_state["run"] = added
    runs = list_runs()
    typing = {"accept_new_options": True, "on_change": _take_typed, "args": (runs,), "help": backbones.RUN_HELP}
    run_folder = _choose_folder("run", runs, {} if read_only() else typing)
    gallery_folder = _choose_folder("gallery", list_galleries(), {})
    run = files.run(run_folder)
    if is_published(run.config.settings):
        st.sidebar.caption(PUBLISHED_NOTE)
    return run, files.gallery(gallery_folder)


def _choose_folder(key: str, folders: dict[str, Path], options: dict[str, Any]) -> Path:
    if not folders:
        raise EaanError(f"No {key} was found, not even the built-in one. Install EAAN Explorer again.")
    names = list(folders)
    return folders[st.sidebar.selectbox(key.title(), names, key=url.linked(key, names, everywhere=True), **options)]


def _take_typed(runs: dict[str, Path]) -> None:
    """A name that is not listed is a pretrained model's. The run stays as it was until that is ready."""
    if st.session_state["run"] not in runs:
        st.session_state["typed-run"] = st.session_state.pop("run")


def finish(run: Run, gallery: Gallery) -> None:
    with st.sidebar:
        offer_report(run, gallery)
        for job in list_jobs():
            if job.state == "running":
                page, query = _page_of(job)
                label = literal(f"Running: {job.kind} {job.name}")
                st.page_link(page_file(page), label=label, icon=":material/progress_activity:", query_params=query)
        device = models.device_of(run).title
        if device:
            st.caption(literal(f"Computing on {device}"))


def _page_of(job: Job) -> tuple[str, dict[str, str]]:
    if job.kind == "train":
        return "train", {"training": job.name}
    if job.kind == "evolve":
        return "evolution", {"study": job.name}
    if job.kind in ("evaluate", "ablate"):
        return "ablations", {}
    if job.kind == "robustness":
        return "robustness", {}
    if job.kind == "download":
        return "data", {"source": "COCO"}
    return "workspace", {}
