import streamlit as st

from eaan.figures.evidence import finding_html
from eaan.figures.findings import HOW_TO_READ, WHOSE_TITLES, built_in_findings, tally
from eaan.model.variants import VARIANTS
from eaan.ui.common import evidence, files
from eaan.ui.common.navigation import PAGES, page_file
from eaan.ui.common.text import small
from eaan.ui.shell import enter
from eaan.workspace.results import Results

BADGES = {"supported": "green", "unclear": "gray", "refuted": "red"}

enter()
found = built_in_findings(lambda file: files.fresh(Results.read, file))
counts = " ".join(f":{BADGES[verdict]}-badge[{count} {verdict}]" for verdict, count in tally(found).items())
st.markdown(f"**{len(found)} claims, each tested on the built-in results:** {counts}")
small(HOW_TO_READ)

for whose in dict.fromkeys(one.whose for one in found):
    st.subheader(WHOSE_TITLES[whose], anchor=False)
    cards = st.grid(2, min_column_width=340, border=True)
    for one in (one for one in found if one.whose == whose):
        with cards.container(gap="xsmall"):
            st.html(finding_html(one))
            page, query = one.link
            label = f"See it in {PAGES[page][0]}"
            st.page_link(page_file(page), label=label, icon=":material/arrow_forward:", query_params=query)

evidence.show_network(list(VARIANTS), "sm")
