"""The Examples tab of the Ablations page."""

from collections.abc import Sequence
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.data.captions import clean_caption
from eaan.data.photos import load_photo
from eaan.explore.examples import Pair
from eaan.figures.ablations import provenance
from eaan.figures.cases import CONFUSED_CLASSES, QUESTIONS, case_html, class_chart, confusion_chart
from eaan.figures.lineage import runs_by_digest
from eaan.files import digest
from eaan.ui.ablations.compare import Compared
from eaan.ui.common import files, url
from eaan.ui.common.evidence import show_chart
from eaan.ui.common.pair import open_scored
from eaan.ui.common.text import literal, small
from eaan.workspace import registry
from eaan.workspace.measure_table import measure_of
from eaan.workspace.outcomes import OUTCOMES, Case, Outcomes, ScoredPhoto, SetOutcomes, misses, wins
from eaan.workspace.results import Row, list_results

BY_CLASS, CONFUSION, NOBODY = "AP by class", "Confusion matrix", "No other run"
PAGE = 12


def _follow(compared: Compared) -> None:
    """Open on what Compare showed, as far as there are examples of it. A link has the last word."""
    first, reference = compared.rows[0], compared.rows[-1]
    question, rival = measure_of(compared.measure).question, NOBODY if reference is first else reference.name
    st.session_state.update(scored=compared.results, dataset=compared.dataset, question=question)
    st.session_state.update(method=first.name, rival=rival)


def _what_differs(compared: Compared, name: str, question: str) -> str:
    measure = measure_of(compared.measure)
    if compared.results != name:
        return f"The results {compared.results} keep no examples. These are of other runs and photos, from {name}."
    if question and question != measure.question:
        return f"These results keep no examples for {measure.title}. This is another metric."
    return ""


def examples() -> None:
    folders, known = list_results(), files.results("evaluation")
    if not (names := sorted(known, key=lambda name: not (folders[name] / OUTCOMES).exists())):
        st.info("No run has been scored yet.")
        return
    compared: Compared | None = st.session_state.pop("compared", None)
    if compared and compared.results in known:
        _follow(compared)
    notice, top = st.empty(), st.container(horizontal=True)
    name = top.selectbox("Results", names, key=url.linked("scored", names), width=170)
    folder, sets = folders[name], {one.name: one for one in known[name].test_sets}
    test_set = sets[top.selectbox("Dataset", list(sets), key=url.linked("dataset", list(sets)), width=140)]
    stored = files.fresh(Outcomes.read, folder / OUTCOMES) if (folder / OUTCOMES).exists() else None
    outcomes = stored.test_sets.get(test_set.name) if stored else None
    rows = {row.name: row for row in known[name].rows}
    row = rows[top.selectbox("Scored run", list(rows), key=url.linked("method", list(rows)))]
    cases = outcomes.methods if outcomes else {}
    questions = [one for one in QUESTIONS if cases.get(row.id, {}).get(one)]
    if row.class_precision.get(test_set.name):
        questions.append(BY_CLASS)
    if row.confusion.get(test_set.name):
        questions.append(CONFUSION)
    question = ""
    if questions:
        question = top.selectbox("Question", questions, key=url.linked("question", questions), width=160)
    if compared and not url.arrived() and (differs := _what_differs(compared, name, question)):
        notice.warning(literal(differs), icon=":material/swap_horiz:")
    small(provenance(known[name], test_set.name))
    if not outcomes and registry.is_built_in(folder):
        small("These datasets' photos and captions are not ours to ship. The built-in gallery's results have examples.")
    elif not outcomes:
        st.info("These results hold no examples. Score the runs again to get them.")

    others = [other for other in rows.values() if other is not row]
    if question == BY_CLASS:
        rivals = _rivals([other for other in others if other.class_precision.get(test_set.name)], top)
        show_chart(class_chart([row, *rivals], test_set), "by-class")
        small(
            "Their mean is the mAP, of pairs or else of photos alone. One class can rest on as few as ten test photos."
        )
    elif question == CONFUSION:
        show_chart(confusion_chart(row.confusion[test_set.name]), "confusion")
        small(
            f"Test photos by the class name nearest to them, for up to {CONFUSED_CLASSES} of the most confused classes."
        )
    elif question and outcomes:
        rivals = _rivals([other for other in others if question in cases.get(other.id, {})], top)
        _cases(folder, outcomes, [row, *rivals], question)


def _rivals(others: list[Row], top: DeltaGenerator) -> list[Row]:
    """None, or one."""
    options = [NOBODY, *(row.name for row in others)]
    chosen = top.selectbox("Against", options, key=url.linked("rival", options))
    return [row for row in others if row.name == chosen]


def _cases(folder: Path, outcomes: SetOutcomes, rows: list[Row], question: str) -> None:
    names = [row.name for row in rows]
    own, *theirs = (outcomes.methods[row.id][question] for row in rows)
    shown: Sequence[Sequence[Case]]
    if theirs:
        shown = wins(own, theirs[0])
        said = f"{names[0]} is right where {names[1]} is wrong in {len(shown):,} of {len(own):,} cases"
        said += f", and the other way round in {len(wins(theirs[0], own)):,}."
    else:
        shown = [[case] for case in misses(own)]
        said = f"{names[0]} misses {len(shown):,} of {len(own):,}."
    st.markdown(f"**{literal(said)}**")
    small(QUESTIONS[question])
    known = runs_by_digest(files.run)
    runs = [known[weights].name for row in rows for weights in row.weights if weights in known]
    if not runs:
        small(f"{names[0]} is not among this workspace's runs, so its cases do not open in Attention.")
    page, key = 1, digest([str(folder), names, question, len(shown)])
    if len(shown) > PAGE:
        page = st.pagination(-(-len(shown) // PAGE), key=f"cases-{key}")
    grid = st.grid(4, min_column_width=190)
    for place, cases in list(enumerate(shown))[(page - 1) * PAGE : page * PAGE]:
        with grid.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
            answers = dict(zip(names, cases, strict=True))
            _case(folder, outcomes.photos[cases[0].photo], answers, runs, f"case-{key}-{place}")


def _case(folder: Path, photo: ScoredPhoto, answers: dict[str, Case], runs: list[str], key: str) -> None:
    path, text = folder / photo.path, next(iter(answers.values())).text
    picture = files.scored_picture(photo, folder)
    st.html(case_html(picture, photo.boxes.get(text, []), answers, photo.credit))
    buttons = st.container(gap=None)
    for run in runs if isinstance(picture, bytes) else ():
        if buttons.button(
            literal(f"Open in {run}"),
            f"{key}-{run}",
            on_click=st.session_state.update,
            args=({"run": run},),  # the sidebar's, since another run might not miss it
            type="tertiary",
            icon=":material/visibility:",
            size="small",
        ):
            model_labelled = registry.is_built_in(folder)
            open_scored(Pair(load_photo(path), clean_caption(text), photo.credit, model_labelled=model_labelled))
