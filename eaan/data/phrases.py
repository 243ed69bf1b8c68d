"""The things that a caption names, and those that it says are not there."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from eaan.data.captions import FUNCTION_WORDS, all_words, remembered, words
from eaan.data.language import is_english
from eaan.data.unseen import RELATIONS, TIMES, is_name
from eaan.data.word_classes import word_classes

MAX_PHRASES = 8  # each costs a pass of the text encoder, and needs a colour of its own
MAX_PHRASE_LENGTH = 60  # characters
MAX_TAG_WORDS = 2  # anything longer may be a clause

# Patterns over the letters of eaan.data.word_classes.
_MODIFIERS = "(?:R*J+(?:,?&|,)(?=R*J)|R*J|[NS]'|')*"
_NOUNS = f"{_MODIFIERS}[NS]+(?:J+[NS]+)?(?:'{_MODIFIERS}[NS]+)*"
_PHRASE = regex.compile(rf"\*|(?:D+R*|(?<![NS])(?=C))?C*(?!R)(?P<nouns>{_NOUNS})|D?J*(?P<nouns>')")
_NEGATED = regex.compile("x[RBVGEtP]*$")
_NEGATED_QUALITY = regex.compile("x[RB]*([JGEV]+)")  # not red; isn't running

# Heads of phrases that name the photo itself, a place in it, a time or a kind: nothing to point at.
_NOT_THINGS = TIMES | frozenset(
    """photo photograph picture pic image shot snapshot selfie closeup close-up view scene background foreground
    backdrop distance front middle left right side rear air midair mid-air
    other another same kind sort type thing number""".split()
)
# These name a thing only with a describing word, and not before "of": "a red top", but "the top of a hill".
_PARTS_AND_AMOUNTS = frozenset(
    "top bottom back center centre edge end corner part half way area lot row variety".split()
)
_WORDS_OF_TIME = frozenset("last early late old taken".split())
_VIEWPOINT = "the camera"
_ARTICLES = ("a", "an", "the")
_SIDE = r"(?P<side>left|right)(?:-?most|[- ]hand)?"
_SIDE_AFTER = regex.compile(rf"(?i) (?:on|at|to)(?: the)?(?: far)? {_SIDE}(?: side)?(?=$|[^\w -]| (?!of\b|side\b))")
_SIDE_BEFORE = regex.compile(rf"(?i)(?<=^|^the )(?:far )?{_SIDE} (?!turn\b|hand|arm\b|foot\b|leg\b|eye\b|ear\b)")
_MINUS = regex.compile(r"(?<=^|\s)-(?=\p{L})")

Side = Literal["left", "right"]


class Span(NamedTuple):
    text: str  # caption[start:end]
    start: int
    end: int


class _Range(NamedTuple):
    """A phrase among the tokens."""

    start: int
    end: int
    negation: int | None  # the token that denies it
    is_thing: bool = True


def _tokens(caption: str) -> list[Span]:
    """The words that the model reads, as `word_classes` takes them, and a token for the punctuation between two."""
    tokens: list[Span] = []
    read, end = all_words(caption)[: len(words(caption))], 0
    is_title = not any(word.islower() and len(word) > 3 for word in read) and sum(map(str.istitle, read)) > 2
    for word in read:
        start = caption.index(word, end)
        gap, end = caption[end:start], start + len(word)
        if tokens and word.lower() == "s" and gap.strip() in ("'", "’"):  # a dog 's tail
            owner = tokens.pop()
            tokens.append(Span(f"{owner.text}'s", owner.start, end))
            continue
        if gap.strip() in ("&", "+"):
            tokens.append(Span("and", start, start))
        elif regex.search(r"[^ '’\"“”\xa0-]| - ", gap):
            tokens.append(Span("," if gap.strip() == "," else ".", start, start))
        opens = not tokens or tokens[-1].text in (",", ".")
        continues = not opens and _is_capitalised_thing(caption, tokens[-1])  # Taj Mahal
        text = word.lower().replace("’", "'")
        named = is_name(word, capital_counts=not (opens or continues or is_title))
        tokens.append(Span(text.capitalize() if named else text, start, end))
    return tokens


def _is_capitalised_thing(caption: str, token: Span) -> bool:
    return token.text.islower() and caption[token.start : token.end].istitle() and token.text not in FUNCTION_WORDS


def _is_any(word: str, nouns: frozenset[str]) -> bool:
    return word in nouns or word.removesuffix("s") in nouns


def _names_a_thing(phrase: list[str], classes: str, before_of: bool) -> bool:
    head = phrase[-1].lower().removesuffix("'s")
    if _is_any(head, _PARTS_AND_AMOUNTS):
        return not before_of and len(classes.lstrip("DC")) > 1
    if _is_any(head, RELATIONS):  # "a mother" describes someone, and "my mother" does not
        return phrase[0] in _ARTICLES or classes[0] == "C"
    return not _is_any(head, _NOT_THINGS) and " ".join(phrase) != _VIEWPOINT


def _classes(tokens: list[str]) -> str:
    classes = word_classes(tokens)
    if regex.fullmatch("[NS]{4,}", classes):  # tags with only spaces between them
        return "*" * len(classes)
    return classes


def _ranges(tokens: list[str], classes: str) -> Iterator[_Range]:
    """The phrases that name a thing, and all those that are denied."""
    position, denied = 0, None
    while match := _PHRASE.search(classes, position):
        start, end = match.span()
        position = end
        trailing = regex.search("(?<=N)J?[NS]$", classes[start:end])
        if trailing and _is_any(tokens[end - 1].lower(), _NOT_THINGS):
            end -= len(trailing[0])  # a street scene; a bridge last summer
        before_of = classes.startswith("o", end)
        named = _names_a_thing(tokens[start:end], classes[start:end], before_of)
        contents = _PHRASE.match(classes, end + 1) if before_of else None
        if named and contents and not contents[0].startswith("D"):  # a cup of coffee, but not the tail of a dog
            position = end = contents.end()
        negation = _NEGATED.search(classes, 0, start)
        listed = denied is not None and start == denied.end + 1 and classes[denied.end] in "&o"
        if negation:
            denied = _Range(start, position, negation.start(), named)
            yield denied
        elif listed and (tokens[start - 1] != "and" or classes[start] != "D"):
            denied = _Range(start, position, start - 1, named)  # no dog or cat, but not: no hat and a scarf
            yield denied
        elif named:
            yield _Range(start, end, None)


def _tags(caption: str) -> list[Span]:
    """What can be split in any language: a list of short tags."""
    parts = [Span(part[0], *part.span()) for part in regex.finditer(r"\w(?:[^,;#，、；،.。!?]*\w)?", caption)]
    return parts if all(len(all_words(part.text)) <= MAX_TAG_WORDS for part in parts) else []


def _english_phrases(caption: str) -> Iterator[Span]:
    tokens = _tokens(caption)
    texts = [token.text for token in tokens]
    for phrase in _ranges(texts, _classes(texts)):
        if phrase.negation is None:
            start, end = tokens[phrase.start].start, tokens[phrase.end - 1].end
            placed = _SIDE_AFTER.match(caption, end)
            end = placed.end() if placed else end
            yield Span(caption[start:end], start, end)


def noun_phrases(caption: str) -> list[Span]:
    """In the caption's order, without overlaps or repeats. In another language than English, only tags are split."""
    found: dict[str, Span] = {}
    end = 0
    for span in _english_phrases(caption) if is_english(caption) else _tags(caption):
        if span.start >= end and len(span.text) <= MAX_PHRASE_LENGTH:
            found.setdefault(span.text.casefold(), span)
            end = span.end
    return list(found.values())[:MAX_PHRASES]


def denied_phrases(caption: str) -> list[str]:
    """The things that an English caption says are not there."""
    tokens = _tokens(caption) if is_english(caption) else []
    texts = [token.text for token in tokens]
    denied = (phrase for phrase in _ranges(texts, _classes(texts)) if phrase.negation is not None and phrase.is_thing)
    return [caption[tokens[phrase.start].start : tokens[phrase.end - 1].end] for phrase in denied][:MAX_PHRASES]


@remembered
def has_subject(caption: str) -> bool:
    """Whether its first phrase is what it is about. In a list of tags, any may be."""
    return not all(len(all_words(item)) <= MAX_TAG_WORDS for item in regex.split("[,;#]", caption))


def describes_something(caption: str) -> bool:
    """False for a caption of nothing but names, relations, times, file names and things that are not there."""
    if noun_phrases(caption) or not is_english(caption):
        return True
    tokens = [token.text for token in _tokens(split_negation(caption)[0])]
    content = (token for token, letter in zip(tokens, _classes(tokens), strict=True) if letter in "JNSVZGE")
    return not all(_is_any(token, _NOT_THINGS | RELATIONS | _WORDS_OF_TIME) for token in content)


def split_side(phrase: str) -> tuple[str, Side | None]:
    """Both "the left giraffe" and "the giraffe on the left" give "the giraffe" and "left"."""
    placed = _SIDE_BEFORE.search(phrase) or _SIDE_AFTER.search(phrase)
    if not placed:
        return phrase, None
    return phrase[: placed.start()] + phrase[placed.end() :], "left" if placed["side"].lower() == "left" else "right"


def split_negation(text: str) -> tuple[str, list[str]]:
    """What a text asks for, which may be empty, and what it rules out.

    "A bridge not at night" gives "A bridge" and ["night"]. So does "A bridge -night", in any language.
    """
    excluded = regex.findall(rf"{_MINUS.pattern}(\S+)", text)
    text = regex.sub(rf"{_MINUS.pattern}\S+", "", text)
    tokens = _tokens(text) if is_english(text) else []
    texts = [token.text for token in tokens]
    classes = _classes(texts)
    denied = {phrase.negation: phrase for phrase in _ranges(texts, classes) if phrase.negation is not None}
    for quality in _NEGATED_QUALITY.finditer(classes):
        denied.setdefault(quality.start(), _Range(quality.start(1), quality.end(1), quality.start()))
    kept, end = "", 0
    for negation, phrase in sorted(denied.items()):
        if negation and texts[negation - 1] in ("with", "but", "and"):  # a street with no cars
            negation -= 1
        kept += text[end : tokens[negation].start]
        end = tokens[phrase.end - 1].end
        excluded.append(text[tokens[phrase.start].start : end])
    return " ".join((kept + text[end:]).split()).strip(" ,;"), excluded
