"""Pieces of the Train page."""

from pathlib import Path
from typing import Any

import streamlit as st

from eaan.figures import training as charts
from eaan.figures.setting_words import words_for
from eaan.model.settings import Settings
from eaan.model.variants import VARIANTS, variant_settings
from eaan.ui.common import backbones, files, jobs, starting, url
from eaan.ui.common.text import errors_shown, small
from eaan.ui.common.workarounds import steady_chart
from eaan.workspace import registry
from eaan.workspace.jobs import with_unfinished
from eaan.workspace.runs import CONFIG, HISTORY, RunConfig, list_runs, read_history

WAYS = {"tune": "Fine-tune a run", "scratch": "Train from scratch"}
ADVICE = {
    "tune": "Start here, to make a model fit your photos and words. A few dozen photos can be enough, with captions "
    "or in class folders.",
    "scratch": "For studying the method, or for other encoders. Without an anchor it needs thousands of captioned "
    "photos, and knows only what they show.",
}
MAIN_SETTINGS = ("learning_rate", "batch", "dropout", "margin", "regulariser", "sigma", "l2")
SHAPE_SETTINGS = ("dim", "attention", "fusion")  # a fine-tuned run keeps its parent's
MOST_COMPARED = 5


def start_form() -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            way = st.segmented_control(
                "Way",
                list(WAYS),
                default="tune",
                format_func=WAYS.__getitem__,
                required=True,
                key="way",
                label_visibility="collapsed",
            )
            runs, about = list_runs(), "Its weights are kept unless training does better on your validation photos."
            origin: Path | str = (
                runs[st.selectbox("Start from", list(runs), key="parent", help=about)]
                if way == "tune"
                else starting.choose_variant()
            )
            changing = st.toggle("Change settings", key="change-settings")
        with st.form("train", border=False), errors_shown():
            small(ADVICE[way] + ("" if changing else f" {_rates(origin)}"))
            changes = _changed_settings(origin) if changing else {}
            if isinstance(origin, str):  # a fine-tuned run keeps its parent's
                changes |= backbones.choose(starting.settings_of(origin))
            with st.container(horizontal=True, vertical_alignment="bottom"):
                data, name = starting.choose_data(), st.text_input("Name", "my-run", key="run-name", width=160)
                steps = st.number_input("Most steps", 10, 1_000_000, None, 100, placeholder="Auto", width=130)
                seed = st.number_input("Seed", 0, 1_000_000, 0, width=80)
                clicked = st.form_submit_button("Start training", type="primary", icon=":material/play_arrow:")
            if clicked:
                starting.start_training(data, name, origin, changes | ({"steps": steps} if steps else {}), seed)


def _used_settings(origin: Path | str) -> Settings:
    """With the learning rates at which training will really run."""
    settings = starting.settings_of(origin).with_adapter()
    has_parent = isinstance(origin, Path) and files.run(origin).config.trained
    return settings.changed(learning_rate=round(settings.used_rate(has_parent), 12))


def _rates(origin: Path | str) -> str:
    settings = _used_settings(origin)
    adapter = f"{settings.adapter_rate:g} for the adapter, and " if settings.adapter_rate else ""
    return f"Learning rate: {adapter}{settings.learning_rate:g} for the network."


def _changed_settings(origin: Path | str) -> dict[str, Any]:
    settings, grid = _used_settings(origin), st.grid(5, min_column_width=140)
    changes: dict[str, Any] = {}
    names = ["adapter_rate", *MAIN_SETTINGS] if settings.adapter_rate else list(MAIN_SETTINGS)
    if isinstance(origin, str):
        names += SHAPE_SETTINGS
    for name in names:
        own, (title, about), key = getattr(settings, name), words_for(name), f"setting-{name}-{origin}"
        if isinstance(own, str):
            choices = list(dict.fromkeys([own, *(getattr(variant_settings(variant), name) for variant in VARIANTS)]))
            value = grid.selectbox(title, choices, key=key, help=about)
        elif isinstance(own, int):
            value = grid.number_input(title, value=own, key=key, help=about)
        else:
            value = grid.number_input(title, value=own, step=own / 2 or 0.01, format="%g", key=key, help=about)
        if value != own:
            changes[name] = value
    if "learning_rate" in changes:  # a fine-tune uses a share of what is set
        changes["learning_rate"] *= starting.settings_of(origin).learning_rate / settings.learning_rate
    return changes


def choose_others(folder: Path) -> dict[str, Path]:
    """The runs to draw beside this one. They are in the URL."""
    known = {name: other for name, other in with_unfinished("runs").items() if other != folder}
    linked = url.asked("beside")
    wanted = linked.split(",") if linked else st.session_state.get("beside", [])
    st.session_state["beside"] = [name for name in dict.fromkeys(wanted) if name in known][:MOST_COMPARED]
    names = st.multiselect("Compare with", list(known), key="beside", max_selections=MOST_COMPARED, wrap=False)
    url.show("beside", ",".join(names))
    return {name: known[name] for name in names}


def show_curves(folder: Path, others: dict[str, Path]) -> None:
    """One chart at a time, which follows the run's job."""
    curves = list(charts.CURVES)
    key = url.linked("curve", curves)
    curve = st.segmented_control("Curve", curves, required=True, key=key, label_visibility="collapsed") or curves[0]
    runs = {registry.name_of(folder): folder} | others

    def draw(folder: Path, running: bool) -> None:
        histories = {name: files.fresh(read_history, run, run / HISTORY) for name, run in runs.items()}
        if series := charts.series_of(curve, histories):
            steady_chart(charts.history_chart(histories, series), "history", running)
        else:
            small("Nothing has been recorded for this curve yet." if running else "This curve was not recorded.")
        if others:
            _show_differences(runs)

    jobs.watch(folder, draw)


def _show_differences(runs: dict[str, Path]) -> None:
    configs = {name: files.fresh(RunConfig.read, run / CONFIG) for name, run in runs.items() if (run / CONFIG).exists()}
    if len(table := charts.differences_table(configs)):
        st.dataframe(table, height="content")
        small("Where these runs differ. Curves are on one scale only where the data and the losses' weights are equal.")
    elif len(configs) > 1:
        small("These runs have the same data, seed and settings.")
