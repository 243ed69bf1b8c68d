"""What a finished run's scores mean, as measured on its validation photos."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from eaan.data.captions import content_words
from eaan.data.dataset import Dataset, Photo, without_known
from eaan.data.language import is_english
from eaan.data.phrases import noun_phrases
from eaan.data.vocabulary import frequent_nouns
from eaan.encoders.downloads import missing
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.model.applying import presence_scores
from eaan.progress import Progress, quiet
from eaan.training.closeness import fit_closeness
from eaan.training.pairs import Pairs
from eaan.training.reading_scale import fit_reading_scale
from eaan.training.selection import choose_photos, has_negatives
from eaan.training.validation import FEWEST_PAIRS, validate
from eaan.workspace.runs import CALIBRATION, FEWEST_FOR_PERCENTILES, Calibration, Comparison, Run, find_run

FEWEST_PHOTOS, MOST_PHOTOS = 50, 500
FEWEST_PHRASES = 50
# Captions leave much unsaid, so many "foreign" phrases are in the photo. Passing this share of them passes about 4%
# of the objects that COCO's labels say are absent.
FOREIGN_FOUND = 8
OWN_FOUND = 80  # a run that then finds fewer of the photos' own phrases cannot tell
COMPARED_PHOTOS = 200
ENGLISH_SHARE = 0.9


class _Phrases(NamedTuple):
    texts: list[str]
    own: np.ndarray  # (photos, texts): named in the photo's first caption
    foreign: np.ndarray  # shares no word with any of the photo's captions


def calibrate(run: Run, datasets: Sequence[Dataset], parent: Run | None = None, progress: Progress = quiet) -> None:
    """Write the run's calibration, from the data that it was trained on."""
    train, val = choose_photos(datasets, run.config.settings.changed(max_captions=None), run.trained_on_by_parents())
    vocabulary = []
    if not run.summary.vocabulary:
        progress("Listing the vocabulary", 0, 1)
        vocabulary = (parent.vocabulary if parent else []) + frequent_nouns(photo.captions for photo in train)
    calibration = Calibration(weights=run.digest, vocabulary=list(dict.fromkeys(vocabulary)))
    english = [is_english(photo.captions[0]) for photo in train[:MOST_PHOTOS]]
    calibration.english = sum(english) > ENGLISH_SHARE * len(english)
    if len(val) >= FEWEST_FOR_PERCENTILES:
        calibration.reading = fit_reading_scale(run.network(), run.config.encoders, val[:MOST_PHOTOS], progress)
    phrases = _phrases_of(val[:MOST_PHOTOS])
    if len(val) >= FEWEST_PHOTOS and len(phrases.texts) >= FEWEST_PHRASES and phrases.foreign.any():
        _set_thresholds(calibration, run, val[:MOST_PHOTOS], phrases, progress)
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
    if network.points:
        presence = np.array(presence_scores(network, seen, read, [np.arange(len(read))] * len(seen)))
        threshold = float(np.percentile(presence[phrases.foreign], 100 - FOREIGN_FOUND))
        calibration.own_found = round(100 * float(np.mean(presence[phrases.own] > threshold)), 1)
        calibration.presence = round(threshold, 3) if calibration.own_found >= OWN_FOUND else None
    vocabulary = run.summary.vocabulary or calibration.vocabulary
    calibration.closeness = fit_closeness(network, encoders, vocabulary, photos, seen, read, phrases.foreign, progress)


def compare_with_default(run: Run, datasets: Sequence[Dataset], progress: Progress = quiet) -> None:
    """Add to the calibration how the run and the built-in default do on the same validation pairs."""
    default = find_run("default")
    _, val = choose_photos(datasets, run.config.settings, run.trained_on_by_parents())
    val = [replace(photo, captions=photo.captions[:1]) for photo in without_known(val, default.trained_on())]
    comparison = Comparison(photos=len(val := val[:COMPARED_PHOTOS]))
    if len(val) < FEWEST_PAIRS or not has_negatives(val):
        comparison.why_not = (
            f"that takes {FEWEST_PAIRS} validation photos that it has not seen, and there are {len(val)}"
        )
    elif missing(default.config.encoders.hub_files):
        comparison.why_not = "its encoders have not been downloaded"
    else:
        progress("Comparing with the default", 0, 1)
        comparison.run, comparison.default = (_figures(one, val, progress) for one in (run, default))
    run.calibration.model_copy(update={"comparison": comparison}).write(run.folder / CALIBRATION)


def _figures(run: Run, photos: Sequence[Photo], progress: Progress) -> dict[str, float]:
    settings = run.config.settings.changed(corrupted_share=0, phrase_weight=0)
    figures = validate(run.network(), Pairs(photos, run.config.encoders, settings, progress)).figures
    return {name: value for name, value in figures.items() if name != "effective rank"}
