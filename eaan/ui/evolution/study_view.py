"""Pieces of the Evolution page."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from eaan.figures import evolution as charts
from eaan.figures.importance import IMPORTANCE_NOTE, Importances, importance_chart, importance_text, importances
from eaan.figures.training import history_chart
from eaan.model.variants import PUBLISHED_NOTE, VARIANTS, is_published
from eaan.ui.common import evidence, files
from eaan.ui.common.navigation import use_button
from eaan.ui.common.text import literal, small
from eaan.ui.common.workarounds import steady_chart
from eaan.workspace import registry, studies
from eaan.workspace.runs import HISTORY, read_history
from eaan.workspace.studies import Comparison, Individual, Study

VIEWS = ["Fitness", "What mattered", "Genes", "Parallel coordinates", "Lineage", "Table"]
SHIPPED_AS = {"recorded-social": "social"}  # a built-in study whose winner is a built-in run


def show_study(folder: Path, running: bool) -> None:
    if not (folder / studies.STUDY).exists():
        return
    study = Study.read(folder / studies.STUDY)
    everyone = files.fresh(studies.read_individuals, folder, folder / studies.JOURNAL)
    everyone, last = everyone if running else studies.halted(everyone), study.generations
    if not running and last > 1:
        last = st.slider("Up to generation", 1, last, last, key=f"generation-{folder}-{last}")
    shown = [one for one in everyone if one.generation < last]
    best = studies.best_of(shown)
    _metrics(study, shown, best, running)
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_winner(folder, study, best)
    view = st.segmented_control(
        "View", VIEWS, default="Fitness", required=True, key="study-view", label_visibility="collapsed"
    )
    if view == "What mattered":
        _what_mattered(study, shown, running)
    else:
        _chart(view, study, shown, best, running)
    if view in ("What mattered", "Genes"):
        evidence.show_table(charts.genes_table(study, best))
    if running and view == "Fitness":
        histories = sorted((folder / "trials").glob(f"*/{HISTORY}"), key=_changed)
        history = read_history(histories[-1].parent) if histories else []
        st.caption("Loss of the individual in training")
        steady_chart(history_chart({"": history}, ["loss"], 200), "individual-loss", running)
    small(_about(study))


def _about(study: Study) -> str:
    data = " + ".join(record.name for record in study.data)
    variant = VARIANTS[study.variant].title if study.variant in VARIANTS else study.variant
    sentences = [
        f"{variant} on {data}: {study.population} individuals by {study.generations} generations, seed {study.seed}."
    ]
    if study.fitness_photos:
        sentences.append(f"The fitness is measured on {study.fitness_photos:,} photos, none from the test split.")
    if is_published(study.settings):
        sentences.append(PUBLISHED_NOTE)
    return " ".join([*sentences, f"Command: {study.made_by.command}"])


def _as_json(individuals: Sequence[Individual]) -> tuple[str, ...]:
    """What is slow to make is keyed by its content, since a running study is drawn again each second."""
    return tuple(one.model_dump_json() for one in individuals)


@lru_cache(maxsize=32)
def _importances(study: str, scored: tuple[str, ...]) -> Importances:
    return importances(Study.model_validate_json(study), list(map(Individual.model_validate_json, scored)))


@lru_cache(maxsize=8)
def _fitness_chart(study: str, shown: tuple[str, ...]) -> go.Figure:
    return charts.fitness_chart(Study.model_validate_json(study), list(map(Individual.model_validate_json, shown)))


def _what_mattered(study: Study, shown: list[Individual], running: bool) -> None:
    found = _importances(study.model_dump_json(), _as_json(studies.distinct_scored(shown)))
    st.markdown(literal(importance_text(found)))
    with st.container():
        if found.genes:
            steady_chart(importance_chart(found), "importance", running)
            st.caption(IMPORTANCE_NOTE)


def _changed(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except FileNotFoundError:  # the job clears finished individuals away
        return 0


def _metrics(study: Study, individuals: list[Individual], best: Individual | None, running: bool) -> None:
    finished = [one for one in individuals if one.status in ("done", "failed")]
    total, row = study.population * study.generations, st.container(horizontal=True, gap="large")
    row.metric("Individuals", f"{len(finished)} of {total}", width="content")
    row.metric("Best fitness", f"{best.fitness:.2f}" if best else "none yet", help=study.fitness_label, width="content")
    if running and len(finished) < total:
        minutes = np.mean([one.seconds for one in finished]) * (total - len(finished)) / 60 if finished else None
        row.metric(
            "Time left", "not known yet" if minutes is None else f"about {max(1, round(minutes))} min", width="content"
        )


def _offer_winner(folder: Path, study: Study, best: Individual | None) -> None:
    if best is None:
        small("No individual has been scored yet.")
        return
    about = f"The best is #{best.id}, with {charts.genes_text(best.genes)}."
    run = studies.winner_folder(folder, best.id)
    if registry.is_built_in(folder) and folder.name in SHIPPED_AS and best.id == study.winner:
        run = registry.built_in("runs")[SHIPPED_AS[folder.name]]
    if run.exists():
        use_button("Use this winner", "run", run)
    else:
        about += " Its weights are not kept as a run."
    small(about)


def _chart(view: str, study: Study, shown: list[Individual], best: Individual | None, running: bool) -> None:
    if view == "Fitness":
        steady_chart(_fitness_chart(study.model_dump_json(), _as_json(shown)), "fitness", running)
    elif view == "Genes":
        steady_chart(charts.genes_chart(study, shown), "genes", running)
    elif view == "Parallel coordinates":
        steady_chart(charts.parallel_chart(study, shown), "parallel", running)
    elif view == "Lineage":
        steady_chart(charts.lineage_chart(study, shown, best.id if best else None), "lineage", running)
        st.caption("The best individual's ancestors are picked out.")
    else:
        evidence.show_table(
            pd.DataFrame(
                {**one.model_dump(exclude={"genes"}), "generation": one.generation + 1, **one.genes} for one in shown
            )
        )


def show_comparison(folder: Path) -> None:
    if (folder / studies.COMPARISON).exists():
        comparison = Comparison.read(folder / studies.COMPARISON)
        st.subheader("Does evolution help?", anchor=False)
        for sentence in charts.comparison_verdicts(comparison):
            st.markdown(literal(sentence))
        evidence.show_small_table(charts.comparison_table(comparison))
        small(charts.comparison_note(comparison))
