"""An explanation, results and found photos as HTML for a notebook. It has no scripts, and needs no network."""

from collections.abc import Sequence
from pathlib import Path

from eaan.data.photos import load_photo
from eaan.errors import EaanError
from eaan.explanation import Explanation
from eaan.explore.examples import Pair
from eaan.figures.ablations import provenance
from eaan.figures.markup import TEMPLATES
from eaan.figures.overlay import fitted, jpeg, jpeg_url
from eaan.figures.panel import pair_panel
from eaan.figures.scorecard import legend, run_verdicts
from eaan.figures.summary import summary_tables
from eaan.figures.verdicts import named_verdicts
from eaan.workspace.results import Results
from eaan.workspace.runs import Run

THUMBNAIL = 240


def _drawn(**parts: object) -> str:
    return TEMPLATES.get_template("notebook.html").render(**parts)


def explanation_html(run: Run, pair: Pair, found: Explanation) -> str:
    return _drawn(shown=pair_panel(run, pair, found))


def results_html(results: Results) -> str:
    notes = [*named_verdicts(results), *(provenance(results, test.name) for test in results.test_sets)]
    if results.kind == "evaluation":
        return _drawn(tables=summary_tables(results), notes=[*run_verdicts(results), *notes, *legend(results)])
    return _drawn(tables=summary_tables(results), notes=[*notes, "± is half of a 95% interval."])


def photos_html(photos: Sequence[tuple[Path, str, str]], notes: Sequence[str]) -> str:
    """Each photo's file, title and credit."""
    return _drawn(photos=[(_thumbnail(path), title, credit) for path, title, credit in photos], notes=notes)


def _thumbnail(path: Path) -> str:
    try:
        return jpeg_url(jpeg(fitted(load_photo(path), THUMBNAIL)))
    except EaanError:  # its caption is still worth showing
        return ""
