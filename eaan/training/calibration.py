"""What a finished run's scores mean, as measured on its validation photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eaan.data.captions import content_words
from eaan.data.dataset import Dataset, Photo
from eaan.data.language import is_english
from eaan.data.phrases import noun_phrases
from eaan.data.vocabulary import own_words
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.model.applying import presence_scores
from eaan.progress import Progress, quiet
from eaan.training.closeness import fit_closeness
from eaan.training.map_check import map_agreement
from eaan.training.reading_scale import fit_reading_scale
from eaan.training.selection import choose_photos
from eaan.workspace.runs import CALIBRATION, FEWEST_FOR_PERCENTILES, Calibration, Run

FEWEST_PHOTOS, MOST_PHOTOS = 50, 500
FEWEST_PHRASES = 50
# Captions leave much unsaid, so many "foreign" phrases are in the photo. Passing this share of them passes about 4%
# of the objects that COCO's labels say are absent.
FOREIGN_FOUND = 8
OWN_FOUND = 80  # a run that then finds fewer of the photos' own phrases cannot tell
MOST_FOREIGN = 2 * FOREIGN_FOUND  # that may pass a parent's threshold
LEAST_AGREEMENT = 70  # see `map_agreement`: `vta-wgan` has 91, and a small run trained on aerial photos 52
ACROSS_MODALITIES = ("text to photo", "photo to text")
ENGLISH_SHARE = 0.9


class _Phrases(NamedTuple):
    texts: list[str]
    own: np.ndarray  # (photos, texts): named in the photo's first caption
    foreign: np.ndarray  # shares no word with any of the photo's captions


def calibrate(run: Run, datasets: Sequence[Dataset], parent: Run | None = None, progress: Progress = quiet) -> None:
    """Write the run's calibration, from the data that it was trained on.

    A fine-tune still knows its parent's kind of photo, so it keeps the parent's thresholds unless they fail on its own.
    """
    train, val = choose_photos(datasets, run.config.settings.changed(max_captions=None), run.trained_on_by_parents())
    val = val[:MOST_PHOTOS]
    calibration = Calibration(weights=run.digest, english=parent.calibration.english if parent else True)
    if parent and parent.config.encoders.anchor == run.config.encoders.anchor:
        inherited: dict[str, object] = {"weights": run.digest, "reading": parent.reading_scale, "vocabulary": []}
        calibration = parent.calibration.model_copy(update=inherited, deep=True)
    if not run.summary.vocabulary:
        progress("Listing the vocabulary", 0, 1)
        calibration.vocabulary = list(dict.fromkeys((parent.vocabulary if parent else []) + own_words(train)))
    if run.summary.step or not parent:
        english = [is_english(photo.captions[0]) for photo in train[:MOST_PHOTOS]]
        calibration.english &= sum(english) > ENGLISH_SHARE * len(english)

    if len(val) >= (FEWEST_PHOTOS if calibration.reading else FEWEST_FOR_PERCENTILES):
        fitted = fit_reading_scale(run.network(), run.config.encoders, val, progress)
        if fitted and not (calibration.reading and calibration.reading.suits(fitted)):
            calibration.reading = fitted
    phrases = _phrases_of(val)
    if len(val) >= FEWEST_PHOTOS and len(phrases.texts) >= FEWEST_PHRASES and phrases.foreign.any():
        _set_thresholds(calibration, run, val, phrases, progress)
    calibration.write(run.folder / CALIBRATION)


def _phrases_of(photos: Sequence[Photo]) -> _Phrases:
    named = [{span.text.lower() for span in noun_phrases(photo.captions[0])} for photo in photos]
    texts = sorted(set().union(*named))
    words, said = [content_words(text) for text in texts], [content_words(" ".join(p.captions)) for p in photos]
    own = np.array([[text in some for text in texts] for some in named], dtype=bool)
    return _Phrases(texts, own, np.array([[some.isdisjoint(one) for one in words] for some in said], dtype=bool) & ~own)


def _set_thresholds(
    calibration: Calibration, run: Run, photos: Sequence[Photo], phrases: _Phrases, progress: Progress
) -> None:
    network, encoders = run.network(), run.config.encoders
    seen, read = photo_stack(encoders, photos, progress), text_stack(encoders, phrases.texts, progress)
    progress("Setting thresholds", 0, 1)
    is_unchanged = calibration.presence is not None and not (run.summary.step or run.summary.adapter_step)
    if network.points:
        presence = np.array(presence_scores(network, seen, read, [np.arange(len(read))] * len(seen)))
        _set_presence(calibration, presence[phrases.own], presence[phrases.foreign])
    if calibration.presence is not None and not (encoders.anchor or is_unchanged):
        own = [[phrases.texts[column] for column in np.flatnonzero(row)] for row in phrases.own]
        calibration.map_agreement = map_agreement(run, photos, own, progress)
        if (calibration.map_agreement or 0) < LEAST_AGREEMENT:
            calibration.presence = None

    vocabulary = run.summary.vocabulary or calibration.vocabulary
    closeness = fit_closeness(network, encoders, vocabulary, photos, seen, read, phrases.foreign, progress)
    if calibration.closeness and encoders.anchor:  # an adapter keeps the scale of these cosines
        inherited = calibration.closeness.thresholds
        closeness.thresholds |= {name: inherited[name] for name in ACROSS_MODALITIES if name in inherited}
    calibration.closeness = closeness


def _set_presence(calibration: Calibration, own: np.ndarray, foreign: np.ndarray) -> None:
    """From the evidence of both kinds of phrase. An inherited threshold gives way only to one that does better."""

    def found(evidence: np.ndarray, threshold: float) -> float:
        return round(100 * float(np.mean(evidence > threshold)), 1)

    inherited, fitted = calibration.presence, round(float(np.percentile(foreign, 100 - FOREIGN_FOUND)), 3)
    holds = inherited is not None and found(own, inherited) >= OWN_FOUND and found(foreign, inherited) <= MOST_FOREIGN
    if found(own, fitted) >= OWN_FOUND and not holds:
        calibration.presence = fitted
    calibration.own_found = found(own, fitted if calibration.presence is None else calibration.presence)
