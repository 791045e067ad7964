"""Folds a scale and a shift for each channel into the weights of the node before it.

They come from a batch norm, or from arithmetic with constants. The node is a convolution, or a
product with a constant matrix.
"""

from __future__ import annotations

import numpy as np

from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Array, Tensor
from edgekern.graph.windowed.nodes import Convolution

_BATCH_NORM = "aten::_native_batch_norm_legit_no_training.out"
_ARITHMETIC = {
    f"aten::{name}.{overload}": name
    for name in ("add", "sub", "mul", "div")
    for overload in ("out", "Scalar_out")
}


def fold_scales(graph: Graph, setting: Setting) -> None:
    producers, readers = graph.producers(), graph.readers()
    nodes: list[Node] = []
    for node in graph.nodes:
        if _is_candidate(node) and not any(readers[value] for value in node.outputs[1:]):
            assert isinstance(node, Call)
            computed = [v for v in node.reads() if not isinstance(v, Tensor) or v.data is None]
            if len(computed) == 1 and len(readers[computed[0]]) == 1:
                before = producers.get(computed[0])
                if isinstance(before, Convolution | Matmul) and _fold(before, node):
                    producers[node.output] = before
                    continue
        nodes.append(node)
    graph.nodes = nodes


def _is_candidate(node: Node) -> bool:
    if not isinstance(node, Call) or not (node.is_standard and node.is_static):
        return False
    return node.operator == _BATCH_NORM or node.operator in _ARITHMETIC


def _fold(node: Convolution | Matmul, call: Call) -> bool:
    is_convolution = isinstance(node, Convolution)
    weight = node.weight if isinstance(node, Convolution) else node.right
    source, output = node.output, call.output
    if weight.data is None or (source.shape, source.dtype) != (output.shape, output.dtype):
        return False
    dim = 1 if is_convolution else source.rank - 1
    with np.errstate(all="ignore"):
        find = _of_batch_norm if call.operator == _BATCH_NORM else _of_arithmetic
        found = find(call, source, dim)
        if found is None:
            return False
        scale, shift = (np.broadcast_to(each, source.shape[dim]) for each in found)
        dtype = weight.data.dtype
        bias = shift + scale * node.bias.data if node.bias else shift
        along = (-1, *(1,) * (weight.rank - 1)) if is_convolution else (-1,)
        scaled = (weight.data * scale.astype(np.float32).reshape(along)).astype(dtype, copy=False)
    # An infinite weight would turn a zero input into NaN.
    if not np.isfinite(scaled).all():
        return False
    weight = Tensor.constant(f"{output.name}.weight", scaled) if (scale != 1).any() else weight
    if isinstance(node, Convolution):
        node.weight = weight
    else:
        node.right = weight
    if node.bias or bias.any():
        node.bias = Tensor.constant(f"{output.name}.bias", bias.astype(dtype))
    node.outputs, node.origins = [output], node.origins + call.origins
    return True


def _of_batch_norm(call: Call, source: Tensor, dim: int) -> tuple[Array, Array] | None:
    arguments, channels = call.arguments, source.shape[dim]
    tensors = [arguments[name] for name in ("weight", "bias", "running_mean", "running_var")]
    if arguments["input"] is not source or dim != 1:
        return None
    if any(t and (t.data is None or t.shape != (channels,)) for t in tensors):
        return None
    weight, bias, mean, variance = (
        t.data.astype(np.float64) if t else np.full(channels, absent)
        for t, absent in zip(tensors, (1.0, 0.0, 0.0, 1.0), strict=True)
    )
    scale = weight / np.sqrt(variance + arguments["eps"])
    return scale, bias - mean * scale


def _of_arithmetic(call: Call, source: Tensor, dim: int) -> tuple[Array, Array] | None:
    left, right = call.arguments["self"], call.arguments["other"]
    is_first, alpha = left is source, np.array(float(call.arguments.get("alpha", 1)))
    constant = _along(right if is_first else left, source, dim)
    if constant is None:
        return None
    one, zero = np.ones(1), np.zeros(1)
    match _ARITHMETIC[call.operator]:
        case "add" | "sub" as name:
            factor = alpha if name == "add" else -alpha
            return (one, factor * constant) if is_first else (factor, constant)
        case "mul":
            return constant, zero
        case _:
            return (1 / constant, zero) if is_first else None


def _along(operand: Tensor | float, source: Tensor, dim: int) -> Array | None:
    """Its elements, if it is a constant that changes along no other dimension of `source`."""
    if not isinstance(operand, Tensor):
        return np.array([float(operand)])
    shape = (1,) * (source.rank - operand.rank) + operand.shape
    if operand.data is None or shape[dim] != operand.numel:
        return None
    return operand.data.astype(np.float64).ravel()
