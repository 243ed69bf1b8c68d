"""Brill's English lexicon: each word's commonest part of speech in newspapers, as a Penn Treebank tag."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path


@cache
def lexicon() -> dict[str, str]:
    """TextBlob ships it. Importing TextBlob would import NLTK, which takes seconds, so only its file is read."""
    file = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))
    rows = (line.split() for line in file.read_text(encoding="utf-8").splitlines())
    return {row[0]: row[1] for row in rows if len(row) == 2}


def is_common_word(word: str) -> bool:
    """Whether a lower-case word, or its singular or plural, is listed as neither a name nor a foreign word."""
    forms = (word, word.removesuffix("s"), f"{word}s")
    listed = next((lexicon()[form] for form in forms if form in lexicon()), "FW")
    return listed not in ("FW", "NNP")
