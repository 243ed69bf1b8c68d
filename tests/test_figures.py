import csv
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from eaan.figures.ablations import GapChart, RowDifference
from eaan.figures.evidence import gaps_html
from eaan.figures.exports import to_csv, to_latex
from eaan.figures.overlay import overlay
from eaan.figures.paper import paper_tables
from eaan.figures.style import plain
from eaan.workspace.results import Difference


def brightness(regions):
    return np.asarray(overlay(Image.new("RGB", (280, 70)), regions, 1).convert("L"))


def test_the_overlay_has_the_photos_shape_and_a_flat_map_looks_flat():
    regions = np.full((14, 14), 1 / 196)
    regions[3, 10] *= 1.05
    assert np.ptp(brightness(regions)) <= 2
    regions[3, 10] = 0.1
    assert brightness(regions).shape == (70, 280)
    assert np.unravel_index(brightness(regions).argmax(), (70, 280)) == pytest.approx((17, 210), abs=4)


def test_users_text_stays_text():
    assert plain("<b>$x$ %{y}") == "&lt;b&gt;&#36;x&#36; &#37;{y}"
    table = pd.DataFrame({"=name": ["=1+1", " @SUM(A1)", "a, é"], "x": [-1.5, 2, 3]})
    rows = list(csv.reader(io.StringIO(to_csv(table).decode("utf-8-sig"))))
    assert rows == [["'=name", "x"], ["'=1+1", "-1.5"], ["' @SUM(A1)", "2.0"], ["a, é", "3.0"]]
    latex = to_latex(pd.DataFrame({"a_b": [r"\input{x} 5% & $"], "σ": ["1 ± 2"]}))
    assert r"\shortstack[l]{a\_b} & \shortstack[l]{$\sigma$}" in latex
    assert r"\textbackslash{}input\{x\} 5\% \& \$ & 1 $\pm$ 2" in latex


@pytest.mark.parametrize(
    ("value", "margin", "seeds", "ticks"),
    [
        (2.0, 1.5, [], [0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5]),
        (-12.0, 3.0, [-21.0, 4.0], [-25, -20, -15, -10, -5, 0, 5]),
        (0.0, np.nan, [], [0, 0.02, 0.04, 0.06, 0.08, 0.1]),
    ],
)
def test_a_gap_is_drawn_at_its_place_on_an_axis_that_holds_zero_its_interval_and_its_seeds(value, margin, seeds, ticks):
    chart = GapChart([RowDifference("<i>mine", Difference(value=value, margin=margin), "better", seeds)], "<b>mAP")
    assert chart.ticks == pytest.approx(ticks)
    html = gaps_html(chart)
    assert f"top:50%;left:{(value - ticks[0]) / (ticks[-1] - ticks[0]):.1%};" in html
    assert not any(raw in html for raw in ("<i>", "<b>", "nan"))


def test_the_papers_tables_agree_with_each_other():
    classification, tags, ablations = paper_tables().values()
    assert len(classification) == len(tags) == 32
    assert classification.iloc[-1][["Dataset", "Method", "mAP"]].tolist() == ["NUS-WIDE", "EAAN", ablations.iat[-1, 1]]
