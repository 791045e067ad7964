"""What flows between nodes. Values compare by identity, and each is written by one node at most."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from math import prod
from typing import Any, TypeAlias

import numpy as np

from edgekern.graph.numpy_dtypes import NUMPY_DTYPES as NUMPY_DTYPES
from edgekern.graph.numpy_dtypes import scalar_type_of
from edgekern.model import ScalarType

Shape: TypeAlias = tuple[int, ...]
Array: TypeAlias = np.ndarray[Any, Any]


def in_logical_shape(stored: Array, sizes: Sequence[int], order: Sequence[int]) -> Array:
    """A view of elements that lie in the dim order `order`."""
    return stored.reshape([sizes[dim] for dim in order]).transpose(np.argsort(order).tolist())


class Space(Enum):
    """A memory that tensors lie in."""

    # What the target computes from: a device's own memory, if it is a device.
    MAIN = "main"
    # The processor's, beside a device.
    HOST = "host"
    # Where streamed constants are kept. Only a transfer reads it.
    SLOW = "slow"


@dataclass(frozen=True)
class Window:
    """Part of another tensor's memory. The offset and the strides count elements."""

    # Never has a window itself.
    base: Tensor
    offset: int
    strides: tuple[int, ...]


@dataclass(eq=False)
class Tensor:
    """A node that replaces others takes over their output tensors, so readers need no change."""

    name: str
    dtype: ScalarType
    # In PyTorch's order of dimensions, whatever the layout. For a dynamic tensor, an upper bound.
    shape: Shape
    # The dimensions from outermost to innermost in memory, unless there is a window.
    order: tuple[int, ...]
    is_dynamic: bool = False
    # A constant's elements, in `shape`.
    data: Array | None = None
    # Set if the tensor has no memory of its own.
    window: Window | None = None
    # Counts only for a base: a window lies where its base does.
    space: Space = Space.MAIN

    @classmethod
    def dense(cls, name: str, dtype: ScalarType, shape: Sequence[int]) -> Tensor:
        return cls(name, dtype, tuple(shape), tuple(range(len(shape))))

    @classmethod
    def constant(cls, name: str, data: Array) -> Tensor:
        order = tuple(range(data.ndim))
        return cls(name, scalar_type_of(data.dtype), data.shape, order, data=data)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.numel * self.dtype.itemsize

    @property
    def base(self) -> Tensor:
        """The tensor whose memory this is."""
        return self.window.base if self.window else self

    @property
    def offset(self) -> int:
        return self.window.offset if self.window else 0

    @property
    def strides(self) -> tuple[int, ...]:
        return self.window.strides if self.window else dense_strides(self.shape, self.order)

    def lies_as(self, order: Sequence[int]) -> bool:
        """Whether it is dense in this order. Dimensions of size 1 may stand anywhere."""
        if self.is_dynamic and self.window is None and tuple(order) == self.order:
            return True
        pairs = zip(self.shape, self.strides, dense_strides(self.shape, order), strict=True)
        return self.numel == 0 or all(size == 1 or own == wanted for size, own, wanted in pairs)

    @property
    def dense_order(self) -> tuple[int, ...] | None:
        """A dim order in which it is dense: `order` if that is one. None if it has gaps."""
        strides = self.strides
        by_stride = tuple(sorted(range(self.rank), key=lambda dim: -strides[dim]))
        return next((order for order in (self.order, by_stride) if self.lies_as(order)), None)


@dataclass(eq=False)
class Number:
    """A scalar that is known only at run time, such as a dynamic size."""

    name: str
    kind: type[bool] | type[int] | type[float]


Value: TypeAlias = Tensor | Number


def dense_strides(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = stride
        stride *= max(shape[dim], 1)
    return tuple(strides)


def channels_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)
