"""The node that replaces some slices of a tensor, as a KV cache's update does."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.node import Node
from edgekern.graph.values import Shape, Tensor


@dataclass(eq=False, kw_only=True)
class Put(Node):
    """`target`, with the slices of `values` at the positions along `dim` that `index` lists.

    A position may count from the end. Of two equal ones, the last stays. `values` broadcasts.
    """

    target: Tensor
    dim: int
    index: Tensor
    values: Tensor

    @property
    def written_shape(self) -> Shape:
        shape = self.target.shape
        return (*shape[: self.dim], self.index.numel, *shape[self.dim + 1 :])

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        return self.output.order if tensor in (self.target, self.output) else None

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        return self.order_for(tensor) is None or super().accepts(tensor, strides)

    def updated(self) -> list[tuple[Tensor, Tensor]]:
        return [(self.target, self.output)]
