"""Turns float calls of mm, bmm, addmm, baddbmm and linear into `Matmul` nodes."""

from __future__ import annotations

from math import prod

import numpy as np

from edgekern.graph.builder import Builder, like
from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.target import Target
from edgekern.graph.tracing import Tracer, plain_call
from edgekern.graph.values import Tensor

# The names of the left and the right operand, and of what is added.
_ARGUMENTS = {
    "aten::mm.out": ("self", "mat2", ""),
    "aten::bmm.out": ("self", "mat2", ""),
    "aten::addmm.out": ("mat1", "mat2", "self"),
    "aten::baddbmm.out": ("batch1", "batch2", "self"),
    "aten::linear.out": ("input", "weight", "bias"),
}


def lower_products(graph: Graph, setting: Setting) -> None:
    tracer = Tracer(graph)
    nodes: list[Node] = []
    absorbed: set[Node] = set()
    for node in graph.nodes:
        if (call := plain_call(node, *_ARGUMENTS)) and _is_float_product(call, setting.target):
            builder = Builder(setting, call.origins, nodes)
            absorbed.update(_lower(call, builder, tracer))
        elif node not in absorbed:
            nodes.append(node)
    graph.nodes = nodes


def _is_float_product(call: Call, target: Target) -> bool:
    dtype, tensors = call.output.dtype, (*call.reads(), call.output)
    right = call.arguments[_ARGUMENTS[call.operator][1]]
    are_alike = all(isinstance(t, Tensor) and t.dtype is dtype and t.numel for t in tensors)
    return right.rank >= 2 and are_alike and dtype in target.kernel_floats


def _without_repeats(right: Tensor, tracer: Tracer) -> Tensor:
    """A batch that repeats one matrix is one product with more rows."""
    matrix = right.shape[-2:]
    if expand := tracer.producer(right, "aten::expand_copy.out"):
        source: Tensor = expand.arguments["self"]
        if source.shape[-2:] == matrix and source.numel == prod(matrix):
            return source
    if right.data is not None:
        first = right.data[(0,) * (right.rank - 2)]
        if (right.data == first).all():
            return Tensor.constant(right.name, first)
    return right


def _lower(call: Call, builder: Builder, tracer: Tracer) -> list[Node]:
    """Returns the later nodes whose work it has taken over."""
    names = _ARGUMENTS[call.operator]
    left, right = (call.arguments[name] for name in names[:2])
    added: Tensor | None = call.arguments.get(names[2])
    alpha, beta = call.arguments.get("alpha", 1), call.arguments.get("beta", 1)
    if call.operator == "aten::linear.out":
        right = builder.transpose(right)
    elif right.rank == 3:
        # To make one dimension of a broadcast batch would take a copy.
        left, right = (tracer.before_reshapes(tensor, 2, []) for tensor in (left, right))
        right = _without_repeats(right, tracer)
    if beta == 0:
        added = None

    absorbed: list[Node] = []
    output, bias = call.output, None
    if added and alpha == 1 and added.data is not None and added.shape[-1:] == (added.numel,):
        row = np.broadcast_to(added.data.reshape(-1), output.shape[-1:])
        bias, added = Tensor.constant(added.name, (row * np.float32(beta)).astype(row.dtype)), None
    is_last = alpha == 1 and not added
    # So that what follows a reshape has the product's own shape, and can be its epilogue.
    product = tracer.take_over(output, 1, absorbed) if is_last else like(output)
    origins = (*call.origins, *(origin for node in absorbed for origin in node.origins))

    if right.shape[-1] == 1 and right.rank == left.rank == 2 and left.shape[0] > 1 and not bias:
        # One column would leave all lanes but one idle, so it becomes one row.
        left, right = builder.transpose(right), builder.transpose(left)
        line = like(product, (1, product.numel))
        builder.nodes.append(Matmul(left=left, right=right, outputs=[line], origins=origins))
        builder.view(line, product.shape, product)
    else:
        node = Matmul(left=left, right=right, bias=bias, outputs=[product], origins=origins)
        builder.nodes.append(node)

    if alpha != 1:
        scaled = like(output) if added else output
        product = builder.call("aten::mul.Scalar_out", scaled, self=product, other=alpha)
    if added:
        builder.call("aten::add.out", output, self=product, other=added, alpha=beta)
    return absorbed
