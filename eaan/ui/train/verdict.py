"""Whether a finished run's training helped, and on which photos."""

from collections.abc import Sequence

import streamlit as st

from eaan.figures import run_verdict
from eaan.figures.cases import case_html
from eaan.ui.common import files
from eaan.ui.common.text import errors_shown, literal, small
from eaan.workspace.outcomes import Case
from eaan.workspace.runs import Run
from eaan.workspace.verdicts import PhotoChange, RunComparison, TrainingVerdict, stored_verdict

_ICONS = {"better": ":green[:material/trending_up:]", "worse": ":red[:material/trending_down:]"}
_PLACES = {
    "photos": "A place is that of the first photo with this caption, when the caption is searched.",
    "classes": "A place is that of the photo's own class, among the class names.",
}


def show_verdict(run: Run) -> None:
    with errors_shown():
        verdict = stored_verdict(run)
        if verdict and verdict.comparison:
            with st.container(border=True):
                _show_comparison(run, verdict, verdict.comparison)
        elif verdict:
            st.info(literal(f"{run.name}: {run_verdict.headline(verdict)}"))


def _show_comparison(run: Run, verdict: TrainingVerdict, comparison: RunComparison) -> None:
    icon = _ICONS.get(comparison.verdict, ":gray[:material/trending_flat:]")
    st.subheader(f"{icon} {literal(f'{run.name}: {run_verdict.headline(verdict)}')}", anchor=False)
    row = st.container(horizontal=True, gap="large")
    for title, change in run_verdict.deciding(comparison).items():
        is_clear = change.difference.verdict() in ("better", "worse")
        row.metric(
            title[0].upper() + title[1:],
            f"{change.value:.1f}%",
            run_verdict.difference(change).replace("−", "-"),  # Streamlit takes the direction from this sign
            delta_color="normal" if is_clear else "off",
            delta_arrow="auto" if is_clear else "off",
            delta_description=f"from {change.reference_value:.1f}%",
            width="content",
        )
    small(run_verdict.basis(comparison))
    if comparison.better or comparison.worse:
        left, right = st.columns(2, gap="medium")
        with left:
            _show_photos("better", verdict.better_photos, comparison.better)
        with right:
            _show_photos("worse", verdict.worse_photos, comparison.worse)
        small(f"The greatest changes. {_PLACES[comparison.ranked]}")


def _show_photos(way: str, count: int, changes: Sequence[PhotoChange]) -> None:
    st.markdown(f"**{count:,} {'photo' if count == 1 else 'photos'} got {way}**")
    grid = st.grid(3, min_column_width=110)
    for change in changes:
        case = Case(0, change.text, way == "better", run_verdict.moved(change))
        grid.html(case_html(files.scored_picture(change.photo), [], {"": case}, change.photo.credit))
