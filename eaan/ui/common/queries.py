"""The user's photo, text or pair as a query for a gallery."""

import numpy as np

from eaan.errors import NotReady
from eaan.explore.examples import Pair, stored_explanation
from eaan.explore.gallery import SPACES, Embedded, Query, Space
from eaan.explore.searching import embed_query
from eaan.ui.common import models
from eaan.workspace.runs import Run

_PLACED: dict[Space, str] = {"joint": "pair", "photo": "photo", "text": "caption"}


def query_of(run: Run, pair: Pair, space: Space) -> Query:
    """The pair, its photo or its caption. An example's joint vector is stored, and needs no model."""
    if space == "joint" and (stored := stored_explanation(pair.example, run.digest, pair.caption)):
        return Query(stored.vector, run.digest, space)
    photo, text = (None if space == "text" else pair.photo), (None if space == "photo" else pair.caption)
    return embed_query(models.model(run), photo, text)


def star_on_map(embedded: Embedded, pair: Pair, space: Space) -> tuple[np.ndarray | None, str]:
    """Where the user's pair falls among vectors of its own kind, and a sentence about it. The map needs no model."""
    if space != "photo" and not pair.caption:
        return None, f"Your photo has no caption, so its star is on the {SPACES['photo']} map."
    try:
        return embedded.place(query_of(embedded.run, pair, space)), f"The star is your {_PLACED[space]}."
    except NotReady:
        return None, "Your star appears once the model is ready."
