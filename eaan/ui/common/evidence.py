"""Tables, charts and choices that the Evidence pages share."""

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from eaan.figures import ablations, diagram, glossary
from eaan.figures.evidence import network_html
from eaan.figures.markup import macro
from eaan.model.variants import PUBLISHED_NOTE, VARIANTS
from eaan.ui.common import files, url
from eaan.ui.common.text import small
from eaan.workspace.results import Results, Row


def show_table(table: pd.DataFrame) -> None:
    st.dataframe(table, hide_index=True, height="content" if len(table) < 25 else 500)


def show_small_table(table: pd.DataFrame) -> None:
    """A few rows of text, which need no sorting. Streamlit's grid would be the slowest thing on the page."""
    st.html(macro("page.html", "table")(table))


def show_chart(figure: go.Figure, key: str) -> None:
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def show_network(variants: list[str], first: str) -> None:
    st.subheader("What each variant switches off", anchor=False)
    titles = {VARIANTS[name].title: name for name in variants}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = url.linked("variant", list(titles), VARIANTS[first].title)
        title = st.selectbox("Variant", list(titles), key=key, width=280)
        small(f"{VARIANTS[titles[title]].about} {glossary.terms_in([title])}")
    st.html(network_html(titles[title]))
    small(diagram.NOTE)


def show_source(results: Results, dataset: str, rows: list[Row]) -> None:
    """The names, limits, dataset, size, seeds and command behind a figure."""
    small(ablations.source_note(results, dataset, rows))
    if (methods := st.expander("Methods, seeds and commands", key="methods", on_change="rerun")).open:
        with methods:
            for row in {(row.name, row.about): row for row in rows}.values():
                seeds = f" Seeds: {', '.join(map(str, row.seeds))}." if row.seeds else ""
                small(f"{row.name}: {row.about.replace(PUBLISHED_NOTE, '')}{seeds}")
            st.code("\n".join(dict.fromkeys(made.command for made in results.made_by)), "bash", wrap_lines=True)


def choose_results(place: DeltaGenerator, key: str, *kinds: str) -> Results | None:
    if not (known := files.results(*kinds)):
        st.info("No results were found, not even the built-in ones. Install EAAN Explorer again.")
        return None
    return known[place.selectbox("Results", list(known), key=url.linked(key, list(known)), width=190)]


def choose_measure(place: DeltaGenerator, rows: list[Row]) -> tuple[str, str]:
    """A dataset and a measure that these rows have. The measure is in the URL."""
    choices = {ablations.choice_label(*choice): choice for choice in ablations.choices(rows)}
    return choices.get(place.selectbox("Metric", list(choices), key=url.linked("measure", list(choices))), ("", ""))
