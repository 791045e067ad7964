"""Matrix products of floats."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from math import prod

from edgekern.graph.fused.epilogue import WithEpilogue
from edgekern.graph.gpu.methods import ProductMethod
from edgekern.graph.matrices import has_dense_rows, row_stride
from edgekern.graph.node import Scratch
from edgekern.graph.values import Tensor


class Panels(Enum):
    """Where the kernel finds the right operand's panels."""

    PACKED = "packed weights"
    IN_PLACE = "read in place"
    COPIED = "packed as it runs"


class Prefetch(Enum):
    NONE = auto()
    # Into L2, while the strips take their turns with this block.
    NEXT_BLOCK = auto()
    # Into L1, for a block that is read only once.
    LATER_LINES = auto()


@dataclass(frozen=True)
class Blocking:
    """How kernels/model/matmul.h goes through a product. Any positive sizes give its result."""

    panels: Panels
    # The register tile. Its columns are whole vectors.
    tile_rows: int
    tile_columns: int
    # So many strips of the left operand meet one panel, before any meets the next.
    strips: int
    # So many lines of a panel meet all those strips, before the next lines do.
    depth: int
    # Lines for each turn of the innermost loop. A turn fetches one cache line of the next block.
    unroll: int
    prefetch: Prefetch
    # No more threads work on it, and no more of them divide the rows.
    most_parts: int
    most_row_parts: int

    @property
    def name(self) -> str:
        """For profiles."""
        tile = f"tile {self.tile_rows}x{self.tile_columns}"
        prefetch = self.prefetch.name.lower().replace("_", " ")
        return f"{tile}, depth {self.depth}, prefetch {prefetch}, unrolled by {self.unroll}"


@dataclass(eq=False, kw_only=True)
class Matmul(WithEpilogue):
    """A batch of products, each of [rows, depth] and [depth, columns].

    `left` and the output have any shapes whose other dimensions count batch times rows.
    """

    left: Tensor
    # [..., depth, columns], whose first dimensions count the batch. Once packed, [batch, floats].
    right: Tensor
    # A constant of shape [columns]. Once there is a blocking, it is padded to whole vectors.
    bias: Tensor | None = None
    blocking: Blocking | None = None
    # In place of a blocking, on a GPU. A constant `right` then has its depth padded with zeros.
    method: ProductMethod | None = None

    @property
    def is_packed(self) -> bool:
        return self.blocking is not None and self.blocking.panels is Panels.PACKED

    @property
    def batch(self) -> int:
        return self.right.shape[0] if self.is_packed else prod(self.right.shape[:-2])

    @property
    def rows(self) -> int:
        return prod(self.left.shape[:-1]) // self.batch

    @property
    def depth(self) -> int:
        return self.left.shape[-1]

    @property
    def columns(self) -> int:
        return self.output.shape[-1]

    @property
    def kernel(self) -> str:
        if not (blocking := self.blocking):
            return f"matmul, {self.method.name}" if self.method else "matmul"
        return f"matmul, {blocking.tile_rows}x{blocking.tile_columns} tile, {blocking.panels.value}"

    def order_for(self, tensor: Tensor) -> tuple[int, ...] | None:
        is_free = tensor is self.right and tensor is not self.left
        return None if is_free else tuple(range(tensor.rank))

    def accepts(self, tensor: Tensor, strides: tuple[int, ...]) -> bool:
        if tensor is self.output and not has_dense_rows(tensor.shape, strides):
            return False
        has_rows = tensor is self.output or tensor is self.left
        return not has_rows or row_stride(tensor.shape, strides, self.rows) is not None

    def scratch(self) -> Scratch:
        if not (blocking := self.blocking):
            return Scratch()
        lines = blocking.depth if blocking.panels is Panels.COPIED else 0
        if blocking.depth < self.depth:
            lines += blocking.strips * blocking.tile_rows
        return Scratch(per_thread=4 * lines * blocking.tile_columns)
