"""The sidebar's report for reviewers, and the choice of what goes in it."""

from pathlib import Path

import streamlit as st

from eaan.explore.examples import Pair, example_pairs
from eaan.explore.gallery import Gallery
from eaan.ui.common import answers, files
from eaan.ui.common.pair import current, own_pair
from eaan.ui.common.queries import star_on_map
from eaan.ui.common.text import literal
from eaan.ui.common.workarounds import download_button
from eaan.workspace import registry
from eaan.workspace.runs import Run

EXAMPLES = 6


def _ticked(kind: registry.Kind) -> dict[Path, bool]:
    """For each of the user's own folders, whether it goes in."""
    shipped = registry.built_in(kind)
    return {
        folder: st.checkbox(literal(f"Your {registry.NOUNS[kind]} {name}"), True, key=f"report-{kind}-{name}")
        for name, folder in registry.listed(kind).items()
        if name not in shipped
    }


def _pairs(with_own: bool, with_examples: bool) -> list[Pair]:
    """The user's own pair, the one last looked at, and the examples."""
    own = own_pair()
    others = {pair.photo_key: pair for pair in (current(), *example_pairs()[:EXAMPLES])} if with_examples else {}
    others.pop(own.photo_key, None)
    pairs = [own, *others.values()] if with_own else others.values()
    return [pair for pair in pairs if pair.caption]


def offer_report(run: Run, gallery: Gallery) -> None:
    """The user's own work is ticked, and the built-in results only while they have none."""
    button = st.container()
    with st.popover("What goes in it", type="tertiary", icon=":material/checklist:"):
        own_results, own_studies = _ticked("results"), _ticked("studies")
        has_none = not (own_results or own_studies)
        with_built_in = st.checkbox("The built-in results and studies", has_none, key=f"report-built-in-{has_none}")
        with_pair = st.checkbox("Your pair", True, key="report-pair")
        with_examples = st.checkbox("Example pairs", True, key="report-examples")
        with_map = st.checkbox(literal(f"The map of the gallery {gallery.name}"), True, key="report-map")

    def report() -> str:
        from eaan.figures.report import report_html

        results, studies = ([folder for folder in own if own[folder]] for own in (own_results, own_studies))
        if with_built_in:
            results += registry.built_in("results").values()
            studies += registry.built_in("studies").values()
        explained = [(pair, answers.outlined(run, pair)) for pair in _pairs(with_pair, with_examples)]
        embedded = files.embedded(gallery, run) if with_map else None
        star = star_on_map(embedded, own_pair(), embedded.fullest_space)[0] if embedded and with_pair else None
        return report_html(run, explained, embedded, results, studies, star)

    with button:
        about = "One HTML file, which opens with no server or network."
        download_button(
            "Report for reviewers", report, "eaan-report.html", "text/html", help=about, width="stretch", key="report"
        )
