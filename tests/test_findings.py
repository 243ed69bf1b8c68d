"""Verdicts in tables and charts, and in what is exported."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from eaan.figures import ablations, robustness
from eaan.figures.diagram import changes_of
from eaan.figures.evidence import glance_html
from eaan.figures.exports import to_csv, to_latex
from eaan.figures.glossary import terms_in
from eaan.home import ASSETS
from eaan.model.variants import variant_settings
from eaan.workspace import results as stored
from eaan.workspace.results import RESULTS, Results, Row, Score
from eaan.workspace.runs import find_run, read_history
from eaan.workspace.studies import best_of, read_individuals

WOBBLE = np.r_[0, np.random.default_rng(0).normal(0, 1, 50)]
PHOTOS = stored.TestSet(name="pets", fingerprint="", photos=10, left_out=0, classes=[], notes=[])


def row(row_id, scores, wobble=0.0, **fields):
    """Its difference from a row without wobble has a margin of about twice the wobble."""
    made = {measure: Score.of((value + wobble * WOBBLE)[None]) for measure, value in scores.items()}
    return Row(**{"id": row_id, "experiment": "runs", "seeds": [0], "scores": {"pets": made}} | fields)


def test_the_published_recipe_has_evolutions_winner_and_as_many_pairs_as_ours():
    winner, published = (
        best_of(read_individuals(ASSETS / "studies" / "recorded-paper")),
        variant_settings("as-published"),
    )
    assert published == variant_settings("published-hand-set", **winner.genes)
    assert find_run("as-published").config.settings == published.changed(steps=300)
    assert published.batch == variant_settings("vta-wgan").batch
    assert all(line["critic distance"] > 0 for line in read_history(find_run("as-published").folder)[1:])


def test_verdicts_know_which_way_is_better_and_spare_controls():
    names = ["mAP", "absent objects found, at its own threshold", "effective rank", "not in the table"]
    low, high = dict.fromkeys(names, 10), dict.fromkeys(names, 20)
    rows = [row("run:base", low), row("run:<b>more", high, 1), row("concatenated", high, 1)]
    table = ablations.glance(rows, rows[0])
    verdicts = {line.measure: [verdict for _, verdict in line.cells] for line in table.lines}
    assert [verdicts[name] for name in names] == [["better", "control"], ["worse", "control"], ["", ""], ["", ""]]
    assert "<b>more" not in glance_html(table)
    compared = ablations.comparison_table(ablations.scored(rows, "pets", "mAP"), "mAP", 0, "pets")
    assert ablations.findings(compared) == ["By mAP on pets, better than base: <b>more."]


def test_a_count_that_every_seed_shares_has_no_margin():
    size = Score.of(np.full((3, 1), 0.1))
    assert ablations.with_margin(size.value, size.margin) == "0.1"


def test_exports_name_their_dataset_and_agree_with_the_screen():
    results = Results.read(Path(__file__).parent / "released" / "results" / "ablations.json")
    rows = ablations.scored(results.rows, "coco", "mAP")
    screen = ablations.comparison_table(rows, "mAP", 3, "coco")
    sheet = pd.read_csv(io.BytesIO(to_csv(ablations.numbers_table(rows, "mAP", 3, "coco"))), dtype=str).fillna("")
    assert (sheet["mAP on coco"] + " ± " + sheet["95% margin"]).tolist() == screen["mAP on coco"].tolist()
    gaps = (sheet["Difference"] + " ± " + sheet["95% margin of the difference"]).str.strip(" ±")
    assert gaps.tolist() == screen["Difference"].str.replace("−", "-").str.lstrip("+").tolist()
    assert sheet["Verdict on mAP"].tolist() == screen["Verdict on mAP"].tolist()
    assert to_latex(screen, "on\n\\input{x}").startswith("% on \\input{x}\n{\\small")


def test_the_diagram_shows_one_change_for_an_ablation():
    assert changes_of("vta-wgan") == ("", "")
    assert changes_of("vta-gan") == ("WGAN prior", "GAN prior")
    assert changes_of("no-alignment") == ("alignment", "")
    assert changes_of("closed-fusion") == ("skip and pooled vectors", "")
    assert terms_in(["sm"]).startswith("SM: ") and not terms_in(["small"])


def test_a_gap_to_the_control_has_an_interval_only_where_resamples_were_kept():
    results = Results.read(ASSETS / "results" / "robustness" / RESULTS)
    run = results.rows[0]
    scores, control = run.scores["coco"], results.control_of(run).scores["coco"]
    scores["pair/blur/5"].draws = []
    (curve,) = robustness.curves_chart(results, [run], "coco", "pair", ["blur"], as_gap=True).data
    assert curve.y[5] == scores["pair/blur/5"].value - control["pair/blur/5"].value
    assert curve.error_y.array[0] > 0 and np.isnan(curve.error_y.array[5])


def test_curves_open_on_the_variants_that_the_paper_compares():
    shown = robustness.first_shown(Results.read(ASSETS / "results" / "robustness" / RESULTS))
    assert shown == ["vta-wgan", "sm", "vta", "vta-gan", "Concatenated features (DINOv2-S and MiniLM-L6)"]
