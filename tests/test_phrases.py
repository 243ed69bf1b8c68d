from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eaan.data.language import is_english
from eaan.data.phrases import (
    MAX_PHRASES,
    denied_phrases,
    describes_something,
    has_subject,
    noun_phrases,
    split_negation,
    split_side,
)

# Model-labelled: each caption has its phrases in brackets.
CASES = """
A close up of [a computer monitor] on top of [a desk]
[earbuds] sitting on [a table]
a black and white photo of [a cat] in the background, on the left
[A smiling woman] in front of [a snow covered hill] looks at the camera
[a girl] in [a red top] on the top of [a wall]
[DOG] ON [A RED SOFA]
[dog] jumps over [log]
[traffic lights] on [a pole]
[two teddy bears] and [a trash can] by [the kitchen sink]
[a man] and [a woman] pose while [dogs] jump
[a black and white dog] near [a black and gold clock]
[a cup of coffee] for [a group of people]
[the tail] of [a large, brown dog]
[the man's hat] and [a dog 's bowl]
[a dgo] runing on [teh beach]
[a man] in black holding [flowers]
[bear], [sink], [orange], [remote], [potted plant]
#[cat] #[sofa]
[dog] [cat] [beach] [sunset]
[pizza]
[watch]
[a dog] chases A DOG
I love [my dog]
no dog
no dog or cat on [the sofa]
[a man] without a hat and [a horse]
he isn't wearing a hat
[a no parking sign]
it is 42, and someone has two
[🐶][🐱] on [a sofa]
[собака], [рыжий кот]
собака на диване, кот
一只狗在沙发上
[犬]、[猫]
Eine Tasse mit Kaffee
Ein rotes Fahrrad
[ein Hund]
[İstanbul] at night, with [a café]
[A dragonfly] perches on [a twig]
[dragonfly]
[a parrot] perches
[a cat] dozes sleepily
[two fish] swim above [red coral]
[a cat] with [green eyes] stares ahead
Max sleeps on [the sofa]
max and bella at [the beach]
[my dog] Max with Anneliese in Lisbon
[Giraffe] near [the Eiffel Tower] and [a Labrador]
[Penguin] And [Giraffe] At [The Zoo]
my sister and Grandma with [a cake]
[a mother] and [her baby]
IMG_1234
DSC_0042.JPG
Screenshot 2024-05-01 at 10.32.png
[a bridge] last summer, on Sunday morning at 5pm
[a birthday cake]
[Taj Mahal] from [Mount Abu]
[the left giraffe] and [the right giraffe]
[the dog on the left] and [the dog on the right]
[a cat] to the left of [a dog]
...
"""


@pytest.mark.parametrize("marked", CASES.strip().splitlines())
def test_phrases_name_things(marked):
    caption = found = marked.replace("[", "").replace("]", "")
    for span in reversed(noun_phrases(caption)):
        found = f"{found[: span.start]}[{span.text}]{found[span.end :]}"
    assert found == marked


def test_long_text_gives_a_bounded_number_of_phrases():
    assert len(noun_phrases(", ".join(f"{number} dogs" for number in range(1500)))) == MAX_PHRASES
    assert noun_phrases("z" * 20_000) == noun_phrases("very " * 4000) == noun_phrases("") == []


ENGLISH = """quokka; a quokka; tiramisu; hijab; a café; a dgo; golden retriever; pad thai; Taj Mahal; IMG_1234; 🐶;
42; Max; omg so cute; canon, germany, deutschland; a bowl of pho; a sign that says 出口"""
FOREIGN = """Ein rotes Fahrrad; Ein Bus; Un pont la nuit; un chat noir; La cara de un gato atigrado; el perro; pájaro;
Een hond in het park; Kırmızı bir bisiklet; собака; 犬; 강아지; कुत्ता"""


def test_only_what_is_clearly_foreign_is_not_english():
    assert [text for text in ENGLISH.split(";") if not is_english(text)] == []
    assert [text for text in FOREIGN.split(";") if is_english(text)] == []


@pytest.mark.parametrize(
    ("text", "wanted", "excluded"),
    [
        ("a bridge not at night", "a bridge", ["night"]),
        ("no dogs", "", ["dogs"]),
        ("animal -dog", "animal", ["dog"]),
        ("животное -собака", "животное", ["собака"]),
        ("a street with no cars or people", "a street", ["cars", "people"]),
        ("a man without a red hat on a horse", "a man on a horse", ["a red hat"]),
        ("flowers, not yellow", "flowers", ["yellow"]),
        ("a no parking sign - close-up", "a no parking sign - close-up", []),
    ],
)
def test_negations_are_split_off(text, wanted, excluded):
    assert split_negation(text) == (wanted, excluded)


def test_what_a_caption_denies_and_whether_it_describes_anything():
    assert denied_phrases("a man without a hat, not at night") == ["a hat"]
    empty = ["IMG_1234", "Max", "my sister last summer", "There is no horse in this photo", "2024-05-01 at 5pm"]
    assert [text for text in empty if describes_something(text)] == []
    assert all(map(describes_something, ["Max sleeping", "red", "ein Hund im Park"]))
    assert [has_subject(text) for text in ("a cat on a sofa", "sofa, tabby cat", "#sofa #cat")] == [True, False, False]


def test_a_side_is_split_off():
    assert split_side("The left giraffe") == ("The giraffe", "left")
    assert split_side("the dog on the right") == ("the dog", "right")
    assert split_side("rightmost cup") == ("cup", "right")
    assert split_side("his left hand") == ("his left hand", None)


PIECES = "on left not -x Max a the no of and dog dogs red very 's ' s , . & two top photo running 🐶 狗 İ".split()


@settings(max_examples=150, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=30).map(" ".join))
def test_spans_are_ordered_slices_of_any_text(caption):
    spans = noun_phrases(caption)
    assert all(span.text.strip() and span.text == caption[span.start : span.end] for span in spans)
    assert all(first.end <= second.start for first, second in pairwise(spans))
    assert all(part in caption for part in split_negation(caption)[1] if " " not in part)
