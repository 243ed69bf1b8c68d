"""An unfinished fine-tune keeps a copy of the run that it starts from, so that it resumes whatever becomes of that."""

import shutil
from pathlib import Path

from eaan.files import claim, replacing
from eaan.manifest import Manifest

PARENT = "parent"  # the copy's folder, inside the run's


def copy_parent(child: Path, parent: Path) -> None:
    """For whoever has claimed the child's folder."""
    for file in Manifest(parent.resolve(), "run").files():
        copy = child / PARENT / file.relative_to(parent.resolve())
        if not copy.exists():
            with replacing(copy) as temporary:
                shutil.copyfile(file, temporary)


def keep_parent(child: Path, parent: Path) -> None:
    with claim(child, "run"):
        copy_parent(child, parent)
