"""Questions about one pair: which labels to rank, whether its attention matters, and what a corruption does."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import regex
from PIL import Image

from eaan.data.captions import clean_caption
from eaan.data.corruptions import PHOTO, TEXT, Corruption
from eaan.errors import EaanError
from eaan.explore.junk import JUNK_TAGS, with_junk_tags

if TYPE_CHECKING:
    from eaan.inference import Model

MAX_TYPED_LABELS = 50  # each costs a pass of the text encoder, while the page waits
HIDDEN_SHARES, RANDOM_DRAWS = (0.1, 0.25, 0.5), 3


def label_list(typed: str, most: int = MAX_TYPED_LABELS) -> list[str]:
    """The labels between commas or semicolons of any script, each once."""
    labels: dict[str, str] = {}
    for part in regex.split("[,;，、；،]", clean_caption(typed)):
        if label := part.strip():
            labels.setdefault(label.casefold(), label)
    if len(labels) > most:
        raise EaanError(f"There are {len(labels):,} labels; the limit is {most:,}.")
    return list(labels.values())


def hide(photo: Image.Image, hidden: np.ndarray) -> Image.Image:
    """The photo with grey over the regions set in an (m, m) mask."""
    mask = Image.fromarray(hidden).resize(photo.size, Image.Resampling.NEAREST)
    return Image.composite(Image.new("RGB", photo.size, (128, 128, 128)), photo, mask)


def faithfulness(model: "Model", photo: Image.Image, caption: str) -> tuple[pd.DataFrame, list[Image.Image]]:
    """The match score with the most attended regions hidden, against the same shape hidden elsewhere.

    Scattered patches would be a weak control, since the encoder sees around them. So the random regions
    are the attended ones, shifted by a random amount with wrap-around.
    """
    whole, random = model.explain(photo, caption, phrases=False), np.random.default_rng(0)
    grid, places = (
        len(whole.regions),
        (-whole.regions).ravel().argsort(kind="stable").argsort().reshape(whole.regions.shape),
    )
    records = [{"Hidden (%)": 0.0, "Most attended": whole.match, "Random": whole.match}]
    shown: list[Image.Image] = []
    for share in HIDDEN_SHARES:
        attended = places < share * grid**2
        shifts = random.integers(grid // 4, grid - grid // 4, (RANDOM_DRAWS, 2))
        photos = [hide(photo, mask) for mask in (attended, *(np.roll(attended, shift, (0, 1)) for shift in shifts))]
        first, *others = (model.explain(hidden, caption, phrases=False).match for hidden in photos)
        records.append({"Hidden (%)": 100 * share, "Most attended": first, "Random": float(np.mean(others))})
        shown = photos[:2] if share == HIDDEN_SHARES[1] else shown
    return pd.DataFrame(records), shown


def corrupt_pair(photo: Image.Image, caption: str, name: str, severity: int) -> tuple[Image.Image, str]:
    """A pair as the robustness curves corrupt it. A corrupted photo comes back square, as the encoder gets it."""
    if name == JUNK_TAGS:
        return photo, with_junk_tags(caption, severity)
    if severity and name in PHOTO:
        return Corruption.at(name, severity).photo(photo, "bench"), caption
    return photo, Corruption.at(name, severity).caption(caption) if severity and name in TEXT else caption
