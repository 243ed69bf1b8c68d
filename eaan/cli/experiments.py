"""`eaan evaluate`, `ablate` and `robustness`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import changes_of, job, messages, print_json, print_table, read_all
from eaan.errors import EaanError

if TYPE_CHECKING:
    from eaan.workspace.results import Results

Runs = Annotated[list[str] | None, typer.Option("--run", help="A run's name or folder; repeat for more.")]
ResultsOut = Annotated[Path | None, typer.Option("--out", help="The results folder. Default: in the workspace.")]
ProbePhotos = Annotated[int | None, typer.Option(min=10, help="Train the probes on at most this many photos.")]
Seeds = Annotated[int, typer.Option(min=1, help="Training seeds for each row.")]


def evaluate(
    data: shared.Data,
    run: Annotated[
        list[str] | None,
        typer.Option(help="A run, a pretrained model as hf:NAME, or a .npz or .parquet of vectors; repeat for more."),
    ] = None,
    reference: Annotated[
        str | None, typer.Option(help="The run that differences are from. Default: the first run's parent or control.")
    ] = None,
    out: ResultsOut = None,
    probe_photos: ProbePhotos = None,
    near_misses: Annotated[
        Path | None, typer.Option(help="JSON lines of a file_name, a true caption and a slightly false one.")
    ] = None,
    parts: Annotated[
        bool, typer.Option("--parts", help="Add the first run's parts to its anchor one at a time.")
    ] = False,
    trust_code: shared.TrustCode = False,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Score runs on test splits, and compare them: retrieval, classification, tags, pointing and matching."""
    from eaan.api.scoring import open_scored

    runs = [open_scored(name, trust_code) for name in run or ["default"]]
    against = open_scored(reference, trust_code) if reference else None
    out = _new_results(out, "evaluation", overwrite)
    folders = [one.folder for one in (*runs, against) if one and not isinstance(one, Path)]
    with job("evaluate", out, data, folders) as progress:
        results = eaan.evaluate(
            read_all(data, progress),
            runs,
            reference=against,
            probe_photos=probe_photos,
            near_misses=near_misses,
            parts=parts,
            progress=progress,
        )
        _save(results, out, overwrite)
        _show(results, out, as_json)


def ablate(
    data: shared.Data,
    out: shared.Out,
    part: Annotated[list[str] | None, typer.Option(help="Only these parts: see docs/experiments.md.")] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help="Only these: a variant, a baseline, a fusion's .py file, or a .npz or .parquet of vectors."),
    ] = None,
    seeds: Seeds = 3,
    steps: shared.Steps = None,
    changes: shared.Changes = None,
    probe_photos: ProbePhotos = None,
    junk_from: Annotated[Path | None, typer.Option(help="Add rows whose captions gain tags of this dataset.")] = None,
    workers: shared.Processes = 1,
    ray_address: shared.RayAddress = None,
    as_json: shared.Json = False,
) -> None:
    """Train and score Table IV, the repairs, the baselines, the controls and the sweeps, or named methods."""
    from eaan.files import require_free

    require_free(out, "ablation")
    with job("ablate", out, data) as progress:
        results = eaan.ablate(
            read_all(data, progress),
            out,
            methods=method or (),
            parts=part or (),
            seeds=seeds,
            settings=changes_of(changes, steps),
            probe_photos=probe_photos,
            junk_from=junk_from,
            workers=workers,
            ray_address=ray_address,
            progress=progress,
        )
        _show(results, out, as_json)


def robustness(
    data: shared.Data,
    run: Runs = None,
    out: ResultsOut = None,
    corruption: Annotated[list[str] | None, typer.Option(help="Only these corruptions.")] = None,
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Figure 4: retrain on noisy data, in place of the curves.")
    ] = False,
    method: Annotated[
        list[str] | None,
        typer.Option(help="With --retrain: a variant, a baseline or frozen features; repeat for more."),
    ] = None,
    tuned_in: Annotated[
        Path | None,
        typer.Option(exists=True, help="With --retrain: an ablation's folder, whose baselines' settings are reused."),
    ] = None,
    seeds: Seeds = 1,
    steps: shared.Steps = None,
    changes: shared.Changes = None,
    workers: shared.Processes = 1,
    trust_code: shared.TrustCode = False,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Test runs on corrupted photos and captions, at five severities."""
    from eaan.data.corruptions import CORRUPTIONS
    from eaan.experiments import ablation, cluster
    from eaan.experiments import robustness as curves
    from eaan.files import require_free
    from eaan.workspace.runs import run_to_use

    if (run or corruption) if retrain else (steps or changes or seeds > 1 or method or tuned_in):
        raise EaanError(
            "--run and --corruption are for the curves; --method, --tuned-in, --seeds, --steps and --set are for "
            "--retrain."
        )
    if retrain:
        out, runs = out or _dated_folder("noisy-data"), []
        require_free(out, "ablation")
    else:
        runs = [run_to_use(name, trust_code) for name in run or ["default"]]
        out = _new_results(out, "robustness", overwrite)
    with job("robustness", out, data, [one.folder for one in runs]) as progress:
        if retrain:
            pool, methods = cluster.Workers(workers), method or ablation.FIGURE_4
            results = ablation.noisy_data(
                read_all(data, progress), out, seeds, changes_of(changes, steps), pool, progress, methods, tuned_in
            )
        else:
            results = curves.robustness(runs, read_all(data, progress), corruption or CORRUPTIONS, progress)
            _save(results, out, overwrite)
        _show(results, out, as_json)


def _dated_folder(kind: str) -> Path:
    from datetime import datetime

    from eaan.workspace.registry import folder_for

    return folder_for("results", f"{kind}-{datetime.now():%Y%m%d-%H%M%S}")


def _new_results(out: Path | None, kind: str, overwrite: bool) -> Path:
    from eaan.files import require_free
    from eaan.workspace.outcomes import OUTCOMES
    from eaan.workspace.results import RESULTS

    out = out or _dated_folder(kind)
    require_free(out, "results", [RESULTS, OUTCOMES] if kind == "evaluation" else [RESULTS], overwrite)
    if (out / RESULTS).exists() and not overwrite:
        raise EaanError(f"{out} already holds results. Choose another --out, or add --overwrite.")
    return out


def _save(results: "Results", out: Path, overwrite: bool) -> None:
    from eaan.files import claim, discard
    from eaan.workspace.outcomes import OUTCOMES
    from eaan.workspace.results import RESULTS

    with claim(out, "results", [RESULTS, OUTCOMES] if results.outcomes else [RESULTS], overwrite):
        results.write(out / RESULTS)
        if not results.outcomes:
            discard(out / OUTCOMES)  # those of the results that were replaced


def _show(results: "Results", out: Path, as_json: bool) -> None:
    from eaan.figures import scorecard
    from eaan.figures.summary import summary_tables
    from eaan.figures.verdicts import named_verdicts
    from eaan.workspace.results import RESULTS

    messages.print(f"Wrote {out / RESULTS}")
    evaluation = results.kind == "evaluation"
    if as_json:
        differences = {"differences": scorecard.difference_records(results)} if evaluation else {}
        print_json(results.model_dump(mode="json") | differences)
        return
    for title, table in (summary_tables(results) | scorecard.confusion_tables(results)).items():
        print_table(table, title)
    notes = [f"{test.name}: {note}" for test in results.test_sets for note in test.notes]
    if evaluation:
        paragraphs = [scorecard.legend(results), notes, scorecard.run_verdicts(results)]
    else:
        paragraphs = [named_verdicts(results), notes]
    print("\n\n".join("\n".join(lines) for lines in paragraphs if lines))
