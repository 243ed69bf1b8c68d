"""The pages, and what takes the user to one or changes what they all show."""

from pathlib import Path

import streamlit as st

from eaan.home import APP_ROOT
from eaan.ui.common.text import literal
from eaan.workspace import registry

PAGES = {  # file name: title, icon and purpose
    "home": ("Home", "home", "One vector for a photo and its caption, and a look at how it is made."),
    "attention": ("Attention", "visibility", "See where the model looks in a photo and its caption."),
    "map": ("Map", "scatter_plot", "See a gallery as the model arranges it, and where your pair falls."),
    "search": ("Search", "search", "Find photos by a text, a photo, or both."),
    "findings": ("Findings", "fact_check", "The paper's claims and ours, and what the measurements say of each."),
    "ablations": ("Ablations", "table_chart", "See which parts of the method help, and which do not."),
    "robustness": ("Robustness", "grain", "Corrupt photos and captions, and see what survives."),
    "evolution": ("Evolution", "genetics", "Evolve the hyper-parameters, and watch it happen."),
    "train": ("Train", "model_training", "Fine-tune a run on your own photos, or train a variant from scratch."),
    "data": ("Data", "folder_open", "Bring your own photos and captions."),
    "workspace": (
        "Workspace",
        "inventory_2",
        "See what you have made and how much room it takes; rename or remove it.",
    ),
}


def page_file(name: str) -> str:
    return str(APP_ROOT / "pages" / f"{name}.py")


def use_button(label: str, key: str, folder: Path) -> None:
    """A button that makes a folder the sidebar's run or gallery. It works inside a fragment too."""
    kind: registry.Kind = "runs" if key == "run" else "galleries"
    name = registry.name_of(folder, kind)

    def use() -> None:
        st.session_state[key] = registry.remember(kind, folder)  # a study's best so far is in no list until now

    if st.session_state.get(key) != name:
        if st.button(label, type="primary", key=f"use-{key}", on_click=use):  # one key, while a study's best changes
            st.rerun()
    elif getattr(st.session_state["view"], key).folder.resolve() != folder.resolve():
        st.rerun()  # only a fragment has run since the click
    else:
        st.badge(literal(f"Every page now uses the {key} {name}"), icon=":material/check:", color="green")
