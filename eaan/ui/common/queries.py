"""The user's photo, text or pair as a query for a gallery."""

import numpy as np

from eaan.errors import NotReady
from eaan.explore.examples import Pair, stored_explanation
from eaan.explore.gallery import SPACES, Embedded, Hit, Query, Space
from eaan.explore.layout import PLACED_FROM
from eaan.explore.searching import embed_query, nearest_captions
from eaan.ui.common import models
from eaan.workspace.runs import Run

_PLACED: dict[Space, str] = {"joint": "pair", "photo": "photo", "text": "caption"}


def query_of(run: Run, pair: Pair, space: Space) -> Query:
    """The pair, its photo or its caption. An example's joint vector is stored, and needs no model."""
    if space == "joint" and (stored := stored_explanation(pair.example, run.digest, pair.caption)):
        return Query(stored.vector, run.digest, space)
    photo, text = (None if space == "text" else pair.photo), (None if space == "photo" else pair.caption)
    return embed_query(models.model(run), photo, text)


def nearest_to(embedded: Embedded, pair: Pair, space: Space, count: int, labels: list[str]) -> list[Hit]:
    allowed = embedded.gallery.with_labels(labels)
    if space == "text":
        return nearest_captions(models.model(embedded.run), embedded, pair.caption, count, allowed)
    return embedded.neighbours(query_of(embedded.run, pair, space), count=count, allowed=allowed)


def star_on_map(embedded: Embedded, pair: Pair, space: Space) -> tuple[np.ndarray | None, str]:
    """Where the user's pair falls among vectors of its own kind, and a sentence about it. The map needs no model."""
    if space != "photo" and not pair.caption:
        return None, f"Your photo has no caption, so its star is on the {SPACES['photo']} map."
    try:
        hits = nearest_to(embedded, pair, space, PLACED_FROM, [])
    except NotReady:
        return None, "Your star appears once the model is ready."
    return embedded.place_among(space, hits), f"The star is your {_PLACED[space]}."
