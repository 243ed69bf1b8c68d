"""The `eaan` command. Each command imports the library when it runs, so that `--help` is instant."""

import io
import sys

import typer

from eaan.cli import (
    cache,
    data,
    evolve,
    experiments,
    explain,
    export,
    fetch,
    findings,
    galleries,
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
    export.export,
    train.train,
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


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it would use a code page that has no σ
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="eaan")
    except (EaanError, OSError) as error:  # OSError: a full disk, or a folder that cannot be written
        sys.exit(f"Error: {error}")
