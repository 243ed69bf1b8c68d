"""The `eaan` command. Each command imports the library when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from eaan.cli import (
    cache,
    data,
    ensemble,
    evolve,
    experiments,
    explain,
    export,
    fetch,
    findings,
    galleries,
    label,
    report,
    serve,
    train,
    workspace,
)
from eaan.errors import EaanError

app = typer.Typer(
    help="Train and explore Evolutionary Adversarial Attention Networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serve.app,
    explain.explain,
    galleries.search,
    galleries.embed,
    label.label,
    export.export,
    train.train,
    ensemble.fit_ensemble,
    experiments.evaluate,
    experiments.ablate,
    experiments.robustness,
    evolve.evolve,
    findings.findings,
    report.report,
    fetch.fetch,
    workspace.rename,
    workspace.remove,
):
    app.command()(command)
app.command("list")(workspace.list_items)
app.add_typer(data.data, name="data")
app.add_typer(cache.cache, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"EAAN Explorer {version('eaan-explorer')}")
        raise typer.Exit


@app.callback()
def _options(
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # The libraries make many lasting objects, and searching them for cycles would take a fifth of a short command.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it would use a code page that has no σ
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="eaan")
    except (EaanError, OSError) as error:  # OSError: a full disk, or a folder that cannot be written
        sys.exit(f"Error: {error}")
