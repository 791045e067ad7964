"""Picks and counts elements by value. Each is made of operations that all targets have."""

from __future__ import annotations

from typing import Any

from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType
from edgekern.language import _reductions, _shapes
from edgekern.language._builtin import Builtin, Context, as_axis, as_shape
from edgekern.language._casts import reinterpret
from edgekern.language._convert import as_tensor, convert, dtype_of, integer_dtype
from edgekern.language._faults import fault
from edgekern.language._memory import mask_for
from edgekern.language._operators import select
from edgekern.language._values import describe


def _integers(b: Context, value: Any, name: str) -> Value:
    """At least 32 bits wide and signed, so that they compare with positions."""
    tile, dtype = as_tensor(b, value), dtype_of(value)
    if dtype.is_float or not tile.type.shape:
        raise fault(f"tl.{name} needs a tile of integers, not {describe(value)}")
    return convert(b, tile, integer_dtype(max(dtype.bits, 32), signed=True))


def _matches(b: Context, indices: Value, count: int) -> Value:
    """With a new last axis of `count` positions: whether the index is that position."""
    shape = (*indices.type.shape, count)
    positions = convert(b, b.arange(0, count), dtype_of(indices))
    wanted = b.reshape(indices, (*indices.type.shape, 1))
    return b.elementwise(Opcode.EQ, b.broadcast(wanted, shape), b.broadcast(positions, shape))


@Builtin
def histogram(b: Context, input: Any, num_bins: Any, mask: Any = None) -> Any:
    """Compares each element with each bin. An element that has no bin is not counted."""
    tile, (bins,) = _integers(b, input, "histogram"), as_shape(num_bins)
    if len(tile.type.shape) != 1:
        raise fault(f"tl.histogram needs a row, not {describe(input)}")
    if mask is not None:
        tile = select(b, mask_for(b, tile, mask), tile, -1)
    return _reductions.sum_.lower(b, convert(b, _matches(b, tile, bins), DType.INT32), 0)


@Builtin
def gather(b: Context, src: Any, index: Any, axis: Any) -> Value:
    """Compares each index with each position. An index that is out of range gives 0."""
    source, indices, dtype = as_tensor(b, src), _integers(b, index, "gather"), dtype_of(src)
    shape, rank = source.type.shape, len(source.type.shape)
    axis = as_axis(axis, rank)
    kept = (*shape[:axis], 1, *shape[axis + 1 :])
    wanted = indices.type.shape
    if len(wanted) != rank or (*wanted[:axis], 1, *wanted[axis + 1 :]) != kept:
        raise fault(f"{describe(index)} and {describe(src)} may differ only along axis {axis}")
    bits = integer_dtype(dtype.bits, signed=True) if dtype.is_float else dtype
    order = (*range(axis), *range(axis + 1, rank), axis)
    rows = b.reshape(b.permute(source, order), (*kept, shape[axis]))
    matches = _matches(b, indices, shape[axis])
    rows = reinterpret(b, b.broadcast(rows, matches.type.shape), bits)
    zeros = _shapes.zeros_like.lower(b, rows)
    picked = _reductions.reduce_or.lower(b, b.elementwise(Opcode.SELECT, matches, rows, zeros), -1)
    return reinterpret(b, picked, dtype)


@Builtin
def topk(b: Context, x: Any, k: Any, dim: Any = None) -> Any:
    """Sorts, and then halves the rows until `k` elements are left."""
    tile, (count,) = as_tensor(b, x), as_shape(k)
    last = len(tile.type.shape) - 1
    if as_axis(-1 if dim is None else dim, last + 1) != last:
        raise fault("tl.topk works only along the last axis")
    *outer, length = tile.type.shape
    if count > length:
        raise fault(f"cannot take the {count} largest of {length} elements")
    if count < length:
        tile = _reductions.widen_for_extremes(b, tile)  # Triton finds them with `max`.
    tile = _reductions.sort.lower(b, tile, descending=True)
    while length > count:
        length //= 2
        halves = b.permute(b.reshape(tile, (*outer, 2, length)), (*range(last), last + 1, last))
        tile, _ = _shapes.split.lower(b, halves)
    return tile
