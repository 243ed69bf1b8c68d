"""Charts of a study."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from eaan.figures.ablations import with_margin
from eaan.figures.setting_words import shown_value, words_for
from eaan.figures.style import GREY, add_band, chart, colour, faded, plain
from eaan.workspace.search_space import Gene, Genome, Range
from eaan.workspace.studies import DRAWN, EVOLVED, UNCHANGED, Comparison, Individual, Study

SYMBOLS = {"margin": "M", "sigma": "σ", "l2": "λ"}
_VERDICT_WORDS = {
    "better": "Evolution is better than {}",
    "worse": "Evolution is worse than {}",
    "no clear difference": "Evolution shows no clear difference from {}",
    "no interval": "Evolution's difference from {} is untested",
}


def _short(gene: str) -> str:
    return SYMBOLS.get(gene, gene.removesuffix("_weight").replace("_", " "))


def genes_text(genes: Genome) -> str:
    return ", ".join(f"{_short(name)} {shown_value(value)}" for name, value in genes.items())


def _hover(one: Individual, note: str) -> str:
    lines = [
        f"#{one.id} {note}",
        *(f"{words_for(name).title}: {shown_value(value)}" for name, value in one.genes.items()),
    ]
    return "<br>".join(map(plain, lines))


def _searched(gene: Gene) -> str:
    values = list(map(shown_value, gene.values()))
    if not isinstance(gene, Range):
        return " or ".join(values)
    return f"{values[0]} to {values[-1]}, log scale" if gene.log else f"{values[0]} to {values[-1]}"


def genes_table(study: Study, best: Individual | None) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Gene": words_for(name).title,
            "What it is": words_for(name).about,
            "Searched": _searched(gene),
            "Unchanged": shown_value(getattr(study.settings, name)),
            "Best": shown_value(best.genes[name]) if best else "",
        }
        for name, gene in study.genes.items()
    )


def _x(study: Study, one: Individual) -> float:
    """Individuals are spread a little around their generation, so that equal ones stay visible."""
    return one.generation + 1 + 0.4 * ((one.id % study.population + 0.5) / study.population - 0.5)


def _generations(figure: go.Figure, study: Study) -> go.Figure:
    return figure.update_xaxes(range=[0.5, study.generations + 0.5], dtick=max(1, study.generations // 10))


def fitness_chart(study: Study, individuals: Sequence[Individual]) -> go.Figure:
    """Best, mean and spread by generation, each individual, and how far seeds alone move the fitness."""
    figure, done = (
        chart(400, x="Generation", y=study.fitness_label),
        [one for one in individuals if one.fitness is not None],
    )
    if study.repeats:
        ends = [0.5, study.generations + 0.5]
        low, high = min(study.repeats), max(study.repeats)
        name = f"Unchanged settings, {len(study.repeats)} seeds"
        figure.add_scatter(
            x=ends + ends[::-1],
            y=[low, low, high, high],
            fill="toself",
            fillcolor=faded(GREY, 0.25),
            mode="none",
            name=name,
        )
    if done:
        by = pd.Series([one.fitness for one in done]).groupby([one.generation + 1 for one in done])
        mean, spread, x = by.mean(), by.std().fillna(0), by.mean().index.tolist()
        add_band(figure, x, (mean - spread).tolist(), (mean + spread).tolist(), colour(0), "mean")
        figure.add_scatter(
            x=x, y=mean.tolist(), name="Mean ± deviation", legendgroup="mean", mode="lines", line_color=colour(0)
        )
        figure.add_scatter(x=x, y=by.max().tolist(), name="Best", mode="lines", line={"color": colour(1), "width": 3})
    floor = min([one.fitness or 0 for one in done], default=0)
    failed = [one for one in individuals if one.status == "failed"]
    for name, some, marker in (
        ("Individual", done, {"color": colour(0)}),
        ("Failed", failed, {"color": "#ef4444", "symbol": "x"}),
    ):
        figure.add_scatter(
            x=[_x(study, one) for one in some],
            y=[floor if one.fitness is None else one.fitness for one in some],
            customdata=[one.id for one in some],
            text=[_hover(one, one.error) for one in some],
            hoverinfo="text+y" if name == "Individual" else "text",
            name=name,
            mode="markers",
            marker={"size": 9, "opacity": 0.75, **marker},
        )
    return _generations(figure, study)


def genes_chart(study: Study, individuals: Sequence[Individual]) -> go.Figure:
    """Each gene's values, generation by generation."""
    titles = [words_for(name).title for name in study.genes]
    columns = 3 if len(titles) < 7 else 4
    lines = -(-len(titles) // columns)
    figure = chart(
        200 * lines, figure=make_subplots(lines, columns, subplot_titles=titles, vertical_spacing=0.3 / lines)
    )
    x = [one.generation + 1 for one in individuals]
    for place, (name, gene) in enumerate(study.genes.items()):
        cell = {"row": place // columns + 1, "col": place % columns + 1}
        style = {"marker": {"color": colour(place), "size": 4}, "showlegend": False, "name": "", **cell}
        if isinstance(gene, Range):
            figure.add_box(x=x, y=[one.genes[name] for one in individuals], boxpoints="all", pointpos=0, **style)
            figure.update_yaxes(type="log" if gene.log else "linear", dtick=1 if gene.log else None, **cell)
        else:
            y = [plain(shown_value(one.genes[name])) for one in individuals]
            figure.add_scatter(x=[_x(study, one) for one in individuals], y=y, mode="markers", **style)
            figure.update_yaxes(type="category", **cell)
    return _generations(figure, study).update_annotations(font_size=13)


def parallel_chart(study: Study, individuals: Sequence[Individual]) -> go.Figure:
    done = [one for one in individuals if one.fitness is not None]
    axes = []
    for name, gene in study.genes.items():
        values = gene.values()
        ticks = list(range(0, len(values), max(1, len(values) // 6)))
        axes.append(
            {
                "label": _short(name),
                "values": [values.index(one.genes[name]) for one in done],
                "range": [0, len(values) - 1],
                "tickvals": ticks,
                "ticktext": [plain(shown_value(values[tick])) for tick in ticks],
            }
        )
    fitness = [one.fitness for one in done]
    lines = go.Parcoords(
        dimensions=[*axes, {"label": "Fitness", "values": fitness}],
        labelangle=-25 if len(axes) > 10 else 0,
        line={"color": fitness, "colorscale": "Viridis"},
    )
    return chart(400).add_trace(lines).update_layout(margin={"l": 48, "r": 48, "t": 56, "b": 24})


def lineage_chart(study: Study, individuals: Sequence[Individual], chosen: int | None) -> go.Figure:
    """Parents and children, with the ancestors of the chosen individual picked out."""
    figure, by_id = chart(400, x="Generation"), {one.id: one for one in individuals}
    ancestors = {chosen}
    for one in reversed(individuals):
        ancestors.update(one.parents if one.id in ancestors else ())
    for picked, line in ((False, {"color": faded(GREY, 0.4), "width": 1}), (True, {"color": colour(1), "width": 2.5})):
        edges = [
            (by_id[parent], one) for one in individuals if (one.id in ancestors) == picked for parent in one.parents
        ]
        x = [value for parent, child in edges for value in (parent.generation + 1, child.generation + 1, None)]
        y = [value for pair in edges for value in (*(one.id % study.population for one in pair), None)]
        figure.add_scatter(x=x, y=y, mode="lines", line=line, hoverinfo="skip")
    fitness = [np.nan if one.fitness is None else one.fitness for one in individuals]
    figure.add_scatter(
        x=[one.generation + 1 for one in individuals],
        y=[one.id % study.population for one in individuals],
        text=[_hover(one, f"({one.status})") for one in individuals],
        hoverinfo="text",
        mode="markers",
        marker={
            "size": 15,
            "color": fitness,
            "colorscale": "Viridis",
            "colorbar": {"title": "Fitness", "thickness": 10},
        },
    )
    return _generations(figure, study).update_yaxes(visible=False, autorange="reversed").update_layout(showlegend=False)


def comparison_table(comparison: Comparison) -> pd.DataFrame:
    """Each contender's score on test photos and its fitness, on the fresh seeds. Evolution comes first."""
    records = []
    for name in sorted(comparison.fitness, key=lambda name: name != EVOLVED):
        record = {"Settings": name}
        if comparison.test_set:
            score = comparison.scores.get(name)
            record[f"Test {comparison.measure}"] = with_margin(score.value, score.margin) if score else "diverged"
        record["Fitness by seed"] = ", ".join(f"{fitness:.1f}" for fitness in comparison.fitness[name]) or "diverged"
        records.append(record | {"Genes": genes_text(comparison.genes[name])})
    return pd.DataFrame(records)


def comparison_verdicts(comparison: Comparison) -> list[str]:
    """A sentence for each rival, with evolution as its subject."""
    sentences = []
    for name, rival in ((DRAWN, "random search"), (UNCHANGED, "the default settings")):
        gap = comparison.gap(name)
        if gap:
            said = _VERDICT_WORDS[gap.verdict()].format(rival)
            sentences.append(f"{said} ({with_margin(gap.value, gap.margin, '+')}).")
        else:
            sentences.append(f"Evolution cannot be compared with {rival}, since a run diverged.")
    return sentences


def comparison_note(comparison: Comparison) -> str:
    """What its verdicts rest on."""
    searches = (
        f"One search of each kind, of {comparison.budget} genomes. "
        f"The winners were retrained on {len(comparison.seeds)} fresh seeds"
    )
    if not comparison.test_set:
        return f"{searches}, but scored only on the photos that chose them, so there is no interval and no verdict."
    photos = f"{comparison.test_set.photos:,} test photos of {comparison.test_set.name}"
    return (
        f"{searches}, and scored on {photos}, which chose nothing. Intervals are paired, over photos and seeds, at 95%."
    )
