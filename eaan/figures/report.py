"""One self-contained HTML file for reviewers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import plotly.io as pio
from plotly.offline import get_plotlyjs

from eaan.explanation import Explanation
from eaan.explore.examples import Pair
from eaan.explore.gallery import BUILT_IN, Embedded, find_vectors, open_embedded
from eaan.figures import ablations, diagram, evolution, findings, glossary, importance, robustness
from eaan.figures.cases import class_chart
from eaan.figures.evidence import evidence_html, gaps_html, glance_html, network_html, overview_html
from eaan.figures.lineage import runs_by_digest, story_of
from eaan.figures.maps import map_figure, map_points
from eaan.figures.markup import TEMPLATES
from eaan.figures.panel import pair_panel
from eaan.figures.reproducing import commands
from eaan.workspace import registry, studies
from eaan.workspace.measure_table import VIEWS
from eaan.workspace.method_table import EXPERIMENTS
from eaan.workspace.results import RESULTS, Provenance, Results, Row
from eaan.workspace.runs import Run, list_runs, open_run

MAP_POINTS = 5000
ONLY_IN_THE_APP = (
    "Charts of metrics other than each experiment's first. Its table has them all; a sweep has only its first.",
    "Views that run a model on your own pair: several runs side by side, and the live bench.",
    "The photos behind an evaluation's figures: its misses, and where one run beats another.",
    "The paper's own tables, which were not measured here.",
)


class Block(NamedTuple):
    title: str = ""
    chart: go.Figure | None = None
    table: pd.DataFrame | None = None
    note: str = ""
    markup: str = ""
    verdicts: Sequence[str] = ()


class Tested(NamedTuple):
    on: str
    findings: list[findings.Finding]
    untested: list[str]


def report_html(
    run: Run,
    examples: Sequence[tuple[Pair, Explanation]],
    embedded: Embedded | None,
    result_folders: Sequence[Path],
    study_folders: Sequence[Path],
    star: np.ndarray | None = None,
) -> str:
    """It holds the results and studies that are given, and no others. `star` is the user's place on the map."""
    chosen_results, chosen_studies = _named("results", result_folders), _named("studies", study_folders)
    results = {name: Results.read(folder / RESULTS) for name, folder in chosen_results.items()}
    results = {name: one for name, one in results.items() if one.rows}
    recorded = {name: studies.Study.read(folder / studies.STUDY) for name, folder in chosen_studies.items()}
    sections = _sections(results, embedded, star)
    for name, study in recorded.items():
        sections["Evolution"] += _evolution(name, study, chosen_studies[name])

    left_out = [f"{title}: no such results were chosen." for title in list(sections)[1:] if not sections[title]]
    if not embedded:
        left_out.append("The map: it was not chosen, or this run has not embedded the gallery as it is now.")
    chosen: dict[registry.Kind, dict[str, Path]] = {"results": chosen_results, "studies": chosen_studies}
    for kind, folders in chosen.items():
        if others := [name for name in registry.built_in(kind) if name not in folders]:
            left_out.append(f"Built-in {kind} that were not chosen: {', '.join(others)}.")
    known = runs_by_digest()
    own = [one for name, one in results.items() if not registry.is_built_in(chosen_results[name])]
    scored = [known[weights] for one in own for row in one.rows for weights in row.weights if weights in known]
    made_by = [made for one in results.values() for made in one.made_by] + [one.made_by for one in recorded.values()]
    versions = (", ".join(map(" ".join, made.versions.items())) for made in made_by or [Provenance()])
    return TEMPLATES.get_template("report.html").render(
        run=run,
        story=story_of(run, known),
        scored={one.name: story_of(one, known) for one in scored if one.digest != run.digest},
        tested=list(_tested(chosen_results, chosen_studies)),
        claims=findings,
        evidence_html=evidence_html,
        overview_html=overview_html,
        examples=[pair_panel(run, pair, explained, side=640) for pair, explained in examples],
        sections={title: blocks for title, blocks in sections.items() if blocks},
        left_out=[*left_out, *ONLY_IN_THE_APP],
        commands=commands(results, recorded, known),
        versions=list(dict.fromkeys(versions)),
        chart_style=pio.templates["plotly_white"].to_plotly_json(),
        plotly=get_plotlyjs(),
    )


def _named(kind: registry.Kind, folders: Sequence[Path]) -> dict[str, Path]:
    """The user's own come first."""
    return {registry.name_of(folder, kind): folder for folder in sorted(folders, key=registry.is_built_in)}


def _tested(results: dict[str, Path], study_folders: dict[str, Path]) -> Iterator[Tested]:
    """Each of the user's results and studies alone, and then the built-in ones together."""
    shipped_results = {name: folder for name, folder in results.items() if registry.is_built_in(folder)}
    shipped_studies = {name: folder for name, folder in study_folders.items() if registry.is_built_in(folder)}
    for name, folder in results.items():
        if name not in shipped_results:
            found = findings.findings({name: folder}, {})
            yield Tested(f"the results {name}", found, findings.untested(found))
    for name, folder in study_folders.items():
        if name not in shipped_studies and (found := findings.findings({}, {name: folder})):
            yield Tested(f"the study {name}", found, [])
    if found := findings.findings(shipped_results, shipped_studies):
        yield Tested("the built-in results", found, [])


def _sections(
    results: dict[str, Results], embedded: Embedded | None, star: np.ndarray | None
) -> dict[str, list[Block]]:
    sections: dict[str, list[Block]] = {"Map": [], "Ablations": [], "Robustness": [], "Evolution": []}
    for name, one in sorted(results.items(), key=lambda item: item[1].kind == "noisy data"):
        if one.kind in ("ablation", "evaluation"):
            sections["Ablations"] += _ablations(name, one)
        else:
            sections["Robustness"] += _robustness(name, one) if one.kind == "robustness" else _retrained(name, one)
    if embedded:
        sections["Map"].append(_map(embedded, star))
    if variants := [row for one in results.values() if one.kind == "ablation" for row in one.rows]:
        sections["Ablations"] += _network(variants)
        sections["Ablations"] += _prior(embedded) if embedded else ()
    return sections


def _map(embedded: Embedded, star: np.ndarray | None) -> Block:
    space = embedded.fullest_space
    points, total = map_points(embedded, space, [], MAP_POINTS)
    note = f"UMAP of the {space} vectors: {len(points):,} of {total:,} photos."
    if star is not None:
        note += " The star is your pair." if space == "joint" else " The star is your photo."
    if embedded.gallery.name == BUILT_IN:
        note += " Captions and labels are model-labelled."
    chart = map_figure(embedded, space, points, own=star).update_layout(dragmode="zoom")
    return Block(embedded.gallery.name, chart, note=note)


def _network(rows: list[Row]) -> Iterator[Block]:
    changes = diagram.changes_table(diagram.variants_in(rows))
    yield Block("The network of VTA+WGAN, the repaired recipe", markup=network_html("vta-wgan"))
    if len(changes):
        yield Block("What each variant switches off", table=changes, note="Computed from each variant's settings.")


def _ablations(name: str, results: Results) -> Iterator[Block]:
    """Each group by its first measure, and then by all of them."""
    for experiment in results.experiments():
        members, (group, _, swept) = results.rows_of(experiment), EXPERIMENTS[experiment]
        if not (choices := ablations.choices(members)):
            yield Block(f"{group} ({name})", note="No run of this experiment has a score.")
            continue
        (dataset, measure), title = choices[0], f"{group} ({name})"
        rows = ablations.scored(members, dataset, measure)
        note = f"{glossary.measure_meaning(measure)} {ablations.source_note(results, dataset, members)}"
        if swept:
            yield Block(title, ablations.sweep_chart(rows, measure, swept), note=f"{ablations.SWEEP_NOTE} {note}")
            continue
        if unscored := [row.name for row in members if not any(row.scores.values())]:
            note += f" Without a score: {'; '.join(unscored)}."
        reference = ablations.reference_of(rows)
        table = ablations.comparison_table(rows, measure, reference, dataset)
        gaps = gaps_html(ablations.difference_chart(rows, measure, reference, dataset)) if len(rows) > 1 else ""
        yield Block(title, None, table, f"{ablations.INTERVAL_NOTE} {note}", gaps, ablations.findings(table))
        yield Block(f"All metrics: {title}", markup=glance_html(ablations.glance(members, rows[reference][0])))
    for test in results.test_sets:
        first = results.rows[0]
        if first.class_precision.get(test.name):
            chart = class_chart([row for row in (first, results.control_of(first)) if row], test)
            yield Block(f"AP by class on {test.name} ({name})", chart, note=ablations.provenance(results, test.name))


def _prior(embedded: Embedded) -> Iterator[Block]:
    known, gallery = list_runs(), embedded.gallery
    runs = {embedded.run.name: embedded.run}
    runs |= {name: open_run(known[name]) for name in ablations.PAPER_RUNS if name in known and name not in runs}
    runs = {name: run for name, run in runs.items() if find_vectors(gallery, run)}
    vectors = {name: open_embedded(gallery, run).vectors("joint", MAP_POINTS) for name, run in runs.items()}
    if embedded.captioned.any():
        chart = ablations.prior_chart(vectors, {run.config.settings.prior for run in runs.values()})
        note = f"Joint vectors of the gallery {gallery.name}, all coordinates pooled. {glossary.terms_in(runs)}"
        yield Block("The joint vectors against the prior", chart, note=note)


def _robustness(name: str, results: Results) -> Iterator[Block]:
    rows = [row for row in results.rows if row.name in robustness.first_shown(results)]
    for test in results.test_sets:
        for view, given in VIEWS.items():
            mean = next(iter(robustness.means_in(results, test.name, view).values()))
            yield Block(
                f"Tested on corruptions: {given.lower()}, on {test.name} ({name})",
                None,
                robustness.drop_table(results, results.rows, test.name, view),
                f"{robustness.GAP_NOTE} {ablations.source_note(results, test.name, results.rows)}",
                gaps_html(robustness.gap_chart(results, results.rows, test.name, mean)),
            )
            if not (corruptions := robustness.corruptions_in(results, test.name, view)):
                continue
            others = [row.name for row in results.rows if row not in rows]
            for as_gap in (True, False):
                note = robustness.curves_note(results, rows, as_gap)
                if others:
                    note += f" Not drawn: {'; '.join(others)}."
                yield Block(
                    chart=robustness.curves_chart(results, rows, test.name, view, corruptions, as_gap), note=note
                )


def _retrained(name: str, results: Results) -> Iterator[Block]:
    for test in (test for test in results.test_sets if test.classes):
        for experiment in results.experiments():
            chart = robustness.noisy_data_chart(results, experiment, test.name)
            yield Block(
                f"Retrained: {EXPERIMENTS[experiment].title.lower()} ({name})",
                chart,
                note=ablations.source_note(results, test.name, results.rows),
            )


def _evolution(name: str, study: studies.Study, folder: Path) -> Iterator[Block]:
    individuals = studies.read_individuals(folder)
    note = f"{study.population} individuals by {study.generations} generations, scored on validation data."
    if (folder / studies.COMPARISON).exists():
        comparison = studies.Comparison.read(folder / studies.COMPARISON)
        table, verdicts = evolution.comparison_table(comparison), evolution.comparison_verdicts(comparison)
        yield Block(f"Does evolution help? ({name})", None, table, evolution.comparison_note(comparison), "", verdicts)
    else:
        note += " It has not been compared with random search."
    yield Block(f"Fitness ({name})", evolution.fitness_chart(study, individuals), None, note)
    if best := studies.best_of(individuals):
        found = importance.importances(study, individuals)
        chart = importance.importance_chart(found) if found.genes else None
        said = [importance.importance_text(found)]
        yield Block(f"Which genes mattered ({name})", chart, evolution.genes_table(study, best), verdicts=said)
        yield Block(f"Genes by generation ({name})", evolution.genes_chart(study, individuals))
        yield Block(f"Genes and fitness ({name})", evolution.parallel_chart(study, individuals))
        yield Block(f"The winner's lineage ({name})", evolution.lineage_chart(study, individuals, best.id))
