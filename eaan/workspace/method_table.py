"""Every method that can be a row of results, and every experiment that groups rows, by its id.

An id is a stored key, so it never changes; a title may. A row's id is `METHOD`, or `METHOD:NAME` where one method
gives several rows, as finished runs and users' files do.
"""

from typing import Literal, NamedTuple

from eaan.model.variants import VARIANTS


class MethodEntry(NamedTuple):
    title: str  # with {} for the row's NAME, if it has one
    role: Literal["network", "baseline", "control"]  # a control is there to be compared with, and gets no verdict
    about: str = ""  # a baseline's file says more than a line could


class Experiment(NamedTuple):
    title: str
    rows: str = "{}"  # how it titles a row, from its method's title
    swept: str = ""  # in a sweep, the symbol of the setting


METHODS: dict[str, MethodEntry] = {
    **{name: MethodEntry(variant.title, "network", variant.about) for name, variant in VARIANTS.items()},
    "attention-off": MethodEntry(
        "VTA+WGAN, attention off", "network", "Its own weights, with uniform attention at test time."
    ),
    "social-paper-sigma": MethodEntry("VTA+WGAN (social), σ = 0.3", "network", "The prior at the paper's weight."),
    "social-free": MethodEntry(
        "VTA (social), free MLP", "network", "The trained MLP counts twenty times as much, and there is no prior."
    ),
    "social-free-paper-sigma": MethodEntry(
        "VTA+WGAN (social), free MLP, σ = 0.3", "network", "So the prior, at the paper's weight, has room to act."
    ),
    "tuned-alike": MethodEntry("VTA+WGAN, tuned alike", "network"),
    "default-on-a-sample": MethodEntry("Default, on a sample", "network"),
    "vta-wgan-on-a-sample": MethodEntry("VTA+WGAN, same sample", "network"),
    "default-without-doubt": MethodEntry(
        "Default, without its caption gate", "network", "The same weights, counting every caption."
    ),
    "hand-set-genes": MethodEntry("Hand-set genes", "network"),
    "critic-by-sgd": MethodEntry("The critic by SGD, as in equation 21", "network"),
    "learning-rate": MethodEntry("Learning rate {}", "network"),
    # The user's own
    "run": MethodEntry("{}", "network"),
    "fusion": MethodEntry("{}", "network"),
    "vectors": MethodEntry("{}", "baseline"),
    "other": MethodEntry("{}", "network"),  # of a stored file, which only its title describes
    # Our parts, added to the pretrained model one at a time
    "small-space": MethodEntry(
        "+ one small space", "network", "Both vectors are projected to the run's width, and added for the joint vector."
    ),
    "crowding": MethodEntry(
        "+ hubness correction", "network", "A photo that is near many texts counts for less in retrieval."
    ),
    "vocabulary": MethodEntry(
        "+ the vocabulary", "network", "Its words join the joint vector, and rival a phrase for each region."
    ),
    "centre-prior": MethodEntry("+ centre prior", "network", "Regions far from the photo's centre lose a little."),
    "alike-regions": MethodEntry(
        "+ regions that look alike", "network", "Regions share features by the other encoder."
    ),
    "learned-branch": MethodEntry(
        "+ the learned branch",
        "network",
        "The trained attention, fusion and head, and the gate on a caption that does not fit.",
    ),
    "adapter": MethodEntry("+ the adapter", "network", "What fine-tuning added to the pretrained model."),
    # Baselines
    "bimodal-ae": MethodEntry("Bimodal-AE", "baseline"),
    "m-dbm": MethodEntry("M-DBM", "baseline"),
    "corr-ae": MethodEntry("Corr-AE", "baseline"),
    "dcca": MethodEntry("DCCA", "baseline"),
    "dspn": MethodEntry("DSPN", "baseline"),
    "cmdn": MethodEntry("CMDN", "baseline"),
    "dccae": MethodEntry("DCCAE", "baseline"),
    "cross-modal-gan": MethodEntry("Cross-modal GAN", "baseline"),
    "region-word-alignment": MethodEntry("Region-word alignment", "baseline"),
    "caption-decoder": MethodEntry("Attending caption decoder", "baseline"),
    # Controls
    "linear-cca": MethodEntry("Linear CCA", "control"),
    "pretrained": MethodEntry(
        "{} alone",
        "control",
        "The pretrained model's own vectors: their cosine, both side by side for the probe, and its own regions.",
    ),
    "centre": MethodEntry("The photo's centre", "control", "It points at the middle, whatever the phrase."),
    "photo-features": MethodEntry("Photo features", "control", "The frozen photo encoder alone."),
    "text-features": MethodEntry("Text features", "control", "The frozen text encoder alone."),
    "concatenated": MethodEntry(
        "Concatenated features", "control", "Both frozen features side by side, with no training."
    ),
    "mean-parts": MethodEntry(
        "Mean region and mean word", "control", "The frozen features that the published fusion reads, with no training."
    ),
    "warm-start": MethodEntry(
        "Warm start alone", "control", "VTA+WGAN before its first step: whitening and CCA, the rest random."
    ),
    "untrained": MethodEntry("Untrained network", "control", "The same network with random weights and no warm start."),
    "social-start": MethodEntry(
        "The social recipe, untrained", "control", "What it fits in closed form, before its first step."
    ),
    "published-untrained": MethodEntry("The published network, untrained", "control", "Its first weights."),
}
FAMILIES = {  # of the survey
    "Joint": ("additive", "tensor", "bilinear", "keyless"),
    "Coordinated": ("dccae", "cross-modal-gan", "region-word-alignment"),
    "Encoder-decoder": ("caption-decoder",),
}
REFERENCES = ("pretrained", "social", "vta-wgan", "as-published", "tuned-alike", "concatenated")  # the first one there
VECTOR_SUFFIXES = (".npz", ".parquet")  # of a file that gives a row of the method "vectors"

EXPERIMENTS: dict[str, Experiment] = {
    "table4": Experiment("Table IV"),
    "table4-social": Experiment("Table IV, social recipe"),
    "table4-social-corrupted": Experiment("Table IV, social recipe, corrupted", "{}, corrupted"),
    "junk-tags": Experiment("With junk tags", "{}, with junk tags"),
    "table4-published": Experiment("Table IV, published recipe"),
    "published-inputs": Experiment("The published recipe and its inputs"),
    "table4-corrupted": Experiment("Table IV, corrupted", "{}, corrupted"),
    "table4-published-corrupted": Experiment("Table IV, published recipe, corrupted", "{}, corrupted"),
    "repairs": Experiment("Branches and repairs"),
    "baselines": Experiment("Baselines"),
    "controls": Experiment("Controls"),
    "siglip": Experiment("SigLIP 2"),
    "sweep-dim": Experiment("Sweep of d", swept="d"),
    "sweep-sigma": Experiment("Sweep of σ", swept="σ"),
    "sweep-l2": Experiment("Sweep of λ", swept="λ"),
    "tuning": Experiment("Tuning the published recipe"),
    "damage": Experiment("Against corruption, on validation data"),
    "doubt": Experiment("The default's caption gate, on validation data"),
    "survey": Experiment("The survey's families"),
    "named": Experiment("Methods"),
    "noise-10": Experiment("Noise of deviation 10"),
    "noise-50": Experiment("Noise of deviation 50"),
    "runs": Experiment("Runs"),
    "parts": Experiment("Our parts, one at a time"),
    "robustness": Experiment("Robustness"),
    "siglip-1": Experiment("SigLIP"),  # only 0.1.0 made it
}


def method_title(row_id: str) -> str:
    method, _, name = row_id.partition(":")
    title = METHODS[method].title
    if "{}" in title:
        return title.format(name)
    return f"{title} ({name})" if name else title


def row_title(experiment: str, row_id: str, x: float | None = None) -> str:
    if swept := EXPERIMENTS[experiment].swept:
        return f"{swept} = {x:g}"
    title = EXPERIMENTS[experiment].rows.format(method_title(row_id))
    families = [family for family, methods in FAMILIES.items() if row_id in methods and experiment == "survey"]
    return ": ".join([*families, title])
