"""The reading's thresholds, from validation photos described by a word, a phrase, a list of tags and a sentence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from eaan.data.captions import content_words, words
from eaan.data.dataset import Photo
from eaan.data.phrases import noun_phrases
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.explanation import fit_of
from eaan.model.applying import for_each_photo
from eaan.model.network import Network
from eaan.progress import Progress, quiet
from eaan.workspace.reading_scale import ReadingScale

OTHER_PHOTOS = 20  # whose captions each photo is tried with
FEWEST_MISMATCHED = 100


def fit_reading_scale(
    network: Network, encoders: Encoders, photos: Sequence[Photo], progress: Progress = quiet
) -> ReadingScale | None:
    """A mismatched caption is that of another photo, whose phrases share no word with this photo's."""
    captions = [ways_to_say(photo.captions[0]) for photo in photos]
    phrases = {caption: _phrases(caption) for own in captions for caption in own}
    named = [_stems_of_things(photo) for photo in photos]
    random, tried = np.random.default_rng(0), []
    for own, stems in zip(captions, named, strict=True):
        unrelated = [row for row in random.permutation(len(photos)) if stems.isdisjoint(named[row])]
        others = [caption for row in unrelated[:OTHER_PHOTOS] for caption in captions[row] if caption not in own]
        tried.append(own + others)
    if sum(map(len, tried)) - sum(map(len, captions)) < FEWEST_MISMATCHED:
        return None

    def similarity_and_evidence(photo: Any, texts: Any) -> torch.Tensor:
        return torch.stack([network.similarity(photo, texts), network.attention(photo, texts).presence], dim=1)

    texts = sorted(set(phrases).union(*phrases.values()))
    row_of = {text: row for row, text in enumerate(texts)}
    asked = [sorted(set(some).union(*(phrases[caption] for caption in some))) for some in tried]
    chosen = [np.array([row_of[text] for text in some]) for some in asked]
    features = photo_stack(encoders, photos, progress), text_stack(encoders, texts, progress)
    true, mismatched = [], []
    for row, scores in enumerate(for_each_photo(network, *features, chosen, similarity_and_evidence)):
        progress("Calibrating the reading", row, len(photos))
        similarity, evidence = (dict(zip(asked[row], column, strict=True)) for column in scores.T.tolist())
        fits = [
            fit_of(caption, similarity[caption], [evidence[text] for text in phrases[caption] or [caption]])
            for caption in tried[row]
        ]
        true += fits[: len(captions[row])]
        mismatched += fits[len(captions[row]) :]
    return ReadingScale.of("fit", true, mismatched)


def ways_to_say(caption: str) -> list[str]:
    """The caption, its first phrase, that phrase's last word, and every phrase's last word as a list of tags."""
    phrases = _phrases(caption)
    nouns = [words(phrase)[-1] for phrase in phrases]
    shorter = [phrases[0], nouns[0], ", ".join(nouns)] if phrases else []
    return list(dict.fromkeys([caption, *shorter]))


def _phrases(caption: str) -> list[str]:
    return [span.text.lower() for span in noun_phrases(caption)]


def _stems_of_things(photo: Photo) -> set[str]:
    things = " ".join(" ".join(_phrases(caption)) or caption for caption in photo.captions)
    return {word.removesuffix("s") for word in content_words(things)}
