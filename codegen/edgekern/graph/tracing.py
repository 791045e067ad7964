"""Follows a stack of matrices through the calls that leave each matrix as it is."""

from __future__ import annotations

from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.values import Tensor

# Each gives its first argument's elements in their order, unless it gives more of them.
RESHAPES = frozenset(
    {
        "aten::view_copy.out",
        "aten::expand_copy.out",
        "aten::unsqueeze_copy.out",
        "aten::squeeze_copy.dim_out",
        "aten::squeeze_copy.dims_out",
        "aten::alias_copy.out",
        "aten::clone.out",
        "aten::_to_copy.out",
        "dim_order_ops::_clone_dim_order.out",
        "dim_order_ops::_to_dim_order_copy.out",
    }
)


def plain_call(node: object, *operators: str) -> Call | None:
    """The node, if it is a call of one of these that a pass may replace."""
    if isinstance(node, Call) and node.operator in operators:
        return node if node.is_standard and node.is_static else None
    return None


def reshape_keeping(node: object, dims: int) -> Call | None:
    """The node, if it only reshapes, and leaves the last `dims` dimensions alone."""
    if not (call := plain_call(node, *RESHAPES)):
        return None
    old, new = call.arguments["self"], call.output
    is_same = old.dtype is new.dtype and old.numel == new.numel
    keeps = min(old.rank, new.rank) >= dims and old.shape[-dims:] == new.shape[-dims:]
    return call if is_same and keeps else None


class Tracer:
    def __init__(self, graph: Graph) -> None:
        self.producers = graph.producers()
        self.readers = graph.readers()

    def producer(self, tensor: Tensor, *operators: str) -> Call | None:
        return plain_call(self.producers.get(tensor), *operators)

    def before_reshapes(self, tensor: Tensor, dims: int, passed: list[Node]) -> Tensor:
        while call := reshape_keeping(self.producers.get(tensor), dims):
            passed.append(call)
            tensor = call.arguments["self"]
        return tensor

    def take_over(self, tensor: Tensor, dims: int, passed: list[Node]) -> Tensor:
        """The output for a new node: past the reshapes that alone read the tensor.

        The caller drops those, so no later trace goes back through them.
        """
        while len(readers := self.readers[tensor]) == 1:
            if not (call := reshape_keeping(readers[0], dims)):
                break
            passed.append(call)
            tensor = call.output
        del self.producers[tensor]
        return tensor
