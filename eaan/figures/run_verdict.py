"""What training did, and whether it helped, in words."""

from eaan.figures.ablations import with_margin
from eaan.workspace.measure_table import measure_of
from eaan.workspace.runs import Run
from eaan.workspace.verdicts import DECIDING, MeasureChange, PhotoChange, RunComparison, TrainingVerdict

_HEADLINES = {
    "better": "Better than",
    "worse": "Worse than",
    "no clear difference": "No clear difference from",
    "unchanged": "Unchanged from",
}


def headline(verdict: TrainingVerdict) -> str:
    if not verdict.comparison:
        return f"Not compared with {verdict.reference}. {verdict.why_not}"
    return f"{_HEADLINES[verdict.comparison.verdict]} {verdict.reference}."


def basis(comparison: RunComparison) -> str:
    return f"On {comparison.photos:,} test photos, which chose nothing. ± is half the 95% interval of the difference."


def deciding(comparison: RunComparison) -> dict[str, MeasureChange]:
    """The measures behind the verdict, by title."""
    return {measure_of(name).title: comparison.measures[name] for name in DECIDING if name in comparison.measures}


def difference(change: MeasureChange) -> str:
    return with_margin(change.difference.value, change.difference.margin, "+")


def verdict_lines(verdict: TrainingVerdict) -> list[str]:
    if not verdict.comparison:
        return [headline(verdict)]
    measures = [
        f"  {title}: {change.value:.1f} against {change.reference_value:.1f} ({difference(change)})"
        for title, change in deciding(verdict.comparison).items()
    ]
    return [headline(verdict), *measures, basis(verdict.comparison)]


def moved(change: PhotoChange) -> str:
    return f"From place {change.reference_place} to {change.place}."


def what_was_kept(run: Run) -> str:
    """For the adapter and for the network: the learning rate that was used, and the step that validation chose."""
    settings, summary, sentences = run.config.settings, run.summary, []
    if not summary.steps_run:
        return ""
    if settings.adapter_rate and run.config.encoders.anchor:
        kept = f"kept step {summary.adapter_step}" if summary.adapter_step else "found no gain, so it changes nothing"
        sentences.append(f"The adapter trained at a learning rate of {settings.adapter_rate:g}; validation {kept}.")
    kept = f"step {summary.step}" if summary.step else "its starting weights"
    rate = settings.used_rate(fine_tuning=run.config.parent is not None)
    sentences.append(
        f"The network trained for {summary.steps_run} steps at a learning rate of {rate:g}; validation kept {kept}."
    )
    return " ".join(sentences)
