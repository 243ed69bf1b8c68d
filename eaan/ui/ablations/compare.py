"""The Compare and Sweeps tabs of the Ablations page."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.figures import ablations, diagram, glossary
from eaan.figures.evidence import gaps_html, glance_html
from eaan.figures.exports import to_csv, to_latex
from eaan.files import digest
from eaan.ui.common import url
from eaan.ui.common.evidence import choose_measure, show_chart, show_network, show_small_table, show_source, show_table
from eaan.ui.common.text import literal, small
from eaan.workspace.method_table import EXPERIMENTS
from eaan.workspace.names import slug
from eaan.workspace.results import Results, Row

USUAL = "The usual reference"


class Compared(NamedTuple):
    """What the Compare tab last showed, which the Examples tab follows."""

    results: str
    dataset: str
    measure: str
    rows: list[Row]  # the reference comes last


def _choose_experiment(results: Results, top: DeltaGenerator) -> str:
    tables = [row for row in results.rows if row.x is None] or results.rows
    experiments = {row.group: row.experiment for row in tables}
    key, reset = url.linked("experiment", list(experiments)), ({"against": USUAL},)
    title = top.selectbox("Experiment", list(experiments), key=key, on_change=st.session_state.update, args=reset)
    return experiments[title]


def comparison(results: Results, top: DeltaGenerator) -> None:
    if not results.rows:
        st.info("These results have no rows yet.")
        return
    name, experiment = st.session_state["results"], _choose_experiment(results, top)
    choices = ablations.row_choices(ablations.with_centre(results), experiment)
    usual = list(choices)[: len(results.rows_of(experiment))]
    key = url.linked_list(f"rows-{digest([name, experiment, usual])}", "rows", list(choices), usual)
    labels = st.multiselect("Rows", list(choices), key=key, wrap=False, label_visibility="collapsed")
    dataset, measure = choose_measure(top, [choices[label] for label in labels])
    options = [USUAL, *(label for label, row in choices.items() if measure in row.scores.get(dataset, {}))]
    against = top.selectbox("Compare with", options, key=url.linked("against", options))
    chosen = [choices[label] for label in dict.fromkeys([*labels, against]) if label != USUAL]
    rows = ablations.scored(chosen, dataset, measure)
    if not rows:
        st.info("Choose a row that has been scored.")
        return
    reference = ablations.reference_of(rows) if against == USUAL else [row for row, _ in rows].index(choices[against])
    in_order = sorted((row for row, _ in rows), key=lambda row: row is rows[reference][0])
    st.session_state["compared"] = Compared(name, dataset, measure, in_order)

    table = ablations.comparison_table(rows, measure, reference, dataset)
    numbers = partial(ablations.numbers_table, rows, measure, reference, dataset)
    note = " ".join([ablations.provenance(results, dataset), *glossary.limits_of([row for row, _ in rows])])
    title = f"{EXPERIMENTS[experiment].title}: {ablations.choice_label(dataset, measure)}"
    _show_with_exports(title, slug(f"{title} {name}"), table, numbers, note)
    if len(rows) > 1:
        st.html(gaps_html(ablations.difference_chart(rows, measure, reference, dataset)))
    if sentences := ablations.findings(table):
        st.markdown("  \n".join(map(literal, sentences)))
    small(f"{glossary.measure_meaning(measure)} {ablations.INTERVAL_NOTE}")
    show_source(results, dataset, chosen)
    pairs = st.expander("Every pair", key="every-pair", on_change="rerun")
    if pairs.open:
        with pairs:
            show_table(ablations.pairs_table(rows, measure))
    st.subheader("All metrics at a glance", anchor=False)
    st.html(glance_html(ablations.glance(chosen, rows[reference][0])))
    if variants := diagram.variants_in(chosen):
        show_network(variants, next((name for name in variants if name != "vta-wgan"), variants[0]))


def _show_with_exports(
    title: str, file_name: str, table: pd.DataFrame, numbers: Callable[[], pd.DataFrame], note: str
) -> None:
    exports: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        "CSV": ("csv", lambda: to_csv(numbers())),
        "LaTeX": ("tex", lambda: to_latex(table, f"Needs booktabs and tabularx. Margins are of 95% intervals. {note}")),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{literal(title)}**", width="stretch")
        for label, (suffix, make) in exports.items():
            st.download_button(label, make, f"{file_name}.{suffix}", on_click="ignore", icon=":material/download:")
    show_small_table(table)


def sweeps(results: Results, top: DeltaGenerator) -> None:
    rows = [row for row in results.rows if EXPERIMENTS[row.experiment].swept and row.scores]
    if not rows:
        st.info("These results have no sweeps. Choose other results above.")
        return
    dataset, measure = choose_measure(top, rows)
    grid = st.grid(3, min_column_width=260)
    for experiment in dict.fromkeys(row.experiment for row in rows):
        swept = ablations.scored(results.rows_of(experiment), dataset, measure)
        with grid.container():
            show_chart(ablations.sweep_chart(swept, measure, EXPERIMENTS[experiment].swept), experiment)
    small(ablations.SWEEP_NOTE)
    show_source(results, dataset, rows)
