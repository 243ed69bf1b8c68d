"""The loaded run's card."""

from typing import NamedTuple

import streamlit as st

from eaan.figures.markup import macro
from eaan.figures.run_verdict import what_was_kept
from eaan.model.variants import PUBLISHED_NOTE, VARIANTS, is_published
from eaan.ui.common import files
from eaan.ui.common.text import literal
from eaan.workspace import registry
from eaan.workspace.results import Results, Row, list_results
from eaan.workspace.runs import Run

_FIGURES = {
    "text to photo R@1": "First-caption hit@1",
    "pointing": "Pointing at a phrase",
    "mAP": "Classification mAP",
    "match": "Beats a random caption",
    "near miss": "Beats a near miss",
}


class _Figure(NamedTuple):
    title: str
    percent: float
    lines: list[str]


class _Scored(NamedTuple):
    name: str
    results: Results
    row: Row


def _evaluation(run: Run) -> _Scored | None:
    """A built-in run keeps its shipped figures, whatever else it is scored on. Another shows its largest test."""
    folders, built_in = list_results(), registry.is_built_in(run.folder)
    found = [
        _Scored(name, results, row)
        for name, results in files.results("evaluation").items()
        if not built_in or registry.is_built_in(folders[name])
        for row in results.rows
        if row.weights == [run.digest]
    ]
    return max(found, key=lambda one: sum(test.photos for test in one.results.test_sets), default=None)


def _about(run: Run) -> str:
    config, summary = run.config, run.summary
    if not config.trained:
        alone = f"{config.encoders.titles} alone, as it was pretrained; {config.settings.dim} dimensions."
        return " ".join([alone, *run.limits()])
    data = " + ".join(record.name for record in config.data)
    start = f"Started from {config.parent.name}, and trained" if config.parent else "Trained"
    sentences = [
        VARIANTS[config.variant].about if config.variant in VARIANTS else config.variant,
        f"{config.encoders.titles}, frozen; {config.settings.dim} dimensions.",
        f"{start} on {summary.training_photos:,} photos of {data}, seed {config.seed}.",
    ]
    if config.parent:
        sentences.append(f"With its parents' photos, it has seen {summary.photos_seen:,}.")
    sentences.append(what_was_kept(run))
    if is_published(config.settings):
        sentences.append(PUBLISHED_NOTE)
    return " ".join([*sentences, *run.limits(), *config.terms])


def _test_figures(scored: _Scored) -> tuple[list[_Figure], str]:
    control, figures, used = scored.results.control_of(scored.row), [], {}
    for measure, title in _FIGURES.items():
        test = next((one for one in scored.results.test_sets if measure in scored.row.scores[one.name]), None)
        if test:
            score, used[test.name] = scored.row.scores[test.name][measure], test.photos
            lines = [f"± {score.margin:.1f} on {test.name}"]
            if control and measure in control.scores[test.name]:
                lines.append(f"{control.name}: {control.scores[test.name][measure].value:.1f}%")
            figures.append(_Figure(title, score.value, lines))
    sizes = " and ".join(f"{photos:,} of {name}" for name, photos in used.items())
    return figures, f"On test photos ({sizes}), with 95% intervals. From the results {scored.name}."


def _validation_figures(run: Run) -> tuple[list[_Figure], str]:
    scores, photos = run.summary.validation, run.summary.validation_photos
    figures = [_Figure(title, scores[name], []) for name, title in _FIGURES.items() if name in scores]
    return figures, f"On {f'{photos:,} ' if photos else ''}validation photos, which chose the weights."


def run_card(run: Run) -> None:
    scored = _evaluation(run)
    figures, note = _test_figures(scored) if scored else _validation_figures(run)
    with st.card(literal(f"Run: {run.name}"), icon=":material/deployed_code:", height="content"):
        st.html(macro("page.html", "run_card")(_about(run), figures, note))
