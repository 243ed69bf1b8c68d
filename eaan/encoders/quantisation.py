"""A photo transformer's linear layers in 8-bit integers, with one scale for each token, found as the model runs.

One scale for a whole tensor, as runtimes have it, ruins SigLIP 2: a few of its tokens are a thousand times the others.
Channels are centred and evened out first, as in SmoothQuant (Xiao et al. 2023), by what a few photos show.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from openvino import Core, Model
from openvino import opset13 as op
from openvino.passes import ConstantFolding, Manager

LEAST_AMPLITUDE = 0.6  # of the mean, since another photo may use a channel that these leave idle
LEAST_LEVELS = 16  # on either side of zero


class _Range(NamedTuple):
    """Of a layer's input."""

    centre: np.ndarray  # (channels,)
    divisor: np.ndarray  # (channels,)
    negative: float  # the share of a token's range that lies below the centre


def quantise_by_token(model: Any, examples: Sequence[np.ndarray]) -> Any:
    """Rewrite an OpenVINO graph in place. A layer that sees one token a photo takes no time, and stays as it is."""
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(model)
    readers = defaultdict(list)  # query, key and value share their input, and so its rounding
    for node in filter(_is_linear_over_tokens, model.get_ordered_ops()):
        readers[node.input_value(0)].append(node)

    probe = Model(list(readers), model.get_parameters()).clone()
    inputs_of = Core().compile_model(probe, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    by_photo = [[_range_of(tokens) for tokens in inputs_of([pixels]).to_tuple()] for pixels in examples]
    for (tokens, layers), ranges in zip(readers.items(), zip(*by_photo, strict=True), strict=True):
        centres, divisors, negatives = zip(*ranges, strict=True)
        _replace(tokens, layers, _Range(np.mean(centres, 0), np.max(divisors, 0), float(np.mean(negatives))))
    return model


def _is_linear_over_tokens(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
        return False
    tokens, weight = node.input_values()
    is_matrix = weight.get_node().get_type_name() == "Constant" and len(weight.shape) == 2
    return is_matrix and tokens.partial_shape.is_static and np.prod(list(tokens.shape)[:-1]) > 1


def _range_of(tokens: np.ndarray) -> _Range:
    rows = tokens.reshape(-1, tokens.shape[-1])
    centre = np.median(rows, 0)
    unit = (rows - centre) / np.linalg.norm(rows - centre, axis=1, keepdims=True).clip(1e-12)
    amplitude = np.abs(unit).max(0)
    divisor = np.sqrt(amplitude.clip(LEAST_AMPLITUDE * amplitude.mean() + 1e-12))
    smoothed = unit / divisor
    return _Range(centre, divisor, np.mean(-smoothed.min(1) / np.ptp(smoothed, axis=1).clip(1e-12)))


def _replace(tokens: Any, layers: list[Any], seen: _Range) -> None:
    """x Wᵀ = scale · round(y / scale) (W · divisor)ᵀ + W centre, where y = (x − centre) / divisor.

    Zero is a level of its own. Otherwise all the small values of a large token would err in one direction.
    """
    low = -int(np.clip(255 * seen.negative, LEAST_LEVELS, 255 - LEAST_LEVELS))
    high = low + 255
    smoothed = op.multiply(op.subtract(tokens, _float(seen.centre)), _float(1 / seen.divisor))
    above = op.multiply(op.reduce_max(smoothed, [-1], True), _float(1 / high))
    below = op.multiply(op.reduce_min(smoothed, [-1], True), _float(1 / low))
    scale = op.maximum(op.maximum(above, below), _float(1e-6))  # (..., tokens, 1)
    rounded = op.fake_quantize(op.divide(smoothed, scale), *map(_float, (low, high, low, high)), 256)
    for layer in layers:
        stored = layer.input_value(1).get_node().data
        weight = stored if layer.get_attributes()["transpose_b"] else stored.T  # (out, channels)
        product = op.matmul(rounded, _in_8_bits(weight * seen.divisor), False, True)
        layer.output(0).replace(op.add(op.multiply(product, scale), _float(weight @ seen.centre)).output(0))


def _in_8_bits(weight: np.ndarray) -> Any:
    scales = np.abs(weight).max(1, keepdims=True).clip(1e-12) / 127
    return op.multiply(op.convert(op.constant((weight / scales).round().astype(np.int8)), "f32"), _float(scales))


def _float(values: np.ndarray | float) -> Any:
    return op.constant(np.asarray(values, np.float32))
