"""Claims: their verdicts on the shipped results and the user's, and where they lead."""

import json
import re

import numpy as np
import pytest

from eaan.figures.claims import CLAIMS
from eaan.figures.evidence import evidence_html, overview_html
from eaan.figures.findings import findings, untested
from eaan.workspace import registry
from eaan.workspace.measure_table import OTHER_UNSEEN, WRONG_CAPTION
from eaan.workspace.results import RESULTS, Difference, Results, Score
from tests.opening import open_page, small_table
from tests.test_findings import PHOTOS, WOBBLE, row

ATTENTION, INPUTS = "Training with attention helps classification", "The joint vector beats its inputs"


def written(folder, rows, kind="evaluation"):
    Results(kind=kind, made_by=[], test_sets=[PHOTOS], rows=rows).write(folder / RESULTS)
    return folder


def evidence_of(**folders):
    return {one.claim: one.evidence for one in findings(folders, {})}


@pytest.fixture(scope="module")
def shipped():
    return findings(registry.built_in("results"), registry.built_in("studies"))


def test_the_shipped_results_test_every_claim_and_the_papers_come_first(cli, shipped):
    assert {claim[:16] for claim in untested(shipped)} == {"A fine-tuned run"}
    assert [one.dataset for one in shipped[0].evidence] == ["mirflickr", "coco"]
    found = cli("findings", "--json")["findings"]
    assert [one["whose"] for one in found] == sorted((one["whose"] for one in found), reverse=True)
    assert [one["whose"] for one in found if one["claim"].startswith("Evolving")] == ["the paper's", "ours"]
    assert all(one | one["datasets"][0] == one for one in found)
    for one in (one for finding in found for one in finding["datasets"]):
        first, second = (side["value"] for side in one["compared"])
        assert one["difference"] == pytest.approx(first - second, abs=0.002)
        assert (one["verdict"] == "unclear") == (one["margin"] is None or abs(one["difference"]) <= one["margin"])
        assert not any(": −" in line and "supported" in line for line in one["beside"])
        assert not any(": +" in line and "refuted" in line for line in one["beside"])
    assert "That it loses less" in str(found)
    assert sum("other designs" in limit for one in found for some in one["datasets"] for limit in some["limits"]) == 1


@pytest.mark.parametrize(("value", "verdict"), [(65, "supported"), (61, "unclear"), (59, "unclear"), (55, "refuted")])
def test_a_verdict_follows_the_users_results_and_claims_without_rows_get_none(cli, tmp_path, value, verdict):
    rows = [row("run:mine", {"mAP": value}, 1, control_id="concatenated:<i>"), row("concatenated:<i>", {"mAP": 60})]
    rows.append(row("concatenated:another run's", {"mAP": 90}))
    answer = cli("findings", written(tmp_path, rows), "--json")
    (found,) = answer["findings"]
    assert (found["claim"], found["verdict"], found["difference"]) == (INPUTS, verdict, value - 60)
    assert "One seed" in found["basis"]
    assert len(answer["untested"]) == len(CLAIMS) - 1
    (finding,) = findings({"mine": tmp_path}, {})
    assert "<i>" not in evidence_html(finding.evidence[0]) + overview_html([finding])


def test_each_dataset_gets_its_own_verdict(tmp_path):
    first = [row("vta", {"mAP": 70}, experiment="table4"), row("sm", {"mAP": 60}, experiment="table4")]
    second = [row("sm", {"mAP": 70}, experiment="named"), row("vta", {"mAP": 60}, experiment="named")]
    found = evidence_of(a=written(tmp_path / "a", first, "ablation"), b=written(tmp_path / "b", second, "ablation"))
    assert [(one.dataset, one.verdict) for one in found[ATTENTION]] == [("pets", "supported"), ("b", "refuted")]


def test_the_strongest_rival_is_chosen_and_named_for_each_measure(tmp_path):
    scores = {"vta-wgan": (60, 30), "dcca": (59, 10), "dspn": (50, 40)}
    rows = [row(name, {"mAP": a, "few-label mAP": b}, experiment="baselines") for name, (a, b) in scores.items()]
    ((found,),) = evidence_of(mine=written(tmp_path, rows, "ablation")).values()
    assert found.bars[1].name == "DCCA"
    assert found.beside == ("With two labelled photos a class (against DSPN): −10.0, refuted.",)


def test_a_fine_tuned_run_is_tested_against_its_parent_alone(tmp_path):
    recall = {"child": 50, "stranger": 90, "parent": 40}
    rows = [row(f"run:{name}", {"mean recall": value}, weights=[name]) for name, value in recall.items()]
    rows[0].parent = "parent"
    ((found,),) = evidence_of(mine=written(tmp_path, rows)).values()
    assert ([bar.name for bar in found.bars], found.verdict) == (["child", "parent"], "supported")


def test_released_curves_give_exact_means_and_margins_that_are_no_narrower_than_the_true_ones(tmp_path):
    random, rows, truth = np.random.default_rng(0), [], []
    for name, level in (("a", 60), ("b", 40)):
        curves = {kind: level + WOBBLE + random.normal(size=(5, 51)) for kind in ("wrong caption", "typos", "jpeg")}
        scores = {"pair/mean, unseen": Score.of(np.mean(list(curves.values()), axis=(0, 1))[None])}
        for kind, curve in curves.items():
            scores |= {f"pair/{kind}/{n}": Score.of(one[None], keep_draws=False) for n, one in enumerate(curve, 1)}
        stored = {key: score.model_dump(exclude={"unpaired_error"}) for key, score in scores.items()}
        rows.append({"name": name, "group": "Robustness", "about": "", "weights": [name], "scores": {"pets": stored}})
        means = curves["wrong caption"].mean(0), (curves["typos"] + curves["jpeg"]).mean(0) / 2
        truth.append([Score.of(mean[None]) for mean in means])
    file = {"format": 2, "kind": "robustness", "made_by": [], "test_sets": [], "rows": rows}
    first, second = Results.parse(json.dumps(file), tmp_path).rows
    for key, *exact in zip((WRONG_CAPTION, OTHER_UNSEEN), *truth, strict=True):
        bounded, true = first.minus(second, "pets", key), Difference.between(*exact)
        assert bounded.value == pytest.approx(true.value, abs=0.01)
        assert true.margin < bounded.margin < 10


def follow(app, link):
    app.switch_page("pages/home.py").run()
    app.query_params.update(link.query)
    app.switch_page(f"pages/{link.page}.py").run()
    assert not (app.exception or app.warning)
    return app


def test_every_claim_links_to_exactly_its_comparison(shipped):
    app = open_page("findings")
    for one in (finding.evidence[0] for finding in shipped if finding.evidence[0].comparison.page != "evolution"):
        follow(app, one.comparison)
        if one.comparison.page == "robustness":
            (chart,) = (html.proto.body for html in app.get("html") if 'class="gaps"' in html.proto.body)
            assert re.findall('class="name"[^>]*>([^<]*)', chart) == [f"{one.bars[0].name}: {one.gap}"]
        else:
            table = small_table(app)
            assert (table.columns[1], table["Method"].tolist()) == (one.measure, [bar.name for bar in one.bars])
            assert table["Difference"].tolist() == [one.gap, ""]


def test_examples_are_of_the_same_runs_and_measure_or_are_said_to_be_absent(shipped):
    found = {one.claim: one.evidence[0] for one in shipped}
    assert found[ATTENTION].examples is None
    link = found["Our parts retrieve photos better than the pretrained model alone"].examples
    app = follow(open_page("findings"), link)
    assert link.label == "Gallery examples"
    chosen = [app.selectbox(key=key).value for key in ("method", "rival", "question")]
    assert chosen == ["default", "SigLIP 2 alone", "text to photo"]


def test_the_page_tests_the_users_results():
    rows = [row("run:mine", {"mAP": 70}, control_id="concatenated"), row("concatenated", {"mAP": 60})]
    written(registry.folder_for("results", "mine"), rows)
    app = open_page("findings", evidence="mine")
    assert [one.value for one in app.subheader][:1] == ["Our claims"]
    assert "1 supported" in app.markdown[0].value
    assert any("No examples are stored." in one.proto.body for one in app.get("html"))
