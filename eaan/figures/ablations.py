"""Tables and charts of ablation results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from eaan.figures.glossary import limits_of, measure_meaning, terms_in
from eaan.figures.style import GREY, add_band, chart, colour, plain
from eaan.workspace.measure_table import measure_of
from eaan.workspace.method_table import METHODS, REFERENCES
from eaan.workspace.results import Difference, Results, Row, Score

_CENTRE = "pointing, centre"
Scored = list[tuple[Row, Score]]
PAPER_RUNS = ("vta-wgan", "sm", "vta", "vta-gan", "as-published")  # Table IV, and its full model as printed
INTERVAL_NOTE = (
    "Bars are 95% intervals of the paired difference, over test photos and, where a row has several, over seeds; "
    "ticks are single seeds. They are not corrected for multiple comparisons."
)
SWEEP_NOTE = (
    "The paper's Figures 6 and 7, on the small encoders: d is the joint vector's width, σ the weight of the prior, "
    "and λ that of the L2 penalty. Bands are 95% intervals over test photos."
)


class RowDifference(NamedTuple):
    """One row's score less another's."""

    name: str
    difference: Difference
    verdict: str  # empty where neither way is better
    by_seed: list[float]  # empty unless the two share several seeds

    @property
    def said(self) -> str:
        return f"{with_margin(self.difference.value, self.difference.margin, '+')} {self.verdict}".strip()

    @property
    def said_by_seed(self) -> list[str]:
        return [with_margin(value, 0, "+") for value in self.by_seed]


@dataclass(frozen=True)
class GapChart:
    """Each difference with its 95% interval around zero, and a tick for each seed."""

    gaps: Sequence[RowDifference]
    title: str

    @cached_property
    def ticks(self) -> list[float]:
        """Round numbers that span zero and all that is drawn."""
        values = (value for gap in self.gaps for value in (*gap.difference.ends, *gap.by_seed))
        drawn = [0, *filter(math.isfinite, values)]
        low, high = min(drawn), max(*drawn, min(drawn) + 0.1)
        decade = 10 ** math.floor(math.log10((high - low) / 7))
        step = next(size * decade for size in (1, 2, 5, 10) if high - low <= 7.001 * size * decade)
        return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]

    def place(self, value: float) -> float:
        """From 0 at the left to 1 at the right."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


class GlanceLine(NamedTuple):
    dataset: str
    measure: str
    meaning: str
    reference: str
    cells: list[tuple[str, str]]  # for each method, its text and its verdict


class Glance(NamedTuple):
    reference: str
    methods: list[str]
    lines: list[GlanceLine]


def with_centre(results: Results) -> Results:
    """With the photo's centre as a row, so that pointing can be compared with it as with any other control."""
    rows = list(results.rows)
    pointed = next((row for row in rows if any(_CENTRE in scores for scores in row.scores.values())), None)
    if pointed:
        scores = {dataset: {"pointing": own[_CENTRE]} for dataset, own in pointed.scores.items() if _CENTRE in own}
        rows.append(Row(id="centre", experiment=pointed.experiment, about=METHODS["centre"].about, scores=scores))
    return results.model_copy(update={"rows": rows})


def row_choices(results: Results, experiment: str) -> dict[str, Row]:
    """By their labels, an experiment's rows, and then the other experiments' that can be set beside them."""
    choices: dict[str, Row] = {}
    by_id: dict[str, list[Row]] = {}
    for row in (*results.rows_of(experiment), *(row for row in results.rows if row.x is None)):
        namesakes = by_id.setdefault(row.id, [])
        if not any(row.is_copy_of(other) for other in namesakes):
            namesakes.append(row)
            choices[f"{row.name} ({row.group})" if row.name in choices else row.name] = row
    return choices


def scored(rows: Sequence[Row], dataset: str, measure: str) -> Scored:
    return [(row, row.scores[dataset][measure]) for row in rows if measure in row.scores.get(dataset, {})]


def measures(rows: Sequence[Row], dataset: str) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row.scores.get(dataset, {}))
    return sorted(names, key=lambda name: name == "effective rank")


def choices(rows: Sequence[Row]) -> list[tuple[str, str]]:
    """Every dataset and measure that these rows have, classification mAP first."""
    datasets = dict.fromkeys(name for row in rows for name in row.scores)
    found = [(dataset, measure) for dataset in datasets for measure in measures(rows, dataset)]
    return sorted(found, key=lambda choice: choice[1] != "mAP")


def choice_label(dataset: str, measure: str) -> str:
    return f"{measure_of(measure).title} on {dataset}"


def cell(row: Row, dataset: str, measure: str) -> str:
    score = row.scores.get(dataset, {}).get(measure)
    return with_margin(score.value, score.margin) if score else ""


def usual_reference(rows: Sequence[Row]) -> Row:
    """The row that others are compared with: the one that was chosen, a run's parent or control, or the full model."""
    candidates = [row for row in rows if row.is_reference]
    for row in rows:  # a parent with other encoders would hide what the run's own do alone
        candidates += [other for other in rows if row.parent in other.weights and other.control_id == row.control_id]
    candidates += [other for row in rows for other in rows if other.id == row.control_id]
    candidates += [row for method in REFERENCES for row in rows if row.method == method]
    return (candidates or rows)[0]


def reference_of(rows: Scored) -> int:
    """The place of the usual reference."""
    bare = [row for row, _ in rows]
    return bare.index(usual_reference(bare)) if rows else 0


def with_margin(value: float, margin: float, sign: str = "") -> str:
    return f"{value:{sign}z.1f}".replace("-", "−") + (f" ± {margin:.1f}" if margin > 0 else "")


def gap_of(own: tuple[Row, Score], other: tuple[Row, Score], measure: str) -> RowDifference:
    (row, score), (other_row, other_score) = own, other
    same_seeds, better = row.seeds == other_row.seeds, measure_of(measure).better
    difference = Difference.between(score, other_score, same_seeds)
    if better == "neither":
        verdict = ""
    else:
        verdict = "control" if row.is_control else difference.verdict(higher_is_better=better == "higher")
    paired = same_seeds and len(score.seeds) > 1
    return RowDifference(
        row.name, difference, verdict, np.subtract(score.seeds, other_score.seeds).tolist() if paired else []
    )


def gaps_to(rows: Scored, measure: str, reference: int) -> dict[int, RowDifference]:
    """For every row but the reference, by its place."""
    return {place: gap_of(one, rows[reference], measure) for place, one in enumerate(rows) if place != reference}


def _verdict_title(measure: str) -> str:
    return f"Verdict on {measure_of(measure).title}"


def comparison_table(rows: Scored, measure: str, reference: int, dataset: str = "") -> pd.DataFrame:
    gaps, records = gaps_to(rows, measure, reference), []
    for place, (row, score) in enumerate(rows):
        gap = gaps.get(place)
        difference = with_margin(gap.difference.value, gap.difference.margin, "+") if gap else ""
        verdict = gap.verdict if gap else "reference"
        records.append((row.name, with_margin(score.value, score.margin), len(score.seeds), difference, verdict))
    title = choice_label(dataset, measure) if dataset else measure_of(measure).title
    return pd.DataFrame(records, columns=["Method", title, "Seeds", "Difference", _verdict_title(measure)])


def numbers_table(rows: Scored, measure: str, reference: int, dataset: str) -> pd.DataFrame:
    """The comparison table, rounded alike, with a number in each cell for a spreadsheet."""
    gaps, table = gaps_to(rows, measure, reference), comparison_table(rows, measure, reference, dataset)
    table.isetitem(1, [round(score.value, 1) for _, score in rows])
    table.insert(2, "95% margin", [round(score.margin, 1) if score.margin else None for _, score in rows])
    table["Difference"] = pd.Series({place: round(gap.difference.value, 1) + 0.0 for place, gap in gaps.items()})
    margins = pd.Series({place: round(gap.difference.margin, 1) for place, gap in gaps.items()})
    table.insert(5, "95% margin of the difference", margins)
    return table


def findings(table: pd.DataFrame) -> list[str]:
    """A comparison table's verdicts as sentences."""
    names = table.groupby(table.columns[-1])["Method"].agg("; ".join)
    phrases = {"better": "better than", "worse": "worse than", "no clear difference": "no clear difference from"}
    return [
        f"By {table.columns[1]}, {phrase} {names['reference']}: {names[verdict]}."
        for verdict, phrase in phrases.items()
        if verdict in names
    ]


def pairs_table(rows: Scored, measure: str) -> pd.DataFrame:
    """A verdict for every pair."""
    records = []
    for pair in combinations(rows, 2):
        first, second = sorted(pair, key=lambda one: one[0].is_control)
        _, difference, verdict, _ = gap_of(first, second, measure)
        records.append((first[0].name, second[0].name, with_margin(difference.value, difference.margin, "+"), verdict))
    return pd.DataFrame(records, columns=["Method", "Against", "Difference", _verdict_title(measure)])


def glance(rows: Sequence[Row], reference: Row) -> Glance:
    """Every dataset and measure, with each row's difference from the reference."""
    others, lines = [row for row in rows if row is not reference and row.scores], []
    for dataset in dict.fromkeys(dataset for dataset, _ in choices(rows)):
        for measure in measures(rows, dataset):
            base, cells = reference.scores.get(dataset, {}).get(measure), []
            for row in others:
                score = row.scores.get(dataset, {}).get(measure)
                if score and base:
                    _, difference, verdict, _ = gap_of((row, score), (reference, base), measure)
                    cells.append((with_margin(difference.value, difference.margin, "+"), verdict))
                else:
                    cells.append((f"({score.value:.1f})" if score else "", ""))
            shown = f"{base.value:.1f}" if base else ""
            lines.append(GlanceLine(dataset, measure_of(measure).title, measure_meaning(measure), shown, cells))
    return Glance(reference.name, [row.name for row in others], lines)


def difference_chart(rows: Scored, measure: str, reference: int, dataset: str) -> GapChart:
    title = f"{choice_label(dataset, measure)}: difference from {rows[reference][0].name}"
    return GapChart(list(gaps_to(rows, measure, reference).values()), title)


def sweep_chart(rows: Scored, measure: str, setting: str) -> go.Figure:
    """Figures 6 and 7. The values are spaced evenly, since they span decades and include zero."""
    rows = sorted(rows, key=lambda pair: pair[0].x or 0)
    figure, places = (
        chart(280, x=setting, y=plain(measure_of(measure).title)),
        [float(place) for place in range(len(rows))],
    )
    low, high = ([score.value + sign * score.margin for _, score in rows] for sign in (-1, 1))
    add_band(figure, places, low, high, colour(0), setting)
    figure.add_scatter(x=places, y=[score.value for _, score in rows], line_color=colour(0), showlegend=False, name="")
    return figure.update_xaxes(tickvals=places, ticktext=[f"{row.x:g}" for row, _ in rows]).update_layout(
        uirevision=None
    )


def prior_chart(vectors: dict[str, np.ndarray], priors: set[str]) -> go.Figure:
    """How the coordinates of each run's embedding are spread, against the prior's density."""
    figure, edges = chart(340, x="Value of a coordinate", y="Density"), np.linspace(-4, 4, 81)
    middles = (edges[1:] + edges[:-1]) / 2
    densities = {"gaussian": np.exp(-(middles**2) / 2) / np.sqrt(2 * np.pi), "uniform": 0.5 * (abs(middles) < 1)}
    for prior in sorted(priors & densities.keys()):
        figure.add_scatter(
            x=middles,
            y=densities[prior],
            name=f"{prior.title()} prior",
            fill="tozeroy",
            line={"color": GREY, "width": 0},
        )
    for index, (name, rows) in enumerate(vectors.items()):
        density = np.histogram(rows, edges)[0] / rows.size / (edges[1] - edges[0])
        figure.add_scatter(x=middles, y=density, name=plain(name), line_color=colour(index))
    return figure


def provenance(results: Results, dataset: str) -> str:
    """The dataset, sizes and notes that belong under any figure from these results."""
    parts = [f"Trained on {results.trained_on}."] if results.trained_on else []
    for test in results.test_sets:
        if test.name == dataset:
            classes = f" and {len(test.classes)} class{'es' * (len(test.classes) > 1)}" if test.classes else ""
            parts += [f"Scored on {test.photos:,} test photos of {test.name}{classes}.", *test.notes]
    if dataset == "validation":
        parts.append("Scored on validation data only.")
    return " ".join(parts)


def source_note(results: Results, dataset: str, rows: Sequence[Row]) -> str:
    """With the rows' known limits, and the meaning of their names."""
    return " ".join([*limits_of(rows), terms_in(row.name for row in rows), provenance(results, dataset)]).strip()
