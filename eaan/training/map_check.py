"""Whether a run without an anchor points at what a phrase names, or only at what goes with it.

In a narrow dataset, tarmac tells of "an airplane" as well as the airplane does. No loss on captions can see that, so
the maps are compared with the built-in default's.
"""

from collections.abc import Sequence

import numpy as np

from eaan.data.dataset import Photo
from eaan.encoders.base import nearest_regions
from eaan.encoders.downloads import missing
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.model.applying import for_each_photo
from eaan.progress import Progress
from eaan.workspace.runs import Run, find_run

MOST_PHOTOS = 60
BEST_REGIONS = 0.25  # the share of the default's regions in which a peak counts as right


def map_agreement(run: Run, photos: Sequence[Photo], phrases: Sequence[list[str]], progress: Progress) -> float | None:
    """The percentage of the photos' phrases whose peaks are right. None where the default is not downloaded."""
    default = find_run("default")
    if missing(default.config.encoders.hub_files):
        return None
    rows = [row for row, own in enumerate(phrases) if own][:MOST_PHOTOS]
    photos, phrases = [photos[row] for row in rows], [phrases[row] for row in rows]
    own, reference = (_maps(one, photos, phrases, progress) for one in (run, default))
    peaks = nearest_regions(default.config.encoders.grid, run.config.encoders.grid)[own.argmax(1)]
    at_peak = reference[np.arange(len(peaks)), peaks]
    return round(100 * float(np.mean((reference > at_peak[:, None]).mean(1) < BEST_REGIONS)), 1)


def _maps(run: Run, photos: Sequence[Photo], phrases: Sequence[list[str]], progress: Progress) -> np.ndarray:
    """(all the phrases, regions)."""
    network, encoders = run.network(), run.config.encoders
    texts = [text for own in phrases for text in own]
    chosen = np.split(np.arange(len(texts)), np.cumsum([len(own) for own in phrases])[:-1])
    features = photo_stack(encoders, photos, progress), text_stack(encoders, texts, progress)
    maps = for_each_photo(network, *features, chosen, lambda *pair: network.attention(*pair).regions)
    return np.concatenate(list(maps))
