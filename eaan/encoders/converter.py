"""The process that converts encoders: `python -m eaan.encoders.converter SPEC FOLDER...`.

Each gets the coarsest arithmetic in which its pooled vectors and its regions stay close to PyTorch's in float32.
"""

import math
import sys
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.data.photos import load_photo
from eaan.encoders.base import Encoded, Tower
from eaan.encoders.building import build_encoder, build_tower
from eaan.encoders.conversions import MODEL, POOLING, RECORD, Conversion, stored_conversion
from eaan.encoders.photo import PhotoEncoder
from eaan.encoders.runtime import (
    Arithmetic,
    Batch,
    Runtime,
    cpu_batch,
    fastest_precision,
    in_openvino,
    is_sentence_encoder,
    save_compiled,
)
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec
from eaan.encoders.text import TransformerEncoder
from eaan.files import locked
from eaan.home import ASSETS

LEAST_POOLED, LEAST_TOKENS = 0.995, 0.985  # cosines with float32: the least of the pooled vectors, the tokens' mean
LARGE_TABLE = 10_000_000  # numbers
TABLE_GROUP = 64  # numbers in one of its rows that share a scale
TRIAL_PHOTOS = ("horse-snowy-mountains.webp", "espresso.webp", "bridge-at-night.webp")
TRIAL_TEXTS = (["a dog", "Two people walk along a beach at sunset, near a red boat."], ["夜の橋", "nikon d850", "x"])


def _trial(encoder: PhotoEncoder | TransformerEncoder) -> list[Encoded]:
    """The batches of text differ in size and length, which a traced graph might have taken for fixed."""
    if isinstance(encoder, TransformerEncoder):
        return [encoder(texts) for texts in TRIAL_TEXTS]
    return [encoder([encoder.prepare(load_photo(ASSETS / "gallery" / "images" / name)) for name in TRIAL_PHOTOS])]


def _is_close(found: Encoded, expected: Encoded) -> bool:
    pooled = F.cosine_similarity(found.pooled, expected.pooled).min()
    tokens = F.cosine_similarity(found.tokens[found.mask], expected.tokens[expected.mask]).mean()
    return bool(pooled >= LEAST_POOLED and (tokens >= LEAST_TOKENS or not expected.tokens.numel()))


def _candidates(spec: EncoderSpec, tower: Tower) -> list[Arithmetic]:
    """8-bit arithmetic is for linear layers, so a CNN would gain nothing."""
    if is_sentence_encoder(spec):
        return ["float32"]
    linear, convolutional = (
        sum(layer.weight.numel() for layer in tower.modules() if isinstance(layer, kind))
        for kind in (nn.Linear, nn.Conv2d)
    )
    return ["int8", fastest_precision()] if linear > convolutional else [fastest_precision()]


class _Int8Table(nn.Module):
    """A table of tokens in 8 bits, rounded a few rows at a time, so that the whole is never copied."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        chunks = table.weight.unflatten(1, (-1, math.gcd(table.embedding_dim, TABLE_GROUP))).split(4096)
        scales = [rows.abs().amax(2, keepdim=True).clamp(min=1e-12) / 127 for rows in chunks]
        rounded = [(rows / scale).round().to(torch.int8) for rows, scale in zip(chunks, scales, strict=True)]
        self.rows, self.scales = torch.cat(rounded).flatten(1), torch.cat(scales).flatten(1)

    def forward(self, ids: Tensor) -> Tensor:
        groups = F.embedding(ids, self.rows).float().unflatten(-1, (self.scales.shape[1], -1))
        return (groups * F.embedding(ids, self.scales)[..., None]).flatten(-2)


def _shrink_tables(tower: Tower) -> None:
    for name, layer in list(tower.named_modules()):
        if type(layer) is nn.Embedding and layer.weight.numel() > LARGE_TABLE:
            tower.set_submodule(name, _Int8Table(layer))


def _graph(spec: EncoderSpec, tower: Tower, example: Batch, arithmetic: Arithmetic) -> Any:
    from openvino import convert_model

    if is_sentence_encoder(spec) or (spec.text and spec.family == "clip"):  # these are not padded to one length
        return convert_model(tower, example_input=example, input=[[-1, -1]] * len(example))
    count = 1 if cpu_batch(arithmetic, spec) == 1 else -1
    return convert_model(tower, example_input=example, input=[[count, *tensor.shape[1:]] for tensor in example])


def _save(spec: EncoderSpec, graph: Any, arithmetic: Arithmetic, folder: Path) -> None:
    from openvino import Model  # here, since it must wait for the environment that `runtime` sets

    from eaan.encoders.quantisation import quantise

    if arithmetic == "int8":
        quantise(graph)
    save_compiled(graph, folder / MODEL, arithmetic)
    if spec.tokens == "aligned":
        pooled = graph.get_results()[0].input_value(0)
        save_compiled(Model([pooled, pooled], graph.get_parameters()), folder / POOLING, arithmetic)


def convert(spec: EncoderSpec, tower: Tower, folder: Path) -> Conversion:
    calls: list[Batch] = []

    def recorded(batches: list[Batch]) -> list[tuple[Tensor, Tensor]]:
        calls.extend(batches)
        return [tower(*batch) for batch in batches]

    expected = _trial(build_encoder(spec, location_of(spec), Runtime(recorded, 1 if spec.photo else 8, 0)))
    if not is_sentence_encoder(spec):
        _shrink_tables(tower)
    for arithmetic in _candidates(spec, tower):
        _save(spec, _graph(spec, tower, calls[0], arithmetic), arithmetic, folder)
        found = _trial(build_encoder(spec, location_of(spec), in_openvino(spec, folder / MODEL, arithmetic)))
        if all(map(_is_close, found, expected)):
            return Conversion(arithmetic=arithmetic)
    return Conversion(why_not="converted, its features differ too much")


@torch.no_grad()
def main(arguments: list[str]) -> None:
    for description, folder in zip(arguments[::2], map(Path, arguments[1::2]), strict=True):
        spec = EncoderSpec.model_validate_json(description)
        with locked(folder, wait=True):
            if stored_conversion(folder):  # another process was first
                continue
            tower = build_tower(spec, location_of(spec))
            try:
                conversion = convert(spec, tower, folder)
            except (OSError, MemoryError):
                raise  # it may go better another time
            except Exception as error:  # tracing and converting can fail in any way; OpenVINO names the cause last
                conversion = Conversion(why_not=str(error).strip().rpartition("\n")[2].lstrip("- "))
            if not conversion.arithmetic:
                for name in (MODEL, POOLING):
                    (folder / name).unlink(missing_ok=True)
            conversion.write(folder / RECORD)


if __name__ == "__main__":
    main(sys.argv[1:])
