"""A dataset's path and reading options, kept under a name so that every later command reads it alike."""

import re
from pathlib import Path

from eaan.data.options import ReadOptions
from eaan.errors import EaanError, NotOurs
from eaan.files import Stored
from eaan.home import workspace

SUFFIX = ".eaan.json"


class Description(Stored):
    format: int = 2  # which added `options.table`
    name: str
    path: Path  # if relative, then to this file
    options: ReadOptions = ReadOptions()

    def options_with(self, asked: ReadOptions) -> ReadOptions:
        """The saved options, overridden by whatever is asked for now."""
        columns = self.options.columns | asked.columns
        return self.options.model_copy(update=asked.model_dump(exclude_defaults=True) | {"columns": columns})


def description_file(name: str, overwrite: bool = False) -> Path:
    """Where a dataset of this name is saved. Names that differ only in case are one file on macOS and Windows."""
    if not re.fullmatch(r"\w[\w .()+-]{0,59}", name):
        raise EaanError(f"{name!r} cannot name a dataset. Use up to 60 letters, digits, spaces or dashes.")
    earlier = {saved.casefold(): file for saved, file in saved_datasets().items()}.get(name.casefold())
    if earlier and not overwrite:
        raise NotOurs(f"A dataset named {name} is saved already. Choose another name, or add --overwrite.")
    return saved_datasets().get(name) or earlier or workspace() / "datasets" / f"{name}{SUFFIX}"


def save_description(name: str, path: str | Path, options: ReadOptions | None = None, overwrite: bool = False) -> Path:
    target = description_file(name, overwrite)
    path, options = Path(path).expanduser().absolute(), options or ReadOptions()
    if not path.exists():
        raise EaanError(f"{path} does not exist.")
    if earlier := open_description(path):
        path, options = earlier.path, earlier.options_with(options)
    Description(name=name, path=path, options=options).write(target)
    return target


def saved_datasets() -> dict[str, Path]:
    files = sorted((workspace() / "datasets").glob(f"[!.]*{SUFFIX}"))
    return {file.name.removesuffix(SUFFIX): file for file in files}


def open_description(path: Path) -> Description | None:
    """The description at `path`, or None if the path is something else."""
    if not path.name.endswith(SUFFIX):
        return None
    if path.parent.resolve().is_relative_to((workspace() / "uploads").resolve()):
        raise EaanError(f"{path.name} was uploaded, so it cannot name a folder. Upload the photos themselves.")
    description = Description.read(path)
    return description.model_copy(update={"path": path.parent / description.path})
