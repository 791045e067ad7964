"""The two steps of a transfer from the slow memory."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.node import Node
from edgekern.graph.values import Tensor, Value, Window


@dataclass(eq=False, kw_only=True)
class Start(Node):
    """Begins to fill its output, a dense tensor in an arena, with bytes of a constant.

    Until the `Wait`, which is in the same graph, the output holds anything and no step touches it.
    """

    # In the slow memory, and without a window.
    source: Tensor
    # In bytes, from the first that is stored of the source.
    offset: int = 0
    # No two transfers that are in flight together have the same.
    slot: int = 0

    @property
    def kernel(self) -> str:
        return "start transfer"

    # A model has many of these steps, and the base class would search all their fields.
    def reads(self) -> list[Value]:
        return [self.source]


@dataclass(eq=False, kw_only=True)
class StartRows(Start):
    """Row i of the output gets the `row_bytes` at `offset + indices[i] * row_stride`.

    An index that is negative, or not below `rows`, fails the call. If the indices have run-time
    sizes, the output's first sizes are theirs.
    """

    # Dense and in plain order, of int32 or int64. They stay as they are until the wait.
    indices: Tensor
    rows: int
    row_bytes: int
    row_stride: int

    @property
    def kernel(self) -> str:
        return "start transfer of rows"

    def reads(self) -> list[Value]:
        return [self.source, self.indices]


@dataclass(eq=False, kw_only=True)
class Wait(Node):
    """Returns once the transfer into `buffer` is complete. Its outputs are windows on that."""

    buffer: Tensor
    # What the transfer reads, which so stays live.
    held: tuple[Tensor, ...]
    slot: int = 0

    @property
    def kernel(self) -> str:
        return "wait for transfer"

    def reads(self) -> list[Value]:
        return [self.buffer, *self.held]


def arrived(tensor: Tensor, buffer: Tensor) -> Tensor:
    """A wait's output: the tensor as it lies in a buffer that holds all of its base."""
    window = Window(buffer, tensor.offset, tensor.strides)
    return Tensor(
        tensor.name, tensor.dtype, tensor.shape, tensor.order, tensor.is_dynamic, None, window
    )
