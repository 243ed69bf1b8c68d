"""`eaan fetch`."""

from typing import Annotated

import typer

from eaan.cli.shared import job


def fetch(
    name: Annotated[str, typer.Argument(metavar="RUN", help="A run's name or folder, or hf:NAME.")] = "default",
) -> None:
    """Download and prepare a run's encoders now, so that it needs no network later."""
    from eaan.encoders.loading import prepare
    from eaan.model.settings import ANCHOR_PREFIXES
    from eaan.workspace.fetching import fetch_target
    from eaan.workspace.pretrained_runs import pretrained_run
    from eaan.workspace.runs import find_run

    wanted = name if name.startswith(ANCHOR_PREFIXES) else find_run(name)
    with job("fetch", fetch_target(wanted)) as progress:
        run = pretrained_run(wanted, progress) if isinstance(wanted, str) else wanted
        prepare(run.config.encoders, progress)
    print(f"The run {run.name} has its encoders on this machine.")
