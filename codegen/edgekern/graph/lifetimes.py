"""When each piece of memory is in use, and when two may be the same."""

from __future__ import annotations

from collections.abc import Iterable

from edgekern.graph.graph import Graph
from edgekern.graph.node import Node, values_in
from edgekern.graph.values import Tensor


class Lifetimes:
    """By base tensor: the positions of the first and last nodes that touch it.

    Results are read at the position after the last node.
    """

    def __init__(self, graph: Graph) -> None:
        self.first: dict[Tensor, int] = {}
        self.last: dict[Tensor, int] = {}
        touched: list[Iterable[object]] = [node.reads() + node.outputs for node in graph.nodes]
        touched.append([result.value for result in graph.results])
        for position, values in enumerate(touched):
            for value in values:
                if isinstance(value, Tensor):
                    base = value.base
                    self.first.setdefault(base, position)
                    self.last[base] = position


def lie_alike(a: Tensor, b: Tensor) -> bool:
    """Whether equal indices are equally far from each one's first element."""
    if a.is_dynamic or b.is_dynamic:
        return a.shape == b.shape and a.strides == b.strides
    return a.shape == b.shape and _walk(a) == _walk(b)


def may_share(node: Node, old: Tensor, new: Tensor) -> bool:
    """Whether the node can write the base `new` over the base `old`, which it reads."""
    pairs = [*node.updated(), *((tensor, node.output) for tensor in node.overwritable())]
    sharing = [(a, b) for a, b in pairs if a.base is old and b.base is new]
    others = [v for v in values_in(node.settings()) if isinstance(v, Tensor) and v.base is old]
    # A library kernel may not read, as another argument, the tensor that it changes.
    is_read_twice = bool(node.updated()) and len(others) > 1
    return (
        bool(sharing)
        and old.nbytes == new.nbytes
        and not is_read_twice
        and {*others} == {a for a, _ in sharing}
        and all(_cover_alike(a, b) for a, b in sharing)
    )


def _cover_alike(a: Tensor, b: Tensor) -> bool:
    is_whole = b.nbytes == b.base.nbytes and a.dtype.itemsize == b.dtype.itemsize
    return is_whole and a.offset == b.offset and a.numel == b.numel and _walk(a) == _walk(b)


def _walk(tensor: Tensor) -> list[tuple[int, int]]:
    """Sizes and strides in logical order, with neighbours joined where one loop would do."""
    loops: list[tuple[int, int]] = []
    for size, stride in zip(tensor.shape, tensor.strides, strict=True):
        if loops and loops[-1][1] == size * stride:
            loops[-1] = (loops[-1][0] * size, stride)
        elif size != 1:
            loops.append((size, stride))
    return loops
