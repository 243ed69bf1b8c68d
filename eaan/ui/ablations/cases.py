"""The Examples tab of the Ablations page."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.data.captions import clean_caption
from eaan.data.photos import load_photo
from eaan.errors import EaanError
from eaan.explore.examples import Pair
from eaan.figures.ablations import provenance
from eaan.figures.cases import QUESTIONS, case_html, class_chart
from eaan.files import digest, file_digest
from eaan.ui.common import files, url
from eaan.ui.common.evidence import show_chart
from eaan.ui.common.pair import open_scored
from eaan.ui.common.text import literal, small, without_paths
from eaan.workspace import registry
from eaan.workspace.outcomes import OUTCOMES, Case, Outcomes, ScoredPhoto, SetOutcomes, misses, wins
from eaan.workspace.results import Row, TestSet, list_results

BY_CLASS, NOBODY = "AP by class", "No other run"
PAGE = 12


def examples() -> None:
    folders, known = list_results(), files.results("evaluation")
    if not (names := sorted(known, key=lambda name: not (folders[name] / OUTCOMES).exists())):
        st.info("No run has been scored yet.")
        return
    top = st.container(horizontal=True)
    name = top.selectbox("Results", names, key=url.linked("scored", names), width=170)
    folder, sets = folders[name], {one.name: one for one in known[name].test_sets}
    test_set = sets[top.selectbox("Dataset", list(sets), key=url.linked("dataset", list(sets)), width=140)]
    stored = files.fresh(Outcomes.read, folder / OUTCOMES) if (folder / OUTCOMES).exists() else None
    outcomes = stored.test_sets.get(test_set.name) if stored else None
    rows = {row.name: row for row in known[name].rows}
    if outcomes:
        outcomes = outcomes.model_copy(update={"methods": {n: outcomes.methods[r.id] for n, r in rows.items()}})
    run = top.selectbox("Scored run", list(rows), key=url.linked("method", list(rows)))
    asked = outcomes.methods.get(run, {}) if outcomes else {}
    questions = [one for one in QUESTIONS if asked.get(one)]
    if rows[run].class_precision.get(test_set.name):
        questions.append(BY_CLASS)
    if questions:
        question = top.selectbox("Question", questions, key=url.linked("question", questions), width=160)
        if question == BY_CLASS:
            _by_class(rows, run, test_set, top)
        elif outcomes:
            _cases(folder, outcomes, run, question, top)
    small(provenance(known[name], test_set.name))
    if not outcomes and registry.is_built_in(folder):
        small("These datasets' photos and captions are not ours to ship. The built-in gallery's results have examples.")
    elif not outcomes:
        st.info("These results hold no examples. Score the runs again to get them.")


def _rival(others: list[str], top: DeltaGenerator) -> str | None:
    options = [NOBODY, *others]
    chosen = top.selectbox("Against", options, key=url.linked("rival", options))
    return None if chosen == NOBODY else chosen


def _by_class(rows: dict[str, Row], run: str, test_set: TestSet, top: DeltaGenerator) -> None:
    rival = _rival([name for name, row in rows.items() if name != run and row.class_precision.get(test_set.name)], top)
    show_chart(class_chart([rows[name] for name in (run, rival) if name], test_set), "by-class")
    small("Their mean is the mAP. One class can rest on as few as ten test photos.")


def _cases(folder: Path, outcomes: SetOutcomes, run: str, question: str, top: DeltaGenerator) -> None:
    own = outcomes.methods[run][question]
    if rival := _rival([name for name, cases in outcomes.methods.items() if name != run and question in cases], top):
        theirs = outcomes.methods[rival][question]
        shown = [{run: first, rival: second} for first, second in wins(own, theirs)]
        said = f"{run} is right where {rival} is wrong in {len(shown):,} of {len(own):,} cases"
        said += f", and the other way round in {len(wins(theirs, own)):,}."
    else:
        shown = [{run: case} for case in misses(own)]
        said = f"{run} misses {len(shown):,} of {len(own):,}."
    built_in = registry.is_built_in(folder)
    st.markdown(f"**{literal(said)}**")
    small(QUESTIONS[question])
    page, key = 1, digest([str(folder), run, rival, question, len(shown)])
    if len(shown) > PAGE:
        page = st.pagination(-(-len(shown) // PAGE), key=f"cases-{key}")
    grid = st.grid(4, min_column_width=190)
    for place, answers in list(enumerate(shown))[(page - 1) * PAGE : page * PAGE]:
        with grid.container(gap="xxsmall", height="stretch", vertical_alignment="distribute"):
            _case(folder, outcomes.photos[answers[run].photo], answers, f"case-{key}-{place}", built_in)


def _case(folder: Path, photo: ScoredPhoto, answers: dict[str, Case], key: str, built_in: bool) -> None:
    path, text = folder / photo.path, next(iter(answers.values())).text
    picture: bytes | str = f"{path.name} has been moved or changed since it was scored."
    try:
        if path.is_file() and file_digest(path) == photo.digest:
            picture = files.thumbnail(path)
    except EaanError as error:
        picture = without_paths(str(error))
    st.html(case_html(picture, photo.boxes.get(text, []), answers, photo.credit))
    lost = isinstance(picture, str)
    if st.button("Attention", key, type="tertiary", icon=":material/visibility:", size="small", disabled=lost):
        open_scored(Pair(load_photo(path), clean_caption(text), photo.credit, model_labelled=built_in))
