"""`eaan fetch`."""

from typing import Annotated

import typer

from eaan.cli.shared import job


def fetch(name: Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder.")] = "default") -> None:
    """Download a run's encoders now, so that it needs no network later."""
    from eaan.encoders.downloads import fetch_all
    from eaan.workspace.fetching import fetch_target
    from eaan.workspace.runs import find_run

    run = find_run(name)
    with job("fetch", fetch_target(run)) as progress:
        fetch_all(run.config.encoders.hub_files, progress)
    print(f"{run.name} has its encoders on this machine.")
