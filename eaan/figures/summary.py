"""A results file as a few plain tables, for the terminal and the docs."""

import pandas as pd

from eaan.figures.ablations import cell, measures
from eaan.figures.robustness import drop_table
from eaan.figures.scorecard import score_table
from eaan.workspace.measure_table import VIEWS, measure_of
from eaan.workspace.results import Results, Row


def summary_tables(results: Results) -> dict[str, pd.DataFrame]:
    """An evaluation gives every measure; a larger experiment gives its headline ones."""
    tables: dict[str, pd.DataFrame] = {}
    for dataset in dict.fromkeys(name for row in results.rows for name in row.scores):
        if results.kind == "robustness":
            tables |= {f"{dataset}, {view}": drop_table(results, results.rows, dataset, view) for view in VIEWS}
            continue
        for place, experiment in enumerate(results.experiments()):
            rows = [row for row in results.rows_of(experiment) if dataset in row.scores]
            if results.kind == "evaluation":
                tables[f"{rows[0].group}: {dataset}" if place else dataset] = score_table(results, experiment, dataset)
            elif rows:
                tables[f"{rows[0].group}: {dataset}"] = _headline(rows, dataset, results.kind == "noisy data")
    return tables


def _headline(rows: list[Row], dataset: str, with_share: bool) -> pd.DataFrame:
    names = [name for name in measures(rows, dataset) if measure_of(name).headline or dataset == "validation"]
    table = pd.DataFrame({"Method": [f"{row.name} at {row.x:g}%" if with_share else row.name for row in rows]})
    for name in names:
        table[measure_of(name).title] = [cell(row, dataset, name) for row in rows]
    return table
