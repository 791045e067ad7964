"""Turns calls that pool a batch of images into nodes. A mean over each image is one too."""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.rounding import parts_of
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor
from edgekern.graph.windowed.geometry import Axis
from edgekern.graph.windowed.lowering import is_image_call, pool_axes
from edgekern.graph.windowed.nodes import Pool, Pooling

_POOLINGS = {
    "aten::max_pool2d_with_indices.out": Pooling.MAX,
    "aten::avg_pool2d.out": Pooling.AVERAGE,
    "aten::_adaptive_avg_pool2d.out": Pooling.ADAPTIVE_AVERAGE,
    "aten::mean.out": Pooling.ADAPTIVE_AVERAGE,
}
# Vectors go across the channels. With fewer, a mean is better off as a loop.
_LEAST_CHANNELS = 4


def lower_pools(graph: Graph, setting: Setting) -> None:
    readers = graph.readers()
    nodes: list[Node] = []
    for node in graph.nodes:
        lowered = None
        if isinstance(node, Call) and not any(readers[value] for value in node.outputs[1:]):
            lowered = _lowered(node, setting)
        nodes += lowered or [node]
    graph.nodes = nodes


def _lowered(call: Call, setting: Setting) -> list[Node] | None:
    if call.operator not in _POOLINGS:
        return None
    image, output, pooling = call.arguments["self"], call.output, _POOLINGS[call.operator]
    if not is_image_call(call, image, setting.target.kernel_floats) or image.rank != 4:
        return None
    after = Builder(setting, call.origins)
    if call.operator == "aten::mean.out":
        if sorted(dim + 4 * (dim < 0) for dim in call.arguments["dim"] or ()) != [2, 3]:
            return None
        if image.shape[1] < _LEAST_CHANNELS:
            return None
        if output.shape == image.shape[:2]:
            output = Tensor.dense(f"{output.name}.pooled", output.dtype, (*output.shape, 1, 1))
            after.view(output, call.output.shape, call.output)
    if output.rank != 4 or output.shape[:2] != image.shape[:2]:
        return None
    axes = _axes(call, image, output, pooling)
    if axes is None or call.arguments.get("divisor_override") == 0:
        return None
    pool = Pool(
        outputs=[output],
        origins=call.origins,
        input=image,
        axes=axes,
        pooling=pooling,
        counts_padding=bool(call.arguments.get("count_include_pad")),
        divisor=call.arguments.get("divisor_override") or 0,
    )
    return [pool, *after.nodes]


def _axes(call: Call, image: Tensor, output: Tensor, pooling: Pooling) -> tuple[Axis, ...] | None:
    if pooling is Pooling.ADAPTIVE_AVERAGE:
        axes = map(Axis, image.shape[2:], output.shape[2:])
        return tuple(replace(axis, taps=parts_of(axis.input, axis.output)) for axis in axes)
    return pool_axes(call)
