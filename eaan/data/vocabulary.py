"""The nouns that a set of captions uses most."""

from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from eaan.data.captions import words
from eaan.data.class_names import has_class_text
from eaan.data.dataset import Photo
from eaan.data.phrases import noun_phrases
from eaan.data.word_classes import word_classes

SIZE = 1000
LEAST_PHOTOS = 3
PAST_TYPOS = 10  # in a large set, a misspelt word can be in several photos' captions
NOUN_SHARE = 0.6  # of a word's uses; "jump" and "brown" are sometimes taken for nouns, but mostly are not


def _noun(phrase: str) -> str:
    """The phrase without its describing words: "a red traffic light" gives "traffic light"."""
    tokens = words(phrase.lower())
    nouns = regex.search("[NS]?[NS]$", word_classes(tokens))
    return " ".join(tokens[nouns.start() :]) if nouns else ""


def frequent_nouns(captions_by_photo: Iterable[Sequence[str]], least: int = LEAST_PHOTOS) -> list[str]:
    """Most frequent first, counted once a photo. Of a singular and its plural, only the singular is kept."""
    named: Counter[str] = Counter()
    used: Counter[str] = Counter()
    for captions in captions_by_photo:
        named.update(sorted({_noun(span.text) for caption in captions for span in noun_phrases(caption)} - {""}))
        used.update({word for caption in captions for word in words(caption.lower())})
    heads: Counter[str] = Counter()
    for noun, count in named.items():
        heads[noun.split()[-1]] += count
    things = {
        word for word, count in heads.items() if count >= NOUN_SHARE * used[word] and "-" not in word[2:]
    }  # not "mid-jump"
    frequent = [noun for noun, count in named.most_common() if count >= least and noun.split()[-1] in things]
    plurals = {noun + ending for noun in frequent for ending in ("s", "es")} | {noun[:-1] + "ies" for noun in frequent}
    return [noun for noun in frequent if noun not in plurals][:SIZE]


def label_words(photo: Photo) -> list[str]:
    return [label.replace("_", " ").lower() for label in photo.labels]


def own_words(photos: Sequence[Photo]) -> list[str]:
    """The names of the photos' classes, then their captions' frequent nouns."""
    labels = Counter(label for photo in photos for label in label_words(photo))
    captions = [photo.captions for photo in photos if not has_class_text(photo)]
    nouns = frequent_nouns(captions, min(max(LEAST_PHOTOS, len(captions) // 200), PAST_TYPOS))
    return list(dict.fromkeys([*(label for label, _ in labels.most_common()), *nouns]))[:SIZE]
