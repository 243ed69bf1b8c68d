"""How a tower is run on this machine. Pages, jobs and the API all compute features through this."""

import os

import torch
from torch import Tensor

from eaan.device import best_device, device_lock, has_bfloat16
from eaan.encoders.base import Tower
from eaan.encoders.spec import EncoderSpec
from eaan.errors import EaanError


def precision(spec: EncoderSpec) -> torch.dtype:
    """bfloat16 where it is native. A sentence encoder's inputs are short, and gain more from batches."""
    asked = os.environ.get("EAAN_PRECISION", "")
    if asked not in ("", "float32"):
        raise EaanError(f"EAAN_PRECISION is {asked!r}. Set it to float32, or unset it.")
    is_sentence_encoder = spec.modality == "text" and spec.family in ("transformers", "glove")
    return torch.bfloat16 if has_bfloat16(best_device()) and not asked and not is_sentence_encoder else torch.float32


class Runtime:
    """A frozen tower on the best device. Inputs and outputs are on the CPU, and the outputs in float32."""

    def __init__(self, spec: EncoderSpec, tower: Tower) -> None:
        self.device, self.dtype = best_device(), precision(spec)
        self.tower = tower.eval().requires_grad_(False).to(self.dtype).to(self.device)
        self.bytes = sum(weight.nbytes for weight in tower.parameters())
        self.batch = 128
        if self.device.type == "cpu" and self.dtype == torch.bfloat16:
            self.batch = 1  # bfloat16 rounds differently in each size of batch, and a vector must not depend on that
        elif self.device.type == "cpu" and spec.modality == "photo":
            self.batch = 8  # which stays in the processor's cache

    @torch.no_grad()
    @device_lock()
    def __call__(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        pooled, tokens = [], []
        for batch in zip(*(tensor.split(self.batch) for tensor in inputs), strict=True):
            moved = [tensor.to(self.device) for tensor in batch]
            outputs = self.tower(*(tensor.to(self.dtype) if tensor.is_floating_point() else tensor for tensor in moved))
            pooled.append(outputs[0].cpu().float())
            tokens.append(outputs[1].cpu().float())
        return torch.cat(pooled), torch.cat(tokens)
