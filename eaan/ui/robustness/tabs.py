"""Pieces of the Robustness page."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.figures import robustness as charts
from eaan.figures.evidence import gaps_html
from eaan.figures.findings import UPPER_BOUND
from eaan.ui.common import url
from eaan.ui.common.evidence import choose_results, show_source, show_table
from eaan.ui.common.text import small
from eaan.workspace.measure_table import VIEWS
from eaan.workspace.method_table import EXPERIMENTS
from eaan.workspace.results import Results

SHOWN = ["Gap to the control", "Score"]
EVERY_RUN = "All of them"


def _choose(top: DeltaGenerator) -> tuple[Results, str, str] | None:
    """Results, their dataset, and what the model is given."""
    if not (results := choose_results(top, "curves", "robustness")):
        return None
    names = [test.name for test in results.test_sets]
    dataset = top.selectbox("Dataset", names, key=url.linked("dataset", names), width=130)
    key = url.linked("given", list(VIEWS), label=VIEWS.__getitem__)
    top.segmented_control("Given", list(VIEWS), format_func=VIEWS.__getitem__, required=True, key=key)
    return results, dataset, st.session_state[key]


def gaps() -> None:
    top = st.container(horizontal=True, vertical_alignment="bottom")
    if not (chosen := _choose(top)):
        return
    results, dataset, view = chosen
    means = charts.means_in(results, dataset, view)
    under = top.selectbox("Under", list(means), key=url.linked("under", list(means)), width=190)
    runs = {EVERY_RUN: results.rows} | {row.name: [row] for row in results.rows if row.control_id}
    shown = top.selectbox("Runs", list(runs), key=url.linked("gap-of", list(runs)), width=130)
    st.html(gaps_html(charts.gap_chart(results, runs[shown], dataset, means[under])))
    small(charts.GAP_NOTE)
    if any(row.scores[dataset][means[under]].unpaired_error for row in results.rows):
        small(UPPER_BOUND)
    show_table(charts.drop_table(results, results.rows, dataset, view))
    show_source(results, dataset, results.rows)


def curves() -> None:
    top = st.container(horizontal=True, vertical_alignment="bottom")
    if not (chosen := _choose(top)):
        return
    results, dataset, view = chosen
    as_gap = top.segmented_control("Show", SHOWN, required=True, key=url.linked("show", SHOWN)) == SHOWN[0]
    by_name = {row.name: row for row in results.rows if not as_gap or results.control_of(row)}
    measured, (left, right) = charts.corruptions_in(results, dataset, view), st.columns(2)
    first = [name for name in charts.first_shown(results) if name in by_name]
    rows = [by_name[name] for name in left.multiselect("Runs", list(by_name), first, wrap=False)]
    corruptions = right.multiselect("Corruptions", measured, measured[:: max(1, len(measured) // 3)][:3], wrap=False)
    if not (rows and corruptions):
        st.info("Choose a run and a corruption.")
        return
    st.plotly_chart(charts.curves_chart(results, rows, dataset, view, corruptions, as_gap), key="curve-chart")
    small(charts.curves_note(results, rows, as_gap))
    show_source(results, dataset, rows)


def retrained() -> None:
    if not (noisy := choose_results(st.container(), "retrained", "noisy data")):
        return
    dataset, grid = next(test.name for test in noisy.test_sets if test.classes), st.grid(2, min_column_width=320)
    for experiment in noisy.experiments():
        with grid.container():
            st.markdown(f"**{EXPERIMENTS[experiment].title}**, out of 255")
            st.plotly_chart(charts.noisy_data_chart(noisy, experiment, dataset), key=experiment)
    show_source(noisy, dataset, noisy.rows)
