"""`eaan.evaluate` and `eaan.ablate`, and results that draw themselves in a notebook."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from eaan.api.arguments import Data, RunLike, datasets_of, run_of, several
from eaan.errors import EaanError
from eaan.experiments import ablation, evaluation
from eaan.experiments.cluster import Workers
from eaan.model.fusion_files import pinned
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet
from eaan.workspace import registry
from eaan.workspace.method_table import VECTOR_SUFFIXES
from eaan.workspace.results import Results
from eaan.workspace.runs import Run


class DrawnResults(Results):
    def frame(self) -> pd.DataFrame:
        """A row for each method, dataset and measure. The margin is half the 95% interval."""
        records = [
            (row.group, row.name, dataset, measure, score.value, score.margin)
            for row in self.rows
            for dataset, scores in row.scores.items()
            for measure, score in scores.items()
        ]
        return pd.DataFrame(records, columns=["group", "method", "dataset", "measure", "value", "margin"])

    def differences(self) -> pd.DataFrame:
        """Each method's paired difference from the reference, with its margin and verdict."""
        from eaan.figures.scorecard import difference_records

        return pd.DataFrame(difference_records(self))

    def _repr_html_(self) -> str:
        from eaan.figures.notebook import results_html

        return results_html(self)


def open_scored(name: RunLike, trust_code: bool = False) -> Run | Path:
    """A run, or else a file of vectors."""
    if isinstance(name, Run) or Path(name).suffix.lower() not in VECTOR_SUFFIXES:
        return run_of(name, trust_code)
    return Path(name).expanduser().resolve()


def evaluate(
    data: Data,
    runs: RunLike | Sequence[RunLike] = "default",
    *,
    reference: RunLike | None = None,
    probe_photos: int | None = None,
    near_misses: str | Path | None = None,
    parts: bool = False,
    trust_code: bool = False,
    progress: Progress = quiet,
) -> DrawnResults:
    """Score runs on the test splits, beside what their encoders do without training. Nothing is written.

    A run may also be a pretrained model, as `hf:NAME`, or a file of vectors. Differences are from `reference`.
    """
    opened = [open_scored(run, trust_code) for run in several(runs)]
    if not opened:
        raise EaanError("Give at least one run.")
    against = open_scored(reference, trust_code) if reference else None
    misses = Path(near_misses) if near_misses else None
    results = evaluation.evaluate(opened, datasets_of(data, progress), probe_photos, progress, misses, parts, against)
    return DrawnResults(**dict(results))


def ablate(
    data: Data,
    out: str | Path,
    *,
    methods: str | Path | Sequence[str | Path] = (),
    parts: str | Sequence[str] = (),
    seeds: int = 3,
    settings: Mapping[str, Any] | None = None,
    probe_photos: int | None = None,
    junk_from: str | Path | None = None,
    workers: int = 1,
    ray_address: str | None = None,
    progress: Progress = quiet,
) -> DrawnResults:
    """Train and score methods and parts into the folder `out`. The same call again resumes.

    A method is a variant, a baseline, a fusion's `.py` file or a file of vectors. With neither methods nor parts,
    it makes the paper's tables. `settings` changes those of every row.

    `junk_from` is a dataset of tag lists. It adds rows whose captions are mixed with those tags.
    """
    if seeds < 1 or workers < 1:
        raise EaanError("It takes at least one seed and one worker.")
    out, names, changes = Path(out).expanduser(), list(map(str, several(methods))), pinned(dict(settings or {}))
    Settings().changed(**changes)  # refuses a bad one before the data is read
    chosen = several(parts) if parts or names or junk_from else ablation.USUAL_PARTS
    datasets, pool = datasets_of(data, progress), Workers(workers, ray_address)
    tagged = datasets_of(junk_from, progress)[0] if junk_from else None
    results = ablation.ablate(datasets, out, chosen, seeds, changes, probe_photos, pool, progress, names, tagged)
    registry.remember("results", out)
    return DrawnResults(**dict(results))
