"""English parts of speech, as one letter a word, so that a phrase is a regular expression over letters.

    D  determiner     C  number       J  adjective    R  adverb       N  noun         S  plural noun
    V  verb           Z  verb in -s   G  in -ing      E  in -ed       B  auxiliary    '  possessive
    P  preposition    o  "of"         t  "to"         &  "and", "or"  x  negation     W  opens a clause
    *  emoji          ,  comma        .  other punctuation            M  a name       -  anything else

A word starts with its commonest class in Brill's lexicon, which was counted on newspapers. Captions differ: "jumps" is
seldom a noun there, and "sink" seldom a verb. So the neighbours then decide.
"""

import regex

from eaan.data.lexicon import lexicon
from eaan.data.unseen import is_file_name

_PENN_TAGS = {
    "D": "DT PDT PRP$",
    "C": "CD",
    "J": "JJ JJR JJS",
    "R": "RB RBR RBS",
    "N": "NN NNP FW",
    "S": "NNS NNPS",
    "V": "VB VBP",
    "Z": "VBZ",
    "G": "VBG",
    "E": "VBN VBD",
    "B": "MD",
    "P": "IN RP",
    "&": "CC",
    "W": "WP WP$ WDT WRB EX",
}
_LETTERS = {tag: letter for letter, tags in _PENN_TAGS.items() for tag in tags.split()}
_IN_CAPTIONS = {
    "o": "of",
    "t": "to",
    "x": "no not without never neither nor cannot",
    "B": "am is are was were be been being has have had do does it's that's there's he's she's who's",
    "W": "while whilst as that",
    "P": "next close past opposite",
    "D": "several many few multiple various",
    "N": "bear sink curb net top van rose shed building ceiling clothing painting railing awning frosting icing coral",
    "S": "bears leaves",
    "J": "gold silver leftmost rightmost left-hand right-hand",
    "E": "cut",
    "-": "something someone somebody anything anyone everything everyone nothing nobody others",
}
_FIXED = {word: letter for letter, words in _IN_CAPTIONS.items() for word in words.split()}
_ALSO_NOUNS = frozenset("orange remote male female gold silver".split())  # even without an article
_SINGULAR = frozenset("a an another one each this".split())
_BY_ENDING = (("sling", "N"), ("ing", "G"), ("weed", "N"), ("ed", "E"), ("ss", "N"), ("us", "N"), ("s", "S"))


def _listed_class(word: str) -> str:
    return _LETTERS.get(lexicon()[word], "-") if word in lexicon() else ""


def _can_be_verb(word: str) -> bool:
    stem = word.removesuffix("s")
    stems = (stem, stem.removesuffix("e"), stem + stem[-1:])
    endings = ("ing",) if word in lexicon() else ("ing", "ed")  # newspapers have "perched" and no other form of it
    return any(_listed_class(stem + ending) in ("G", "E") for stem in stems for ending in endings)


def _guessed_class(word: str) -> str:
    """Of a word that newspapers lack, or have only as a name. "Sleepily" holds an adjective, and "dragonfly" none."""
    if word.endswith("ly") and any(_listed_class(stem) in ("J", "G", "E") for stem in (word[:-2], word[:-3] + "y")):
        return "R"
    as_name = _listed_class(word.capitalize())
    if as_name and not word.endswith("s"):
        return as_name
    return next((letter for ending, letter in _BY_ENDING if word.endswith(ending)), "N")


def _is_activity(word: str) -> bool:
    """Whether a noun is a verb's form in -ing: "skiing", but not "string"."""
    stem = word.removesuffix("ing")
    return word not in _FIXED and len(word) > len(stem) > 2 and f"{stem}ed" in lexicon()


def _usual_class(word: str) -> str:
    if word in _FIXED:
        return _FIXED[word]
    if word in (",", "."):
        return word
    if word.endswith("n't"):
        return "x"
    if word.endswith("'s"):
        return "'"
    if not regex.search(r"\p{L}", word):
        return "C" if word[0].isnumeric() else "*" if regex.match(r"\p{So}", word) else "-"
    if is_file_name(word):
        return "-"
    return "M" if word.istitle() else _listed_class(word) or _guessed_class(word)


def _class_in_context(word: str, usual: str, before: str, opener: str, after: str) -> str:
    """`before` holds the settled classes of the clause so far, and `after` the usual classes of the rest.

    `opener` is the first word of the noun phrase that is under way, or else the word before.
    """
    last, following = before[-1:] or ".", after[:1] or "."
    has_verb = regex.search("[VBG]", before)
    has_article = regex.search("[DC'][JR]*$", before)
    modifies = regex.match("[JE]*[NSVM]|J*(,?&|,)J+[NSV]", after)
    if word == "can":
        return "B" if following in "VBx" else "N"
    if usual == "x" and last == "D":  # a no parking sign
        return "J"
    if usual == "M":  # a Labrador and Lego bricks, but Max and my dog Max
        return "N" if has_article or following == "N" else "M"
    if usual in "SZ" and last in "SM-" and _can_be_verb(word) and (last != "S" or following in "PR"):
        return "V"  # Max sleeps; a cat with green eyes stares ahead
    if usual == "N" and last in "NSMBR&W" and _is_activity(word):
        return "G"  # a man skiing
    if usual == "N" and last in "St" and opener not in _SINGULAR and _can_be_verb(word):
        return "V" if last == "S" or following in "DP" else "N"  # dogs jump; to jump over
    if usual in "SZ" and last == "N":
        if opener in _SINGULAR:  # a dog jumps, but a water sports shop
            return "S" if following == "N" and usual == "S" and not _can_be_verb(word) else "V"
        if following == "D":
            return "V"
        if has_verb or regex.search("C[JN]*$", before):  # walks on train tracks; two coffee cups
            return "S"
        return "V" if usual == "Z" or (following in "PRt" and _can_be_verb(word)) else "S"
    if usual == "S" and (last == "W" or (last == "&" and has_verb)) and following in "DPR" and _can_be_verb(word):
        return "V"  # runs and jumps over
    if usual in "NS" and last == "-" and following == "D":  # I love my dog
        return "V"
    if word in _ALSO_NOUNS and last == following == ",":  # in a list of tags
        return "N"
    if usual in "VZ":
        if last == "N":  # a bus stop, but a man and a woman pose, and two fish swim
            several = regex.search("&|C[JN]*$", before) and not has_verb
            return "V" if following == "D" or several else "N"
        is_noun = last in "DCJ'Po" or (last in ".,G" and following != "D") or (last in "&V" and following in ".,")
        return "N" if is_noun and (has_article or last != "J" or following in ".,NS") else "V"
    if usual == "G":
        if modifies and (has_article or regex.fullmatch("(.*,)?J*", before) or opener in ("in", "with", "of", "on")):
            return "G" if regex.search("PJ+$", before) else "J"  # a smiling woman, but a man in black holding flowers
        return "N" if regex.search("DJ*$", before) and following not in "DC" else "G"  # a drawing
    if usual == "E":
        return "J" if modifies and last not in "SB" else "E"  # a snow covered hill
    if usual == "J" and not modifies and not regex.match("[JG]|[,&]+[JE]", after):
        is_noun = regex.search("DJ*$", before) or (word in _ALSO_NOUNS and last != "B" and opener != "in")
        return "N" if is_noun else "J"  # an orange
    return usual


def word_classes(tokens: list[str]) -> str:
    """A letter for each token: a capitalised name, a lower-case word, "," or "." for any other punctuation."""
    usual = "".join(map(_usual_class, tokens))
    classes = ""
    for index, token in enumerate(tokens):
        clause = regex.split("[.W]", classes)[-1] or classes[-1:].strip(".")
        under_way = regex.search("(D?C?[JRNS']*|.)$", clause)
        opener = tokens[index - max(len(under_way[0]), 1)] if index else ""
        if index and usual[index - 1] == usual[index] == "M":  # the Taj Mahal
            classes += classes[-1]
        else:
            classes += _class_in_context(token, usual[index], clause, opener, usual[index + 1 :])
    return classes
