"""A folder that `ablate` filled in 0.2.0, whose keys were digests of code. Nothing in it is trained or scored again.

That release ran version 1 of every computation, so its work gets the keys that version 1 has today.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from eaan.experiments.runner import RunSpec
from eaan.files import digest, write_bytes
from eaan.migrations.results import OLD_KEY
from eaan.workspace.results import Row
from eaan.workspace.runs import CONFIG, RunConfig

if TYPE_CHECKING:
    from eaan.experiments.tables import Planned, Setup


def _as_released(spec: RunSpec) -> RunSpec:
    return RunSpec(**dict(spec) | {"versions": dict.fromkeys(spec.versions, 1)})


def rekey(plan: Sequence["Planned"], rows: Sequence[Row], setup: "Setup", units: Path) -> None:
    """Give new keys to the planned rows that have old ones, and copy their units to their new names."""
    old = {row.place: row for row in rows if row.recipes and row.recipes[0].startswith(OLD_KEY)}
    if not old:
        return
    files = {OLD_KEY + digest([file.stem, setup.data, setup.probe_photos]): file for file in units.glob("*.json")}
    for planned in plan:
        row = old.get(planned.row.place)
        if not row or (row.method in ("fusion", "vectors") and not row.about.startswith(planned.row.about)):
            continue  # the text about a user's file names its digest
        first = dict(planned.specs[0])
        specs = [_as_released(RunSpec(**first | {"seed": seed})) for seed in range(len(row.recipes))]
        for spec, recipe in zip(specs, row.recipes, strict=True):
            for prefix in ("", "choice-") if recipe in files else ():
                if (file := units / f"{prefix}{files[recipe].name}").exists():
                    write_bytes(units / f"{prefix}{spec.key}.json", file.read_bytes())
        row.recipes = [setup.recipe(spec) for spec in specs]


def released_runs(out: Path) -> dict[str, str]:
    """The folder names of that release's runs, by the names that they would get today. Users' paths to them hold."""
    names = {}
    for file in out.glob(f"*/*-{'[0-9a-f]' * 6}-seed*/{CONFIG}"):
        if json.loads(file.read_bytes())["format"] > 1:  # 0.1.0 trained otherwise
            config = RunConfig.read(file)
            spec = RunSpec(variant=config.variant, settings=config.settings, seed=config.seed, noise=config.noise)
            names[_as_released(spec).run_name] = file.parent.name
    return names
