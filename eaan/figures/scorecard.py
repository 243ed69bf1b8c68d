"""An evaluation in the terminal: every measure with its paired difference, a legend, and a verdict for each run."""

from collections.abc import Collection

import pandas as pd

from eaan.figures.ablations import RowDifference, cell, gap_of, measures, usual_reference, with_margin
from eaan.workspace.measure_table import MEASURES, measure_of
from eaan.workspace.results import Confusion, Results, Row
from eaan.workspace.verdicts import DECIDING, overall_verdict

MOST_CLASSES = 25  # whose confusion matrix fits a terminal
MOST_MISTAKES = 20
_AGAINST = {"better": "is better than", "worse": "is worse than", "no clear difference": "does not clearly differ from"}


def gaps_of(row: Row, reference: Row, dataset: str) -> dict[str, RowDifference]:
    """By measure, for those that both have."""
    own, other = row.scores.get(dataset, {}), reference.scores.get(dataset, {})
    shared = [measure for measure in own if measure in other and row is not reference]
    return {measure: gap_of((row, own[measure]), (reference, other[measure]), measure) for measure in shared}


def _said(gap: RowDifference) -> str:
    verdict = f" {gap.verdict}" if gap.verdict in ("better", "worse") else ""
    return with_margin(gap.difference.value, gap.difference.margin, "+") + verdict


def _in_order(names: Collection[str]) -> list[str]:
    return [name for name in MEASURES if name in names]


def score_table(results: Results, experiment: str, dataset: str) -> pd.DataFrame:
    """A line for each measure, and under it each row's difference from the reference, which comes first."""
    reference = usual_reference(results.rows_of(experiment))
    rows = [reference, *(row for row in results.rows_of(experiment) if row is not reference)]
    gaps = [gaps_of(row, reference, dataset) for row in rows]
    lines = []
    for measure in _in_order(measures(rows, dataset)):
        lines.append([measure_of(measure).title, *(cell(row, dataset, measure) for row in rows)])
        if measure_of(measure).better != "neither" and any(measure in own for own in gaps):
            lines.append(["", *(_said(own[measure]) if measure in own else "" for own in gaps)])
    return pd.DataFrame(lines, columns=["Metric", f"{reference.name} (reference)", *(row.name for row in rows[1:])])


def legend(results: Results) -> list[str]:
    lines = [
        "Under each score is its paired difference from the reference, which --reference chooses. "
        "± is half the 95% interval, over test photos. "
        "A difference says better or worse where its interval excludes zero; controls get no verdict."
    ]
    lines += dict.fromkeys(f"{row.name}: {row.about}" for row in results.rows)
    titles: dict[str, list[str]] = {}
    for measure in _in_order({name for test in results.test_sets for name in measures(results.rows, test.name)}):
        titles.setdefault(measure_of(measure).meaning, []).append(measure_of(measure).title)
    return lines + [f"{'; '.join(names)}: {meaning}." for meaning, names in titles.items()]


def run_verdicts(results: Results) -> list[str]:
    """A sentence for each run and dataset, with the measures that decide it."""
    reference, sentences = usual_reference(results.rows_of("runs")), []
    for test in results.test_sets:
        for row in (row for row in results.rows_of("runs") if not row.is_control):
            gaps = gaps_of(row, reference, test.name)
            deciding = {measure: gaps[measure] for measure in DECIDING if measure in gaps}
            if deciding:
                verdict = overall_verdict({measure: gap.difference for measure, gap in deciding.items()})
                figures = "; ".join(f"{measure_of(measure).title} {_said(gap)}" for measure, gap in deciding.items())
                sentences.append(f"On {test.name}, {row.name} {_AGAINST[verdict]} {reference.name}: {figures}.")
    return sentences


def difference_records(results: Results) -> list[dict[str, object]]:
    records = []
    for row in results.rows:
        reference = usual_reference(results.rows_of(row.experiment))
        for dataset in row.scores:
            for measure, gap in gaps_of(row, reference, dataset).items():
                if row.scores[dataset][measure].draws:
                    names = {"method": row.name, "reference": reference.name, "dataset": dataset, "measure": measure}
                    figures = {"difference": round(gap.difference.value, 3), "margin": round(gap.difference.margin, 3)}
                    records.append({"group": row.group, **names, **figures, "verdict": gap.verdict})
    return records


def confusion_matrix(confusion: Confusion) -> pd.DataFrame:
    """True classes down, and the chosen ones across, in one order."""
    names = sorted({*confusion, *(chosen for counts in confusion.values() for chosen in counts)})
    return pd.DataFrame.from_dict(confusion, orient="index").reindex(index=names, columns=names).fillna(0).astype(int)


def confusion_tables(results: Results) -> dict[str, pd.DataFrame]:
    """By title, for each dataset, that of the first row that has one."""
    tables = {}
    for test in results.test_sets:
        for row in [row for row in results.rows if row.confusion.get(test.name)][:1]:
            tables[f"{test.name}: what {row.name} took each class for"] = confusion_table(row.confusion[test.name])
    return tables


def confusion_table(confusion: Confusion) -> pd.DataFrame:
    """The matrix with numbered columns or, where that would be too wide, the commonest mistakes."""
    matrix = confusion_matrix(confusion)
    if len(matrix) > MOST_CLASSES:
        counts = [(true, chosen, count) for true, row in confusion.items() for chosen, count in row.items()]
        mistakes = sorted((one for one in counts if one[0] != one[1]), key=lambda one: -one[2])
        return pd.DataFrame(mistakes[:MOST_MISTAKES], columns=["True class", "Taken for", "Photos"])
    table = matrix.map(lambda count: str(count or "·")).set_axis(range(1, len(matrix) + 1), axis=1)
    table.insert(0, "True class", [f"{number:2} {name}" for number, name in enumerate(matrix.index, 1)])
    return table
