"""`eaan export`."""

from pathlib import Path
from typing import Annotated

import typer

from eaan.cli import shared
from eaan.cli.galleries import open_current
from eaan.cli.shared import messages, print_json


def export(
    gallery: Annotated[str, typer.Argument(help="A gallery's name or folder.")],
    out: Annotated[Path, typer.Option(help="The .parquet file to write.")],
    run: shared.RunName = "default",
    space: Annotated[
        str | None, typer.Option(help="joint, photo or text. Default: joint, or photo if some photos have no caption.")
    ] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Write a gallery's photos, columns, vectors and map as Parquet, for notebooks and other tools."""
    from eaan.explore.exporting import write_parquet
    from eaan.explore.gallery import find_gallery
    from eaan.workspace.runs import find_run

    embedded = open_current(find_gallery(gallery), find_run(run))
    written, photos = write_parquet(embedded, out.expanduser(), space, overwrite), embedded.gallery.info.photos
    if embedded.info.provisional:
        messages.print("x and y are a provisional layout: UMAP's is not finished.")
    if not embedded.gallery.info.details:
        messages.print("This gallery was stored without splits and your own columns. `eaan embed` adds them.")
    if as_json:
        return print_json({"file": str(out), "photos": photos, "run": embedded.run.name, "space": written})
    return print(f"Wrote {photos:,} photos to {out}, with the {written} vectors of the run {embedded.run.name}.")
