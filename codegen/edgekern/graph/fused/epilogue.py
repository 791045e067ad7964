"""Work on single elements that a kernel does to its results while they are in registers."""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, runs
from edgekern.graph.fused.terms import Term
from edgekern.graph.node import Node
from edgekern.graph.values import Shape, Tensor
from edgekern.model import ScalarType


@dataclass(frozen=True, eq=False)
class Epilogue:
    # The axes: first those that count the rows, and then those that count the columns.
    rows: Shape
    columns: Shape
    value: Term

    @property
    def operands(self) -> list[Tensor]:
        return list(dict.fromkeys(load.tensor for load in terms.loads(self.value)))

    def column_step(self, address: Affine) -> int | None:
        """None if it is not the same between all neighbouring columns."""
        shape = (*self.rows, *self.columns)
        merged = runs(range(len(self.rows), len(shape)), shape, [address])
        return sum(address.step(axis) for axis, _ in merged) if len(merged) < 2 else None

    def can_read(self, address: Affine) -> bool:
        return self.column_step(address) in (0, 1)


@dataclass(eq=False, kw_only=True)
class WithEpilogue(Node):
    """Its output counts as a matrix, whatever its layout.

    The columns are `column_dim`. The rows are all other dimensions, in PyTorch's order.
    """

    epilogue: Epilogue | None = None

    @property
    def column_dim(self) -> int:
        return self.output.rank - 1

    @property
    def takes_epilogue(self) -> bool:
        return self.output.dtype in (ScalarType.Float, ScalarType.Half, ScalarType.BFloat16)

    @property
    def epilogue_cost(self) -> int:
        """Roughly, in instructions for each vector: 1 for relu, and about 45 for gelu."""
        return terms.cost(self.epilogue.value) if self.epilogue else 0
