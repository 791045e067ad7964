"""Turns calls of `convolution` into nodes, which absorb a padding with zeros before them.

Transposed and 3-D ones stay calls, and so do those with other dtypes or with computed weights.
"""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.graph.windowed.lowering import convolution_axes
from edgekern.graph.windowed.nodes import Convolution


def lower_convolutions(graph: Graph, setting: Setting) -> None:
    producers, readers = graph.producers(), graph.readers()
    nodes: dict[Node, None] = {}
    for node in graph.nodes:
        convolution = _lowered(node, setting)
        if convolution:
            before = producers.get(convolution.input)
            is_only_reader = len(readers[convolution.input]) == 1
            if isinstance(before, Call) and _absorb(convolution, before) and is_only_reader:
                del nodes[before]
        nodes[convolution or node] = None
    graph.nodes = list(nodes)


def _lowered(node: Node, setting: Setting) -> Convolution | None:
    if not isinstance(node, Call) or node.operator != "aten::convolution.out":
        return None
    arguments = node.arguments
    image, weight, bias = arguments["input"], arguments["weight"], arguments["bias"]
    constants = (weight, bias or weight)
    axes = convolution_axes(node, setting.target.kernel_floats)
    if axes is None or any(
        each.data is None or each.dtype is not image.dtype for each in constants
    ):
        return None
    return Convolution(
        outputs=node.outputs,
        origins=node.origins,
        input=image,
        axes=axes,
        weight=weight,
        bias=bias,
        groups=arguments["groups"],
    )


def _absorb(node: Convolution, call: Call) -> bool:
    if call.operator != "aten::constant_pad_nd.out" or not (call.is_standard and call.is_static):
        return False
    source: Tensor = call.arguments["self"]
    amounts = (*call.arguments["pad"], *(0,) * 2 * source.rank)
    if call.arguments["value"] != 0 or min(amounts) < 0 or any(amounts[2 * len(node.axes) :]):
        return False
    if source.dtype is not node.input.dtype or not source.numel:
        return False
    befores = amounts[: 2 * len(node.axes) : 2][::-1]
    node.axes = tuple(
        replace(axis, input=size, padding=axis.padding + before)
        for axis, size, before in zip(node.axes, source.shape[2:], befores, strict=True)
    )
    node.input, node.origins = source, call.origins + node.origins
    return True
