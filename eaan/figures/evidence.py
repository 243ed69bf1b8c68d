"""A finding, the table of all measures and the network's diagram as HTML, for pages and the report."""

from collections.abc import Sequence

from eaan.figures.ablations import GapChart, Glance
from eaan.figures.diagram import parts_of
from eaan.figures.findings import Evidence, Finding
from eaan.figures.markup import macro
from eaan.model.variants import variant_settings


def evidence_html(evidence: Evidence) -> str:
    return macro("evidence.html", "evidence")(evidence)


def claims_html(found: Sequence[Finding]) -> str:
    """Each claim's evidence, with links to the app's other pages."""
    return macro("evidence.html", "claims")(found)


def overview_html(found: Sequence[Finding]) -> str:
    """Claims down and datasets across."""
    longest_first = sorted(found, key=lambda finding: -len(finding.evidence))
    datasets = dict.fromkeys(one.dataset for finding in longest_first for one in finding.evidence)
    return macro("evidence.html", "overview")(found, list(datasets))


def glance_html(glance: Glance) -> str:
    return macro("evidence.html", "glance")(glance)


def gaps_html(chart: GapChart) -> str:
    return macro("evidence.html", "gaps")(chart)


def network_html(variant: str) -> str:
    settings = variant_settings(variant)
    return macro("evidence.html", "network")(settings, parts_of(settings))
