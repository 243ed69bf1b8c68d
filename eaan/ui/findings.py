"""The Findings page's claims, worked out and drawn once for all visitors."""

from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from eaan.figures.evidence import claims_html, overview_html
from eaan.figures.findings import WHOSE_TITLES, Finding, findings
from eaan.ui.common import files
from eaan.workspace.results import RESULTS, Results

Folders = tuple[tuple[str, Path], ...]


class Section(NamedTuple):
    title: str
    overview: str
    claims: str


def tested(results: dict[str, Path], studies: dict[str, Path]) -> tuple[list[Finding], list[Section]]:
    """`studies` are built in, and so never change."""
    changed = tuple(files.stamp(folder / RESULTS) for folder in results.values())
    return _tested(tuple(results.items()), tuple(studies.items()), changed)


@lru_cache(maxsize=4)
def _tested(results: Folders, studies: Folders, changed: tuple[int, ...]) -> tuple[list[Finding], list[Section]]:
    found = findings(dict(results), dict(studies), partial(files.fresh, Results.read))
    by_title = {title: [one for one in found if one.whose == whose] for whose, title in WHOSE_TITLES.items()}
    return found, [Section(title, overview_html(some), claims_html(some)) for title, some in by_title.items() if some]
