"""Pieces of the Data page: how a dataset is read, what it holds, and what can be made of it."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from eaan.data.check import list_tables, table_columns
from eaan.data.class_names import with_class_text
from eaan.data.dataset import Dataset
from eaan.data.description import open_description, save_description
from eaan.data.options import ChoiceError, ReadOptions
from eaan.data.reading import LAYOUTS, read_dataset
from eaan.errors import EaanError
from eaan.explore.embedding import forecast
from eaan.explore.gallery import GALLERY, Gallery, list_galleries
from eaan.explore.sources import updates
from eaan.figures.overlay import jpeg_url
from eaan.files import digest
from eaan.training.selection import choose_photos
from eaan.ui.common import files, jobs, starting, url
from eaan.ui.common.evidence import show_table
from eaan.ui.common.gallery import watch_embedding
from eaan.ui.common.navigation import page_file, use_button
from eaan.ui.common.text import errors_shown, literal, small
from eaan.workspace import registry
from eaan.workspace.datasets import list_datasets, source_of
from eaan.workspace.jobs import list_jobs
from eaan.workspace.names import is_taken, slug
from eaan.workspace.runs import Run, list_runs

Found = TypeVar("Found")


class ReadDataset(NamedTuple):
    source: Path
    options: ReadOptions
    dataset: Dataset


def _once(reader: Callable[[Path, ReadOptions], Found], source: Path, options: ReadOptions) -> Found:
    """Each reader's last answer is kept, until the user asks for another reading or comes back to the page."""
    kept = st.session_state.setdefault("last-read", {})
    if reader not in kept or kept[reader][0] != (source, options):
        kept[reader] = (source, options), reader(source, options)
    return kept[reader][1]


def _read_again() -> None:
    st.session_state.pop("last-read", None)


def _read(source: Path, options: ReadOptions) -> ReadDataset:
    with jobs.progress_bar() as progress:
        return ReadDataset(source, options, read_dataset(source, options, progress))


def _saved_as(path: Path) -> dict[str, Path]:
    """The saved datasets that are this one, or that read this folder, newest first."""
    own = [(name, file) for name, file in list_datasets().items() if not registry.is_built_in(file)]
    found = [(name, file) for name, file in own if path.resolve() in (file.resolve(), source_of(file))]
    return dict(sorted(found, key=lambda item: -item[1].stat().st_mtime))


def read_with_choices(path: Path) -> ReadDataset | None:
    """Read a dataset as it was last saved, or as the user corrects it. None while a question is open."""
    saved = open_description(next(iter(_saved_as(path).values()), path))
    source, answers = saved.path if saved else path, st.session_state.setdefault("answers", {})
    usual, mark = saved.options if saved else ReadOptions(), digest(str(path))[:6]
    options = answers.setdefault(path, _linked_choices(mark) or usual)
    prefix = digest([str(path), options.model_dump()])  # an answer to a question sets every picker anew
    if url.arrived():
        _read_again()
    try:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options = _choose_files(source, options, prefix)
            st.button("Read again", on_click=_read_again, icon=":material/refresh:", type="tertiary")
        options = _choose_columns(source, options)
        with st.container():  # always there, so that what follows keeps its place
            return _once(_read, source, options)
    except ChoiceError as question:
        st.warning(literal(question.problem), icon=":material/help:")
        label = f"The {question.role} column" if question.role else f"The {question.option} to read"
        if picked := st.selectbox(label, question.candidates, None, key=f"{prefix}-{label}", width=380):
            answers[path] = question.choose(options, picked)
            st.rerun()
        return None
    finally:
        url.show("choices", "" if options == usual else mark + options.model_dump_json(exclude_defaults=True))


def _linked_choices(mark: str) -> ReadOptions | None:
    """The choices in the URL, as after a reload. They begin with a mark of the path that they were made for."""
    asked = url.asked("choices") or ""
    with suppress(ValidationError):
        return ReadOptions.model_validate_json(asked.removeprefix(mark)) if asked.startswith(mark) else None
    return None


def _choose_files(source: Path, options: ReadOptions, prefix: str) -> ReadOptions:
    """The layout and the table. Columns that were chosen for another do not carry over."""
    chosen = {"layout": options.layout, "table": options.table}
    for option, names in (("layout", list(LAYOUTS)), ("table", _once(list_tables, source, options))):
        if names:
            key = f"{prefix}-{option}"
            st.session_state.setdefault(key, chosen[option] if chosen[option] in names else None)
            chosen[option] = st.selectbox(
                option.title(), names, None, key=key, placeholder="Recognised", persist_state="session", width=240
            )
    changed = options.model_copy(update=chosen)
    return options if changed == options else changed.model_copy(update={"columns": {}})


def _choose_columns(source: Path, options: ReadOptions) -> ReadOptions:
    """The guessed columns of a table, for the user to correct."""
    if not (found := _once(table_columns, source, options)):
        return options
    (headers, guessed), grid, prefix = found, st.grid(3), digest([str(source), options.model_dump()])
    chosen = {
        role: grid.multiselect(
            role.title(), headers, names, key=f"{prefix}-{role}", placeholder="None", persist_state="session"
        )
        for role, names in guessed.items()
    }
    corrected = {role: names for role, names in chosen.items() if names != guessed[role]}
    return options.model_copy(update={"columns": options.columns | corrected})


def _copies(dataset: Dataset) -> list[tuple[str, str]]:
    return [(copy, group[0]) for group in dataset.duplicates for copy in group[1:]]


def show_counts(dataset: Dataset) -> None:
    counts = {
        "Photos": len(dataset.photos),
        "Captions": sum(len(photo.captions) for photo in dataset.photos),
        "Labels": len(dataset.label_counts),
        "Duplicates": len(_copies(dataset)),
        "Skipped": len(dataset.skipped),
    }
    row = st.container(horizontal=True)
    for title, number in counts.items():
        row.metric(title, f"{number:,}")
    small(" ".join([f"Read as the layout “{dataset.layout}”.", *dataset.notes]))


def preview(dataset: Dataset) -> None:
    """The first photos, and everything that was left out."""
    _show_first_photos(dataset)
    untrained = [
        (photo.id, "Its split is unknown." if photo.split == "unused" else "It has no caption.")
        for photo in with_class_text(dataset).photos
        if not photo.captions or photo.split == "unused"
    ]
    lists = {
        "Skipped": ([(one.where, one.reason) for one in dataset.skipped], "Why"),
        "Files that were not read": ([(one.where, one.reason) for one in dataset.unread], "Why"),
        "Duplicates": (_copies(dataset), "Is a copy of"),
        "In galleries, but not trained on": (untrained, "Why"),
    }
    for title, (rows, header) in lists.items():
        if rows:
            with st.expander(f"{title} ({len(rows):,})"):
                show_table(pd.DataFrame(rows, columns=["File", header]))


def _show_first_photos(dataset: Dataset) -> None:
    records = [
        (jpeg_url(files.thumbnail(one.path)), one.id, " | ".join(one.captions), ", ".join(one.labels), one.split)
        for one in dataset.photos[:6]
    ]
    table = pd.DataFrame(records, columns=["Photo", "File", "Captions", "Labels", "Split"])
    st.dataframe(
        table, hide_index=True, row_height=56, height="content", column_config={"Photo": st.column_config.ImageColumn()}
    )


def offer_uses(path: Path, reading: ReadDataset, run: Run) -> None:
    """Saving the dataset under a name, as a gallery, or to train on; and the jobs of that name."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", _suggest_name(path, reading), key=f"name-{path}", width=260).strip()
        action = "Update the gallery" if name in _galleries_of(reading) else "Make it a gallery"
        embed = st.button(action, "embed", type="primary", icon=":material/photo_library:")
        train = st.button("Train on it", help="Fine-tune the default run.", icon=":material/model_training:")
    gallery = registry.folder_for("galleries", name)
    if name in _galleries_of(reading):
        st.caption("A gallery of this name shows these photos. Only new or edited photos and captions are encoded.")
    else:
        st.caption(f"As a gallery, {forecast(run, len(reading.dataset.photos))}")
    with st.container(), errors_shown():
        if embed:
            if not _can_be_gallery(name, reading):
                raise EaanError(f"The gallery {name} shows other photos. Choose another name.")
            saved = _save(name, reading)
            arguments = ["embed", str(saved), f"--name={name}", f"--run={run.folder}"]
            jobs.start("embed", gallery, arguments, [saved], [run.folder])
        if train:
            parent = list_runs()["default"]
            choose_photos([reading.dataset], files.run(parent).config.settings)  # before anything is saved
            starting.start_training([_save(name, reading)], name, parent)
            st.switch_page(page_file("train"))
    if name in _saved_as(reading.source):
        watch_embedding(gallery)
        if (gallery / GALLERY).exists() and _can_be_gallery(name, reading):
            use_button("Use this gallery", "gallery", gallery)
        if jobs.is_running(training := registry.folder_for("runs", name)):
            jobs.watch(training)


def _galleries_of(reading: ReadDataset) -> dict[str, Gallery]:
    """The user's galleries of these photos, though their table may be another, or their dataset gone."""
    found = {}
    for name, folder in list_galleries().items():
        with suppress(EaanError):
            if not registry.is_built_in(folder) and updates(files.gallery(folder), reading.source, reading.dataset):
                found[name] = files.gallery(folder)
    return found


def _can_be_dataset(name: str, reading: ReadDataset) -> bool:
    if name in _saved_as(reading.source) or not is_taken(name, list_datasets()):
        return True
    gallery, saved = _galleries_of(reading).get(name), list_datasets().get(name)
    return bool(gallery and saved and gallery.source == saved.resolve())  # it follows its gallery


def _can_be_gallery(name: str, reading: ReadDataset) -> bool:
    taken = next((one for one in (name, slug(name)) if one in list_galleries()), None)
    return taken is None or taken in _galleries_of(reading)


def _suggest_name(path: Path, reading: ReadDataset) -> str:
    """The name that it was saved under, or its gallery's, or else its own, numbered if that is taken."""
    if known := [*_saved_as(path), *(name for name in _galleries_of(reading) if _can_be_dataset(name, reading))]:
        return known[0]
    plain = re.sub(r"\W+", "-", reading.dataset.name)[:50].strip("-") or "photos"
    names = (f"{plain}-{number}" if number > 1 else plain for number in count(1))
    return next(name for name in names if _can_be_dataset(name, reading) and _can_be_gallery(name, reading))


def _save(name: str, reading: ReadDataset) -> Path:
    if not _can_be_dataset(name, reading):
        raise EaanError(f"Another dataset is named {name}. Choose another name.")
    file = list_datasets().get(name)
    changed = (
        file and (saved := open_description(file)) and (saved.path, saved.options) != (reading.source, reading.options)
    )
    if file and changed and any(job.state == "running" and file in job.datasets for job in list_jobs()):
        raise EaanError(f"{name} has a running job with other choices. Stop it, or choose another name.")
    return save_description(name, reading.source, reading.options, overwrite=True)
