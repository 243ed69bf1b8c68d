"""Release 0.1.0 had no `.names.json`. It kept a link file for each folder outside the workspace."""

import os
from pathlib import Path


def links(home: Path) -> dict[Path, Path]:
    """Each link and its folder, oldest first: the oldest had the plain name."""
    files = sorted(home.glob("*.link"), key=lambda link: link.stat().st_mtime)
    return {link: Path(os.fsdecode(link.read_bytes())) for link in files}
