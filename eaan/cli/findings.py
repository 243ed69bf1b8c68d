"""`eaan findings`."""

from typing import Annotated

import typer

from eaan.cli import shared


def findings(
    results: Annotated[
        str | None, typer.Argument(help="Your results, by name or folder. Default: the built-in results and studies.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Test the paper's claims and ours, with a verdict for each dataset."""
    from eaan.figures import findings as claims
    from eaan.workspace import registry
    from eaan.workspace.results import find_results

    if results:
        folder = find_results(results)
        found = claims.findings({registry.name_of(folder, "results"): folder}, {})
    else:
        found = claims.findings(registry.built_in("results"), registry.built_in("studies"))
    untested = claims.untested(found)
    if as_json:
        shared.print_json({"findings": [one.as_json() for one in found], "untested": untested})
        return
    for finding in found:
        print(f"{finding.claim} ({finding.whose})")
        for one in finding.evidence:
            scores = " against ".join(f"{bar.name} {bar.value:.1f}" for bar in one.bars)
            where = "" if one.dataset in one.measure else f" ({one.dataset})"
            print(f"  {one.verdict.upper():<10} {one.measure}{where}: {scores}, {one.gap}")
            for line in (one.basis, *one.beside, *one.limits):
                print(f"{'':<12} {line}")
        print()
    if untested:
        print("No verdict, since these results lack their rows:", *(f"  {claim}" for claim in untested), "", sep="\n")
    print(claims.HOW_TO_READ)
