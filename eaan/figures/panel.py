"""The view of one pair, as data. The page, the report and the downloaded figure each draw this and nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from eaan.data.captions import all_words
from eaan.data.language import is_english
from eaan.data.phrases import Span, noun_phrases
from eaan.explanation import Explanation, PhraseMap
from eaan.explore.examples import Pair
from eaan.explore.reading import Reading, Verdict, caveats, plain_reading, quoted
from eaan.figures.overlay import OPACITY, OUTLINED, SIDE, attended_areas, coloured_areas, fitted, overlay, with_line
from eaan.outlines.tracing import innermost_point, outline_size
from eaan.workspace.reading_scale import TAIL, ReadingScale
from eaan.workspace.runs import Run

# Bright enough to stand out on a photo. Each area is also named on the photo, so colour is never the only cue.
PHRASE_COLOURS = ("#ffb300", "#19c8f0", "#ff4f9a", "#4cd964", "#a78bfa", "#ff6b35", "#3b82f6", "#c6d92e")
VERDICT_COLOURS: dict[Verdict, str] = {  # none is green: no reading approves a caption
    "Same subject": "#6366f1",
    "Unclear": "#f59e0b",
    "A different subject": "#ef4444",
    "No reading": "#94a3b8",
}
WORD_COLOUR, WORD_TOP = "#eb463c", 4  # a word's shade ends at this many times the uniform weight
TINT = 0.28
MAX_SHOWN = 700  # characters of a caption


class Pin(NamedTuple):
    """A phrase's name inside its area. Places are fractions of the photo."""

    text: str
    colour: str
    x: float
    y: float


class Piece(NamedTuple):
    """A stretch of the caption."""

    text: str
    kind: Literal["plain", "phrase", "word", "not found"] = "plain"
    colour: str = ""
    strength: float = 0.0


class Band(NamedTuple):
    """The scores of one kind of validation pair, but for its two tails. Places are fractions of the scale."""

    label: str
    colour: str
    start: float
    end: float
    ends: tuple[str, str]


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    title: str  # names what is mapped
    legend: Literal["none", "heat"] = "none"
    pins: Sequence[Pin] = ()
    note: str = ""  # what its lines are


@dataclass(frozen=True)
class MatchMeter:
    match: float
    reading: Reading
    name: str  # of the reading's score
    place: float  # of that score on the scale
    bands: list[Band]
    warnings: list[str]

    @property
    def figures(self) -> list[tuple[str, str]]:
        fit = [("Fit", f"{self.reading.score:.1f}")] if self.name == "fit" else []
        return [*fit, ("Match", f"{self.match:.2f}")]

    @property
    def legend(self) -> str:
        return f"The middle {100 - 2 * TAIL}% of this run's validation pairs, by {self.name}. The line is this pair."


@dataclass(frozen=True)
class Panel:
    picture: Picture
    caption: list[Piece]
    score: MatchMeter
    credit: str


class Picked(NamedTuple):
    """Some words of the caption, and their map."""

    phrase: PhraseMap
    spans: Sequence[Span]


Focus = Literal["phrases", "caption"] | Picked
AREAS_LEGEND = f"Coloured: over {OUTLINED}× uniform attention"
OUTLINES_LEGEND = "Outlines are traced along the photo's edges. The attention itself is in each heat map."
LINE_LEGEND = "White line: its outline"
HEAT_LEGEND = "Attention, as a multiple of uniform"


def phrase_colour(index: int) -> str:
    return PHRASE_COLOURS[index % len(PHRASE_COLOURS)]


def word_spans(caption: str, count: int) -> list[Span]:
    """Where the first words lie in the caption."""
    spans: list[Span] = []
    for word in all_words(caption)[:count]:
        start = caption.index(word, spans[-1].end if spans else 0)
        spans.append(Span(word, start, start + len(word)))
    return spans


def _apart(pins: Iterable[Pin], photo: Image.Image) -> list[Pin]:
    """A name that would cover another moves down, or from the bottom up. Sizes are those on a small screen."""
    height, letter = min(0.3, 0.06 * max(1, photo.width / photo.height)), 0.017 * max(1, photo.height / photo.width)
    placed: list[Pin] = []
    for pin in pins:
        near = [one for one in placed if abs(one.x - pin.x) < letter * (len(one.text) + len(pin.text) + 8) / 2]
        rows = sorted((pin.y + step * height / 2 for step in range(-16, 17)), key=lambda y: abs(y - pin.y))
        free = (y for y in rows if 0 <= y <= 1 and all(abs(y - one.y) >= height for one in near))
        placed.append(pin._replace(y=next(free, pin.y)))
    return placed


def plain_picture(photo: Image.Image, title: str = "", side: int = SIDE) -> Picture:
    return Picture(fitted(photo, side), title)


def phrases_picture(
    photo: Image.Image, phrases: Sequence[PhraseMap], opacity: float = OPACITY, side: int = SIDE
) -> Picture:
    """Each phrase in its own colour: inside its outline, or until all have one, where its attention is high.

    One that is not found gets no colour, nor does one whose map is nearly flat.
    """
    found = [(phrase, phrase_colour(index)) for index, phrase in enumerate(phrases) if phrase.found is not False]
    if not found:
        return plain_picture(photo, "No phrase was found, so nothing is coloured", side)
    areas, note = [phrase.outline for phrase, _ in found if phrase.outline is not None], OUTLINES_LEGEND
    if len(areas) < len(found):
        areas, note = attended_areas([phrase.regions for phrase, _ in found], outline_size(photo)), AREAS_LEGEND
    smallest_first = [index for index in np.argsort([area.sum() for area in areas], stable=True) if areas[index].any()]
    if not smallest_first:
        return plain_picture(photo, "Attention is nearly uniform, so nothing is coloured", side)

    image = coloured_areas(photo, [(areas[index], found[index][1]) for index in smallest_first[::-1]], opacity, side)
    pins, covered = {}, np.zeros_like(areas[0])
    for index in smallest_first:
        (phrase, colour), visible = found[index], areas[index] & ~covered
        pins[index] = Pin(phrase.text, colour, *innermost_point(visible if visible.any() else areas[index]))
        covered |= visible
    apart = _apart((pins[index] for index in sorted(pins)), photo)
    return Picture(image, "Each phrase in its colour", pins=apart if opacity else (), note=note)


def phrase_picture(photo: Image.Image, phrase: PhraseMap, opacity: float = OPACITY, side: int = SIDE) -> Picture:
    """A heat map always has a peak, so words that are not found get none."""
    if phrase.found is False:
        return plain_picture(photo, f"Not found, so not mapped: {quoted(phrase.text)}", side)
    heat, title = overlay(photo, phrase.regions, opacity, side), f"Map of {quoted(phrase.text)}"
    if phrase.outline is None or not phrase.outline.any():
        return Picture(heat, title, "heat")
    return Picture(with_line(heat, phrase.outline), title, "heat", note=LINE_LEGEND)


def _pieces(caption: str, marked: Iterable[tuple[Span, Piece]]) -> list[Piece]:
    if len(caption) > MAX_SHOWN:
        caption = f"{caption[:MAX_SHOWN]}…"
    pieces, end = [], 0
    for span, piece in marked:
        if span.end <= MAX_SHOWN:
            pieces += [Piece(caption[end : span.start]), piece]
            end = span.end
    return [piece for piece in (*pieces, Piece(caption[end:])) if piece.text]


def _phrase_piece(span: Span, phrase: PhraseMap, colour: str) -> tuple[Span, Piece]:
    return span, Piece(span.text, "not found") if phrase.found is False else Piece(span.text, "phrase", colour, TINT)


def tinted_caption(caption: str, phrases: Sequence[PhraseMap]) -> list[Piece]:
    """The caption in the colours of its phrases, or of as many as are ready."""
    pairs = enumerate(zip(noun_phrases(caption), phrases, strict=False))
    return _pieces(caption, (_phrase_piece(span, phrase, phrase_colour(index)) for index, (span, phrase) in pairs))


def shaded_caption(caption: str, found: Explanation) -> list[Piece]:
    """Each word shaded by the attention that the photo gives it."""
    strengths = 0.85 * (found.word_weights * len(found.words) / WORD_TOP).clip(0, 1)
    pairs = zip(word_spans(caption, len(found.words)), strengths.tolist(), strict=True)
    return _pieces(caption, ((span, Piece(span.text, "word", WORD_COLOUR, strength)) for span, strength in pairs))


def _picked_caption(caption: str, found: Explanation, picked: Picked) -> list[Piece]:
    texts = [phrase.text for phrase in found.phrases]
    colour = phrase_colour(texts.index(picked.phrase.text)) if picked.phrase.text in texts else WORD_COLOUR
    return _pieces(caption, (_phrase_piece(span, picked.phrase, colour) for span in picked.spans))


def _scale(scale: ReadingScale, score: float) -> tuple[float, list[Band]]:
    """It spans all the run's validation scores, so it is the same for every pair that scores within them."""
    low = min(score, scale.ends[0])
    width = max(max(score, scale.ends[1]) - low, 1e-6)
    digits = 1 if scale.score == "fit" else 2
    bands = []
    for label, colour, (start, end) in (
        ("Mismatched pairs", VERDICT_COLOURS["No reading"], scale.mismatched),
        ("True pairs", VERDICT_COLOURS["Same subject"], scale.true),
    ):
        ends = f"{start:.{digits}f}", f"{end:.{digits}f}"
        bands.append(Band(label, colour, (start - low) / width, (end - low) / width, ends))
    return (score - low) / width, bands


def score_of(run: Run, found: Explanation) -> MatchMeter:
    reading = plain_reading(run, found)
    scale = None if reading.verdict == "No reading" else run.reading_scale
    place, bands = _scale(scale, reading.score) if scale else (0.5, [])
    return MatchMeter(found.match, reading, scale.score if scale else "match", place, bands, caveats(run, found))


def caption_pieces(caption: str, found: Explanation, focus: Focus) -> list[Piece]:
    if isinstance(focus, Picked):
        return _picked_caption(caption, found, focus)
    if focus == "phrases" and found.phrases:
        return tinted_caption(caption, found.phrases)
    return shaded_caption(caption, found)


def pair_panel(
    run: Run, pair: Pair, found: Explanation, focus: Focus = "phrases", opacity: float = OPACITY, side: int = SIDE
) -> Panel:
    if isinstance(focus, Picked):
        picture = phrase_picture(pair.photo, focus.phrase, opacity, side)
    elif focus == "phrases" and found.phrases:
        picture = phrases_picture(pair.photo, found.phrases, opacity, side)
    else:
        names_nothing = not found.phrases and is_english(pair.caption)
        title = "No phrase names a thing: map of the whole caption" if names_nothing else "Map of the whole caption"
        picture = Picture(overlay(pair.photo, found.regions, opacity, side), title, "heat")
    return Panel(picture, caption_pieces(pair.caption, found, focus), score_of(run, found), pair.credit_line)
