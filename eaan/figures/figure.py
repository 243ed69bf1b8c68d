"""The downloaded figure. Typst sets it, since captions need shaping, direction and a font for every script."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import regex
import typst
from noto_cjk_sans_jp_regular import FONT_PATH
from PIL import Image

from eaan.data.photos import save_figure
from eaan.explore.reading import better_caption
from eaan.figures import overlay, panel
from eaan.figures.panel import Panel
from eaan.home import ASSETS
from eaan.workspace.runs import Run

FONT_FOLDERS = [str(ASSETS / "fonts"), str(Path(str(FONT_PATH)).parent)]
_RIGHT_TO_LEFT = regex.compile(r"\P{L}*[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")  # the first letter decides, as in HTML


@cache
def _fonts() -> tuple[typst.Fonts, list[str]]:
    """All fonts, and the families to try first. The machine's own come last, for scripts that we do not ship."""
    shipped = typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=FONT_FOLDERS).families()
    return typst.Fonts(font_paths=FONT_FOLDERS), ["Noto Sans", "Noto Emoji", *sorted(shipped)]


def _as_svg(image: Image.Image) -> str:
    """Typst takes only text as input, and a user's photo is never written to a file."""
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    size, data = f'width="{image.width}" height="{image.height}"', base64.b64encode(file.getvalue()).decode()
    inside = f'<image {size} href="data:image/png;base64,{data}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{inside}</svg>'


def _described(shown: Panel) -> dict[str, Any]:
    picture, score = shown.picture, shown.score
    return {
        "svg": _as_svg(picture.image),
        "size": picture.image.size,
        "title": picture.title,
        "legend": picture.legend,
        "note": picture.note,
        "pins": [pin._asdict() for pin in picture.pins],
        "caption": [piece._asdict() for piece in shown.caption],
        "rtl": bool(_RIGHT_TO_LEFT.match("".join(piece.text for piece in shown.caption))),
        "figures": score.figures,
        "scale": score.legend,
        "reading": asdict(score.reading) | {"missing": score.reading.missing},
        "colour": panel.VERDICT_COLOURS[score.reading.verdict],
        "place": score.place,
        "bands": [band._asdict() for band in score.bands],
        "warnings": score.warnings,
        "credit": shown.credit,
    }


def figure_png(run: Run, panels: Sequence[Panel]) -> bytes:
    """One panel with its words beside it, or several side by side. All text goes in as data, never as markup."""
    fonts, families = _fonts()
    described = {
        "panels": [_described(shown) for shown in panels],
        "run": run.name,
        "families": families,
        "heat": {"stops": overlay.HEAT_STOPS, "ticks": overlay.HEAT_TICKS, "legend": panel.HEAT_LEGEND},
        "better": better_caption(run, panels[0].score.reading, panels[1].score.reading) if len(panels) == 2 else "",
    }
    source, inputs = Path(__file__).with_name("figure.typ").read_bytes(), {"figure": json.dumps(described)}
    drawn = Image.open(io.BytesIO(typst.compile(source, font_paths=fonts, format="png", ppi=144, sys_inputs=inputs)))
    save_figure(drawn.convert("RGB"), file := io.BytesIO(), "PNG")
    return file.getvalue()
