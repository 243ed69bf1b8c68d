"""A panel's parts as HTML, for pages and the report. Colours are translucent, so they suit light and dark alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from eaan.figures import overlay, panel
from eaan.figures.panel import MatchMeter, Picture, Piece
from eaan.figures.style import faded

FIGURE_STYLE = "margin:0;font-size:.85rem;line-height:1.3;overflow-wrap:anywhere"  # a photo in a grid
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.globals.update(overlay=overlay, panel=panel, faded=faded)
TEMPLATES.filters["percent"] = "{:.1%}".format


def _macro(name: str) -> Callable[..., str]:
    return getattr(TEMPLATES.get_template("panel.html").module, name)


def picture_html(picture: Picture, tallest: int = 460) -> str:
    """It fills its column, but never the screen."""
    return _macro("picture")(picture, tallest)


def caption_html(pieces: Sequence[Piece]) -> str:
    return _macro("caption")(pieces)


def score_html(score: MatchMeter, detailed: bool = True) -> str:
    return _macro("score")(score, detailed)


def legend_html() -> str:
    return _macro("heat_legend")()
