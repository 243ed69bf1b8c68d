"""Options and output that several commands share. Results go to standard output, all else to standard error."""

import json
import shlex
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eaan.errors import EaanError
from eaan.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from eaan.data.dataset import Dataset

Data = Annotated[list[str], typer.Argument(metavar="DATA...", help="Dataset folders, tables or saved names.")]
Out = Annotated[Path, typer.Option(help="The folder to write. The same command again resumes.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the result, as JSON.")]
RunName = Annotated[str, typer.Option("--run", help="A run's name or folder.")]
Variant = Annotated[str, typer.Option(help="A named row of settings: see docs/method.md.")]
Steps = Annotated[int | None, typer.Option(min=1, help="The most training steps.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32)]
Changes = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change one setting.")]
Processes = Annotated[int, typer.Option("--workers", min=1, help="Runs to train at once on this machine.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already there.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the Python file that came with a run.")]
RayAddress = Annotated[str | None, typer.Option(help="Send the runs to this Ray cluster.")]

messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def assignments(items: Sequence[str] | None) -> list[tuple[str, str]]:
    for item in items or ():
        if "=" not in item:
            raise EaanError(f"Write {item!r} as NAME=VALUE.")
    return [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in items or ())]


def changes_of(items: Sequence[str] | None, steps: int | None) -> dict[str, Any]:
    from eaan.model.fusion_files import pinned

    changes: dict[str, Any] = {"steps": steps} if steps else {}
    for name, value in assignments(items):
        if name == "hidden":
            changes[name] = [size for size in value.split(",") if size]
        else:
            changes[name] = None if value == "null" else value
    return pinned(changes)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Bars in a terminal; elsewhere a line now and then."""
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    tasks: dict[str, bars.TaskID] = {}
    printed: dict[str, float] = {}
    with bars.Progress(*columns, console=messages, disable=not messages.is_terminal, redirect_stdout=False) as display:

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(stage)
            display.update(tasks[stage], completed=done, total=total)
            if not messages.is_terminal and time.monotonic() - printed.get(stage, -60) > 15:
                printed[stage] = time.monotonic()
                messages.print(f"{stage}: {done} of {total}")

        yield progress


@contextmanager
def job(kind: str, target: Path, data: Sequence[str] = (), runs: Sequence[Path] = ()) -> Iterator[Progress]:
    """Long work, which the app lists too. It reads the datasets `data` and the folders of `runs`."""
    from eaan.workspace.datasets import find_dataset
    from eaan.workspace.jobs import tracked

    datasets = [find_dataset(name) for name in data]
    with showing_progress() as show, tracked(kind, target, show, datasets, runs) as progress:
        yield progress


def read_all(names: Sequence[str], progress: Progress) -> list["Dataset"]:
    from eaan.data.reading import read_dataset
    from eaan.workspace.datasets import find_dataset

    datasets = [read_dataset(find_dataset(name), progress=progress) for name in names]
    for name, data in zip(names, datasets, strict=True):
        for note in data.notes:
            messages.print(f"{data.name}: {note}")
        for verb, left in (("Skipped", data.skipped), ("Did not read", data.unread)):
            for one in left[:5]:
                messages.print(f"{verb} {one.where}: {one.reason}")
            if len(left) > 5:
                messages.print(f"{verb} {len(left):,} in all. List them with: eaan data check {shlex.quote(name)}")
    return datasets


def print_json(result: object) -> None:
    sys.stdout.write(json.dumps(result, allow_nan=False) + "\n")


def print_table(frame: "pd.DataFrame", title: str = "") -> None:
    table = Table(title=Text(title), title_justify="left", box=None, header_style="bold", min_width=len(title))
    for name in frame.columns:
        table.add_column(Text(str(name)), overflow="fold")
    for row in frame.fillna("").itertuples(index=False):
        table.add_row(*(Text(str(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table, "")
