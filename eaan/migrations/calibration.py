"""A run's `calibration.json`, as earlier releases wrote it."""

from pathlib import Path
from typing import Any

from eaan.files import Migration


def _from_1(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """Closeness was one threshold, on the plain cosine between a text and a photo."""
    threshold = raw.get("closeness")
    return raw | {"closeness": None if threshold is None else {"thresholds": {"text to photo": threshold}}}


MIGRATIONS: dict[int, Migration] = {1: _from_1}
