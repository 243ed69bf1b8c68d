"""Where the app shows one comparison of two rows, and the examples behind it."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import urlencode

from eaan.figures.ablations import choice_label, row_choices
from eaan.workspace.measure_table import MEANS, measure_of
from eaan.workspace.results import Results, Row


class Link(NamedTuple):
    page: str
    label: str
    query: dict[str, str]

    @property
    def address(self) -> str:
        """From any other page."""
        return f"{self.page}?{urlencode(self.query)}"


def listed(values: Iterable[str]) -> str:
    """Several texts as one value of a link: a row of CSV."""
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(values)
    return row.getvalue()


def comparison_link(name: str, results: Results, first: Row, second: Row, dataset: str, measure: str) -> Link:
    if results.kind == "robustness":
        query = {"protocol": "Tested on corruptions", "curves": name, "dataset": dataset, "given": "pair"}
        return Link("robustness", "Comparison", query | {"under": MEANS[measure], "gap-of": first.name})
    choices = row_choices(results, first.experiment)
    own, other = (next(label for label, row in choices.items() if row.is_copy_of(one)) for one in (first, second))
    query = {"tab": "Compare", "results": name, "experiment": first.group, "rows": listed([own, other])}
    return Link("ablations", "Comparison", query | {"measure": choice_label(dataset, measure), "against": other})


def examples_link(
    name: str, kept: Mapping[str, Results], first: Row, second: Row, dataset: str, measure: str
) -> Link | None:
    """To the first of the results that keep examples which has this measure of the same two rows."""
    question = measure_of(measure).question
    if not question or second.method == "centre":
        return None
    for other, results in kept.items():
        for test_set in [dataset] if other == name else [test.name for test in results.test_sets]:
            able = {(row.id, *row.weights) for row in results.rows if measure in row.scores.get(test_set, {})}
            if {(row.id, *row.weights) for row in (first, second)} <= able:
                query = {"tab": "Examples", "scored": other, "dataset": test_set, "question": question}
                label = "Examples" if other == name else "Gallery examples"
                return Link("ablations", label, query | {"method": first.name, "rival": second.name})
    return None
