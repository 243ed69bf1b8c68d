"""Verdicts: of claims, in tables, and in what is exported."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eaan.figures import ablations, robustness
from eaan.figures.claims import CLAIMS
from eaan.figures.diagram import changes_of
from eaan.figures.evidence import finding_html, glance_html
from eaan.figures.exports import to_csv, to_latex
from eaan.figures.findings import findings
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


def test_every_claim_is_tested_on_the_shipped_results(cli):
    found = cli("findings", "--json")["findings"]
    assert 8 <= len(found) <= 12
    assert {claim.text for claim in CLAIMS} < {one["claim"] for one in found}
    beside = {one["claim"]: str(one["beside"]) for one in found}
    assert all(contrast.title in beside[claim.text] for claim in CLAIMS for contrast in claim.beside)
    for one in found:
        first, second = (side["value"] for side in one["compared"])
        assert one["difference"] == pytest.approx(first - second, abs=0.002)
        assert (one["verdict"] == "unclear") == (one["margin"] is None or abs(one["difference"]) <= one["margin"])


@pytest.mark.parametrize(("value", "verdict"), [(65, "supported"), (61, "unclear"), (59, "unclear"), (55, "refuted")])
def test_a_verdict_follows_the_results_and_claims_without_rows_are_left_out(value, verdict):
    rows = [
        row("run:default", {"mAP": value}, 1, control_id="pretrained:<i>"),
        row("pretrained:<i>", {"mAP": 60}, seeds=[]),
    ]
    (found,) = findings({"mine": Results(kind="evaluation", made_by=[], test_sets=[PHOTOS], rows=rows)}, {})
    assert (found.verdict, found.difference.value, found.measure) == (verdict, value - 60, "mAP on pets")
    assert "One seed" in found.basis
    assert "<i>" not in finding_html(found)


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


def test_the_strongest_rival_is_chosen_and_named_for_each_measure():
    scores = {"vta-wgan": (60, 30), "dcca": (59, 10), "dspn": (50, 40)}
    rows = [row(name, {"mAP": a, "text to photo R@1": b}, experiment="baselines") for name, (a, b) in scores.items()]
    (found,) = findings({"mine": Results(kind="ablation", made_by=[], test_sets=[PHOTOS], rows=rows)}, {})
    assert found.bars[1].name == "DCCA"
    assert found.beside == ("That it retrieves better (against DSPN): −10.0, refuted.",)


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
