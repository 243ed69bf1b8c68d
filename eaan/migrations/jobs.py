"""A job's `job.json`."""

import json
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from eaan.files import Migration


def _noting_its_target(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    return raw | {"wrote": True}


def _listing_its_inputs(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """Only the command line tells what it read. Runs that it gave by name are not found again."""
    directory, saved = Path(raw["directory"]), path.parents[2] / "datasets"
    words = [word for argument in raw["arguments"] for word in argument.split("=", int(argument.startswith("--")))]
    datasets, runs = [], []
    for option, word in pairwise(words):
        if option in ("--run", "--from"):
            runs.append((directory / word).resolve())
        elif not word.startswith("--") and option != "--out":
            with suppress(OSError):  # a value that cannot be a path
                datasets += [
                    file.resolve() for file in (saved / f"{word}.eaan.json", directory / word) if file.exists()
                ]
    for file in [file for file in datasets if file.name.endswith(".eaan.json")]:
        with suppress(OSError, ValueError, KeyError):
            datasets.append((file.parent / json.loads(file.read_bytes())["path"]).resolve())
    return raw | {"datasets": datasets, "runs": runs}


MIGRATIONS: dict[int, Migration] = {1: _noting_its_target, 2: _listing_its_inputs}
