"""What the names and measures in results mean, and the known limits of some rows."""

import re
from collections.abc import Iterable, Sequence

from eaan.model.variants import PUBLISHED_NOTE
from eaan.workspace.measure_table import measure_of
from eaan.workspace.method_table import METHODS
from eaan.workspace.results import Row

TERMS = {
    "SM": "the paper's simple model, which averages regions and words in place of attending to them",
    "VTA": "visual-textual attention: the caption weighs the photo's regions, and the photo the caption's words",
    "VTA+GAN": "a discriminator pushes the joint vectors towards a prior distribution",
    "WGAN": "a Wasserstein critic pushes the joint vectors towards a prior distribution",
    "AAN": "the adversarial attention network, which the paper builds on",
    "as published": "the paper's equations as printed; other rows have our repairs",
    "social": "our recipe for captions and noisy tags alike, in which a text counts as far as its photo bears it out",
    "SigLIP 2": "a photo encoder and a text encoder that were pretrained together",
    "Concatenated features": "the frozen encoders' vectors side by side, with no training",
    "Cross-modal GAN": "two encoders whose codes a discriminator must fail to tell apart",
    "CCA": "canonical correlation analysis, a linear map to what photos and captions share",
    "Bimodal-AE": "an autoencoder with one code for photo and caption",
    "M-DBM": "a multimodal deep Boltzmann machine",
    "Corr-AE": "two autoencoders whose codes are pulled together",
    "DCCA": "deep canonical correlation analysis",
    "DSPN": "a deep structure-preserving embedding, trained by ranking",
    "DCCAE": "deep canonically correlated autoencoders",
    "CMDN": "cross-media multiple deep networks",
}
BASELINE_LIMIT = "The baselines are our reimplementations."
_DIRECTIONS = {"higher": "Higher is better.", "lower": "Lower is better.", "neither": "Neither way is better."}


def measure_meaning(measure: str) -> str:
    known = measure_of(measure)
    return f"{known.title}: {known.meaning}. {_DIRECTIONS[known.better]}"


def terms_in(names: Iterable[str]) -> str:
    """The meaning of each term that these names use. Runs spell VTA+GAN as vta-gan."""
    text = " ".join(names)
    used = [term for term in TERMS if re.search(rf"\b{re.sub('[ +]', '[ +-]', term)}\b", text, re.IGNORECASE)]
    return " ".join(f"{term}: {TERMS[term]}." for term in used)


def limits_of(rows: Sequence[Row]) -> list[str]:
    """What a reader must know before drawing a conclusion from these rows."""
    limits = list(dict.fromkeys(limit for row in rows for limit in row.limits))
    if any(PUBLISHED_NOTE in row.about for row in rows):
        limits.append(PUBLISHED_NOTE)
    if baselines := [row for row in rows if row.experiment == "baselines" and METHODS[row.method].role == "baseline"]:
        limits.append(BASELINE_LIMIT)
        if all(len(row.seeds) == 1 for row in baselines):
            limits.append("Each has one seed.")
    return limits
