"""Where the Data page's photos come from: a folder, an upload, a download or a saved dataset."""

from pathlib import Path

import pandas as pd
import streamlit as st

from eaan.data.archive import store_upload
from eaan.data.download import SOURCES, is_downloaded
from eaan.data.origin import date_of
from eaan.home import workspace
from eaan.ui.common import jobs, url
from eaan.ui.common.access import require_owner
from eaan.ui.common.evidence import show_table
from eaan.ui.common.text import small
from eaan.workspace import registry
from eaan.workspace.datasets import list_datasets, source_of

COCO = "coco-val2017"


def choose_source() -> Path | None:
    ways = {"A folder": _typed, "An upload": _uploaded, "COCO": _downloaded, "A saved dataset": _saved}
    way = st.segmented_control("Source", list(ways), required=True, key=url.linked("source", list(ways)))
    return ways[way]() if way else None


def _typed() -> Path | None:
    key = url.linked("folder")
    typed = st.text_input(
        "Folder or table on this machine", st.session_state[key], placeholder="~/photos/holiday", key=key
    )
    return Path(typed).expanduser().absolute() if (typed := typed.strip().strip("\"'")) else None


def _uploaded() -> Path | None:
    state = st.session_state
    key = f"dataset-files-{state.get('stored-uploads', 0)}"
    if chosen := st.file_uploader("A zip, or photos with or without a table", accept_multiple_files=True, key=key):
        if st.button("Use these files", type="primary"):
            require_owner()
            state["upload"] = registry.remember("uploads", store_upload([(file.name, file) for file in chosen]))
            state["stored-uploads"] = state.get("stored-uploads", 0) + 1  # a new key empties the uploader
            st.rerun()
        return None  # nothing of an earlier upload shows beneath files that have not been read
    if not (uploads := registry.listed("uploads")):
        return None
    names = list(reversed(uploads))
    dated = {name: f"{name} · {date_of(uploads[name])}" for name in names}
    name = st.selectbox("Uploaded", names, format_func=dated.__getitem__, key=url.linked("upload", names), width=380)
    url.show("upload", name)  # the default too, since the next upload becomes the default
    return uploads[name]


def _downloaded() -> Path | None:
    target = workspace() / "downloads" / COCO
    small(f"{SOURCES[COCO].terms} Download: {SOURCES[COCO].size}")
    if not (is_downloaded(COCO) or jobs.is_running(target)) and st.button(
        "Accept the terms and download", type="primary"
    ):
        jobs.start("download", target, ["data", "get", COCO])
        st.rerun()
    jobs.watch(target)
    return target if is_downloaded(COCO) and not jobs.is_running(target) else None


def _own_datasets() -> dict[str, Path]:
    return {name: file for name, file in list_datasets().items() if not registry.is_built_in(file)}


def _saved() -> Path | None:
    if not (saved := _own_datasets()):
        st.caption("None yet. A dataset is saved when you make it a gallery or train on it.")
        return None
    name = st.selectbox("Dataset", list(saved), key=url.linked("dataset", list(saved)), width=380)
    url.show("dataset", name)
    return saved[name]


def show_saved() -> None:
    if saved := _own_datasets():
        st.subheader("Saved datasets", anchor=False)
        show_table(pd.DataFrame({"Name": name, "Reads": str(source_of(file))} for name, file in saved.items()))


def layouts_hint() -> None:
    with st.card("What it reads", icon=":material/table_view:", height="content"):
        st.markdown("Photos with a CSV, Excel, JSON, JSON-lines or Parquet table. Only the photos are required.")
        st.code("file_name,caption,labels\nimages/001.jpg,A dog runs on the beach,dog; beach", None, wrap_lines=True)
        st.caption(
            "Also photos inside Parquet or WebDataset files, text files beside the photos, a folder for each class, "
            "and the layouts of COCO, Karpathy's splits, Flickr8k, Flickr30k, VOC, YOLO and the paper's datasets."
        )
