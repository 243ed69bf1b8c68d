"""The tabs of the Ablations page that show runs, and the paper's own tables."""

import pandas as pd
import streamlit as st

from eaan.explore.examples import Pair
from eaan.explore.gallery import Gallery
from eaan.figures import ablations
from eaan.figures.paper import paper_tables
from eaan.metrics.retrieval import effective_rank
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.ui.common import answers, files, pair_view
from eaan.ui.common.evidence import show_table
from eaan.ui.common.pair import show_credit
from eaan.ui.common.text import errors_shown, literal, small
from eaan.workspace.runs import Run, list_runs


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
