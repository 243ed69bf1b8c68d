"""A transformer's linear layers in 8-bit integers, with one scale for each token, found as the model runs.

One scale for a whole tensor, as runtimes have it, ruins SigLIP 2: a few of its tokens are a thousand times the others.
Within a token, a few channels stand out too. A Hadamard rotation spreads them over their neighbours, as in QuaRot
(Ashkboos et al. 2024), so that no calibration data is needed.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from openvino import Core, Model, PartialShape
from openvino import opset13 as op
from openvino.passes import ConstantFolding, Manager
from scipy.linalg import hadamard

BLOCK = 32  # channels that are rotated together
_SIGNS = np.random.default_rng(0).choice([-1, 1], (BLOCK, 1))  # or a block's mean would all go to its first channel
_ROTATION = (_SIGNS * hadamard(BLOCK)).astype(np.float32)  # times √BLOCK, so that it is exact in bfloat16


def quantise(graph: Any) -> None:
    """Rewrite an OpenVINO graph in place."""
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(graph)
    readers = defaultdict(list)  # query, key and value share their input, and so its rounding
    for node in graph.get_ordered_ops():
        if _is_linear(node):
            readers[node.input_value(0)].append(node)
        elif node.get_type_name() == "Gelu" and node.get_attributes()["approximation_mode"] == "TANH":
            node.output(0).replace(_gelu_by_sigmoid(node.input_value(0)).output(0))
        elif _is_unmasked_attention(node):
            node.output(0).replace(_attention_by_products(*node.input_values()).output(0))
    largest_weight = 63 if _sums_saturate() else 127
    for layers in readers.values():
        _replace(layers, largest_weight)


def _is_linear(node: Any) -> bool:
    if node.get_type_name() != "MatMul" or node.get_attributes()["transpose_a"]:
        return False
    weight = node.input_value(1)
    is_matrix = weight.get_node().get_type_name() == "Constant" and len(weight.shape) == 2
    return is_matrix and _weight_of(node).shape[1] % BLOCK == 0


def _weight_of(layer: Any) -> np.ndarray:
    """(outputs, channels)"""
    stored = layer.input_value(1).get_node().data
    return stored if layer.get_attributes()["transpose_b"] else stored.T


def _gelu_by_sigmoid(x: Any) -> Any:
    """The same function as with tanh, which is slow without AVX-512."""
    slope = op.add(op.multiply(op.multiply(x, x), np.float32(0.044715)), np.float32(1))
    return op.multiply(x, op.sigmoid(op.multiply(op.multiply(x, slope), np.float32(np.sqrt(8 / np.pi)))))


def _is_unmasked_attention(node: Any) -> bool:
    """A mask of one number masks nothing."""
    if node.get_type_name() != "ScaledDotProductAttention" or node.get_attributes()["causal"]:
        return False
    return node.get_input_size() == 5 and node.get_input_partial_shape(3) == PartialShape([])


def _attention_by_products(queries: Any, keys: Any, values: Any, mask: Any, scale: Any) -> Any:
    """OpenVINO's own transposes the keys in a slow step of its own."""
    weights = op.softmax(op.multiply(op.matmul(queries, keys, False, True), scale), -1)
    return op.matmul(weights, values, False, False)


def _replace(layers: list[Any], largest_weight: int) -> None:
    """Tokens and weights are rotated alike, which leaves their product as it was."""
    tokens, channels = layers[0].input_value(0), _weight_of(layers[0]).shape[1]
    blocks = op.matmul(op.reshape(tokens, [-1, BLOCK], False), _ROTATION, False, False)
    rotated = op.reshape(blocks, [1, 1, -1, channels], False)
    largest = op.maximum(op.reduce_max(rotated, [-1], True), op.negative(op.reduce_min(rotated, [-1], True)))
    scales = op.maximum(op.multiply(largest, np.float32(1 / 127)), np.float32(1e-6))
    rounded = _rounded(op.divide(rotated, scales))
    leading = op.slice(op.shape_of(tokens), [0], [-1], [1])

    def as_tokens(rows: Any) -> Any:
        return op.reshape(rows, op.concat([leading, np.array([-1])], 0), False)

    for layer in layers:
        weight = _weight_of(layer)
        weight = (weight.reshape(-1, BLOCK) @ _ROTATION).reshape(weight.shape) / BLOCK
        product = as_tokens(_product(rounded, weight, largest_weight))
        layer.output(0).replace(op.multiply(product, as_tokens(scales)).output(0))


def _rounded(tokens: Any) -> Any:
    """From (1, 1, tokens, channels) to (1, channels, 1, tokens), which moves nothing in memory."""
    ends = np.float32(-128), np.float32(127)
    return op.transpose(op.fake_quantize(tokens, *ends, *ends, 256), [0, 3, 1, 2])


def _product(rounded: Any, weight: np.ndarray, largest_weight: int) -> Any:
    """As a convolution: with AVX2 alone, OpenVINO's 8-bit matrix product is half as fast."""
    kernel = weight[..., None, None]
    scales = np.abs(kernel).max(1, keepdims=True).clip(1e-12) / largest_weight
    stored = op.convert(op.constant((kernel / scales).round().astype(np.int8)), "f32")
    sums = op.convolution(rounded, op.multiply(stored, scales), [1, 1], [0, 0], [0, 0], [1, 1])
    return op.transpose(sums, [0, 2, 3, 1])


def _sums_saturate() -> bool:
    """Without VNNI, an x86 processor adds pairs of products in 16 bits, which only 7-bit weights always fit."""
    tokens = op.parameter([1, 1, 1, BLOCK])
    graph = Model([_product(_rounded(tokens), np.ones((BLOCK, BLOCK), np.float32), 127)], [tokens])
    sums = Core().compile_model(graph, "CPU")(np.full((1, 1, 1, BLOCK), 127, np.float32))[0]
    return not np.allclose(sums, 127 * BLOCK, rtol=0.01)
