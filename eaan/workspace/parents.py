"""An unfinished fine-tune keeps a copy of the run that it starts from, so that it resumes whatever becomes of that."""

import shutil
from pathlib import Path

from eaan.files import claim, replacing
from eaan.workspace import registry
from eaan.workspace.runs import WEIGHTS

PARENT = "parent"  # the copy's folder, inside the run's


def copy_parent(child: Path, parent: Path) -> None:
    """For whoever has claimed the child's folder."""
    if registry.is_built_in(parent):
        return
    files = [file for file in parent.iterdir() if file.suffix in (".json", ".safetensors", ".py") and file.is_file()]
    for file in sorted(files, key=lambda file: file.name == WEIGHTS):  # with those, the copy is whole
        copy = child / PARENT / file.name
        if not copy.exists():
            with replacing(copy) as temporary:
                shutil.copyfile(file, temporary)


def parent_copy(child: Path) -> Path | None:
    return child / PARENT if (child / PARENT / WEIGHTS).exists() else None


def keep_parent(child: Path, parent: Path) -> None:
    with claim(child, "run"):
        copy_parent(child, parent)
