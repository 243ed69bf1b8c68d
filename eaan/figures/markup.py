"""A panel's parts as HTML, for pages and the report. Colours are translucent, so they suit light and dark alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

import jinja2

from eaan.figures import overlay, panel, style
from eaan.figures.panel import MatchMeter, Picture, Piece

FIGURE_STYLE = "margin:0;font-size:.85rem;line-height:1.3;overflow-wrap:anywhere"  # a photo in a grid
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.globals.update(overlay=overlay, panel=panel, style=style, figure_style=FIGURE_STYLE)
TEMPLATES.filters["percent"] = "{:.1%}".format


def macro(template: str, name: str) -> Callable[..., str]:
    return getattr(TEMPLATES.get_template(template).module, name)


def picture_html(picture: Picture, tallest: int = 460) -> str:
    """It fills its column, but never the screen."""
    return macro("panel.html", "picture")(picture, tallest)


def caption_html(pieces: Sequence[Piece]) -> str:
    return macro("panel.html", "caption")(pieces)


def score_html(score: MatchMeter, detailed: bool = True) -> str:
    return macro("panel.html", "score")(score, detailed)


def legend_html() -> str:
    return macro("panel.html", "heat_legend")()
