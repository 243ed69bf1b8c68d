"""`eaan search` and `eaan embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import job, messages, print_json, print_table, read_all, showing_progress
from eaan.errors import EaanError

if TYPE_CHECKING:
    from eaan.explore.gallery import Embedded, Gallery
    from eaan.workspace.runs import Run


def search(
    text: Annotated[str | None, typer.Argument(help="What follows no, not or without is left out.")] = None,
    photo: Annotated[Path | None, typer.Option(help="Search by this photo, with or without a text.")] = None,
    gallery: str = "built-in",
    run: shared.RunName = "default",
    count: Annotated[int, typer.Option("--count", "-k", min=1)] = 10,
    label: Annotated[list[str] | None, typer.Option(help="Only photos with one of these labels.")] = None,
    captions: Annotated[bool, typer.Option("--captions", help="Search the captions, not the photos.")] = False,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Find a gallery's nearest photos to a text, a photo, or both."""
    import pandas as pd

    with showing_progress() as progress:
        found = eaan.search(
            text,
            photo,
            gallery=gallery,
            run=run,
            count=count,
            labels=label or (),
            captions=captions,
            trust_code=trust_code,
            progress=progress,
        )
    results, others = (
        [vars(one) | {"path": str(one.path)} for one in some] for some in (found.results, found.uncaptioned)
    )
    for note in found.notes:
        messages.print(note)
    if as_json:
        return print_json({"results": results, "compared_with": found.compared_with, "uncaptioned": others})
    can_tell = any(one.close is not None for one in found.results)
    columns = ["score", "close", "id", "caption"] if can_tell else ["score", "id", "caption"]
    print_table(pd.DataFrame(results, columns=columns).replace({"close": {True: "yes", False: "no"}}))
    if others:
        print_table(pd.DataFrame(others, columns=["score", "id"]), "Without a caption, by their photos alone")
    return messages.print(found.scale)


def open_current(gallery: "Gallery", run: "Run") -> "Embedded":
    """The gallery's vectors, if its dataset still agrees with them."""
    from eaan.api.searching import current_vectors

    with showing_progress() as progress:
        embedded, note = current_vectors(gallery, run, progress)
    if note:
        messages.print(note)
    return embedded


def embed(
    data: Annotated[str, typer.Argument(help="A dataset folder, table or saved name, or a gallery's name.")],
    run: shared.RunName = "default",
    name: Annotated[str | None, typer.Option(help="The gallery's name. Default: the dataset's.")] = None,
    moved_to: Annotated[Path | None, typer.Option(help="Where the gallery's folder or table now is.")] = None,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Make a dataset a gallery, for the Map and Search pages, or update one."""
    from eaan.api.searching import embed_command
    from eaan.explore.changes import Watcher
    from eaan.explore.gallery import GALLERY, complete_runs, open_gallery
    from eaan.explore.sources import follow_move, gallery_target
    from eaan.workspace.registry import is_built_in
    from eaan.workspace.runs import run_to_use

    loaded, (source, folder) = run_to_use(run, trust_code), gallery_target(data, name)
    earlier = open_gallery(folder) if (folder / GALLERY).exists() else None
    if moved_to and (earlier is None or is_built_in(folder)):
        raise EaanError(f"--moved-to takes a gallery of your own, and {name or data} is not one.")
    if earlier and not moved_to and source == earlier.source and not source.exists():
        raise EaanError(f"{source} is gone. If it has moved: {embed_command(earlier, loaded)} --moved-to NEW_PLACE")
    with job("embed", folder, [str(source)], [loaded.folder]) as progress:
        from eaan.explore.building import build_gallery

        had_vectors = complete_runs(earlier) if earlier else set()
        if moved_to and earlier:
            source = follow_move(earlier, moved_to, progress)
        (dataset,) = read_all([str(source)], progress)
        gallery = build_gallery(dataset, source, folder, loaded, progress, moved=moved_to is not None)
        if changes := Watcher(gallery).changes(progress):
            messages.print(f"{changes.sentence} It was edited meanwhile: embed it again.")
    if had_vectors and (outdated := sorted(had_vectors - complete_runs(gallery))):
        messages.print(f"These runs lack its new photos or captions until they embed it again: {', '.join(outdated)}.")
    if as_json:
        return print_json(
            {"gallery": gallery.name, "folder": str(folder), "photos": gallery.info.photos, "run": loaded.name}
        )
    return print(f"The gallery {gallery.name} has {gallery.info.photos:,} photos. Choose it in the app's sidebar.")
