"""What an explanation's scores mean, in plain words."""

from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import regex

from eaan.data.language import is_english
from eaan.data.phrases import MAX_PHRASES, describes_something
from eaan.explanation import Explanation
from eaan.model.variants import PUBLISHED_NOTE, is_published
from eaan.workspace.reading_scale import ReadingScale
from eaan.workspace.runs import Run

RELIABLE = 75  # the least matching accuracy on validation pairs at which a score gets a reading
TOO_NEAR = 0.02  # of the scale between its bands' outer ends, for two captions; chosen on validation near misses
_ENGLISH_ENCODERS = ("minilm", "siglip-text")

Verdict = Literal["Same subject", "Unclear", "A different subject", "No reading"]


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    reason: str
    not_found: list[str]
    score: float  # on the run's reading scale

    @property
    def missing(self) -> str:
        """A sentence that names the phrases not found, if there are any."""
        return f"Not found: {', '.join(map(quoted, self.not_found))}." if self.not_found else ""


def quoted(text: str) -> str:
    return f"“{text}”"


def _why_no_reading(run: Run) -> str:
    accuracy = run.summary.validation.get("match")
    if not run.config.trained:
        return "Nothing was measured for a pretrained model alone, so its scores have no meaning here."
    if run.reading_scale is None:
        return "This run had too few validation pairs to say what a score means."
    if accuracy is not None and accuracy < RELIABLE:
        return f"This run picks the true caption only {accuracy:.0f}% of the time."
    return ""


def _contradicted(found: Explanation) -> list[str]:
    """What the caption rules out, but the model finds at least as clearly as what it names."""
    least = fmean(phrase.evidence for phrase in found.phrases) if found.phrases else float("-inf")
    return [phrase.text for phrase in found.denied if phrase.found and phrase.evidence >= least]


def _verdict(scale: ReadingScale, score: float, found: Explanation) -> tuple[Verdict, str]:
    contradicted, describes = _contradicted(found), describes_something(found.caption)
    if contradicted and (score > scale.same or not describes):
        return "Unclear", f"The caption rules out {', '.join(map(quoted, contradicted))}, which the model finds."
    if not describes:
        return "No reading", "The caption names nothing to look for. Names, times and file names cannot be seen."
    if found.is_placeholder and score < fmean(scale.true) and not any(phrase.found for phrase in found.phrases):
        return "No reading", "The model reads this as placeholder text, which fits any photo a little."
    if score > scale.same:
        return "Same subject", "It scores like a true pair. So can a look-alike, or a wrong colour, count or action."
    if score <= scale.different:
        return "A different subject", "It scores like a caption of another photo."
    return "Unclear", "True and mismatched pairs both score like this."


def plain_reading(run: Run, found: Explanation) -> Reading:
    """No score here can say that a caption is true: only whether it is like true pairs or like mismatched ones."""
    not_found = [phrase.text for phrase in found.phrases if phrase.found is False]
    scale, why_not = run.reading_scale, _why_no_reading(run)
    score = found.fit if scale and scale.score == "fit" else found.match
    if scale is None or why_not:
        return Reading("No reading", why_not, not_found, score)
    return Reading(*_verdict(scale, score, found), not_found, score)


def better_caption(run: Run, first: Reading, second: Reading) -> str:
    """One line on two captions of one photo."""
    scale, verdicts = run.reading_scale, {first.verdict, second.verdict}
    if scale is None or "No reading" in verdicts:
        return "Which caption fits better cannot be told."
    if verdicts == {"A different subject"}:
        return "Neither caption fits the photo."
    if abs(first.score - second.score) < TOO_NEAR * abs(scale.true[1] - scale.mismatched[0]):
        return "The two captions are too near to call."
    return f"The {'first' if first.score > second.score else 'second'} caption fits better."


def _language_note(run: Run, caption: str) -> str:
    """Only what is known of this run: a user's own may have learnt from captions or word vectors in any language."""
    encoders, foreign = run.config.encoders, not is_english(caption)
    if foreign and encoders.anchor and run.calibration.english:
        return f"This is not English, so {encoders.anchor.text.title} reads it alone, and no word is weighed."
    english = [spec.title for spec in encoders.text.values() if spec.kind in _ENGLISH_ENCODERS]
    if len(english) == len(encoders.text) and (foreign or regex.search(r"\p{So}", caption)):
        return f"This run reads with {english[0]}, which knows English. Other languages and emoji mean little to it."
    return ""


def caveats(run: Run, found: Explanation) -> list[str]:
    notes = []
    if found.words_cut:
        notes.append(f"The caption was cut to fit: the model read {len(found.words)} words and left {found.words_cut}.")
    if len(found.phrases) == MAX_PHRASES:
        notes.append(f"Only the first {MAX_PHRASES} things that a caption names are looked for.")
    if any(phrase.found is None for phrase in found.phrases):
        notes.append("This run cannot tell whether a phrase is in the photo, so it maps an absent one too.")
    notes.append(_language_note(run, found.caption))
    if is_published(run.config.settings):
        notes.append(PUBLISHED_NOTE)
    return [note for note in notes if note]
