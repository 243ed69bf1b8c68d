"""What the forms that start jobs share. Each is checked here, so that a mistake leaves no failed job behind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from eaan.data.dataset import Dataset
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.model.settings import Settings
from eaan.model.variants import VARIANTS, canonical, variant_settings
from eaan.training.selection import choose_photos
from eaan.ui.common import backbones, files, jobs
from eaan.workspace import registry
from eaan.workspace.datasets import list_datasets
from eaan.workspace.names import is_taken, slug
from eaan.workspace.studies import VARIANT


def choose_data() -> list[Path]:
    known, about = list_datasets(), "A dataset saved on the Data page, or type a folder's path."
    newest = max(known, key=lambda name: (name != "built-in", known[name].stat().st_mtime))
    names = st.multiselect("Datasets", list(known), [newest], accept_new_options=True, help=about)
    return [known.get(name) or Path(name.strip().strip("\"'")).expanduser().absolute() for name in names]


def choose_variant() -> str:
    """It starts on the small encoders, where the method has to learn the alignment itself."""
    names = list(VARIANTS)
    return st.selectbox("Variant", names, names.index(canonical(VARIANT)), lambda name: VARIANTS[name].title)


def read_datasets(data: Sequence[Path]) -> list[Dataset]:
    if not data:
        raise EaanError("Choose a dataset first.")
    with jobs.progress_bar() as progress:
        return [read_dataset(path, progress=progress) for path in data]


def read_trainable(data: Sequence[Path], settings: Settings) -> list[Dataset]:
    datasets = read_datasets(data)
    choose_photos(datasets, settings)
    return datasets


def new_folder(kind: registry.Kind, name: str) -> Path:
    """A folder for something new. One whose job is running comes back too, so that a double click is harmless."""
    folder, known = registry.folder_for(kind, name), registry.listed(kind)
    taken = any(folder.glob("[!.]*")) or is_taken(slug(name), known) or canonical(slug(name)) in known
    if taken and not jobs.is_running(folder):
        raise EaanError(f"The name {slug(name)} is taken. Choose another, or remove that one on the Workspace page.")
    return folder


def settings_of(origin: Path | str) -> Settings:
    """Of the run in a folder, or of the variant of a name."""
    return files.run(origin).config.settings if isinstance(origin, Path) else variant_settings(origin)


def start_training(
    data: Sequence[Path], name: str, origin: Path | str, changes: Mapping[str, Any] | None = None, seed: int = 0
) -> None:
    """Fine-tune the run in the folder `origin`, or train the variant of that name. The Train page then shows it."""
    out, changes = new_folder("runs", name), changes or {}
    backbones.check(changes)
    read_trainable(data, settings_of(origin).changed(**changes))
    options = [f"--from={origin}" if isinstance(origin, Path) else f"--variant={origin}", f"--seed={seed}"]
    options += [f"--set={setting}={value}" for setting, value in changes.items()]
    parents = [origin] if isinstance(origin, Path) else []
    jobs.start("train", out, ["train", f"--out={out}", *options, "--", *map(str, data)], data, parents)
    st.session_state["training"] = registry.name_of(out)
