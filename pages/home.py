import streamlit as st

from eaan.figures.markup import macro, picture_html
from eaan.figures.panel import plain_picture
from eaan.ui.common import pair_view
from eaan.ui.common.card import run_card
from eaan.ui.common.navigation import PAGES, page_file
from eaan.ui.common.pair import choose_photo, show_credit
from eaan.ui.common.workarounds import follow_links_in_app
from eaan.ui.shell import enter

view = enter()
st.markdown(
    "**Evolutionary Adversarial Attention Networks** (Huang, Jolfaei and Bashir, 2021) let a caption attend to "
    "a photo, and the photo to the caption. Here you can look inside one, test its claims, and train your own."
)
picture, words = st.columns([1.3, 1], gap="medium")

with words.container(horizontal=True, vertical_alignment="bottom"):
    pair = choose_photo("Example", 190)
    st.page_link(page_file("attention"), label="**Try your own**", icon=":material/add_a_photo:")
if pair.caption:
    pair_view.show_pair(view.run, pair, picture, words, "home", tallest=380, linked=True)
else:
    picture.html(picture_html(plain_picture(pair.photo), 380))
    words.info("This photo has no caption yet. Type one on the Attention page.", icon=":material/edit:")
with picture:
    show_credit(pair)

run_card(view.run)

st.html(macro("page.html", "page_links")(list(PAGES.items())[1:]))
follow_links_in_app()
