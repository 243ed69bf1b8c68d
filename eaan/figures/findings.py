"""Each claim's verdict, computed from the built-in results and studies."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from eaan.figures.ablations import choice_label, with_margin
from eaan.figures.claims import CLAIMS, EVOLUTION_CLAIM, STRONGEST, STUDY_LIMITS, Claim, Contrast, Side
from eaan.figures.evolution import comparison_note
from eaan.figures.glossary import limits_of, measure_meaning, terms_in
from eaan.figures.robustness import summary_title
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.workspace import registry, studies
from eaan.workspace.measure_table import measure_of
from eaan.workspace.results import RESULTS, SCORED_GALLERY, Difference, Results, Row, list_results
from eaan.workspace.search_space import PAPER_GENES

Verdict = Literal["supported", "refuted", "unclear"]
HOW_TO_READ = (
    "A claim is supported if the 95% interval of its difference lies above zero, and refuted if it lies below. "
    "Unclear means that the interval holds zero: the test could not tell, which is no refutation. Intervals are not "
    "corrected for multiple comparisons. The paper's claims are tested on the repaired recipe, with other encoders "
    "and data than the paper's, so no verdict here is one on the paper's own results."
)
WHOSE_TITLES = {"ours": "Our claims", "the paper's": "The paper's claims"}
_CONTROL_MEASURES = {"pointing, centre": "The photo's centre"}
_VERDICTS: dict[str, Verdict] = {"better": "supported", "worse": "refuted"}


class Bar(NamedTuple):
    name: str
    value: float


class Link(NamedTuple):
    page: str
    query: dict[str, str]


@dataclass(frozen=True)
class Finding:
    claim: str
    whose: str
    measure: str
    bars: tuple[Bar, Bar]
    difference: Difference  # the first bar less the second
    verdict: Verdict
    basis: str  # what the interval covers
    terms: str
    link: Link
    beside: tuple[str, ...] = ()  # related tests, which do not count for the verdict
    limits: tuple[str, ...] = ()

    @property
    def gap(self) -> str:
        return with_margin(self.difference.value, self.difference.margin, "+")

    def as_json(self) -> dict[str, object]:
        return {
            "claim": self.claim,
            "measure": self.measure,
            "difference": round(self.difference.value, 3),
            "margin": None if math.isnan(self.difference.margin) else round(self.difference.margin, 3),
            "verdict": self.verdict,
            "whose": self.whose,
            "compared": [{"name": bar.name, "value": round(bar.value, 3)} for bar in self.bars],
            "basis": self.basis,
            "beside": list(self.beside),
            "limits": list(self.limits),
        }


def built_in_findings(read: Callable[[Path], Results] = Results.read) -> list[Finding]:
    folders = {name: folder for name, folder in list_results().items() if registry.is_built_in(folder)}
    results = {name: read(folder / RESULTS) for name, folder in folders.items() if name != SCORED_GALLERY}
    return findings(results, {name: one for name, one in studies.list_studies().items() if registry.is_built_in(one)})


def findings(results: Mapping[str, Results], study_folders: Mapping[str, Path]) -> list[Finding]:
    """A claim whose rows, measure or interval is missing is left out."""
    found = [_of_claim(claim, results) for claim in CLAIMS]
    found += [_of_study(name, folder) for name, folder in study_folders.items()]
    return [one for one in found if one]


def tally(found: list[Finding]) -> dict[str, int]:
    verdicts: list[str] = [one.verdict for one in found]
    return {verdict: verdicts.count(verdict) for verdict in ("supported", "unclear", "refuted")}


def _verdict(difference: Difference, measure: str) -> Verdict:
    return _VERDICTS.get(difference.verdict(measure_of(measure).better != "lower"), "unclear")


def _of_claim(claim: Claim, results: Mapping[str, Results]) -> Finding | None:
    """The first dataset that has the measure decides. The others are shown beside it."""
    if not (tested := list(_tested(claim.contrast, claim, results))):
        return None
    main, others = tested[0], [(f"By {one.measure}", one) for one in tested[1:]]
    for contrast in claim.beside:
        if other := next(_tested(contrast, claim, results), None):
            rival = f" (against {other.bars[1].name})" if contrast.second == STRONGEST else ""
            others.append((contrast.title + rival, other))
    limits = [claim.limit, *main.limits, *(limit for _, one in others for limit in one.limits)]
    return replace(
        main,
        beside=tuple(f"{title}: {one.gap}, {one.verdict}." for title, one in others),
        limits=tuple(limit for limit in dict.fromkeys(limits) if limit not in ("", PUBLISHED_NOTE)),
    )


def _row(results: Results, side: Side) -> Row | None:
    return next((row for row in results.rows if (row.experiment, row.id) == (side.experiment, side.id)), None)


def _rival(results: Results, first: Row, contrast: Contrast, dataset: str) -> Row | None:
    if isinstance(contrast.second, Side):
        return _row(results, contrast.second)
    if contrast.second == "its control":
        return results.control_of(first)
    others = [row for row in results.rows_of(first.experiment) if row is not first]
    others = [row for row in others if contrast.measure in row.scores.get(dataset, {})]
    others = [row for row in others if row.id in contrast.among or not contrast.among]
    return max(others, key=lambda row: row.scores[dataset][contrast.measure].value, default=None)


def _tested(contrast: Contrast, claim: Claim, known: Mapping[str, Results]) -> Iterator[Finding]:
    """One for each dataset on which both sides were measured."""
    measure = contrast.measure
    rival_measure = contrast.second.measure or measure if isinstance(contrast.second, Side) else measure
    for name, results in known.items():
        if not (first := _row(results, contrast.first)):
            continue
        sizes = {test.name: f"{test.photos:,} test photos" for test in results.test_sets}
        for dataset, photos in (sizes | {"validation": "Validation photos"}).items():
            second = _rival(results, first, contrast, dataset)
            own = first.scores.get(dataset, {}).get(measure)
            rival = second.scores.get(dataset, {}).get(rival_measure) if second else None
            if not (own and second and rival):
                continue
            difference = Difference.between(own, rival, first.seeds == second.seeds)
            if math.isnan(difference.margin):
                continue
            title, meaning = measure, measure_meaning(measure)
            query = {"tab": "Compare", "results": name, "experiment": first.group}
            query |= {"measure": choice_label(dataset, measure)}
            link = Link("ablations", query if second is first else query | {"against": second.name})
            if results.kind == "robustness":
                title, meaning = summary_title(results, dataset, measure), ""
                query = {"protocol": "Tested on damage", "curves": name, "dataset": dataset, "given": "pair"}
                link = Link("robustness", query)
            yield Finding(
                claim.text,
                claim.whose,
                choice_label(dataset, title),
                (Bar(first.name, own.value), Bar(_CONTROL_MEASURES.get(rival_measure, second.name), rival.value)),
                difference,
                _verdict(difference, measure),
                _basis(photos, len(own.seeds)),
                f"{meaning} {terms_in([first.name, second.name])}".strip(),
                link,
                limits=tuple(limits_of([first, second])),
            )


def _basis(photos: str, seeds: int) -> str:
    if seeds == 1:
        return f"{photos}. One seed, so the interval leaves out the luck of training."
    return f"{photos} and {seeds} seeds."


def _of_study(name: str, folder: Path) -> Finding | None:
    if not (folder / studies.COMPARISON).exists():
        return None
    study, comparison = studies.Study.read(folder / studies.STUDY), studies.Comparison.read(folder / studies.COMPARISON)
    if not (difference := comparison.gap(studies.DRAWN)):
        return None
    papers = study.genes.keys() == PAPER_GENES.keys()
    recipe = "published" if is_published(study.settings) else "repaired"
    limit = f"On the {recipe} recipe, with {study.settings.steps or 'all'} steps for each genome."
    beside = []
    if by_hand := comparison.gap(studies.UNCHANGED):
        gap = with_margin(by_hand.value, by_hand.margin, "+")
        beside.append(f"Against the hand-set values: {gap}, {_verdict(by_hand, study.fitness_title)}.")
    first, second = (Bar(one, comparison.value(one)) for one in (studies.EVOLVED, studies.DRAWN))
    return Finding(
        EVOLUTION_CLAIM.format(genes="the paper's five genes" if papers else f"{len(study.genes)} genes"),
        "the paper's",
        f"{comparison.measure or study.fitness_title} in the study “{name}”",
        (first, second),
        difference,
        _verdict(difference, study.fitness_title),
        comparison_note(comparison),
        "A gene is one setting of training, and a genome one choice of them all.",
        Link("evolution", {"study": name}),
        tuple(beside),
        tuple(filter(None, (limit, STUDY_LIMITS.get(name)))),
    )
