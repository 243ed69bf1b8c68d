"""`eaan train`."""

from typing import TYPE_CHECKING, Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import changes_of, job, print_json, read_all

if TYPE_CHECKING:
    from eaan.workspace.verdicts import TrainingVerdict


def train(
    data: shared.Data,
    out: shared.Out,
    start: Annotated[
        str | None, typer.Option("--from", metavar="RUN", help="Fine-tune this run: usually default.")
    ] = None,
    variant: Annotated[
        str | None,
        typer.Option(help="A named row of settings: see docs/method.md. Default: default, or that of --from."),
    ] = None,
    steps: shared.Steps = None,
    seed: shared.Seed = 0,
    changes: shared.Changes = None,
    terms: Annotated[
        list[str] | None, typer.Option(help="Terms of use, which runs made from this one inherit.")
    ] = None,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Train a run on the train splits of one or more datasets, or fine-tune one."""
    from eaan.api.training import plan_run
    from eaan.figures.run_verdict import verdict_lines, what_was_kept
    from eaan.files import require_free
    from eaan.workspace.measure_table import measure_of
    from eaan.workspace.verdicts import stored_verdict

    changed = changes_of(changes, steps)
    require_free(out, "run")  # a bad choice is refused before it is listed as a job
    parent = plan_run(out, variant, start, changed, trust_code).parent
    with job("train", out, data, [parent.folder] if parent else []) as progress:
        run = eaan.train(
            read_all(data, progress),
            out,
            variant=variant,
            start=start,
            settings=changed,
            seed=seed,
            terms=terms or (),
            progress=progress,
        )
    summary, verdict = run.summary, stored_verdict(run)
    assert verdict
    if as_json:
        shown = summary.model_dump(exclude={"true_scores", "false_scores", "vocabulary"})
        lineage = run.config.model_dump(include={"parent", "terms"})
        return print_json({"run": str(out), **shown, **lineage, "comparison": _as_json(verdict)})
    figures = [f"{measure_of(name).title} {value:.4g}" for name, value in summary.validation.items()]
    print(f"{out}: {summary.ending}. {what_was_kept(run)}")
    print(f"On the validation photos, which chose the weights: {'; '.join(figures)}.")
    terms_of_use = [f"Terms: {term}" for term in run.config.terms]
    return print("\n".join([*run.limits(), *terms_of_use, "", *verdict_lines(verdict)]))


def _as_json(verdict: "TrainingVerdict") -> dict[str, object]:
    """`default` holds the reference's figures."""
    comparison = verdict.comparison
    measures = comparison.measures if comparison else {}
    return {
        "verdict": comparison.verdict if comparison else None,
        "reference": verdict.reference,
        "photos": comparison.photos if comparison else 0,
        "run": {name: round(one.value, 2) for name, one in measures.items()},
        "default": {name: round(one.reference_value, 2) for name, one in measures.items()},
        "margins": {name: round(one.difference.margin, 2) for name, one in measures.items()},
        "why_not": verdict.why_not,
    }
