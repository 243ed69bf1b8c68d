"""The paper's Figure 1: which words of a text the photo bears out, and how much the whole text counted."""

from collections.abc import Sequence

from eaan.explanation import Explanation
from eaan.figures.markup import TEMPLATES
from eaan.model.settings import Settings

BOLD_GATE = 0.3


def gates_of(found: Explanation, settings: Settings) -> list[float]:
    """Each word's gate, from 0 to 1. It undoes `SlotAttention.word_weights`."""
    total = settings.empty_slot * found.text_share / (1 - found.text_share)
    return (total * found.word_weights).clip(0, 1).tolist()


def strengths_of(gates: Sequence[float]) -> list[float]:
    """How boldly each word is drawn. Only the gates' ratios weigh the words, but a text of shut gates stays pale."""
    boldest = max(BOLD_GATE, *gates)
    return [(gate / boldest) ** 0.5 for gate in gates]


def gates_html(found: Explanation, settings: Settings) -> str:
    gates = gates_of(found, settings)
    words = zip(found.words, gates, strengths_of(gates), strict=True)
    return TEMPLATES.get_template("word_gates.html").render(words=words, counted=found.text_share)
