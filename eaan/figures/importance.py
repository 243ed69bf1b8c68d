"""Which genes mattered: how much of the fitness each explains, beside what chance and the seed alone would give."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from eaan.figures.setting_words import words_for
from eaan.figures.style import GREY, chart, colour
from eaan.workspace.search_space import Gene, Range, Value
from eaan.workspace.studies import Individual, Study, distinct_scored

FEWEST_GENOMES = 12
CLIPPED = 0.05  # of the genomes at each end, so that one collapsed run does not decide
SHUFFLES = 1000
NOISE_FACTOR = 2  # genomes must spread this many times as far as seeds do
IMPORTANCE_NOTE = (
    "Each bar is the adjusted R² of the fitness on one gene: a mean for each choice, or a parabola over a range. "
    "Grey bars are within chance or noise. A gene can also stand out by being inherited with one that matters."
)


class Importance(NamedTuple):
    gene: str
    share: float  # of the fitness's variance, in percent


class Importances(NamedTuple):
    genes: list[Importance]  # the greatest first; none while there are too few genomes, or all score the same
    chance: float  # the share that, where no gene has an effect, the greatest exceeds once in twenty times
    genomes: int
    spread: float  # the deviation of the genomes' fitness
    noise: float | None  # and of the unchanged settings' over seeds, once that is measured

    @property
    def within_noise(self) -> bool:
        return self.noise is not None and self.spread <= NOISE_FACTOR * self.noise

    def clear(self) -> list[str]:
        return [] if self.within_noise else [one.gene for one in self.genes if one.share > self.chance]


def importances(study: Study, individuals: Sequence[Individual]) -> Importances:
    scored = distinct_scored(individuals)
    fitness = np.array([one.fitness for one in scored], dtype=float)
    noise = float(np.std(study.repeats, ddof=1)) if len(study.repeats) > 1 else None
    if len(scored) < FEWEST_GENOMES:
        return Importances([], 0, len(scored), 0, noise)
    clipped = fitness.clip(*np.quantile(fitness, [CLIPPED, 1 - CLIPPED]))
    if not np.ptp(clipped):
        return Importances([], 0, len(scored), 0, noise)
    shuffled = np.random.default_rng(0).permuted(np.tile(clipped, (SHUFFLES, 1)), axis=1)
    targets = np.vstack([clipped, shuffled]).T  # (genomes, 1 + shuffles)
    shares = {
        name: _explained(gene, [one.genes[name] for one in scored], targets) for name, gene in study.genes.items()
    }
    genes = sorted((Importance(name, float(own[0])) for name, own in shares.items()), key=lambda one: -one.share)
    chance = np.quantile(np.max(list(shares.values()), axis=0)[1:], 0.95)
    return Importances(genes, float(chance), len(scored), float(fitness.std(ddof=1)), noise)


def _explained(gene: Gene, values: Sequence[Value], targets: np.ndarray) -> np.ndarray:
    """The adjusted R² of each column of `targets` on the gene's values, in percent and at least 0."""
    known = gene.values()
    places = np.array([known.index(value) for value in values])
    design = np.vander(places / len(known), 3) if isinstance(gene, Range) else np.eye(len(known))[places]
    weights, _, rank, _ = np.linalg.lstsq(design, targets, rcond=None)
    if rank == len(places):  # every genome has a choice of its own
        return np.zeros(targets.shape[1])
    unexplained = (targets - design @ weights).var(0, ddof=rank) / targets.var(0, ddof=1)
    return 100 * np.maximum(1 - unexplained, 0)


def importance_text(found: Importances) -> str:
    if found.genomes < FEWEST_GENOMES:
        return (
            f"It takes {FEWEST_GENOMES} different genomes to tell which genes matter, and {found.genomes} are scored."
        )
    if not found.genes:
        return "No gene can be said to matter: most genomes have the same fitness."
    spread = f"The fitness of {found.genomes} genomes has a deviation of {found.spread:.2f}"
    if found.noise is None:
        spread += "; how far the seed alone moves it is measured when the study ends."
    else:
        spread += f", against {found.noise:.2f} from the seed alone."
    if found.within_noise:
        return f"No gene can be said to matter. {spread}"
    if not (clear := found.clear()):
        return f"No single gene stands out from chance. {spread}"
    return f"Above chance: {', '.join(words_for(name).title for name in clear)}. {spread}"


def importance_chart(found: Importances) -> go.Figure:
    figure, clear = (
        chart(110 + 28 * len(found.genes), x="Fitness variance that the gene alone explains (%)"),
        found.clear(),
    )
    titles = [words_for(one.gene).title for one in found.genes]
    figure.add_bar(
        x=[one.share for one in found.genes],
        y=titles,
        orientation="h",
        marker_color=[colour(0) if one.gene in clear else GREY for one in found.genes],
        hovertext=[words_for(one.gene).about for one in found.genes],
        hovertemplate="%{x:.0f}%. %{hovertext}<extra></extra>",
        showlegend=False,
    )
    figure.add_scatter(
        x=[found.chance] * len(titles),
        y=titles,
        mode="lines",
        line={"color": colour(1), "dash": "dash"},
        name="Chance",
        showlegend=True,
    )
    return figure.update_yaxes(autorange="reversed")
