"""Tables and charts of robustness results."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from eaan.data.corruptions import CORRUPTIONS, SEEN, SEVERITIES
from eaan.figures.ablations import GapChart, gap_of, scored, with_margin
from eaan.figures.style import GREY, add_band, chart, colour, plain
from eaan.workspace.measure_table import MEANS, curve_key
from eaan.workspace.results import Results, Row, Score

_TABLE_IV = ("sm", "vta", "vta-gan", "vta-wgan", "social-sm", "social-vta", "social-vta-gan", "social")
MOST_BANDS = 4
GAP_NOTE = (
    "Each run less its own control, with the 95% interval of the paired difference over test photos: green is better, "
    "red worse, and grey no clear difference. Means are over all corruptions of a kind and their five severities. "
    "Seen ones are those of the repaired recipe's training; shot and impulse noise are unseen, but akin to Gaussian "
    "noise."
)


def measure_name(results: Results, dataset: str) -> str:
    labelled = any(test.classes for test in results.test_sets if test.name == dataset)
    return "mAP" if labelled else "% still nearest their clean self"


def summary_title(results: Results, dataset: str, key: str) -> str:
    """For the id of a mean over corruptions, or of the clean score."""
    measure = measure_name(results, dataset)
    return f"{measure} under {MEANS[key]}" if key in MEANS else f"Clean {measure}"


def means_in(results: Results, dataset: str, view: str) -> dict[str, str]:
    """By what it is a mean over, the id of each mean that these results have. Without any, the clean score's."""
    found = {kinds: key for key, kinds in MEANS.items() if key.startswith(view) and scored(results.rows, dataset, key)}
    return found or {"no corruption": curve_key(view, "clean")}


def corruptions_in(results: Results, dataset: str, view: str) -> list[str]:
    return [name for name in CORRUPTIONS if scored(results.rows, dataset, curve_key(view, name, 1))]


def _with_controls(results: Results, rows: Sequence[Row]) -> list[tuple[Row, Row]]:
    return [(row, control) for row in rows if (control := results.control_of(row))]


def gap_chart(results: Results, rows: Sequence[Row], dataset: str, key: str) -> GapChart:
    """Each run less its control."""
    pairs, gaps = _with_controls(results, rows), []
    controls = {control.name for _, control in pairs}
    for row, control in pairs:
        gap = gap_of((row, row.scores[dataset][key]), (control, control.scores[dataset][key]), key)
        name = row.name if len(controls) == 1 else f"{row.name} less {control.name}"
        gaps.append(gap._replace(name=f"{name}: {with_margin(gap.difference.value, gap.difference.margin, '+')}"))
    rival = controls.pop() if len(controls) == 1 else "the control"
    return GapChart(gaps, f"{summary_title(results, dataset, key)}: difference from {rival}")


def _line(row: Row, index: int, legend: bool) -> dict[str, Any]:
    line = {"color": GREY if row.is_control else colour(index), "dash": "dash" if row.is_control else "solid"}
    common = {"mode": "lines+markers", "marker": {"size": 5}, "legendgroup": row.name}
    return {"name": plain(row.name), "showlegend": legend, "line": line, **common}


def _add_curve(figure: go.Figure, line: dict[str, Any], x: list[float], points: Sequence[Score], **cell: int) -> None:
    low, high = ([point.value + sign * point.margin for point in points] for sign in (-1, 1))
    add_band(figure, x, low, high, line["line"]["color"], line["legendgroup"], **cell)
    figure.add_trace(go.Scatter(x=x, y=[point.value for point in points], **line), **cell)


def curves_chart(
    results: Results, rows: Sequence[Row], dataset: str, view: str, corruptions: Sequence[str], as_gap: bool
) -> go.Figure:
    """One panel a corruption, from clean (0) to the worst severity (5): scores, or each run less its control."""
    columns = min(3, len(corruptions))
    lines = -(-len(corruptions) // columns)
    titles = [f"{name} ({'seen' if name in SEEN else 'unseen'})" for name in corruptions]
    panels = make_subplots(
        lines, columns, shared_yaxes="all", subplot_titles=titles, vertical_spacing=0.3 / lines, horizontal_spacing=0.03
    )
    figure, x = chart(90 + 250 * lines, figure=panels), [0.0, *SEVERITIES]
    for place, name in enumerate(corruptions):
        keys = [curve_key(view, "clean"), *(curve_key(view, name, severity) for severity in SEVERITIES)]
        cell = {"row": place // columns + 1, "col": place % columns + 1}
        for row in rows:
            line = _line(row, [one.id for one in results.rows].index(row.id), legend=place == 0)
            if not as_gap:
                _add_curve(figure, line, x, [row.scores[dataset][key] for key in keys], **cell)
            elif control := results.control_of(row):
                gaps = [row.minus(control, dataset, key) for key in keys]
                bars = {"array": [gap.margin for gap in gaps], "thickness": 1.5, "width": 0}
                figure.add_trace(go.Scatter(x=x, y=[gap.value for gap in gaps], error_y=bars, **line), **cell)
    measure = measure_name(results, dataset)
    figure.update_xaxes(dtick=1, zeroline=False).update_xaxes(title="Severity", row=lines)
    figure.update_yaxes(title=f"Gap in {measure}" if as_gap else measure, col=1)
    figure.update_yaxes(
        zeroline=as_gap, rangemode="tozero" if as_gap else "normal", zerolinecolor=GREY, zerolinewidth=2
    )
    return figure.update_annotations(font_size=13).update_layout(
        margin_t=70, legend={"y": 1, "yref": "container", "yanchor": "top"}, showlegend=True, uirevision=None
    )


def curves_note(results: Results, rows: Sequence[Row], as_gap: bool) -> str:
    if not as_gap:
        return (
            "Bands are each score's own 95% interval. Runs share their test photos, so a gap can be clear within them."
        )
    controls = dict.fromkeys(control.name for row in rows if (control := results.control_of(row)))
    return (
        f"Each run less its control ({'; '.join(controls)}). Bars are 95% intervals of the paired difference. "
        "A point without a bar has no stored resamples, so it has no interval."
    )


def drop_table(results: Results, rows: Sequence[Row], dataset: str, view: str) -> pd.DataFrame:
    """The clean score, and what is lost on average, with seen and unseen corruptions apart."""
    records = []
    for row in rows:
        record, scores = {"Method": row.name}, row.scores[dataset]
        for title, name in (
            ("Clean", "clean"),
            ("Lost, seen", "lost, seen"),
            ("Lost, unseen", "lost, unseen"),
            ("Mean, unseen", "mean, unseen"),
        ):
            if score := scores.get(curve_key(view, name)):
                record[title] = with_margin(score.value, score.margin)
        control = results.control_of(row)
        if control and (key := curve_key(view, "mean, unseen")) in scores:
            gap = row.minus(control, dataset, key)
            record["Mean, unseen, against its control"] = f"{with_margin(gap.value, gap.margin, '+')}, {gap.verdict()}"
        if control and (key := curve_key(view, "lost, unseen")) in scores:
            verdict = row.minus(control, dataset, key).verdict(higher_is_better=False)
            record["Lost, unseen, against it"] = {"better": "loses less", "worse": "loses more"}.get(verdict, verdict)
        records.append(record)
    return pd.DataFrame(records).fillna("")


def noisy_data_chart(results: Results, experiment: str, dataset: str) -> go.Figure:
    """Figure 4. With many methods only the first has its interval drawn, or the bands would hide the lines."""
    figure = chart(440, x="Photos with noise (%)", y="mAP")
    rows = sorted(scored(results.rows_of(experiment), dataset, "mAP"), key=lambda pair: pair[0].x or 0)
    methods = dict.fromkeys(row.id for row, _ in rows)
    for index, row_id in enumerate(methods):
        own = [(row, score) for row, score in rows if row.id == row_id]
        line, shares = _line(own[0][0], index, True), [row.x or 0 for row, _ in own]
        if index == 0 or len(methods) <= MOST_BANDS:
            _add_curve(figure, line, shares, [score for _, score in own])
        else:
            figure.add_scatter(x=shares, y=[score.value for _, score in own], **line)
    return figure


def first_shown(results: Results) -> list[str]:
    """The variants of the paper's Table IV, if several were scored; else the first run and the last. And controls."""
    runs = [row for row in results.rows if results.control_of(row)] or results.rows
    compared = [row for row in runs if row.variant in _TABLE_IV]
    shown = compared if len(compared) > 1 else [runs[0], runs[-1]]
    return list(dict.fromkeys(row.name for row in (*shown, *map(results.control_of, shown)) if row))


def faithfulness_chart(table: pd.DataFrame) -> go.Figure:
    figure = chart(300, x="Share of the photo hidden (%)", y="Match")
    for name, shade in (("Most attended", colour(3)), ("Random", GREY)):
        figure.add_scatter(x=table["Hidden (%)"], y=table[name], name=name, line_color=shade)
    return figure
