"""`eaan fit-ensemble`."""

from pathlib import Path
from typing import Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import job, print_json, print_table, read_all


def fit_ensemble(
    data: shared.Data,
    out: Annotated[Path, typer.Option(help="The folder for the new run.")],
    run: shared.RunName = "default",
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Choose how much each part of a run counts beside its anchor, on validation photos."""
    import pandas as pd

    from eaan.files import require_free
    from eaan.workspace.runs import run_to_use

    require_free(out, "run")
    with job("train", out, data, [run_to_use(run, trust_code).folder]) as progress:
        fitted = eaan.fit_ensemble(read_all(data, progress), out, run=run, trust_code=trust_code, progress=progress)
    if as_json:
        return print_json({"run": str(out), "weights": [weight._asdict() for weight in fitted]})
    print_table(pd.DataFrame(fitted, columns=["Weight", "Before", "After", "Chosen by", "Gain"]))
    return print(f"The gains are on the photos that chose the weights. Test {out} against {run} with eaan evaluate.")
