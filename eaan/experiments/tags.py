"""What tag recommendation gives a method to read, and what it asks for."""

from collections.abc import Sequence
from dataclasses import replace

from eaan.data.captions import all_words, content_words
from eaan.data.dataset import Photo
from eaan.files import digest

LONGEST_TAG = 3  # words; a caption with longer parts between its commas is a sentence


def given_terms(photo: Photo) -> set[str]:
    """Whatever the model could read from its caption: runs of up to four words, spaced or run together."""
    words = all_words(photo.captions[0].casefold())
    runs = [words[start : start + size] for size in (1, 2, 3, 4) for start in range(len(words))]
    return {glue.join(run) for run in runs for glue in (" ", "")}


def hidden_tags(photo: Photo, own_tags: bool) -> set[str]:
    """The tags to predict: the photo's own, else the words of its other captions. Never one that is given."""
    if own_tags:
        tags = {" ".join(all_words(tag.casefold())) for tag in photo.tags}
    else:
        tags = {word for caption in photo.captions[1:] for word in content_words(caption)}
    return tags - given_terms(photo)


def has_own_tags(photos: Sequence[Photo]) -> bool:
    return any(photo.tags for photo in photos)


def _listed_tags(photo: Photo) -> list[str]:
    return list(dict.fromkeys(tag.strip() for tag in photo.captions[0].split(",") if tag.strip()))


def are_tag_lists(photos: Sequence[Photo]) -> bool:
    """Whether most captions are lists of tags that leave nothing to recommend."""
    own_tags = has_own_tags(photos)

    def is_list(photo: Photo) -> bool:
        lengths = [len(tag.split()) for tag in _listed_tags(photo)]
        return len(lengths) > 1 and max(lengths) <= LONGEST_TAG and not hidden_tags(photo, own_tags)

    return sum(map(is_list, photos)) > len(photos) / 2


def halved(photos: Sequence[Photo]) -> list[Photo]:
    """Those with two tags or more. A fixed random half, rounded up, is the caption, and the rest are the tags."""
    kept = []
    for photo in photos:
        tags = _listed_tags(photo)
        shuffled = sorted(tags, key=lambda tag: digest([photo.digest, tag]))
        asked = shuffled[: len(tags) // 2]
        if asked:
            given = ", ".join(tag for tag in tags if tag not in asked)
            kept.append(replace(photo, captions=(given,), tags=tuple(asked)))
    return kept
