"""Captions as words and phrases."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex

from eaan.errors import EaanError

MAX_CHARACTERS = 20_000  # longer text is refused
MAX_WORDS = 64  # later words are cut, and the caller is told
MAX_WORD_LENGTH = 64

# Chinese and Japanese have no spaces, so each of their characters counts as a word. So does an emoji.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTERS = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{_UNSPACED}]]+"
_WORD = regex.compile(rf"(?V1)(?=[\p{{So}}{_UNSPACED}])\X|{_LETTERS}(?:['’-]{_LETTERS})*")
_DETERMINERS = frozenset("""a an the his her its their some another two three four five several many""".split())
_LINKS = frozenset(
    """about above across after against along and are around as at be been before behind below beneath
    beside between but by down during for from front has have he in inside into is it near next of off
    on onto or out outside over past she that there they this through to toward towards under underneath
    up was wearing wears were where which while who with within""".split()
)
FUNCTION_WORDS = _DETERMINERS | _LINKS
remembered = lru_cache(maxsize=2**17)  # experiments go through the same captions again for every run


def clean_caption(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single spaces."""
    if len(text) > MAX_CHARACTERS:
        raise EaanError(f"The caption has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    text = text.replace("\0", " ")  # the padding of fixed-width exports
    return " ".join(unicodedata.normalize("NFC", text).encode(errors="replace").decode().split())


def all_words(text: str) -> list[str]:
    """Whole words, without punctuation. A caption of punctuation alone is its own words."""
    return _WORD.findall(text) or text.split()


def words(text: str) -> list[str]:
    """The words that the model reads."""
    return [word[:MAX_WORD_LENGTH] for word in all_words(text)[:MAX_WORDS]]


def punctuated_words(text: str) -> list[str]:
    """All words, each with the spaces and punctuation before it, and the last with those after it too."""
    ends = [0]
    for word in all_words(text):
        ends.append(text.index(word, ends[-1]) + len(word))
    ends[-1] = len(text)
    return [text[start:end] for start, end in pairwise(ends)]


@remembered
def text_key(text: str) -> str:
    """Equal for captions that read the same, and for tag lists that differ only in order."""
    return ",".join(sorted(" ".join(all_words(part)) for part in text.casefold().split(",")))


@remembered
def phrases(text: str) -> list[str]:
    """Short spans that may each name one thing: the runs between commas, prepositions and determiners."""
    spans: list[list[str]] = []
    for clause in regex.split(r"[,;:.!?|#]", text.casefold()):
        spans.append([])
        for word in words(clause):
            if word in FUNCTION_WORDS:
                spans.append([])
            if word not in _LINKS:
                spans[-1].append(word)
    found = (" ".join(span[:5]) for span in spans if not FUNCTION_WORDS.issuperset(span))
    return list(dict.fromkeys(found))[:16]


def content_words(text: str) -> set[str]:
    return {word for word in all_words(text.casefold()) if word not in FUNCTION_WORDS and len(word) > 2}
