"""The photo and caption that pages show. They live in the session, and follow the user across pages.

A link is read once, when its session starts. From then on the session writes the link, and never the other way
round, so Back and Forward change the page and leave the pair alone.
"""

from dataclasses import dataclass, field

import streamlit as st

from eaan.data.captions import clean_caption
from eaan.data.photos import load_photo
from eaan.errors import EaanError
from eaan.explore.examples import Pair, example_pair, examples
from eaan.explore.gallery import BUILT_IN, Gallery, list_galleries
from eaan.ui.common import files, url
from eaan.ui.common.navigation import page_file
from eaan.ui.common.text import show_error, small
from eaan.ui.common.workarounds import compact_uploader

UPLOAD, EARLIER, OPENED, SCORED = "your-photo", "your-earlier-photo", "from-the-gallery", "from-the-results"
MAX_MEGABYTES = 200


@dataclass
class _Pairs:
    """Each photo has a caption of its own, so typing for one cannot overwrite another's."""

    chosen: str
    held: dict[str, Pair] = field(default_factory=dict)  # all but the examples, as they came
    typed: dict[str, str] = field(default_factory=dict)  # the user's captions, by the photo's name
    starred: str = ""  # the user's own pair, which looking at another does not replace
    opened: str = ""  # that gallery's name and the photo's id, as a link holds them
    uploads: int = 0
    refusal: EaanError | None = None  # of an upload or a caption

    def choose(self, name: str) -> None:
        self.chosen = name
        url.withdraw("example")

    def __getitem__(self, name: str) -> Pair:
        pair = self.as_it_came(name)
        return pair.captioned(self.typed[name]) if name in self.typed else pair

    def as_it_came(self, name: str) -> Pair:
        return self.held.get(name) or example_pair(name)

    def hold(self, name: str, pair: Pair) -> None:
        """Choose a new photo. If the user's own pair had its place, that pair stays as their earlier photo."""
        if name == self.starred or (name == UPLOAD and name in self.held):
            self.held[EARLIER], self.starred = self[name], EARLIER
            self.typed.pop(EARLIER, None)
        self.held[name] = pair
        self.typed.pop(name, None)
        self.choose(name)


def title_of(name: str) -> str:
    return name.replace("-", " ").capitalize()


def _pairs() -> _Pairs:
    if "pairs" not in st.session_state:
        pairs = st.session_state["pairs"] = _Pairs(next(iter(examples())))
        try:
            _follow_link(pairs)
        except EaanError as error:
            url.refuse("example", f"{error} An example is shown instead.")
    return st.session_state["pairs"]


def _follow_link(pairs: _Pairs) -> None:
    if linked := url.asked("photo"):
        name, _, photo = linked.partition("/")
        gallery = files.gallery(folder) if (folder := list_galleries().get(name)) else None
        if gallery is None or (row := gallery.row_of(photo)) is None:
            raise EaanError(f"No gallery here has the link's photo, {linked[:80]}.")
        _open(pairs, gallery, row)
    elif linked := url.asked("example"):
        name = linked.lower().replace(" ", "-")
        if name in (UPLOAD, EARLIER):
            raise EaanError("An uploaded photo is not kept after a reload, and is in no link: upload it again.")
        if name == SCORED:
            raise EaanError("A photo from the results is not kept after a reload: open it again from Ablations.")
        if name not in examples():
            raise EaanError(f"There is no example named {linked[:80]}.")
        pairs.chosen = name


def keep_in_link() -> None:
    """Name the chosen photo in the address bar. The shell calls this on every page."""
    pairs = _pairs()
    unnamed = pairs.chosen in (OPENED, next(iter(examples())))
    url.show("example", "" if unnamed else title_of(pairs.chosen))
    url.show("photo", pairs.opened if pairs.chosen == OPENED else "")


def current() -> Pair:
    pairs = _pairs()
    return pairs[pairs.chosen]


def own_pair() -> Pair:
    """What the Map's star and the report show: the user's upload or else their caption, if they have given one."""
    pairs = _pairs()
    return pairs[pairs.starred or pairs.chosen]


def is_in_link() -> bool:
    """Whether the link gives the current pair whole. It never holds an upload or a typed caption."""
    pairs = _pairs()
    return pairs.chosen not in (UPLOAD, EARLIER, SCORED, *pairs.typed)


def _open(pairs: _Pairs, gallery: Gallery, row: int, caption: str = "") -> None:
    record = gallery.table.iloc[row]
    photo, caption = load_photo(gallery.path(row)), clean_caption(caption or record["caption"])
    pairs.hold(OPENED, Pair(photo, caption, record["credit"], model_labelled=gallery.name == BUILT_IN))
    pairs.opened = f"{gallery.name}/{record['id']}"


def open_in_attention(gallery: Gallery, row: int, caption: str = "") -> None:
    """Go to Attention with a gallery's photo, caption and credit. The user's own stay in the list of photos."""
    _open(_pairs(), gallery, row, caption)
    st.switch_page(page_file("attention"), query_params={"show": "Phrases"})


def open_scored(pair: Pair) -> None:
    """Go to Attention with a test photo, and the words that it was asked about."""
    _pairs().hold(SCORED, pair)
    st.switch_page(page_file("attention"), query_params={"show": "Phrases"})


def _take_upload(key: str) -> None:
    pairs, file = _pairs(), st.session_state[key]
    if file is None:
        return
    pairs.uploads += 1  # a new key empties the uploader
    try:
        photo = load_photo(file.getvalue(), file.name)
    except EaanError as error:
        pairs.refusal = error
        return
    # Before the first upload, words typed over an example's are taken to be for the photo that now arrives.
    typed_first = UPLOAD not in pairs.held and pairs.chosen in examples()
    pairs.hold(UPLOAD, Pair(photo, pairs.typed.get(pairs.chosen, "") if typed_first else ""))
    pairs.starred = UPLOAD


def _take_choice(starring: bool) -> None:
    pairs = _pairs()
    pairs.choose(st.session_state["chosen-photo"])
    if starring and pairs.starred:
        pairs.starred = pairs.chosen


def _take_caption(name: str) -> None:
    pairs = _pairs()
    try:
        caption = clean_caption(st.session_state["caption"])
    except EaanError as error:
        pairs.refusal = error
        return
    pairs.typed[name] = caption
    if caption == pairs.as_it_came(name).caption:
        _restore_caption(name)
    elif name in (UPLOAD, EARLIER) or UPLOAD not in pairs.held:
        pairs.starred = name


def _restore_caption(name: str) -> None:
    pairs = _pairs()
    pairs.typed.pop(name, None)
    if pairs.starred == name and UPLOAD not in pairs.held:
        pairs.starred = ""


def _name_shown(starring: bool) -> str:
    pairs = _pairs()
    return pairs.starred if starring and pairs.starred else pairs.chosen


def choose_photo(label: str, width: int = 200, starring: bool = False) -> Pair:
    """A list of the user's own photos, those opened from a gallery and from results, and the examples."""
    pairs = _pairs()
    names = [*(name for name in (UPLOAD, EARLIER, OPENED, SCORED) if name in pairs.held), *examples()]
    st.session_state["chosen-photo"] = _name_shown(starring)
    st.selectbox(
        label,
        names,
        format_func=title_of,
        key="chosen-photo",
        on_change=_take_choice,
        args=(starring,),
        persist_state="session",
        width=width,
    )
    return pairs[_name_shown(starring)]


def pair_bar(starring: bool = False) -> Pair:
    """Choose or upload a photo, and type a caption, which may be empty. `starring` shows and sets `own_pair`."""
    pairs, name = _pairs(), _name_shown(starring)
    key = f"upload-{pairs.uploads}"
    compact_uploader()
    with st.container(horizontal=True, vertical_alignment="bottom", key="pair-bar"):
        st.file_uploader(
            "Your own photo", key=key, on_change=_take_upload, args=(key,), max_upload_size=MAX_MEGABYTES, width=120
        )
        pair = choose_photo("Or an example", starring=starring)
        if st.session_state.get("caption") != pair.caption:  # at every rerun, it would wipe what is being typed
            st.session_state["caption"] = pair.caption
        st.text_input(
            "Caption",
            pair.caption,  # for a box that the browser draws late: see `url.linked`
            key="caption",
            on_change=_take_caption,
            args=(name,),
            placeholder="Describe the photo, then press Enter",
            persist_state="session",
        )
        if name in pairs.typed and name not in (UPLOAD, EARLIER):
            about = "Go back to the caption that came with this photo."
            st.button("Reset", on_click=_restore_caption, args=(name,), help=about, icon=":material/undo:")
    with st.container():  # always there, so that a message does not move what follows to another place
        if pairs.refusal:
            show_error(pairs.refusal)
            pairs.refusal = None
    return pair


def has_caption(pair: Pair) -> bool:
    if not pair.caption:
        st.info("The caption is empty. Type a few words about the photo, then press Enter.", icon=":material/edit:")
        st.image(pair.photo, width=420, output_format="JPEG", alt="Your photo")
    return bool(pair.caption)


def show_credit(pair: Pair) -> None:
    if pair.credit_line:
        small(pair.credit_line)
