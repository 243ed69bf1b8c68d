"""A finding, the table of all measures and the network's diagram as HTML, for pages and the report."""

from collections.abc import Sequence
from typing import Any

from eaan.figures import style
from eaan.figures.ablations import Glance
from eaan.figures.diagram import parts_of
from eaan.figures.findings import Evidence, Finding
from eaan.figures.markup import TEMPLATES
from eaan.model.variants import variant_settings


def _macros() -> Any:
    return TEMPLATES.get_template("evidence.html", globals={"style": style}).module


def evidence_html(evidence: Evidence) -> str:
    return _macros().evidence(evidence)


def claims_html(found: Sequence[Finding]) -> str:
    """Each claim's evidence, with links to the app's other pages."""
    return _macros().claims(found)


def overview_html(found: Sequence[Finding]) -> str:
    """Claims down and datasets across."""
    longest_first = sorted(found, key=lambda finding: -len(finding.evidence))
    datasets = dict.fromkeys(one.dataset for finding in longest_first for one in finding.evidence)
    return _macros().overview(found, list(datasets))


def glance_html(glance: Glance) -> str:
    return _macros().glance(glance)


def network_html(variant: str) -> str:
    settings = variant_settings(variant)
    return _macros().network(settings, parts_of(settings))
