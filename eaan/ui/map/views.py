"""The map of one space, and the view of photos and captions together."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import streamlit as st

from eaan.errors import EaanError
from eaan.explore.clusters import Cluster, clusters_of
from eaan.explore.examples import Pair
from eaan.explore.gallery import SPACES, Embedded, Space, can_compare, runs_with_vectors
from eaan.explore.gap import Gap, modality_gap
from eaan.figures.maps import colour_choices, colouring
from eaan.figures.overlay import fitted, jpeg, jpeg_url
from eaan.ui.common import files, url
from eaan.ui.common.access import read_only
from eaan.ui.common.gallery import is_settled, labels_filter, offer_job, origin_note
from eaan.ui.common.pair import pair_bar
from eaan.ui.common.queries import nearest_to, star_on_map
from eaan.ui.map.component import Scene, photo_map

NEIGHBOURS = 6
Labels = tuple[str, ...]


@lru_cache(maxsize=16)
def _names(embedded: Embedded, space: Space, labels: Labels) -> list[Cluster]:
    return clusters_of(embedded, space, embedded.mapped(space, list(labels)))


@lru_cache(maxsize=8)
def _map_scene(embedded: Embedded, space: Space, labels: Labels, by: str) -> Scene:
    rows = embedded.mapped(space, list(labels))
    colours = colouring(embedded, by, rows, list(labels))
    return Scene(embedded, rows, embedded.maps[space][rows], colours, _names(embedded, space, labels))


@lru_cache(maxsize=32)
def _gap(embedded: Embedded, labels: Labels) -> Gap:
    return modality_gap(embedded, embedded.mapped("text", list(labels)))


def _choose_colour(embedded: Embedded) -> str:
    choices = list(colour_choices(embedded))
    return st.selectbox("Colour by", choices, key=url.linked("colour", choices), width=150)


def _own_pair(embedded: Embedded, pair: Pair, space: Space, labels: Labels) -> dict[str, Any]:
    """The pair, its place and its neighbours. The session remembers the last that had a place."""
    question = embedded, pair.photo_key, pair.caption, pair.credit_line, space, labels
    asked, answer = st.session_state.get("pair-on-map", (None, {}))
    if asked == question:
        return answer
    star, about = star_on_map(embedded, pair, space)
    photo = {"url": jpeg_url(jpeg(fitted(pair.photo, 288))), "caption": pair.caption[:400], "credit": pair.credit_line}
    answer = {"title": "Your pair", "photo": photo, "text": about}
    if star is not None:
        hits = nearest_to(embedded, pair, space, NEIGHBOURS, list(labels))
        by = "words and meaning" if space == "text" else "cosine"
        answer |= {"star": star.tolist(), "hits": hits, "text": f"{about} Its nearest, by {by}:"}
        st.session_state["pair-on-map"] = question, answer
    return answer


def show_map(embedded: Embedded) -> None:
    gallery = embedded.gallery
    spaces = [space for space in SPACES if space == "photo" or embedded.captioned.any()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = url.linked("space", spaces, embedded.fullest_space, SPACES.__getitem__)
        st.segmented_control("Embedding", spaces, format_func=SPACES.__getitem__, required=True, key=key)
        space: Space = st.session_state[key]
        by, labels = _choose_colour(embedded), tuple(labels_filter(gallery))
        with st.popover("Your pair", icon=":material/star:"), st.container(width=620):
            pair = pair_bar(starring=True)

    scene = _map_scene(embedded, space, labels, by)
    absent = len(embedded.mapped("photo", list(labels))) - len(scene.rows)
    others = f"; {absent:,} more have no caption, and are on the {SPACES['photo']} map" if absent else ""
    note = f"{len(scene.rows):,} photos{others}. Draw around some to see them. {origin_note(gallery)}"
    photo_map(scene, _own_pair(embedded, pair, space, labels), f"map-{gallery.info.version}")
    st.caption(note)
    if not (gallery.knows_pictures or read_only()) and is_settled(embedded):
        added = "thumbnails" if gallery.info.details else "thumbnails, splits and your own columns"
        st.caption(f"An earlier release stored this gallery. An update adds {added}, and encodes no photo.")
        offer_job("Update it", gallery, embedded.run)


def show_gap(embedded: Embedded) -> None:
    gallery = embedded.gallery
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by, labels = _choose_colour(embedded), tuple(labels_filter(gallery))
    if not (total := len(embedded.mapped("text", list(labels)))):
        st.info("None of these photos has a caption.")
        return
    gap, bars = _gap(embedded, labels), []
    for name, folder in runs_with_vectors(gallery, files.run).items():
        with suppress(EaanError):  # damaged vectors are reported when their run is chosen
            if other := files.stored_vectors(gallery, run := files.run(folder)):
                title = name if can_compare(run, "photo", "text") else f"{name} (not aligned)"
                bars.append((title, _gap(other, labels).distance, folder == embedded.run.folder))
    names = [Cluster("Photos", *gap.photos.mean(0).tolist()), Cluster("Captions", *gap.captions.mean(0).tolist())]
    colours = colouring(embedded, by, gap.rows, list(labels))
    beside = {
        "title": f"The gap is {gap.distance:.2f}",
        "text": "That is the distance between the photos' mean and the captions', as unit vectors: from 0 to 2. "
        f"A photo and its own caption have a cosine of {gap.cosine:.2f} on average. The gap in each run:",
        "bars": sorted(bars, key=lambda bar: bar[1]),
    }
    count = f"{total:,}" if len(gap.rows) == total else f"A seeded sample, {len(gap.rows):,} of {total:,}"
    note = f"{count} pairs, to one scale for all runs. Across: from mean to mean. Up: the largest other spread."
    scene = Scene(embedded, gap.rows, gap.photos, colours, names, gap.captions, (-0.8, -0.55, 0.8, 0.55))
    photo_map(scene, beside, f"gap-{gallery.info.version}")
    st.caption(note)
