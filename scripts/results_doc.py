"""Fills the tables of `docs/results.md` and the README from the shipped results, under their `<!-- name -->` marks."""

import json
import re

import pandas as pd

from eaan.figures import ablations, evolution, robustness
from eaan.home import APP_ROOT, ASSETS
from eaan.workspace.measure_table import curve_key, measure_of
from eaan.workspace.method_table import EXPERIMENTS
from eaan.workspace.results import RESULTS, Difference, Results, Row
from eaan.workspace.studies import COMPARISON, Comparison
from scripts import mirflickr_doc

FILES = APP_ROOT / "docs" / "results.md", APP_ROOT / "README.md"
HEADLINE = {
    "Pointing, Flickr8k": ("flickr8k", "pointing"),
    "Pointing, COCO": ("coco", "pointing"),
    "Hit@1 from a photo's first caption, Flickr8k": ("flickr8k", "text to photo R@1"),
    "Classification mAP, COCO": ("coco", "mAP"),
    "Large objects found, when 5% of absent ones are": ("coco", "large objects found"),
    "A true caption beats its near miss": ("coco", "near miss"),
}
COLUMNS = {
    "Tag mAP": ("flickr8k", "tag mAP"),
    "Hit@1": ("flickr8k", "text to photo R@1"),
    "Pointing": ("flickr8k", "pointing"),
    "Wrong phrase": ("flickr8k", "pointing, wrong phrase"),
    "Match": ("flickr8k", "match"),
    "Rank": ("flickr8k", "effective rank"),
}

SURVEY_COLUMNS = {title: COLUMNS[title] for title in ("Hit@1", "Pointing", "Wrong phrase")} | {
    "BLEU-4": ("flickr8k", "BLEU-4"),
    "Validation mAP": ("validation", "Cross-validated mAP"),
    "Validation hit rate": ("validation", "Mean validation recall"),
    "Parameters, millions": ("flickr8k", "parameters, millions"),
    "Training seconds": ("flickr8k", "training seconds"),
}
LITTLE_TRAINING = ["few-label mAP", "neighbour mAP", "32-bit retrieval mAP"]


def _markdown(table: pd.DataFrame) -> str:
    lines = [table.columns, ["---"] * table.shape[1], *table.fillna("").to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _differences(members: list[Row], dataset: str, measures: list[str]) -> pd.DataFrame:
    """The reference's scores, and each other row's with its paired difference where that has an interval."""
    reference, records = members[ablations.reference_of(ablations.scored(members, dataset, measures[0]))], []
    for row in members:
        record = {"Method": row.name}
        for measure in filter(row.scores[dataset].__contains__, measures):
            title = measure_of(measure).title
            record[title] = f"{row.scores[dataset][measure].value:.1f}"
            if row is not reference and (gap := row.minus(reference, dataset, measure)).margin > 0:
                record[title] += f" ({ablations.with_margin(gap.value, gap.margin, '+')})"
        records.append(record)
    return pd.DataFrame(records)


def _little_training(results: Results) -> pd.DataFrame:
    experiments = "table4", "table4-published", "baselines", "controls"
    rows = {row.id: row for experiment in experiments for row in results.rows_of(experiment)}
    return _differences([row for row in rows.values() if row.id != "social"], "coco", LITTLE_TRAINING)


def _social_on_coco(results: Results) -> pd.DataFrame:
    rows = [*results.rows_of("table4-social"), *(row for row in results.rows_of("table4") if row.id == "vta-wgan")]
    return _differences(rows, "coco", ["mAP", *LITTLE_TRAINING[:2], "text to photo R@1", "pointing"])


def _experiment(results: Results, experiment: str) -> pd.DataFrame:
    members = results.rows_of(experiment)
    if "coco" not in members[0].scores:
        return _differences(members, "validation", ablations.measures(members, "validation"))
    rows = ablations.scored(members, "coco", "mAP")
    table = ablations.comparison_table(rows, "mAP", ablations.reference_of(rows))
    if EXPERIMENTS[experiment].swept:
        table = table[["Method", "mAP"]]
    for title, (dataset, measure) in (SURVEY_COLUMNS if experiment == "survey" else COLUMNS).items():
        if any(cells := [ablations.cell(row, dataset, measure) for row, _ in rows]):
            table[title] = cells
    return table


def _default(results: Results) -> pd.DataFrame:
    """The default, what its anchor does alone, and the small run."""
    run, small = results.rows[:2]
    alone, records = results.control_of(run), []
    assert alone
    for dataset, measure in ablations.choices([run]):
        record = {"Measure": measure_of(measure).title, "Data": dataset}
        record |= {row.name: ablations.cell(row, dataset, measure) for row in (run, alone, small)}
        if (theirs := alone.scores[dataset].get(measure)) and theirs.draws:
            gain = Difference.between(run.scores[dataset][measure], theirs)
            record["Ours less SigLIP 2's"] = ablations.with_margin(gain.value, gain.margin, "+")
        records.append(record)
    return pd.DataFrame(records)


def _headline(results: Results, curves: Results) -> pd.DataFrame:
    run, small = results.rows[:2]
    rows = [row for row in (run, results.control_of(run), small) if row]
    records = [
        {"Measure": title, **{row.name: ablations.cell(row, *where) for row in rows}}
        for title, where in HEADLINE.items()
    ]
    damaged = {row.id: ablations.cell(row, "coco", curve_key("pair", "mean, unseen")) for row in curves.rows}
    records.append({"Measure": "mAP under unseen corruptions, COCO", **{row.name: damaged[row.id] for row in rows}})
    return pd.DataFrame(records)


def _parts(results: Results) -> pd.DataFrame:
    rows = results.rows_of("parts")
    return pd.DataFrame(
        {"": row.name, **{title: f"{row.scores[data][name].value:.1f}" for title, (data, name) in HEADLINE.items()}}
        for row in rows
    )


def _splitter() -> pd.DataFrame:
    found = json.loads((ASSETS / "splitter.json").read_bytes())["exact_matches"]
    titles = {"noun_phrases": "Noun phrases, as shown", "function_words": "Runs between function words, as trained on"}
    return pd.DataFrame(
        {"Splitter": title, "Recall": found[name]["recall"], "Precision": found[name]["precision"]}
        for name, title in titles.items()
    )


def _reading() -> dict[str, pd.DataFrame]:
    measured = json.loads((ASSETS / "reading.json").read_bytes())
    titles = {
        "true captions": "True captions",
        "true read as same": "Passed",
        "true by the cosine alone": "By SigLIP 2's cosine",
        "false captions": "False captions",
        "false read as same": "False passed",
        "false by the cosine alone": "False, by the cosine",
    }
    verdicts = pd.DataFrame.from_dict(measured["verdicts"], orient="index").rename(columns=titles).astype(str)
    two_captions = pd.DataFrame([measured["two_captions"]]).rename(columns=str.capitalize).astype(str)
    return {"reading": verdicts.reset_index(names="Captions"), "two captions": two_captions}


def _figure_4(results: Results, dataset: str) -> pd.DataFrame:
    shares = pd.DataFrame(
        {"Noise": one.group, "Method": one.name, "share": one.x, "mAP": f"{one.scores[dataset]['mAP'].value:.1f}"}
        for one in results.rows
    )
    table = shares.pivot_table("mAP", ["Noise", "Method"], "share", aggfunc="first")
    return table.rename(columns="{:g}%".format).reset_index()


def tables() -> dict[str, pd.DataFrame]:
    default, ablated, curves, noisy = (
        Results.read(ASSETS / "results" / name / RESULTS)
        for name in ("default-run", "ablations", "robustness", "noisy-data")
    )
    return {
        "default run": _default(default),
        "headline": _headline(default, curves),
        "parts": _parts(default),
        "splitter": _splitter(),
        **_reading(),
        **{EXPERIMENTS[name].title: _experiment(ablated, name) for name in ablated.experiments()},
        **{
            f"robustness, {view}": robustness.drop_table(curves, curves.rows, "coco", view)
            for view in ("pair", "photo")
        },
        "figure 4": _figure_4(noisy, "coco"),
        "mirflickr, figure 4": _figure_4(mirflickr_doc.read("mirflickr-noisy-data"), "mirflickr"),
        **mirflickr_doc.tables(),
        "social on coco": _social_on_coco(ablated),
        "little training": _little_training(ablated),
        **{
            study.name: evolution.comparison_table(Comparison.read(study / COMPARISON))
            for study in (ASSETS / "studies").iterdir()
        },
    }


def filled(text: str) -> str:
    known = tables()
    return re.sub(
        r"<!-- (.+?) -->\n(?:\|.*\n)*", lambda mark: f"<!-- {mark[1]} -->\n{_markdown(known[mark[1]])}\n", text
    )


def write() -> None:
    for file in FILES:
        file.write_text(filled(file.read_text("utf-8")), "utf-8")
