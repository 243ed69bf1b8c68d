"""A gallery on a page: its vectors, or what must be done before they can be shown."""

from pathlib import Path

import streamlit as st

from eaan.explore.changes import Changes
from eaan.explore.embedding import forecast
from eaan.explore.gallery import BUILT_IN, GALLERY, Embedded, Gallery, NeedsEmbedding, own_folder, runs_with_vectors
from eaan.ui.common import files, jobs, url
from eaan.ui.common.access import read_only
from eaan.ui.common.text import literal, show_error
from eaan.workspace.runs import Run

_PROVISIONAL = "Provisional layout: principal components, which separate the photos less well than UMAP's will."


def embedded_or_offer(gallery: Gallery, run: Run, for_map: bool = False) -> Embedded | None:
    """The gallery's vectors for this run, if they are current. Otherwise the page says why, and offers the remedy."""
    with st.container():  # always there, so that what follows keeps its place
        try:
            with jobs.progress_bar() as progress:
                changes = files.watcher(gallery).changes(progress)
            embedded = files.stored_vectors(gallery, run)
        except NeedsEmbedding as error:
            show_error(error)
            offer_job("Repair it", gallery, run)
            return None
        if changes and changes.kind == "missing":
            _offer_to_follow(gallery, run, changes)
        elif changes and (embedded or changes.outdates_results):
            st.warning(literal(changes.sentence), icon=":material/sync_problem:")
            offer_job("Update the gallery", gallery, run)
        elif embedded is None:
            _offer_to_embed(gallery, run)
        elif embedded.pending:
            done = f"{gallery.info.photos - embedded.pending:,} of {gallery.info.photos:,}"
            st.info(f"So far, {done} photos have been embedded with this run.", icon=":material/hourglass_top:")
            offer_job("Embed the rest", gallery, run)
        elif for_map and embedded.info.provisional:
            st.warning(_PROVISIONAL, icon=":material/hourglass_top:")
            offer_job("Finish the layout", gallery, run)
    return None if changes and changes.outdates_results else embedded


def _offer_to_embed(gallery: Gallery, run: Run) -> None:
    others = runs_with_vectors(gallery, files.run)
    ready = f" It is ready for: {', '.join(others)}." if others else ""
    st.info(literal(f"The gallery {gallery.name} has not been embedded with the run {run.name}.{ready}"))
    if name := next(iter(others), None):
        st.button(literal(f"Use the run {name}"), on_click=st.session_state.update, args=({"run": name},))
    st.caption(forecast(run, gallery.info.photos))
    offer_job("Embed it now", gallery, run)


def _offer_to_follow(gallery: Gallery, run: Run, changes: Changes) -> None:
    if read_only():  # visitors are not told where things lie on the server
        st.warning(literal(f"The photos of the gallery {gallery.name} cannot be found."), icon=":material/folder_off:")
        return
    st.warning(literal(changes.sentence), icon=":material/folder_off:")
    ready = list(runs_with_vectors(gallery, files.run).values())
    with_run = ready[0] if ready and run.folder not in ready else run.folder  # so that moving embeds nothing
    with st.form("moved", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("Where is its folder now?").strip().strip("\"'")
        asked = st.form_submit_button("Relocate the gallery", type="primary", disabled=jobs.is_running(gallery.folder))
    if asked and typed and (place := Path(typed).expanduser()).exists():
        _start(gallery, with_run, f"--moved-to={place.resolve()}")
    elif asked:
        show_error(f"{typed[:200]} does not exist." if typed else "Give the folder's path.")
    jobs.watch(gallery.folder)


def is_settled(embedded: Embedded) -> bool:
    """Whether `embedded_or_offer` offers no job. One job does all that a gallery lacks, so a page offers it once."""
    return not (embedded.pending or embedded.info.provisional or files.watcher(embedded.gallery).changes())


def offer_job(label: str, gallery: Gallery, run: Run) -> None:
    if not jobs.is_running(gallery.folder) and st.button(label, type="primary", disabled=read_only()):
        _start(gallery, run.folder)
    watch_embedding(gallery.folder, own_folder(gallery))


def watch_embedding(folder: Path, vectors_folder: Path | None = None) -> None:
    """The job's status. The page is drawn again as soon as there are vectors, while UMAP is still at work."""

    def written() -> dict[Path, int]:
        found = [folder / GALLERY, *(vectors_folder or folder).glob("[!.]*.safetensors")]
        return {file: files.stamp(file) for file in found}

    def follow(target: Path, running: bool) -> None:
        if running and written() != before:
            st.rerun()

    before = written()
    jobs.watch(folder, follow)


def _start(gallery: Gallery, run_folder: Path, *options: str) -> None:
    arguments = ["embed", f"--run={run_folder}", *options, "--", str(gallery.folder)]
    jobs.start("embed", gallery.folder, arguments, [gallery.source], [run_folder])
    st.rerun()


def labels_filter(gallery: Gallery) -> list[str]:
    """One choice for each gallery, which holds across pages and is in the URL."""
    if not gallery.labels:
        return []
    key = url.linked_list(f"labels-{gallery.name}", "labels", gallery.labels)
    return st.multiselect("Labels", gallery.labels, placeholder="All", key=key)


def origin_note(gallery: Gallery) -> str:
    return "Captions and labels are model-labelled." if gallery.name == BUILT_IN else ""
