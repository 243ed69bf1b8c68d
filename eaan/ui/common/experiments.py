"""Starting `evaluate`, `ablate` and `robustness` from a page. Each form is checked before its job starts.

The experiments' own checks are used. They bring torch along, so they are imported when a form needs them.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from eaan.data.corruptions import CORRUPTIONS
from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.model.settings import Settings
from eaan.training.selection import choose_photos
from eaan.ui.common import backbones, files, jobs, starting
from eaan.ui.common.access import read_only
from eaan.ui.common.text import errors_shown, small
from eaan.workspace import registry
from eaan.workspace.jobs import list_jobs
from eaan.workspace.runs import list_runs

Options = Callable[[Sequence[Dataset]], list[str]]  # refuses what cannot run on these datasets, or gives the options


def _evaluate() -> Options:
    known = list_runs()
    chosen = [name for name in [st.session_state.get("run")] if name in known]
    names = st.multiselect("Runs to score", list(known), chosen, accept_new_options=True, help=backbones.RUN_HELP)

    def options(datasets: Sequence[Dataset]) -> list[str]:
        from eaan.experiments.evaluation import sets_for

        if not names:
            raise EaanError("Choose a run to score.")
        folders = [known[name] for name in names if name in known]
        pretrained = [backbones.tidied(name) for name in names if name not in known]
        for name in pretrained:
            backbones.check({"anchor": name})
        sets_for([files.run(folder) for folder in folders], datasets, None)
        return [f"--run={run}" for run in (*folders, *pretrained)]

    return options


def _robustness() -> Options:
    runs = _evaluate()
    corruptions = st.multiselect("Corruptions", CORRUPTIONS, placeholder="All of them")
    return lambda datasets: [*runs(datasets), *(f"--corruption={name}" for name in corruptions)]


def _ablate() -> Options:
    from eaan.experiments.ablation import PARTS, Planner
    from eaan.experiments.evaluation import prepare_sets

    def rows(part: str) -> str:
        names = [planned.row.name for planned in PARTS[part](Planner({}, 1))]
        return f"{part}: {len(names)} rows, from {names[0]} to {names[-1]}"

    parts = st.multiselect("Parts", list(PARTS), ["table4"], rows)
    with st.container(horizontal=True):
        seeds = st.number_input("Seeds", 1, 100, 3, help="How often each row is trained.", width=160)
        steps = st.number_input("Most steps", 10, 1_000_000, None, 100, placeholder="By the data", width=200)
    changes = backbones.choose(Settings())

    def options(datasets: Sequence[Dataset]) -> list[str]:
        if not parts:
            raise EaanError("Choose a part to run.")
        if parts == ["corrupted"] and not any(data.label_counts for data in datasets):
            raise EaanError("The part corrupted is scored by classification, and the data has no labels.")
        backbones.check(changes)
        choose_photos(datasets, Settings())
        prepare_sets(datasets, set(), None)
        chosen = [f"--part={part}" for part in parts] + [f"--set={name}={value}" for name, value in changes.items()]
        return [*chosen, f"--seeds={seeds}", *([f"--steps={steps}"] if steps else [])]

    return options


class Form(NamedTuple):
    title: str
    about: str
    name: str
    fields: Callable[[], Options]


FORMS = {
    "evaluate": Form("Score runs", "Every metric that the data's test photos allow.", "my-scores", _evaluate),
    "ablate": Form(
        "Train and score variants", "Each row is trained from scratch, so this takes long.", "my-ablations", _ablate
    ),
    "robustness": Form(
        "Score runs under corruption",
        "The data's test photos and captions, at five severities.",
        "my-curves",
        _robustness,
    ),
}


def offer(kinds: Sequence[str], shown_by: str) -> None:
    """The form for these commands, and their jobs. The select box with the key `shown_by` turns to finished results."""
    with st.container():
        if not read_only():
            opened = st.expander("Run this on your own data", key=f"own-{shown_by}", on_change="rerun")
            if opened.open:
                with opened:
                    _form(kinds)
        awaited: set[Path] = st.session_state.setdefault(f"awaited-{shown_by}", set())
        for age, job in enumerate(list_jobs(*kinds)):
            if job.state == "running" or (age == 0 and job.state != "done" and not read_only()):
                awaited.add(job.target)
                small(f"{FORMS[job.kind].title}: {job.name}")
                jobs.watch(job.target)
            elif job.state == "done" and job.target in awaited:
                awaited.remove(job.target)
                st.session_state[shown_by] = registry.name_of(job.target, "results")


def _form(kinds: Sequence[str]) -> None:
    kind = kinds[0]
    if len(kinds) > 1:
        titles = {FORMS[one].title: one for one in kinds}
        first = FORMS[kind].title
        chosen = st.segmented_control(
            "What to run", list(titles), default=first, required=True, key="what-to-run", label_visibility="collapsed"
        )
        kind = titles[chosen]
    with st.form(kind, border=False), errors_shown():
        small(FORMS[kind].about)
        with st.container(horizontal=True):
            data, name = starting.choose_data(), st.text_input("Name", FORMS[kind].name)
        options = FORMS[kind].fields()
        if st.form_submit_button("Start", type="primary", icon=":material/play_arrow:"):
            out, checked = starting.new_folder("results", name), options(starting.read_datasets(data))
            jobs.start(kind, out, [kind, f"--out={out}", *checked, "--", *map(str, data)], data)
