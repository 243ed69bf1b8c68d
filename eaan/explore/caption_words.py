"""Which captions hold a query's words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import regex
from pyarrow import compute

from eaan.data.captions import FUNCTION_WORDS, words

OTHER_NUMBER = 0.5  # what "dog" counts for, where "dogs" was asked
_EDGE = r"[^\pL\pN\pM]"  # in RE2's syntax, whose \b knows ASCII only
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{So}]")


def _other_number(word: str) -> list[str]:
    """English singulars and plurals. Those that are no words do no harm."""
    if len(word) < 3 or word.endswith("ss"):
        return [f"{word}es"]
    if word.endswith("s"):
        return [word[:-1], regex.sub("(?<=ch|sh|[sxzo])es$", "", word), regex.sub("ies$", "y", word), f"{word}es"]
    return [f"{word}s", regex.sub("(?<=ch|sh|[xzo])$", "es", word), regex.sub("y$", "ies", word)]


def _has_any(captions: pa.Array, forms: list[str]) -> np.ndarray:
    pattern = "|".join(rf"\Q{form}\E" for form in forms if "\\" not in form) or "$^"
    if not _UNSPACED.search(forms[0]):  # in those scripts, a word need not stand between spaces
        pattern = f"(^|{_EDGE})({pattern})($|{_EDGE})"
    return compute.match_substring_regex(captions, pattern, ignore_case=True).to_numpy(zero_copy_only=False)


def holding(captions: pd.Series, text: str) -> np.ndarray:
    """For each caption: 1 if it holds every word of the text but "a", "in" and the like, and 0 if it lacks one."""
    wanted = [word for word in dict.fromkeys(words(text.lower())) if word not in FUNCTION_WORDS]
    held = np.full(len(captions), float(bool(wanted)))
    for word in wanted:
        rows = np.flatnonzero(held)
        some = pa.array(captions.iloc[rows], pa.large_string())
        other = OTHER_NUMBER * _has_any(some, _other_number(word))
        held[rows] = np.minimum(held[rows], np.maximum(_has_any(some, [word]), other))
    return held
