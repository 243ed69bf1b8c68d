"""A network in and out of its weights."""

import torch
from torch import Tensor, nn

from eaan.device import best_device, device_lock
from eaan.encoders.spec import Encoders
from eaan.model.eaan import EAAN
from eaan.model.ensemble import Ensemble
from eaan.model.network import Network
from eaan.model.own_fusion import OwnFusion
from eaan.model.pretrained import Pretrained
from eaan.model.settings import Settings

Weights = dict[str, Tensor]
_ANY_LENGTH = ("vocabulary", "pretrained.vocabulary", "projection.bank")


def inference_weights(network: Network) -> Weights:
    """What is stored, and so what is measured: the network alone, in float16. Indices stay whole."""
    # Moved, then cast: a copy from MPS that also casts can overwrite its source (pytorch/pytorch#189563).
    return {
        name: t.cpu().to(torch.float16 if t.is_floating_point() else t.dtype, copy=True).contiguous()
        for name, t in network.state_dict().items()
    }


def assign(module: nn.Module, weights: Weights) -> None:
    """Load weights in float32. A vocabulary, a bank of captions and adapters take their sizes from them."""
    for path, part in list(module.named_modules()):
        if isinstance(part, Pretrained):
            part.make_room({name.removeprefix(f"{path}."): tensor for name, tensor in weights.items()})
    for name in weights.keys() & _ANY_LENGTH:
        module.get_buffer(name).resize_(weights[name].shape)
    module.load_state_dict({name: t.float() if t.is_floating_point() else t for name, t in weights.items()})


def new_network(settings: Settings, encoders: Encoders) -> Network:
    if encoders.own and encoders.anchor:
        return Ensemble(Pretrained(encoders.anchor.photo.pooled_dim), EAAN(settings, encoders.own))
    if encoders.own:
        return EAAN(settings, encoders.own)
    return Pretrained(settings.dim)


def build_network(settings: Settings, encoders: Encoders, weights: Weights) -> Network:
    with torch.random.fork_rng(devices=[]):  # its first weights are drawn, and a run in training must not feel that
        network = new_network(settings, encoders)
    assign(network, weights)
    with device_lock():
        return network.eval().requires_grad_(False).to(best_device())


def check_own_fusion(settings: Settings, encoders: Encoders) -> None:
    """Try a user's class, so that its mistakes show before any photo is encoded."""
    if settings.fusion_file:
        with torch.random.fork_rng(devices=[]):
            fusion = new_network(settings, encoders).learned_part().fusion
            assert isinstance(fusion, OwnFusion)
            fusion.check()
