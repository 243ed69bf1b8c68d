"""Words of a caption that stand for nothing to look for: names, relations, file names and times."""

import regex

from eaan.data.lexicon import is_common_word

# Elsewhere a capital letter marks a name. These are names at the start of a sentence and in lower case too.
_GIVEN_NAMES = frozenset(
    """aaron adam ahmed aisha alex alexander alice ali amanda amelia amy ana andrea andrew andy angela anna anne
    anthony ashley ava bailey barbara bella ben benjamin beth bob brian bruno buddy carlos carol charles charlie
    charlotte chloe chris christina claire coco cooper dan daniel dave david diana ed elena eli elizabeth ella ellie
    emily emma eric ethan eva fatima felix fido finn fred george greg hannah hans harry helen henry isabella ivan
    jacob jake james jane jason jeff jennifer jenny jessica jim joe john jose joseph josh juan julia julie karen
    kate katie kevin kim laura lauren leo liam linda lisa lola louis lucas lucy luis luke luna maggie marco maria
    marie martin mary matt matthew max maya megan mia michael michelle mike milo mohammed molly nancy nick nicole
    nina noah oliver olivia omar oscar paul pedro pete peter priya rachel raj rebecca rex richard rob robert rosie
    ryan sadie sam samantha sara sarah scott sean simba simon sofia sophia sophie steve steven susan thomas tim toby
    tom tommy tony victoria william yuki zoe""".split()
)
RELATIONS = frozenset(
    """mother mom mum mommy mummy mama father dad daddy papa parent sister brother sibling son daughter wife husband
    grandma grandmother granny nana grandpa grandfather grandad grandparent grandson granddaughter aunt auntie uncle
    cousin niece nephew friend bestie boyfriend girlfriend fiance fiancee partner colleague coworker boss neighbour
    neighbor roommate classmate family""".split()
)
TIMES = frozenset(
    """time day daytime night nighttime morning afternoon evening noon midnight dawn dusk today tonight yesterday
    tomorrow week weekend month year hour minute o'clock pm monday tuesday wednesday thursday friday saturday sunday
    january february march april june july august september october november december spring summer autumn winter
    holiday vacation trip birthday anniversary christmas easter halloween thanksgiving""".split()
)
_FILE_WORDS = "img|dsc[nf]?|pxl|dcim|screenshot|untitled|jpe?g|png|heic|webp|gif|tiff?"
_FILE_NAME = regex.compile(rf"(?i){_FILE_WORDS}|.*\p{{L}}.*\d\d.*|\d+(?:[ap]m|[-_]\d.*)")  # IMG_1234, 2024-05-01, 5pm


def is_file_name(word: str) -> bool:
    """Also a date, a time or a code that is written in one word."""
    return bool(_FILE_NAME.fullmatch(word))


def is_name(word: str, capital_counts: bool) -> bool:
    """A capital says nothing at the start of a sentence, or in a title."""
    if word.lower() in _GIVEN_NAMES:
        return True
    return capital_counts and word.istitle() and not is_common_word(word.lower())
