"""`eaan train`."""

from typing import Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import changes_of, job, print_json, read_all


def train(
    data: shared.Data,
    out: shared.Out,
    start: Annotated[str | None, typer.Option("--from", metavar="RUN", help="Fine-tune this run.")] = None,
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
    from eaan.files import require_free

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
    summary, comparison = run.summary, run.calibration.comparison
    if as_json:
        shown = summary.model_dump(exclude={"true_scores", "false_scores", "vocabulary"})
        lineage = run.config.model_dump(include={"parent", "terms"})
        return print_json({"run": str(out), **shown, **lineage, "comparison": comparison and comparison.model_dump()})
    kept = f"the weights of step {summary.step}" if summary.step else "its starting weights: no later ones were better"
    print(f"{out}: {summary.ending} after {summary.steps_run} steps, and keeps {kept}.")
    print("Validation: " + ", ".join(f"{name} {value:.4g}" for name, value in summary.validation.items()))
    return print("\n".join([*run.limits(), str(comparison), *(f"Terms: {term}" for term in run.config.terms)]))
