"""`eaan report`."""

from pathlib import Path
from typing import Annotated

import typer

from eaan.cli import shared
from eaan.cli.galleries import open_current
from eaan.cli.shared import print_json
from eaan.errors import EaanError


def report(
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("eaan-report.html"),
    run: Annotated[
        str | None,
        typer.Option(help="The run of the examples and the map. Default: the first in --results, or default."),
    ] = None,
    gallery: Annotated[
        str | None, typer.Option(help="The gallery to map. Default: built-in, if the run has embedded it.")
    ] = None,
    photo: Annotated[list[Path] | None, typer.Option(help="An attention example; give a --caption for each.")] = None,
    caption: list[str] | None = None,
    results: Annotated[list[str] | None, typer.Option(help="Results by name or folder; repeat for more.")] = None,
    study: Annotated[str | None, typer.Option(help="A study by name or folder.")] = None,
    overwrite: shared.Overwrite = False,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Write one HTML file for reviewers, which opens with no server or network.

    It holds the results and the study that you name. Without either, it holds the built-in ones.
    """
    import eaan
    from eaan.explore.examples import Pair, example_pairs
    from eaan.explore.gallery import BUILT_IN, find_gallery, find_vectors
    from eaan.explore.searching import embed_query
    from eaan.figures.report import report_html
    from eaan.files import new_file, require_new
    from eaan.workspace import registry
    from eaan.workspace.results import find_results

    if len(photo or ()) != len(caption or ()):
        raise EaanError("Give one --caption for each --photo.")
    require_new(out, overwrite)
    folders = [find_results(name) for name in results or ()]
    studies = [registry.find("studies", study)] if study else []
    model = eaan.load(run or _first_scored(folders), trust_code=trust_code)
    if not (folders or studies):
        folders, studies = list(registry.built_in("results").values()), list(registry.built_in("studies").values())
    pairs = [
        Pair.of_file(file, text) for file, text in zip(photo or (), caption or (), strict=True)
    ] or example_pairs()[:6]
    examples = [(pair, model.outlined(pair.photo, model.explain(pair.photo, pair.caption))) for pair in pairs]
    mapped, embedded, star = find_gallery(gallery or BUILT_IN), None, None
    if gallery or find_vectors(mapped, model.run):
        embedded = open_current(mapped, model.run)
    if embedded and photo:
        text = pairs[0].caption if embedded.fullest_space == "joint" else None
        star = embedded.place(embed_query(model, pairs[0].photo, text))
    with new_file(out, overwrite) as temporary:
        temporary.write_bytes(report_html(model.run, examples, embedded, folders, studies, star).encode())
    return print_json({"report": str(out)}) if as_json else print(f"Wrote {out}")


def _first_scored(folders: list[Path]) -> str:
    from eaan.figures.lineage import runs_by_digest
    from eaan.workspace.results import RESULTS, Results

    known = runs_by_digest()
    rows = [row for folder in folders for row in Results.read(folder / RESULTS).rows if row.method == "run"]
    return next((known[row.weights[0]].name for row in rows if row.weights[0] in known), "default")
