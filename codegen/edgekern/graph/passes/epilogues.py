"""Gives a loop to the convolution or matrix product whose results only that loop reads."""

from __future__ import annotations

from dataclasses import replace

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, along
from edgekern.graph.fused.epilogue import Epilogue, WithEpilogue
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest, covers_once, digit_axes
from edgekern.graph.fused.terms import Checked, Load, Sum
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.values import Value


def fuse_epilogues(graph: Graph, setting: Setting) -> None:
    readers = graph.readers()
    hosts: dict[Value, tuple[int, WithEpilogue]] = {}
    # A host moves to where the loop was, since the loop's other operands are ready there.
    nodes: dict[Node, None] = {}
    for position, node in enumerate(graph.nodes):
        if isinstance(node, WithEpilogue) and node.takes_epilogue and not node.epilogue:
            if node.is_static and not any(readers[other] for other in node.outputs[1:]):
                hosts[node.output] = (position, node)
        elif isinstance(node, Loop):
            own = [hosts[v] for v in node.reads() if v in hosts and readers[v] == [node]]
            for _, host in sorted(own, key=lambda entry: -entry[0]):
                if (rest := _attach(node, host)) is not None:
                    del nodes[host]
                    nodes.update(dict.fromkeys([host, *rest]))
                    break
            else:
                nodes[node] = None
            continue
        nodes[node] = None
    graph.nodes = list(nodes)


def _attach(loop: Loop, host: WithEpilogue) -> list[Loop] | None:
    """What is left of the loop: nothing, or a copy to another shape or layout."""
    if len(loop.nests) != 1 or loop.output.dtype is not host.output.dtype:
        return None
    (nest,) = loop.nests
    sums, *others = (load for load in loop.loads() if load.tensor is host.output)
    can_fail = any(isinstance(term, Checked) for term in terms.walk(nest.value))
    if others or can_fail or nest.reduced or nest.copied or not covers_once(sums, nest):
        return None
    epilogue = _epilogue(nest, sums, host.column_dim)
    if epilogue is None:
        return None
    host.epilogue, host.origins = epilogue, tuple(dict.fromkeys((*host.origins, *loop.origins)))
    output = loop.output
    if (output.shape, nest.index) == (host.output.shape, sums.index) and output.lies_as(
        host.output.order
    ):
        host.outputs[0] = output
        return []
    host.outputs[0] = replace(host.output, name=f"{output.name}.unshaped")
    loop.nests, loop.origins = (replace(nest, value=replace(sums, tensor=host.output)),), ()
    return [loop]


def _epilogue(nest: Nest, sums: Load, column_dim: int) -> Epilogue | None:
    """None unless every operand is contiguous, or constant, along the columns."""
    pairs = zip(sums.index, sums.tensor.shape, strict=True)
    by_dim = [digit_axes(each, nest.shape, size) or [] for each, size in pairs]
    columns = by_dim.pop(column_dim)
    rows = [axis for axes in by_dim for axis in axes]
    value = terms.rewritten(
        nest.value,
        lambda t: Sum(t.dtype, ()) if isinstance(t, Load) and t.tensor is sums.tensor else t,
    )
    numbers = {axis: along(number) for number, axis in enumerate((*rows, *columns))}
    positions = [numbers.get(axis, Affine()) for axis in range(len(nest.shape))]
    sizes = ((*(nest.shape[axis] for axis in axes),) for axes in (rows, columns))
    epilogue = Epilogue(next(sizes), next(sizes), terms.moved(value, positions))
    return epilogue if all(map(epilogue.can_read, terms.addresses(epilogue.value))) else None
