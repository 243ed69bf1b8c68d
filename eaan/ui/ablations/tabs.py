"""The tabs of the Ablations page, but for Examples."""

from collections.abc import Callable

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.explore.examples import Pair
from eaan.explore.gallery import Gallery
from eaan.figures import ablations, diagram, glossary
from eaan.figures.evidence import glance_html
from eaan.figures.exports import to_csv, to_latex
from eaan.figures.paper import paper_tables
from eaan.files import digest
from eaan.metrics.retrieval import effective_rank
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.ui.common import answers, files, pair_view, url
from eaan.ui.common.evidence import choose_measure, show_chart, show_network, show_source, show_table
from eaan.ui.common.pair import show_credit
from eaan.ui.common.text import errors_shown, literal, small
from eaan.workspace.method_table import EXPERIMENTS
from eaan.workspace.names import slug
from eaan.workspace.results import Results
from eaan.workspace.runs import Run, list_runs

USUAL = "The usual reference"


def comparison(results: Results, top: DeltaGenerator) -> None:
    groups = list(dict.fromkeys(row.group for row in [row for row in results.rows if row.x is None] or results.rows))
    key = url.linked("experiment", groups)
    group = top.selectbox("Experiment", groups, key=key, on_change=st.session_state.update, args=({"against": USUAL},))
    members = [row for row in results.rows if row.group == group]
    by_name = {row.name: row for row in members}
    for row in (row for row in results.rows if row.group in groups):
        by_name.setdefault(row.name, row)  # a name that several experiments have means its first row
    key = f"rows-{digest([group, list(by_name)])}"  # a choice among other rows would drop these
    names = st.multiselect("Runs", list(by_name), [row.name for row in members], key=key, wrap=False)
    dataset, measure = choose_measure(top, [by_name[name] for name in names])
    options = [USUAL, *(row.name for row, _ in ablations.scored(list(by_name.values()), dataset, measure))]
    against = top.selectbox("Compare with", options, key=url.linked("against", options))
    if against != USUAL and against not in names:
        names = [*names, against]
    chosen = [by_name[name] for name in names]
    if not (rows := ablations.scored(chosen, dataset, measure)):
        st.info("Choose a run that has been scored.")
        return
    reference = ablations.reference_of(rows) if against == USUAL else [row.name for row, _ in rows].index(against)

    if len(rows) > 1:
        show_chart(ablations.difference_chart(rows, measure, reference, dataset), "intervals")
    if sentences := ablations.findings(ablations.comparison_table(rows, measure, reference, dataset)):
        st.markdown("  \n".join(map(literal, sentences)))
    small(f"{glossary.measure_meaning(measure)} {ablations.INTERVAL_NOTE}")
    show_source(results, dataset, chosen)
    st.subheader("All measures at a glance", anchor=False)
    st.html(glance_html(ablations.glance(chosen, rows[reference][0])))
    _scores(results, rows, measure, reference, dataset)
    if variants := diagram.variants_in(chosen):
        show_network(variants, next((name for name in variants if name != "vta-wgan"), variants[0]))


def _scores(results: Results, rows: ablations.Scored, measure: str, reference: int, dataset: str) -> None:
    st.subheader(literal(f"Scores: {ablations.choice_label(dataset, measure)}"), anchor=False)
    show_table(table := ablations.comparison_table(rows, measure, reference, dataset))
    note = " ".join([ablations.provenance(results, dataset), *glossary.limits_of([row for row, _ in rows])])
    exports: dict[str, tuple[str, Callable[[], str | bytes]]] = {
        "CSV": ("csv", lambda: to_csv(ablations.numbers_table(rows, measure, reference, dataset))),
        "LaTeX": ("tex", lambda: to_latex(table, f"Needs booktabs and tabularx. Margins are of 95% intervals. {note}")),
    }
    with st.container(horizontal=True):
        for label, (suffix, make) in exports.items():
            name = f"{slug(f'ablations {dataset} {measure}')}.{suffix}"
            st.download_button(label, make, name, on_click="ignore", icon=":material/download:")
    if (pairs := st.expander("Every pair", key="every-pair", on_change="rerun")).open:
        with pairs:
            show_table(ablations.pairs_table(rows, measure))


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


def choose_runs(chosen: Run) -> dict[str, Run]:
    folders = list_runs()
    first = [name for name in dict.fromkeys([chosen.name, *ablations.PAPER_RUNS]) if name in folders]
    names = st.multiselect("Runs", list(folders), first[:6], key="variants", max_selections=6, persist_state="session")
    runs = {name: files.run(folders[name]) for name in names}
    if any(is_published(run.config.settings) for run in runs.values()):
        st.caption(PUBLISHED_NOTE)
    return runs


def side_by_side(runs: dict[str, Run], pair: Pair) -> None:
    grid = st.grid(3, min_column_width=240)
    for name, run in runs.items():
        with grid.container(), errors_shown():
            st.markdown(f"**{literal(name)}**")
            found = answers.explain(run, pair)
            pair_view.show_overlay(pair, found, tallest=300)
            pair_view.show_words(found)
            pair_view.show_match(run, found, detailed=False)
    pair_view.show_legend()
    small("All maps share this scale. Match scores do not: compare the readings.")
    show_credit(pair)


def against_prior(runs: dict[str, Run], gallery: Gallery) -> None:
    vectors = {name: one.vectors("joint", 5000) for name, run in runs.items() if (one := files.embedded(gallery, run))}
    st.plotly_chart(ablations.prior_chart(vectors, {run.config.settings.prior for run in runs.values()}), key="prior")
    records = [
        (name, runs[name].config.settings.regulariser, rows.mean(), rows.std(), effective_rank(rows))
        for name, rows in vectors.items()
    ]
    show_table(pd.DataFrame(records, columns=["Run", "Regulariser", "Mean", "Deviation", "Effective rank"]).round(2))
    lacking = [name for name in runs if name not in vectors]
    missing = f" Not embedded yet: {', '.join(lacking)}." if lacking else ""
    small(f"Joint vectors of the gallery {gallery.name}, all coordinates pooled.{missing}")


def reported_by_the_paper() -> None:
    st.warning(
        "As reported by Huang, Jolfaei and Bashir (2021), on other data and encoders. "
        "Not measured here, and not comparable with our figures."
    )
    tables = paper_tables()
    show_table(tables[st.segmented_control("Table", list(tables), default=list(tables)[-1], required=True)])
