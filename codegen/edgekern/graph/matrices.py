"""A tensor as a stack of matrices, whose columns are its last dimension."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.graph.fused.affine import address, identity, runs
from edgekern.graph.values import Shape


def merged(shape: Shape, strides: Sequence[int]) -> list[tuple[int, int]]:
    """The size and stride of each run of dimensions that act as one, outermost first."""
    place = address(identity(shape), strides)
    return [(size, strides[dim]) for dim, size in runs(range(len(shape)), shape, [place])]


def row_stride(shape: Shape, strides: Sequence[int], rows: int) -> int | None:
    """Within matrices of so many rows. None if those are not evenly spaced."""
    if rows == 1:
        return 0
    size, stride = merged(shape[:-1], strides[:-1])[-1]
    return None if size % rows else stride


def has_dense_rows(shape: Shape, strides: Sequence[int]) -> bool:
    return shape[-1] == 1 or strides[-1] == 1
