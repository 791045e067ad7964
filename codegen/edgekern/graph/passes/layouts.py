"""Chooses each tensor's dim order, and copies it for the nodes that cannot take that.

A node that prefers an order for its output gets it, and a loop's output lies as its largest
operand does. So channels-last spreads from a convolution to the next, through all that is between.
"""

from __future__ import annotations

from dataclasses import replace
from math import prod

from edgekern.graph.calls import Call
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, Index, address
from edgekern.graph.fused.loop import Loop, copy_loop
from edgekern.graph.graph import Graph, Result
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Tensor, Value, channels_last, dense_strides


def choose_layouts(graph: Graph, setting: Setting) -> None:
    readers, variables = graph.readers(), set(graph.inputs)
    nodes: list[Node] = []
    for node in graph.nodes:
        nodes.append(node)
        for tensor in node.outputs:
            if not isinstance(tensor, Tensor) or tensor.is_dynamic:
                continue
            order = _preferred(node, tensor, variables)
            if order is None or tensor.lies_as(order):
                continue
            if fixed := [
                reader for reader in readers[tensor] if not _can_adapt(reader, tensor, order)
            ]:
                as_before = replace(tensor)
                nodes.append(copy_loop(tensor, as_before))
                for reader in fixed:
                    _redirect(reader, tensor, as_before)
            tensor.order = order
        if isinstance(node, Loop):
            _lay_out_constants(node)
    graph.nodes = nodes


def conform(graph: Graph, setting: Setting) -> None:
    """Makes every tensor lie as its nodes accept."""
    copies: dict[tuple[Tensor, tuple[int, ...]], Tensor] = {}
    nodes: list[Node] = []
    for node in graph.nodes:
        for tensor in node.reads():
            if isinstance(tensor, Tensor) and (order := _missed_order(node, tensor)):
                if (tensor, order) not in copies:
                    copies[tensor, order] = replace(tensor, order=order)
                    if tensor.data is None:
                        nodes.append(copy_loop(tensor, copies[tensor, order]))
                _redirect(node, tensor, copies[tensor, order])
        nodes.append(node)
        for position, tensor in enumerate(node.outputs):
            if isinstance(tensor, Tensor) and (order := _missed_order(node, tensor)):
                node.outputs[position] = copies[tensor, order] = replace(tensor, order=order)
                nodes.append(copy_loop(copies[tensor, order], tensor))
    graph.nodes = nodes


def _missed_order(node: Node, tensor: Tensor) -> tuple[int, ...] | None:
    order = node.order_for(tensor)
    return None if order is None or node.accepts(tensor, tensor.strides) else order


def _can_adapt(reader: Node | Result, tensor: Tensor, order: tuple[int, ...]) -> bool:
    if isinstance(reader, Result):
        return False
    strides = dense_strides(tensor.shape, order)
    return reader.order_for(tensor) is not None or reader.accepts(tensor, strides)


def _redirect(reader: Node | Result, old: Tensor, new: Tensor) -> None:
    if isinstance(reader, Result):
        reader.value = new
    else:
        reader.replace_reads(lambda value: new if value is old else value)


def _preferred(node: Node, output: Tensor, variables: set[Value]) -> tuple[int, ...] | None:
    if isinstance(node, Loop):
        return _followed(node, variables)
    if isinstance(node, Call) and output.rank > 2:
        order, first = channels_last(output.rank), next(iter(node.reads()), None)
        is_image = isinstance(first, Tensor) and first.order == order
        return (
            order if is_image and node.accepts(output, dense_strides(output.shape, order)) else None
        )
    return node.order_for(output)


def _followed(loop: Loop, variables: set[Value]) -> tuple[int, ...] | None:
    """Between operands of one size, a variable gives way: the others' layouts were chosen."""
    operands = [
        (prod(nest.shape[a] for a in load.address.axes), load.tensor not in variables, nest, load)
        for nest in loop.nests
        for load in terms.loads(nest.value)
        if load.tensor.data is None
    ]
    if not operands:
        return None
    *_, nest, load = max(operands, key=lambda operand: operand[:2])
    return _order_like(loop.output, nest.index, load.address)


def _lay_out_constants(loop: Loop) -> None:
    if len(loop.nests) != 1 or loop.nests[0].reduced:
        return
    target = address(loop.nests[0].index, loop.output.strides)
    for load in loop.loads():
        tensor = load.tensor
        if tensor.data is not None and not load.picked:
            order = _order_like(tensor, load.index, target)
            if not tensor.lies_as(order):
                _redirect(loop, tensor, replace(tensor, order=order))


def _order_like(tensor: Tensor, index: Index, other: Affine) -> tuple[int, ...]:
    """In which `index` goes through memory as `other` does. Where that says nothing, it stays."""
    steps = [min((s for a in each.axes if (s := abs(other.step(a)))), default=0) for each in index]
    moving = iter(sorted((dim for dim in tensor.order if steps[dim]), key=lambda dim: -steps[dim]))
    return tuple(next(moving) if steps[dim] else dim for dim in tensor.order)
