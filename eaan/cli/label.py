"""`eaan label`."""

from pathlib import Path
from typing import Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import messages, print_json, print_table, read_all, showing_progress
from eaan.errors import EaanError


def label(
    data: Annotated[str, typer.Argument(help="A dataset folder, table or saved name.")],
    labels: Annotated[str, typer.Option(help='The classes, with commas between them: "forest,harbour,runway".')],
    out: Annotated[Path, typer.Option(help="The .csv file to write.")],
    run: shared.RunName = "default",
    overwrite: shared.Overwrite = False,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Sort photos into your classes, by their names alone, and write a CSV with the scores. No photo is moved."""
    from eaan.api.labelling import label_names
    from eaan.figures.exports import to_csv
    from eaan.files import new_file, require_new
    from eaan.workspace.runs import run_to_use

    out, names = out.expanduser(), label_names(labels)
    require_new(out, overwrite)
    if out.suffix.lower() != ".csv":
        raise EaanError(f"The labels go in a file whose name ends in .csv, and {out} is not one.")
    loaded = run_to_use(run, trust_code)
    with showing_progress() as progress:
        (dataset,) = read_all([data], progress)
        table = eaan.label(dataset, names, run=loaded, progress=progress)
    with new_file(out, overwrite) as temporary:
        temporary.write_bytes(to_csv(table))
    counts = table["label"].value_counts().reindex(names, fill_value=0)
    if as_json:
        return print_json({"file": str(out), "photos": len(table), "run": loaded.name, "counts": counts.to_dict()})
    print_table(counts.rename("photos").reset_index())
    messages.print("Every photo gets the label that fits it best, even if none is in it.")
    return print(f"Wrote {len(table):,} photos to {out}, model-labelled by the run {loaded.name}.")
