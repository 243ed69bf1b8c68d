"""A run's `calibration.json`, as earlier releases wrote it."""

import json
from pathlib import Path
from typing import Any

from eaan.files import Migration
from eaan.home import ASSETS


def _from_1(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """Closeness was one threshold, on the plain cosine between a text and a photo.

    Its comparison with the default was made on the photos that chose the weights, and is no longer shown.
    """
    raw.pop("comparison", None)
    threshold = raw.get("closeness")
    closeness = None if threshold is None else {"thresholds": {"text to photo": threshold}}
    return raw | {"closeness": closeness, "reading": _borrowed_reading(path.parent)}


def _borrowed_reading(run: Path) -> dict[str, Any] | None:
    """The only anchor was the default's. A fit is nearly all the anchor's, so the default's scale serves for it."""
    config = run / "config.json"
    if not config.exists() or not json.loads(config.read_bytes()).get("anchor_encoders"):
        return None
    return json.loads((ASSETS / "runs" / "default" / "calibration.json").read_bytes()).get("reading")


MIGRATIONS: dict[int, Migration] = {1: _from_1}
