"""What is the anchor's and what is ours: a run's own weights, with our parts switched on one at a time."""

from collections.abc import Iterator
from dataclasses import replace

from eaan.experiments.methods import Method, of_network
from eaan.model.network import Network
from eaan.model.pretrained import ALONE_SMOOTHING
from eaan.model.settings import ENSEMBLE_WEIGHTS
from eaan.workspace.runs import Run

PARTS = {  # by the id of its row, the ensemble weights that a part switches on
    "small-space": (),
    "crowding": ("hubness_weight",),
    "vocabulary": ("concept_weight", "rival_weight"),
    "centre-prior": ("centre_prior",),
    "alike-regions": ("affinity_weight", "anchor_smoothing"),
    "learned-branch": (*(name for name in ENSEMBLE_WEIGHTS if name.startswith("learned_")), "caption_gate"),
}


def with_weights(run: Run, **weights: float) -> Method:
    """The run with other ensemble weights."""
    return of_network(_reweighted(run, weights), run.config.encoders)


def _reweighted(run: Run, weights: dict[str, float]) -> Network:
    config = run.config.model_copy(update={"settings": run.config.settings.changed(**weights)})
    return replace(run, config=config).network()


def one_at_a_time(run: Run) -> Iterator[tuple[str, Method]]:
    for count, part in enumerate(PARTS, 1):
        later = [name for names in list(PARTS.values())[count:] for name in names]
        network = _reweighted(run, {name: ALONE_SMOOTHING if name == "anchor_smoothing" else 0 for name in later})
        del network.pretrained_part().adapters[:]
        yield part, of_network(network, run.config.encoders)
    if run.network().pretrained_part().adapters:
        yield "adapter", with_weights(run)
