"""A `Matmul` or a `Convolution` as a batch of products, whose operands are stacks of lines."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod

from edgekern.graph.gpu.access import lanes_of
from edgekern.graph.matmul import Matmul
from edgekern.graph.matrices import merged
from edgekern.graph.values import Shape, Tensor
from edgekern.graph.windowed.geometry import Geometry
from edgekern.graph.windowed.nodes import Convolution


@dataclass(frozen=True)
class Stack:
    """Matrices in a tensor's memory."""

    tensor: Tensor
    # The size and the stride of each run that counts the matrices, outermost first.
    matrices: tuple[tuple[int, int], ...]
    lines: int
    length: int
    # From line to line, and along a line. Each is 0 where there is no next one.
    pitch: int
    step: int

    @classmethod
    def of(cls, tensor: Tensor, shape: Shape, strides: tuple[int, ...], lines: int) -> Stack:
        """The last dimension is the lines' length, and the others count them."""
        runs, pitch = merged(shape[:-1], strides[:-1]), 0
        if lines > 1:
            size, pitch = runs.pop()
            runs += [(size // lines, pitch * lines)] if size > lines else []
        return cls(tensor, (*runs,), lines, shape[-1], pitch, strides[-1] if shape[-1] > 1 else 0)

    @classmethod
    def by_rows(cls, tensor: Tensor, rows: int | None = None) -> Stack:
        return cls.of(tensor, tensor.shape, tensor.strides, rows or tensor.shape[-2])

    @classmethod
    def by_columns(cls, tensor: Tensor) -> Stack:
        shape, strides = ((*n[:-2], n[-1], n[-2]) for n in (tensor.shape, tensor.strides))
        return cls.of(tensor, shape, strides, shape[-2])

    @property
    def count(self) -> int:
        return prod(size for size, _ in self.matrices)

    @property
    def lanes(self) -> int:
        """How many elements of a line can move at once."""
        strides = (stride for _, stride in self.matrices)
        return lanes_of(self.tensor, self.length, self.pitch, *strides) if self.step == 1 else 1

    @property
    def is_along_lines(self) -> bool:
        """Whether neighbours in a line lie closer than those across lines."""
        return self.step <= self.pitch or not self.pitch


@dataclass(frozen=True)
class Patches:
    """What each pixel of a convolution's output reads, as a line."""

    tensor: Tensor
    geometry: Geometry

    @property
    def lines(self) -> int:
        return self.geometry.pixels

    @property
    def length(self) -> int:
        return self.geometry.taps * self.geometry.inputs // self.geometry.groups

    @property
    def lanes(self) -> int:
        g = self.geometry
        return lanes_of(self.tensor, g.inputs // g.groups) if g.planes == 1 else 1


@dataclass(frozen=True)
class Product:
    node: Matmul | Convolution
    left: Stack | Patches
    # A line for each column. Those of a constant are padded with zeros.
    right: Stack

    @classmethod
    def of(cls, node: Matmul | Convolution) -> Product:
        """A convolution's weights must be packed."""
        if isinstance(node, Matmul):
            return cls(node, Stack.by_rows(node.left, node.rows), Stack.by_columns(node.right))
        g, right = node.geometry, Stack.by_columns(node.weight)
        if not (g.y.is_identity and g.x.is_identity and g.groups == g.planes == 1):
            return cls(node, Patches(node.input, g), right)
        return cls(node, Stack.of(node.input, (g.pixels, g.inputs), (g.inputs, 1), g.pixels), right)

    @property
    def batch(self) -> int:
        return self.right.count

    @property
    def rows(self) -> int:
        return self.left.lines

    @property
    def depth(self) -> int:
        return self.left.length

    @property
    def columns(self) -> int:
        return self.right.lines

    @property
    def results(self) -> int:
        return self.batch * self.rows * self.columns

    @property
    def itemsize(self) -> int:
        return self.node.output.dtype.itemsize
