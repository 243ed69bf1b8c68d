"""What is the anchor's and what is ours: a run's own weights, with our parts switched on one at a time."""

from collections.abc import Iterator

import torch

from eaan.experiments.methods import ALONE_SMOOTHING, Method, of_network
from eaan.model.anchored import AnchoredNetwork
from eaan.workspace.runs import Run

PARTS = {  # by the id of its row, the gains of the anchor's Mix that a part switches on
    "small-space": (),
    "crowding": ("crowding",),
    "vocabulary": ("concepts", "rivals"),
    "centre-prior": ("centre",),
    "alike-regions": ("likeness", "smoothing"),
    "learned-branch": (
        "learned_logits",
        "learned_presence",
        "learned_alone",
        "learned_joint",
        "learned_match",
        "doubt",
    ),
}


def with_mix(run: Run, **gains: float) -> Method:
    network = run.network()
    assert isinstance(network, AnchoredNetwork)
    network.anchor.gains.copy_(torch.tensor(network.anchor.mix._replace(**gains)))
    return of_network(network, run.config.encoders)


def one_at_a_time(run: Run) -> Iterator[tuple[str, Method]]:
    for count, part in enumerate(PARTS, 1):
        later = [gain for gains in list(PARTS.values())[count:] for gain in gains]
        yield part, with_mix(run, **{gain: ALONE_SMOOTHING if gain == "smoothing" else 0 for gain in later})
