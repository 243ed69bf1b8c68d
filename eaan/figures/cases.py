"""The examples behind an evaluation's figures: one case on its photo, and average precision by class."""

from collections.abc import Sequence
from html import escape

import numpy as np
import plotly.graph_objects as go

from eaan.data.dataset import Box
from eaan.figures.markup import FIGURE_STYLE
from eaan.figures.overlay import jpeg_url
from eaan.figures.scorecard import confusion_matrix
from eaan.figures.style import BAD, GOOD, chart, colour, faded, plain
from eaan.workspace.outcomes import Case
from eaan.workspace.results import Confusion, Row, TestSet

QUESTIONS = {  # by measure: what counts as a hit
    "pointing": "A phrase is a hit if the peak of its map lies in one of its boxes.",
    "objects found": "An object is a hit if it scores above 95% of the absent ones.",
    "text to photo": "A caption is a hit if its own photo comes first.",
    "photo to text": "A photo is a hit if its own caption comes first.",
    "class name": "A photo is a hit if its own class's name is the nearest of all.",
    "labels": "A photo is a hit if most of the probes give all its labels, and no other.",
    "tags": "A photo is a hit if the probe gives any tag that it has and its caption lacks.",
    "match": "A photo is a hit if its caption outscores each of three random ones.",
    "near miss": "A caption is a hit if it outscores one that is only slightly false.",
}
CONFUSED_CLASSES = 40
_BOX = "position:absolute;border:2px solid #ffd60a;box-shadow:0 0 0 1px #0009;box-sizing:border-box"
_POINT = "position:absolute;width:16px;height:16px;margin:-8px;border:2px solid #fff;border-radius:50%"


def case_html(picture: bytes | str, boxes: Sequence[Box], answers: dict[str, Case], credit: str) -> str:
    """Each method's answer to one question. The picture is a JPEG, or why there is none."""
    marks = [
        f'<span class="box" style="{_BOX};left:{x1:.1%};top:{y1:.1%};width:{x2 - x1:.1%};height:{y2 - y1:.1%}"></span>'
        for x1, y1, x2, y2 in boxes
    ]
    lines = []
    for method, case in answers.items():
        shade = GOOD if case.hit else BAD
        if case.point:
            x, y = case.point
            marks.append(f'<span class="peak" style="{_POINT};left:{x:.1%};top:{y:.1%};background:{shade}"></span>')
        who = f"{escape(method)}: " if len(answers) > 1 else ""
        sign = f'<span style="color:{shade}">{"✓" if case.hit else "✗"}</span>'
        lines.append(f"<div>{sign} {who}{escape(case.answer[:300])}</div>")
    if isinstance(picture, str):
        image = f"<p>{escape(picture)}</p>"
    else:
        photo = f'<img alt="" src="{jpeg_url(picture)}" style="display:block;max-width:100%;max-height:220px">'
        image = f'<div style="position:relative;width:fit-content;margin-bottom:.3rem">{photo}{"".join(marks)}</div>'
    asked = escape(next(iter(answers.values())).text[:200])
    return (
        f'<figure class="case" style="{FIGURE_STYLE}">{image}<figcaption dir="auto"><b>{asked}</b>{"".join(lines)}'
        f'<div style="font-size:.7rem;opacity:.6">{escape(credit)}</div></figcaption></figure>'
    )


def class_chart(rows: Sequence[Row], test_set: TestSet) -> go.Figure:
    """The first row's weakest class is at the top."""
    order = np.argsort(rows[0].class_precision[test_set.name], kind="stable")
    figure, places = chart(110 + 20 * len(order), x="Average precision", y=""), list(range(len(order)))
    for index, row in enumerate(rows):
        marker = {"color": colour(index), "size": 10, "symbol": "diamond-open" if index else "circle"}
        values = np.array(row.class_precision[test_set.name])[order]
        figure.add_scatter(x=values, y=places, mode="markers", marker=marker, name=plain(row.name), showlegend=True)
    names = [plain(test_set.classes[place]) for place in order]
    figure.update_yaxes(tickvals=places, ticktext=names, range=[len(order) - 0.5, -0.5], zeroline=False)
    return figure.update_xaxes(range=[0, 102]).update_layout(uirevision=None)


def confusion_chart(confusion: Confusion) -> go.Figure:
    """Of the classes with the most mistakes, where all would be too many to read."""
    matrix = confusion_matrix(confusion)
    mistakes = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * np.diag(matrix)
    kept = sorted(mistakes.nlargest(CONFUSED_CLASSES).index)
    shares = 100 * matrix.div(matrix.sum(axis=1).clip(lower=1), axis=0).loc[kept, kept]
    names = [plain(name) for name in kept]
    figure = chart(260 + 18 * len(kept), x="Taken for", y="True class")
    figure.add_heatmap(
        z=shares,
        x=names,
        y=names,
        text=matrix.loc[kept, kept].map(lambda count: str(count or "")),
        texttemplate="%{text}",
        hovertemplate="%{z:.0f}% of %{y} taken for %{x}<extra></extra>",
        colorscale=[faded(colour(0), 0.06), colour(0)],
        zmin=0,
        zmax=100,
        showscale=False,
        xgap=1,
        ygap=1,
    )
    axis = {"type": "category", "dtick": 1, "showgrid": False}
    return figure.update_xaxes(axis).update_yaxes(axis, autorange="reversed").update_layout(uirevision=None)
