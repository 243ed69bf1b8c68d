"""Each claim's verdict on each dataset, computed from results and studies."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from eaan.figures.ablations import choice_label, with_centre, with_margin
from eaan.figures.claims import CLAIMS, EVOLUTION_CLAIMS, Claim, Contrast, Whose
from eaan.figures.evolution import comparison_note
from eaan.figures.glossary import limits_of, measure_meaning, terms_in
from eaan.figures.links import Link, comparison_link, examples_link
from eaan.figures.robustness import summary_title
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.workspace import studies
from eaan.workspace.measure_table import measure_of
from eaan.workspace.outcomes import OUTCOMES
from eaan.workspace.results import RESULTS, SCORED_GALLERY, Difference, Results, Row
from eaan.workspace.search_space import PAPER_GENES

Verdict = Literal["supported", "refuted", "unclear"]
HOW_TO_READ = (
    "A claim is supported if the 95% interval of its difference lies above zero, refuted if it lies below, and else "
    "unclear. Intervals are not corrected for multiple comparisons. The paper's claims are tested on our recipe, with "
    "the published one beside it, and on other encoders than the paper's: no verdict here is one on its own results."
)
UPPER_BOUND = "These results lack the wrong captions' own resamples, so the margin is an upper bound."
WHOSE_TITLES: dict[Whose, str] = {"the paper's": "The paper's claims", "ours": "Our claims"}
_PAPERS_DATASET = "mirflickr"  # its verdicts come first
_VERDICTS: dict[str, Verdict] = {"better": "supported", "worse": "refuted"}


class Bar(NamedTuple):
    name: str
    value: float


@dataclass(frozen=True)
class Evidence:
    """One claim on one dataset."""

    dataset: str
    measure: str
    bars: tuple[Bar, Bar]
    difference: Difference  # in the claim's favour
    basis: str  # what the interval covers
    terms: str
    comparison: Link
    examples: Link | None = None
    beside: tuple[str, ...] = ()  # related tests, which do not count for the verdict
    limits: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return _verdict(self.difference)

    @property
    def gap(self) -> str:
        return with_margin(self.difference.value, self.difference.margin, "+")

    def as_json(self) -> dict[str, object]:
        return {
            "dataset": self.dataset,
            "measure": self.measure,
            "difference": round(self.difference.value, 3),
            "margin": None if math.isnan(self.difference.margin) else round(self.difference.margin, 3),
            "verdict": self.verdict,
            "compared": [{"name": bar.name, "value": round(bar.value, 3)} for bar in self.bars],
            "basis": self.basis,
            "beside": list(self.beside),
            "limits": list(self.limits),
        }


class Finding(NamedTuple):
    claim: str
    whose: Whose
    evidence: list[Evidence]

    def as_json(self) -> dict[str, object]:
        """The first dataset's keys stand at the top too."""
        datasets = [one.as_json() for one in self.evidence]
        return {"claim": self.claim, "whose": self.whose, **datasets[0], "datasets": datasets}


class _Source(NamedTuple):
    """The scores of one results file on one dataset."""

    name: str
    results: Results
    dataset: str
    label: str
    examples: Mapping[str, Results]  # the results that keep examples, its own first


class _Pairing(NamedTuple):
    first: Row
    second: Row
    gain: Difference  # above zero where the first is better, whichever way the measure runs


def findings(
    result_folders: Mapping[str, Path],
    study_folders: Mapping[str, Path],
    read: Callable[[Path], Results] = Results.read,
) -> list[Finding]:
    """The paper's claims, then ours. A claim whose rows, measure or interval is missing is left out."""
    sources = list(_sources(result_folders, read))
    found = [Finding(claim.text, claim.whose, _of_claim(claim, sources)) for claim in CLAIMS]
    searches = [one for name, folder in study_folders.items() for one in _of_study(name, folder)]
    for whose, text in EVOLUTION_CLAIMS.items():
        found.append(Finding(text, whose, [evidence for owner, evidence in searches if owner == whose]))
    for one in found:
        one.evidence.sort(key=lambda evidence: not evidence.dataset.startswith(_PAPERS_DATASET))
    return sorted((one for one in found if one.evidence), key=lambda one: one.whose == "ours")


def untested(found: Sequence[Finding]) -> list[str]:
    tested = {one.claim for one in found}
    return [claim.text for claim in CLAIMS if claim.text not in tested]


def tally(found: Sequence[Finding]) -> dict[str, int]:
    verdicts: list[str] = [evidence.verdict for one in found for evidence in one.evidence]
    return {verdict: verdicts.count(verdict) for verdict in ("supported", "unclear", "refuted")}


def _verdict(gain: Difference) -> Verdict:
    return _VERDICTS.get(gain.verdict(), "unclear")


def _said(title: str, gain: Difference) -> str:
    return f"{title}: {with_margin(gain.value, gain.margin, '+')}, {_verdict(gain)}."


def _sources(folders: Mapping[str, Path], read: Callable[[Path], Results]) -> Iterator[_Source]:
    """A dataset that an earlier file of the same kind has scored goes by its own file's name."""
    known = {name: with_centre(read(folder / RESULTS)) for name, folder in folders.items()}
    with_examples = [name for name, folder in folders.items() if (folder / OUTCOMES).exists()]
    seen = set()
    for name, results in known.items():
        if name == SCORED_GALLERY and len(known) > 1:
            continue
        examples = {one: known[one] for one in (name, SCORED_GALLERY) if one in with_examples}
        for dataset in dict.fromkeys(dataset for row in results.rows for dataset in row.scores):
            yield _Source(name, results, dataset, name if (results.kind, dataset) in seen else dataset, examples)
            seen.add((results.kind, dataset))


def _is_rival(first: Row, other: Row) -> bool:
    if first.method != "run":
        return True
    if other.method == "run":
        return first.parent in other.weights
    encoders = other.id.partition(":")[2]  # a control names them only where the file has runs on several
    return encoders in ("", first.control_id.partition(":")[2])


def _pairings(contrast: Contrast, measure: str, source: _Source) -> Iterator[_Pairing]:
    """One for each row that is the contrast's first. Of a row's copies, the one in its rival's table is taken."""
    dataset, sign = source.dataset, -1 if measure_of(measure).better == "lower" else 1
    rows = [row for experiment in contrast.among for row in source.results.rows_of(experiment)]
    rows = [row for row in rows if measure in row.scores.get(dataset, {})]
    for row_id in dict.fromkeys(row.id for row in rows if contrast.first in (row.id, row.method)):
        copies = [row for row in rows if row.id == row_id]
        rivals = [row for row in rows if row.method in contrast.rivals and _is_rival(copies[0], row)]
        if not rivals:
            continue
        second = max(rivals, key=lambda row: sign * row.scores[dataset][measure].value)
        first = next((row for row in copies if row.experiment == second.experiment), copies[0])
        difference = first.minus(second, dataset, measure)
        if not math.isnan(difference.margin):
            yield _Pairing(first, second, Difference(value=sign * difference.value, margin=difference.margin))


def _of_claim(claim: Claim, sources: Sequence[_Source]) -> list[Evidence]:
    decided: dict[str, Contrast] = {}
    found = []
    for contrast in claim.contrasts:
        for source in sources:
            for pairing in _pairings(contrast, claim.measure, source):
                if decided.setdefault(source.label, contrast) == contrast:
                    found.append(_evidence(claim, contrast, pairing, source))
    return found


def _beside(claim: Claim, contrast: Contrast, main: _Pairing, source: _Source) -> Iterator[tuple[str, _Pairing]]:
    for related in claim.related:
        if related.contrast and main.first.method == "run" and main.first is not source.results.rows[0]:
            continue  # only the first run is taken apart
        tested = related.contrast or contrast._replace(first=main.first.id)
        for one in _pairings(tested, related.measure or claim.measure, source):
            names_its_rival = len(tested.rivals) > 1 and (related.contrast or one.second.id != main.second.id)
            yield (f"{related.title} (against {one.second.name})" if names_its_rival else related.title), one
    for other in claim.contrasts:
        if other != contrast and other.first != "run":
            for one in _pairings(other, claim.measure, source):
                yield f"{one.first.name} against {one.second.name}", one


def _evidence(claim: Claim, contrast: Contrast, pairing: _Pairing, source: _Source) -> Evidence:
    (first, second, gain), measure = pairing, claim.measure
    name, results, dataset = source.name, source.results, source.dataset
    own, rival = (row.scores[dataset][measure] for row in (first, second))
    title, meaning = measure_of(measure).title, measure_meaning(measure)
    if results.kind == "robustness":
        title, meaning = summary_title(results, dataset, measure), ""
    photos = next((f"{test.photos:,} test" for test in results.test_sets if test.name == dataset), "Validation")
    basis = f"{photos} photos and {len(own.seeds)} seeds."
    if len(own.seeds) == 1:
        basis = f"{photos} photos. One seed, so the interval leaves out the luck of training."
    if own.unpaired_error:
        basis += f" {UPPER_BOUND}"
    beside = list(_beside(claim, contrast, pairing, source))
    limits = limits_of([row for _, one in (("", pairing), *beside) for row in (one.first, one.second)])
    return Evidence(
        source.label,
        choice_label(dataset, measure) if meaning else f"{title} on {dataset}",
        (Bar(first.name, own.value), Bar(second.name, rival.value)),
        gain,
        basis,
        f"{meaning} {terms_in([first.name, second.name])}".strip(),
        comparison_link(name, results, first, second, dataset, measure),
        examples_link(name, source.examples, first, second, dataset, measure),
        tuple(_said(words, one.gain) for words, one in beside),
        tuple(limit for limit in (claim.limit, *limits) if limit not in ("", PUBLISHED_NOTE)),
    )


def _of_study(name: str, folder: Path) -> Iterator[tuple[Whose, Evidence]]:
    if not (folder / studies.COMPARISON).exists():
        return
    study, comparison = studies.Study.read(folder / studies.STUDY), studies.Comparison.read(folder / studies.COMPARISON)
    gain, by_hand = comparison.gap(studies.DRAWN), comparison.gap(studies.UNCHANGED)
    if not gain:
        return
    recipe = "the published recipe" if is_published(study.settings) else study.variant
    limit = f"{len(study.genes)} genes of {recipe}, with {study.settings.steps or 'all'} steps for each genome."
    first, second = (Bar(one, comparison.value(one)) for one in (studies.EVOLVED, studies.DRAWN))
    evidence = Evidence(
        comparison.test_set.name if comparison.test_set else "validation",
        f"{comparison.measure or study.fitness_label} in the study “{name}”",
        (first, second),
        gain,
        comparison_note(comparison),
        "A gene is one setting of training, and a genome one choice of them all.",
        Link("evolution", "Comparison", {"study": name}),
        beside=(_said("Against the hand-set values", by_hand),) if by_hand else (),
        limits=(limit, study.disclosure) if study.disclosure else (limit,),
    )
    yield "the paper's" if study.genes.keys() == PAPER_GENES.keys() else "ours", evidence
