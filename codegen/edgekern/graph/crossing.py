"""The step between a device's memory and the host's."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.calls import Copy, Prim, Resize
from edgekern.graph.lifetimes import lie_alike
from edgekern.graph.node import Node
from edgekern.graph.values import Space, Tensor
from edgekern.graph.view import View


@dataclass(eq=False, kw_only=True)
class Crossing(Node):
    """Copies `source` into the other space. Both lie alike, and any gaps are copied too."""

    source: Tensor

    @property
    def kernel(self) -> str:
        return f"copy to the {'CPU' if is_on_host(self.output) else 'GPU'}"


def is_on_host(tensor: Tensor) -> bool:
    return tensor.base.space is Space.HOST


def tensors_of(node: Node) -> list[Tensor]:
    return [value for value in (*node.reads(), *node.outputs) if isinstance(value, Tensor)]


def touches_data(node: Node) -> bool:
    if isinstance(node, Prim):
        return node.function == "_local_scalar_dense"
    return not isinstance(node, View | Resize)


def only_moves_bytes(node: Node) -> bool:
    """Such a copy needs no kernel, whichever spaces it joins."""
    if not isinstance(node, Copy):
        return False
    needs_check = node.source.is_dynamic and not node.output.is_dynamic
    return lie_alike(node.source, node.output) and not needs_check


def runs_on_host(node: Node) -> bool:
    """Of a step that has been placed."""
    is_work = touches_data(node) and not isinstance(node, Crossing)
    return is_work and any(map(is_on_host, tensors_of(node)))


def span(tensor: Tensor) -> range:
    """From its lowest element in memory to its highest, counting from its first."""
    if not tensor.numel:
        return range(0)
    reaches = [(n - 1) * step for n, step in zip(tensor.shape, tensor.strides, strict=True)]
    return range(sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches) + 1)
