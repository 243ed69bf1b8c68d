"""Starting a study: the one-click live one, or one's own."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd
import streamlit as st

from eaan.errors import EaanError
from eaan.figures.setting_words import words_for
from eaan.model.settings import Settings
from eaan.model.variants import variant_settings
from eaan.ui.common import backbones, jobs, starting
from eaan.ui.common.text import errors_shown
from eaan.workspace import registry
from eaan.workspace.jobs import find_job
from eaan.workspace.search_space import PAPER_GENES, Gene, gene_set, parse_gene

# Half of the built-in gallery's 198 photos outside the test split train, and the other half are scored.
# With the warm start every individual would begin at linear CCA's level, and there would be little to climb.
LIVE = "built-in --population=10 --generations=6 --steps=20 --fitness=spare-recall".split()
LIVE += ["--variant=vta-wgan"]  # whose cold start leaves evolution the most to gain in so few steps
LIVE += [f"--set={change}" for change in ("max_photos=98", "batch=32", "corrupted_share=0", "warm_start=false")]
GENE_SETS = {"default": "The paper's and training's", "paper": "The paper's five", "wide": "With the recipe's switches"}
FITNESS = {
    "map": "Classification mAP",
    "few-label-map": "Classification mAP with few labels",
    "noisy-map": "Classification mAP under noise",
    "recall": "Retrieval, first-caption hits",
    "match": "Matching accuracy",
}


def _start(folder: Path, arguments: list[str], data: Sequence[Path] = ()) -> None:
    jobs.start("evolve", folder, ["evolve", f"--out={folder}", *arguments], data)
    st.session_state["study"] = registry.name_of(folder, "studies")


def start_live() -> None:
    """A second click finds the first one's job still running, and starts no other."""
    with errors_shown():
        folders = (registry.folder_for("studies", f"live-{number}") for number in count(1))
        _start(next(one for one in folders if jobs.is_running(one) or not (one.exists() or find_job(one))), LIVE)


def start_form() -> None:
    with st.container(horizontal=True):
        variant = starting.choose_variant()
        chosen_set = st.selectbox("Genes", list(GENE_SETS), format_func=GENE_SETS.__getitem__, key="gene-set")
    settings = variant_settings(variant)
    with st.form("evolve", border=False), errors_shown():
        with st.container(horizontal=True):
            data, name = starting.choose_data(), st.text_input("Name", "my-study")
        changes = backbones.choose(settings)
        with st.container(horizontal=True):
            chosen = {
                "variant": variant,
                "population": st.number_input("Population", 2, 200, 8),
                "generations": st.number_input("Generations", 1, 200, 6),
                "steps": st.number_input("Steps for each", 10, 100_000, 100, 10),
            }
            fitness = st.selectbox("Fitness", list(FITNESS), None, FITNESS.__getitem__, placeholder="By the data")
        edited = _edit_genes(gene_set(chosen_set, settings), f"genes-{variant}-{chosen_set}")
        about = "Random search trains as many genomes, and then both winners are retrained on fresh seeds."
        compare = st.checkbox("Compare with random search and the unchanged settings (twice the time)", help=about)
        if st.form_submit_button("Start", type="primary"):
            from eaan.experiments.evolution import plan_study  # here, since it brings torch along

            folder, genes = starting.new_folder("studies", name), genes_in(edited)
            backbones.check(changes)
            settings = settings.changed(**changes)
            plan_study(starting.read_trainable(data, settings), settings, variant, genes, fitness=fitness)
            options = [f"--{key}={value}" for key, value in (chosen | {"fitness": fitness}).items() if value]
            options += ["--genes=paper", *(f"--gene={name}={genes.get(name, 'off')}" for name in PAPER_GENES | genes)]
            options += [f"--set={setting}={value}" for setting, value in changes.items()]
            if compare:
                options.append("--compare")
            _start(folder, [*options, "--", *map(str, data)], data)


def _edit_genes(genes: dict[str, Gene], key: str) -> pd.DataFrame:
    rows = [{"setting": name, "values": str(gene), "about": words_for(name).about} for name, gene in genes.items()]
    columns = {
        "setting": st.column_config.SelectboxColumn("Setting", options=list(Settings.model_fields)),
        "values": st.column_config.TextColumn("Values"),
        "about": st.column_config.TextColumn("What it is", disabled=True, width="large"),
    }
    edited = st.data_editor(
        pd.DataFrame(rows), num_rows="dynamic", hide_index=True, height="content", column_config=columns, key=key
    )
    st.caption("Values are `low:high:step`, or `low:high:step:log` in powers of ten, or choices such as `true,false`.")
    return edited


def genes_in(table: pd.DataFrame) -> dict[str, Gene]:
    genes = {}
    for name, text in table[["setting", "values"]].dropna(how="all").itertuples(index=False):
        if pd.isna(name) or pd.isna(text):
            raise EaanError("Each gene needs a setting and its values.")
        if name in genes:
            raise EaanError(f"The gene {name} is listed twice.")
        genes[name] = parse_gene(name, text)
    return genes
