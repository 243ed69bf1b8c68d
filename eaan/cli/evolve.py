"""`eaan evolve`."""

from typing import Annotated

import typer

from eaan.cli import shared
from eaan.cli.shared import assignments, changes_of, job, messages, print_json, print_table, read_all


def evolve(
    data: shared.Data,
    out: shared.Out,
    population: Annotated[int, typer.Option(min=2)] = 8,
    generations: Annotated[int, typer.Option(min=1)] = 6,
    steps: shared.Steps = None,
    seed: shared.Seed = 0,
    variant: Annotated[str | None, typer.Option(help="The settings that a new study starts from.")] = None,
    changes: shared.Changes = None,
    genes: Annotated[
        str | None,
        typer.Option(
            help="default, paper (its five), social (and that recipe's) or wide (and switches). A study keeps its own."
        ),
    ] = None,
    gene: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUES",
            help="Add or change a gene: LOW:HIGH:STEP[:log], or choices as A,B. NAME=off drops one.",
        ),
    ] = None,
    fitness: Annotated[
        str | None, typer.Option(help="map, few-label-map, noisy-map, recall, spare-recall or match.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Also run random search, and retrain the winners.")
    ] = False,
    workers: shared.Processes = 1,
    ray_address: shared.RayAddress = None,
    as_json: shared.Json = False,
) -> None:
    """Evolve the hyper-parameters (Algorithm 1)."""
    from eaan.files import require_free
    from eaan.model.variants import canonical, variant_settings
    from eaan.workspace import search_space, studies

    stored = studies.Study.read(out / studies.STUDY) if (out / studies.STUDY).exists() else None
    fixed = changes_of(changes, steps)
    if stored:
        if variant and canonical(variant) != stored.variant:
            messages.print(f"{out} holds a study of {stored.variant}, which goes on. For {variant}, use a new folder.")
        variant, settings, fitness = stored.variant, stored.settings.changed(**fixed), fitness or stored.fitness
    else:
        variant = canonical(variant or studies.VARIANT)
        settings = variant_settings(variant, **fixed)
    start = stored.genes if stored and not genes else search_space.gene_set(genes or "default", settings)
    texts = {name: str(one) for name, one in start.items() if name not in fixed} | dict(assignments(gene))
    searched = {name: search_space.parse_gene(name, text) for name, text in texts.items() if text != "off"}
    search_space.check_genes(searched, settings)
    require_free(out, "study")
    with job("evolve", out, data) as progress:
        from eaan.experiments import cluster, comparison, evolution

        datasets, pool = read_all(data, progress), cluster.Workers(workers, ray_address)
        if stored:
            datasets = [one.as_stored([record.fingerprint for record in stored.data]) for one in datasets]
        study = evolution.plan_study(datasets, settings, variant, searched, population, generations, seed, fitness)
        individuals = evolution.evolve(datasets, out, study, pool, progress)
        compared = comparison.compare(datasets, out, pool, progress) if compare else None
    best = studies.best_of(individuals)
    assert best, "a study without a winner has failed"
    winner = str(studies.winner_folder(out, best.id))
    if as_json:
        result = {"fitness": study.fitness, "winner": winner, "individuals": [one.model_dump() for one in individuals]}
        return print_json(result | {"comparison": compared and compared.model_dump()})

    from eaan.figures.evolution import comparison_note, comparison_table, comparison_verdicts, genes_text

    if compared:
        print_table(comparison_table(compared), "Does evolution help?")
        print(*comparison_verdicts(compared), comparison_note(compared), sep="\n")
    return print(
        f"{study.fitness_label} {best.fitness:.2f} with {genes_text(best.genes)}.\nThe winner is the run {winner}"
    )
