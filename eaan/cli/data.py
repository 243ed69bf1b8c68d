"""`eaan data`."""

from typing import Annotated

import typer

from eaan.cli.shared import Json, Overwrite, assignments, job, messages, print_json, showing_progress
from eaan.errors import EaanError
from eaan.home import workspace

data = typer.Typer(help="Check and fetch datasets.", no_args_is_help=True)


@data.command()
def check(
    path: str,
    layout: Annotated[str | None, typer.Option(help="Read it as this layout.")] = None,
    table: Annotated[str | None, typer.Option(metavar="FILE", help="Read this file of the folder.")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="ROLE=HEADER", help="Choose a column.")] = None,
    paper_filter: Annotated[bool, typer.Option("--paper-filter", help="Filter as in section IV-A.")] = False,
    save: Annotated[str | None, typer.Option(metavar="NAME", help="Keep these choices under a name.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Report a dataset's counts, labels, duplicates, and each skipped row with its reason."""
    from eaan.data.check import summarise
    from eaan.data.description import description_file
    from eaan.data.reading import ROLES, ReadOptions, read_dataset, save_description
    from eaan.workspace.datasets import find_dataset

    if save:
        description_file(save, overwrite)
    columns: dict[str, list[str]] = {}
    for role, header in assignments(column):
        if role not in ROLES:
            raise EaanError(f"{role!r} is not a role. The roles are: {', '.join(ROLES)}.")
        columns.setdefault(role, []).extend([header] if header else [])
    given = {"layout": layout, "table": table, "columns": columns, "paper_filter": paper_filter}
    options = ReadOptions.model_validate({name: value for name, value in given.items() if value})
    with showing_progress() as progress:
        summary = summarise(read_dataset(find_dataset(path), options, progress))
    if save:
        messages.print(f"Saved as {save_description(save, find_dataset(path), options, overwrite)}")
    if as_json:
        return print_json(summary)
    print(f"{summary['name']} ({summary['layout']}): {summary['photos']:,} photos, {summary['captions']:,} captions")
    for title in ("splits", "labels"):
        print(f"{title.title()}: {', '.join(f'{name} {count:,}' for name, count in summary[title].items()) or 'none'}")
    lines = [f"Photos without a caption: {summary['uncaptioned']:,}", *summary["notes"]]
    if any(note.startswith(("Columns that", "No caption was")) for note in summary["notes"]):
        lines.append("--column ROLE=HEADER gives a column a role, and --table FILE names the file to read.")
    lines += [f"Copies: {', '.join(group)}" for group in summary["duplicates"]]
    return print("\n".join(lines + [f"Skipped {skip['where']}: {skip['reason']}" for skip in summary["skipped"]]))


@data.command()
def get(
    name: str,
    mirror: Annotated[str | None, typer.Option(help="A base URL that holds the same files.")] = None,
    as_json: Json = False,
) -> None:
    """Download coco-val2017 from its official host, and prepare it as a training set and a gallery."""
    from eaan.data.download import SOURCES, get_dataset
    from eaan.data.reading import read_dataset
    from eaan.explore.building import build_gallery
    from eaan.workspace.registry import folder_for
    from eaan.workspace.runs import find_run

    if name in SOURCES:
        messages.print(f"{SOURCES[name].terms}\nDownload: {SOURCES[name].size}")
    with job("download", workspace() / "downloads" / name) as progress:
        folder = get_dataset(name, progress, mirror)
        dataset = read_dataset(folder, progress=progress)
        build_gallery(dataset, folder, folder_for("galleries", name), find_run("default"), progress)
    if as_json:
        return print_json({"name": name, "path": str(folder), "photos": len(dataset.photos)})
    return print(f"{name} is a gallery now. Train on it with: eaan train {name} --out DIR")
