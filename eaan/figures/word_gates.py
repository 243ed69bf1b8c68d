"""The paper's Figure 1: which words of a text the photo bears out, and how much the whole text counted."""

from eaan.explanation import Explanation
from eaan.figures.markup import TEMPLATES
from eaan.model.settings import Settings


def gates_of(found: Explanation, settings: Settings) -> list[float]:
    """Each word's gate, from 0 to 1. It undoes `SlotAttention.word_weights`."""
    total = settings.empty_slot * found.text_weight / (1 - found.text_weight)
    return (total * found.word_weights).clip(0, 1).tolist()


def gates_html(found: Explanation, settings: Settings) -> str:
    words = zip(found.words, gates_of(found, settings), strict=True)
    return TEMPLATES.get_template("word_gates.html").render(words=words, counted=found.text_weight)
