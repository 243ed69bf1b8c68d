"""`eaan.train`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from eaan.api.arguments import Data, RunLike, datasets_of, run_of, several
from eaan.errors import EaanError
from eaan.files import claim, discard
from eaan.model.fusion_files import pinned
from eaan.model.settings import Settings
from eaan.model.variants import canonical, variant_settings
from eaan.progress import Progress, quiet
from eaan.workspace import registry
from eaan.workspace.parents import PARENT, parent_copy
from eaan.workspace.runs import Run, stored_config
from eaan.workspace.verdicts import stored_verdict


class Plan(NamedTuple):
    parent: Run | None
    variant: str
    settings: Settings


def _parent_of(out: Path, start: RunLike | None, trust_code: bool) -> Run | None:
    """An unfinished fine-tune has a copy of its parent, for when that is gone."""
    copy = parent_copy(out)
    try:
        if start:
            return run_of(start, trust_code)
    except EaanError:
        if not copy:
            raise
    return run_of(copy, trust_code) if copy else None


def plan_run(
    out: Path, variant: str | None, start: RunLike | None, settings: Mapping[str, Any], trust_code: bool
) -> Plan:
    """What `train` would train. It refuses a bad choice without waiting for torch or the data."""
    parent, changes = _parent_of(out, start, trust_code), pinned(dict(settings))
    if parent and not parent.config.trained:  # a pretrained model alone has no weights to start from: it is the anchor
        changes = {"anchor": parent.config.settings.anchor} | changes
        parent = None
    stored = stored_config(out)
    if stored and (variant is None or canonical(variant) == stored.variant):
        return Plan(parent, stored.variant, stored.settings.changed(**changes))
    if parent and not variant:
        whole_data = {"steps": None, "max_photos": None, "max_captions": None}  # those limits were for its own data
        variant, chosen = parent.config.variant, parent.config.settings.changed(**whole_data | changes)
    else:
        variant = canonical(variant or "default")
        chosen = variant_settings(variant, **changes)
    return Plan(parent, variant, chosen if "adapter_rate" in changes else chosen.with_adapter())


def train(
    data: Data,
    out: str | Path,
    *,
    variant: str | None = None,
    start: RunLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    terms: str | Sequence[str] = (),
    trust_code: bool = False,
    progress: Progress = quiet,
) -> Run:
    """Train a run into the folder `out`, or fine-tune the run `start`. A folder that holds a run resumes it.

    `settings` changes those of the variant, which is `default`, or else that of `start`.
    A run over a pretrained model also trains an adapter.
    """
    from eaan.experiments import judging
    from eaan.training import calibration, loop

    out = Path(out).expanduser()
    parent, variant, chosen = plan_run(out, variant, start, settings or {}, trust_code)
    datasets = loop.as_stored(datasets_of(data, progress), out)
    run = loop.train(datasets, out, chosen, variant, seed, progress, parent=parent, terms=several(terms))
    registry.remember("runs", out)
    with claim(out, "run"):
        verdict = stored_verdict(run)
        if not (verdict and verdict.comparison):
            calibration.calibrate(run, datasets, parent, progress)
            judging.judge(run, parent, datasets, progress)
        discard(out / PARENT)
    return run
