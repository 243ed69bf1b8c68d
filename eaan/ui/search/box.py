"""The Search page's own query. It never changes the pair, and it shows any photo that it holds."""

from dataclasses import dataclass, replace

import streamlit as st
from PIL import Image

from eaan.data.captions import clean_caption
from eaan.data.photos import load_photo
from eaan.errors import EaanError
from eaan.explore.gallery import SPACES, Gallery
from eaan.figures.overlay import fitted, jpeg, jpeg_url
from eaan.ui.common import files, pair, url
from eaan.ui.common.text import literal, small
from eaan.ui.common.workarounds import came_by_history, open_new_view

MAX_CHARACTERS = 500  # it must fit in a link, and the encoders read less than this
REMEMBERED = 8  # searches that Back can return to with their photos, which a link cannot hold
_KEY, _BOX, _LEFT, _NEW_VIEW = "search", "search-text", "searches-left", "search-is-new"


@dataclass(frozen=True)
class Search:
    text: str = ""
    photo: Image.Image | None = None  # an upload, or the pair's photo
    credit: str = ""  # of that photo
    like: tuple[str, str] | None = None  # or else a gallery's name, and the id of one of its photos
    in_captions: bool = False
    before: "Search | None" = None  # the search whose result `like` was
    problem: str = ""

    @property
    def has_photo(self) -> bool:
        return self.photo is not None or self.like is not None

    @property
    def link(self) -> dict[str, str]:
        return {
            "q": self.text,
            "like": self.like[1] if self.like else "",
            "with": "" if self.photo is None else "photo",
            "in": "captions" if self.in_captions else "",
            "by": "",  # read, and never written
        }

    def has_link(self, link: dict[str, str]) -> bool:
        return link == {key: value for key, value in self.link.items() if value}

    def row(self, gallery: Gallery) -> int | None:
        return gallery.row_of(self.like[1]) if self.like and self.like[0] == gallery.name else None


def _from_link(link: dict[str, str], gallery: Gallery) -> Search:
    if "q" not in link and (by := link.get("by")):  # a search by the pair that the link names
        if by not in SPACES.values():
            return Search(problem=f"The link asks for a search by {by[:80]}, which does not exist.")
        own = pair.current()
        search = Search("" if by == SPACES["photo"] else own.caption[:MAX_CHARACTERS])
        return search if by == SPACES["text"] else replace(search, photo=own.photo, credit=own.credit)
    text, problems = link.get("q", ""), []
    search = Search(clean_caption(text[:MAX_CHARACTERS]), in_captions=link.get("in") == "captions")
    if len(text) > MAX_CHARACTERS:
        problems.append(f"The link's text was cut to {MAX_CHARACTERS} characters.")
    if link.get("in", "captions") != "captions":
        problems.append(f"The link asks to look in {link['in'][:80]}, so the photos are searched.")
    if "with" in link:
        problems.append("This search had a photo, which a link cannot hold. Add it again.")
    elif "like" in link:
        search = replace(search, like=(gallery.name, link["like"]))
    return replace(search, problem=" ".join(problems))


def _current(gallery: Gallery) -> Search:
    """The session's search, unless the user has come by a link to another one."""
    search = st.session_state.setdefault(_KEY, Search())
    link = {key: value for key in search.link if (value := url.asked(key))}
    if came_by_history() and not url.arrived():  # which may have led to a link that was seen before, or to none
        link = {key: st.query_params[key] for key in search.link if st.query_params.get(key)}
        known = [search, *st.session_state.get(_LEFT, [])]
        search = next((one for one in known if one.has_link(link)), None) or _from_link(link, gallery)
    elif link and not search.has_link(link):
        search = _from_link(link, gallery)
    if search.like and search.row(gallery) is None:
        problem = f"The gallery {gallery.name} has no photo {search.like[1][:80]} to search by."
        search = replace(search.before or Search(), problem=problem)
    st.session_state[_KEY] = search
    for key, value in search.link.items():
        url.show(key, value)
    return search


def _change(**changes: object) -> None:
    st.session_state[_KEY] = replace(st.session_state[_KEY], **{"problem": ""} | changes)


def ask(text: str) -> None:
    _change(text=clean_caption(text))


def _go_to(search: Search) -> None:
    """A step that the browser's Back undoes."""
    state = st.session_state
    state[_LEFT] = [state[_KEY], *state.get(_LEFT, [])][:REMEMBERED]
    state[_KEY], state[_NEW_VIEW] = search, True


def find_similar(gallery: Gallery, row: int) -> None:
    search: Search = st.session_state[_KEY]
    before = search.before if search.like else replace(search, problem="")
    _go_to(Search(like=(gallery.name, gallery.table["id"].iat[row]), before=before))


def _add_photo(photo: Image.Image, credit: str = "") -> None:
    _change(photo=photo, credit=credit, like=None, before=None)
    st.session_state["search-add"] = False  # closes the popover


def _take_upload(key: str) -> None:
    if (file := st.session_state[key]) is None:
        return
    st.session_state["search-uploads"] = st.session_state.get("search-uploads", 0) + 1  # a new key empties it
    try:
        _add_photo(load_photo(file.getvalue(), file.name))
    except EaanError as error:
        _change(problem=str(error))
        st.session_state["search-add"] = False


def _remove_photo() -> None:
    _change(photo=None, credit="", like=None, before=None)


def _photo_picker() -> None:
    adding = st.popover("Add a photo", icon=":material/add_photo_alternate:", key="search-add", on_change="rerun")
    if not adding.open:
        return
    key, own = f"search-upload-{st.session_state.get('search-uploads', 0)}", pair.current()
    adding.file_uploader("Upload one", key=key, on_change=_take_upload, args=(key,), max_upload_size=pair.MAX_MEGABYTES)
    with adding.container(horizontal=True, vertical_alignment="center"):
        _show_photo(jpeg_url(jpeg(fitted(own.photo, 240))), "offered-photo")
        st.button("Use the photo from Attention", on_click=_add_photo, args=(own.photo, own.credit))


def _show_photo(thumbnail: str, name: str) -> None:
    style = "height:4rem;max-width:10rem;object-fit:contain;border-radius:.4rem;display:block"
    st.html(f'<img class="{name}" alt="A photo" src="{thumbnail}" style="{style}">', width="content")


def _show_query_photo(search: Search, gallery: Gallery) -> None:
    if (row := search.row(gallery)) is not None:
        thumbnail, credit = files.thumbnail_url(gallery, row), gallery.table["credit"].iat[row]
    elif search.photo is not None:
        thumbnail, credit = jpeg_url(jpeg(fitted(search.photo, 240))), search.credit
    else:
        return
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        _show_photo(thumbnail, "query-photo")
        with st.container(gap="xxsmall"):
            st.markdown("Searching by this photo and your text." if search.text else "Searching by this photo.")
            if credit:
                small(f"Photo: {credit}")
        if search.before and (search.before.text or search.before.has_photo):
            st.button("Back to your search", on_click=_go_to, args=(search.before,), icon=":material/arrow_back:")
        st.button("Remove the photo", on_click=_remove_photo, icon=":material/close:")


def search_box(gallery: Gallery) -> Search:
    state, search = st.session_state, _current(gallery)
    if state.get(_BOX) != search.text:  # setting it at every rerun would wipe what is being typed
        state[_BOX] = search.text
    with st.container(horizontal=True):
        st.text_input(
            "Search for",
            search.text,  # for a box that the browser draws late: see `url.linked`
            key=_BOX,
            type="search",
            max_chars=MAX_CHARACTERS,
            on_change=lambda: ask(state[_BOX]),
            placeholder=f"{'Add words' if search.has_photo else 'Describe a photo'}, then press Enter",
            label_visibility="collapsed",
            persist_state="session",
        )
        _photo_picker()
    with st.container():  # always there, so that what follows keeps its place
        if search.problem:
            st.warning(literal(search.problem), icon=":material/warning:")
        _show_query_photo(search, gallery)
        if state.pop(_NEW_VIEW, False):
            open_new_view()
    return search


def look_in(search: Search) -> None:
    st.session_state["look-in"] = "Captions" if search.in_captions else "Photos"
    st.segmented_control(
        "Look in",
        ["Photos", "Captions"],
        key="look-in",
        required=True,
        on_change=lambda: _change(in_captions=st.session_state["look-in"] == "Captions"),
    )
