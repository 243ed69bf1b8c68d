"""Did training help? A finished run against the one that it started from, on test photos."""

import math
from collections.abc import Sequence

from eaan.data.class_names import with_class_text
from eaan.data.dataset import Dataset, without_known
from eaan.encoders.downloads import missing
from eaan.experiments.two_runs import NothingToCompare, compare_runs
from eaan.model.settings import ANCHOR_PREFIXES
from eaan.progress import Progress, quiet
from eaan.training.selection import identities
from eaan.training.validation import FEWEST_PAIRS
from eaan.workspace.pretrained_runs import pretrained_run
from eaan.workspace.runs import Run, find_run
from eaan.workspace.verdicts import VERDICT, PhotoChange, TrainingVerdict

MOST_PHOTOS = 300  # both runs must encode them
SHOWN_PHOTOS = 3  # that got better, and that got worse


def judge(run: Run, parent: Run | None, datasets: Sequence[Dataset], progress: Progress = quiet) -> None:
    """Write the run's verdict. Without a parent it is against the run's anchor alone, or else the built-in default."""
    anchor = run.config.settings.anchor
    if parent and run.config.parent:
        reference, name = parent, f"its parent, {run.config.parent.name}"
    elif anchor.startswith(ANCHOR_PREFIXES):
        reference, name = pretrained_run(anchor, progress), f"{anchor} alone"
    else:
        reference, name = find_run("default"), "the built-in default"

    chose = identities([photo for data in datasets for photo in data.split("val")])
    tested = [photo for data in datasets for photo in with_class_text(data).pairs("test")]
    photos = without_known(tested, chose | run.trained_on() | reference.trained_on())
    verdict = TrainingVerdict(weights=run.digest, reference=name)
    if len(photos) < FEWEST_PAIRS:
        verdict.why_not = f"That takes {FEWEST_PAIRS} test photos that neither has seen, and there are {len(photos)}."
    elif missing(reference.config.encoders.hub_files):
        verdict.why_not = "Its encoders have not been downloaded."
    else:
        progress("Comparing on test photos", 0, 1)
        try:
            found = compare_runs(run, reference, sorted(photos, key=lambda one: one.digest)[:MOST_PHOTOS], progress)
        except NothingToCompare as error:
            verdict.why_not = str(error)
        else:
            found.measures = {key: one for key, one in found.measures.items() if math.isfinite(one.difference.margin)}
            verdict.better_photos, verdict.worse_photos = len(found.better), len(found.worse)
            found.better, found.worse = _examples(found.better), _examples(found.worse)
            verdict.comparison = found
    verdict.write(run.folder / VERDICT)


def _examples(changes: Sequence[PhotoChange]) -> list[PhotoChange]:
    """The greatest changes, with a text repeated only where there are too few others."""
    firsts = {change.text: change for change in reversed(changes)}
    return sorted(changes, key=lambda change: change is not firsts[change.text])[:SHOWN_PHOTOS]
