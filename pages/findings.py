import streamlit as st

from eaan.figures.findings import HOW_TO_READ, tally, untested
from eaan.model.variants import VARIANTS
from eaan.ui.common import evidence, url
from eaan.ui.common.text import literal, small
from eaan.ui.common.workarounds import follow_links_in_app
from eaan.ui.findings import tested
from eaan.ui.shell import enter
from eaan.workspace.registry import built_in
from eaan.workspace.results import list_results

BADGES = {"supported": "green", "unclear": "gray", "refuted": "red"}
BUILT_IN = "The built-in results"

enter()
shipped = built_in("results")
own = {name: folder for name, folder in list_results().items() if name not in shipped}
top, names = st.container(horizontal=True, vertical_alignment="bottom"), [BUILT_IN, *own]
key = url.linked("evidence", names)
chosen = top.selectbox("Tested on", names, key=key, width=230) if own else BUILT_IN
found, sections = tested({chosen: own[chosen]}, {}) if chosen in own else tested(shipped, built_in("studies"))
counts = " ".join(f":{BADGES[verdict]}-badge[{count} {verdict}]" for verdict, count in tally(found).items())
top.markdown(f"**A verdict for each claim and dataset:** {counts}" if found else "These results test no claim.")

for section in sections:
    st.subheader(section.title, anchor=False)
    st.html(section.overview)
    if section is sections[0]:
        small(HOW_TO_READ)
    st.html(section.claims)
follow_links_in_app()

if chosen in own and (others := untested(found)):
    with st.expander(f"{len(others)} claims have no verdict, since these results lack their rows", not found):
        st.markdown("\n".join(f"- {literal(claim)}" for claim in others))
        small("On Ablations and Robustness, “Run this on your own data” makes them.")
evidence.show_network(list(VARIANTS), "sm")
