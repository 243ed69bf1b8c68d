"""The docs' tables of the results on MIRFLICKR, with the paper's own figures beside them."""

from collections.abc import Sequence

import pandas as pd

from eaan.figures import ablations
from eaan.figures.paper import TITLES, paper_tables
from eaan.home import ASSETS
from eaan.workspace.results import RESULTS, Results, Row

DATA = "mirflickr"
LABELS = {"mAP": "mAP", "Few-label mAP": "few-label mAP", "Neighbour mAP": "neighbour mAP"}
TABLE_II = {f"{mean.title()}-{name}": f"{mean}-{name}" for mean in ("micro", "macro") for name in ("P", "R", "F1")}
TABLE_II |= {"Macro-F1": "macro-F1 of the means", "mAP": "mAP"}
TABLE_III = {"Micro-F1": "tag micro-F1", "Macro-F1": "tag macro-F1 of the means", "mAP": "tag mAP"}
IN_THE_PAPER = {
    "bimodal-ae": "Bimodal AE",
    "m-dbm": "Multimodal DBM",
    "corr-ae": "Corr-AE",
    "dcca": "DCCA",
    "dspn": "DSPN",
    "cmdn": "CMDN",
    "aan": "AAN",
    "as-published": "EAAN",
}
INPUTS = "photo-features", "text-features", "concatenated"


def read(name: str) -> Results:
    return Results.read(ASSETS / "results" / name / RESULTS)


def _beside_the_paper(rows: dict[str, Row], number: str, columns: dict[str, str]) -> pd.DataFrame:
    table = paper_tables()[TITLES[number]]
    theirs = table[table["Dataset"] == "MIR"].set_index("Method")
    records = []
    for name in (*INPUTS, *IN_THE_PAPER, "vta-wgan", "social"):
        record = {"Method": rows[name].name}
        for title, measure in columns.items():
            record[title] = f"{rows[name].scores[DATA][measure].value:.1f}"
            if name in IN_THE_PAPER:
                record[title] += f" *({theirs.loc[IN_THE_PAPER[name], title]})*"
        records.append(record)
    return pd.DataFrame(records)


def _against(rows: Sequence[Row], reference_id: str, columns: dict[str, str] = LABELS) -> pd.DataFrame:
    """Each row's scores, with their paired differences from the reference's."""
    reference = next(row for row in rows if row.id == reference_id)
    records = []
    for row in rows:
        record = {"Method": row.name.removesuffix(", corrupted")}
        for title, measure in columns.items():
            record[title] = f"{row.scores[DATA][measure].value:.1f}"
            if row is not reference:
                gap = row.minus(reference, DATA, measure)
                record[title] += f" ({ablations.with_margin(gap.value, gap.margin, '+')})"
        records.append(record)
    return pd.DataFrame(records)


def _clean_and_noisy(results: Results, experiment: str, reference_id: str) -> pd.DataFrame:
    columns = {title: LABELS[title] for title in ("mAP", "Few-label mAP")}
    clean, noisy = (
        _against(results.rows_of(name), reference_id, columns) for name in (experiment, f"{experiment}-corrupted")
    )
    return clean.merge(noisy, on="Method", how="left", suffixes=("", ", noisy"))


def _headline(results: Results, rows: dict[str, Row]) -> pd.DataFrame:
    noisy = {row.id: row for row in results.rows if row.experiment.endswith("corrupted")}
    ids = "social", "social-sm", "as-published", "photo-features"
    shown = [(title, rows, measure) for title, measure in LABELS.items()] + [("mAP on noisy photos", noisy, "mAP")]
    return pd.DataFrame(
        {"MIRFLICKR": title, **{rows[name].name: ablations.cell(among[name], DATA, measure) for name in ids}}
        for title, among, measure in shown
    )


def tables() -> dict[str, pd.DataFrame]:
    results = read("mirflickr")
    rows = {row.id: row for row in results.rows if not row.experiment.endswith("corrupted")}
    rivals = [rows[name] for name in ("social", *INPUTS, *IN_THE_PAPER, "vta-wgan")]
    noisy = [row for row in results.rows_of("table4-social-corrupted") if row.id in ("social", *INPUTS)]
    return {
        "mirflickr, headline": _headline(results, rows),
        "mirflickr, against all": _against(rivals, "social", LABELS | {"Tag mAP": "tag mAP"}),
        "mirflickr, noisy": _against(noisy, "social"),
        "mirflickr, table II": _beside_the_paper(rows, "II", TABLE_II),
        "mirflickr, table III": _beside_the_paper(rows, "III", TABLE_III),
        "mirflickr, table IV": _clean_and_noisy(results, "table4-social", "social-vta"),
        "mirflickr, table IV, published": _clean_and_noisy(results, "table4-published", "published-vta"),
        "mirflickr, the run": _against(read("social-run").rows, "run:social"),
        "mirflickr, resnet": _against(read("mirflickr-resnet").rows, "social"),
    }
