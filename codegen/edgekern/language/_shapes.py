"""Making tiles, and moving their elements about."""

from __future__ import annotations

import math
from typing import Any

from edgekern.ir import ops
from edgekern.ir.builder import Builder
from edgekern.ir.numbers import integer_range
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Tile
from edgekern.language import _convert
from edgekern.language._builtin import (
    Builtin,
    Context,
    as_axis,
    as_element,
    as_int,
    as_ints,
    as_shape,
    as_tuple,
)
from edgekern.language._convert import as_scalar, as_tensor, broadcast_all, convert, filled
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import Number, describe


def _grid_axis(value: Any) -> int:
    axis = as_int(value, "the axis")
    if axis not in (0, 1, 2):
        raise fault(f"the grid has the axes 0, 1 and 2, not {describe(axis)}")
    return axis


@Builtin
def program_id(b: Context, axis: Any) -> Value:
    return b.value(ops.ProgramId(axis=_grid_axis(axis)), Tile(DType.INT32))


@Builtin
def num_programs(b: Context, axis: Any) -> Value:
    return b.value(ops.NumPrograms(axis=_grid_axis(axis)), Tile(DType.INT32))


@Builtin
def arange(b: Context, start: Any, end: Any) -> Value:
    start, end = as_int(start, "the start of tl.arange"), as_int(end, "the end of tl.arange")
    (size,) = as_shape(end - start)
    if not all(bound in integer_range(DType.INT32) for bound in (start, end - 1)):
        raise fault("tl.arange must stay within int32")
    return b.arange(start, size)


@Builtin
def full(b: Context, shape: Any, value: Any, dtype: Any) -> Value:
    type = Tile(as_element(dtype), as_shape(shape))
    if isinstance(value, Number):
        return filled(b, value, type)
    return b.broadcast(convert(b, as_scalar(b, value, "the value"), type.element), type.shape)


@Builtin
def zeros(b: Context, shape: Any, dtype: Any) -> Value:
    return filled(b, 0, Tile(as_element(dtype), as_shape(shape)))


@Builtin
def zeros_like(b: Context, input: Any) -> Value:
    return filled(b, 0, as_tensor(b, input).type)


@Builtin
def broadcast(b: Context, input: Any, other: Any) -> tuple[Value, ...]:
    return tuple(broadcast_all(b, as_tensor(b, input), as_tensor(b, other)))


@Builtin
def broadcast_to(b: Context, input: Any, *shape: Any) -> Value:
    return _convert.broadcast_to(b, as_tensor(b, input), as_shape(shape), "the tile")


@Builtin
def reshape(b: Context, input: Any, *shape: Any, can_reorder: Any = False) -> Value:
    tile, sizes = as_tensor(b, input), as_shape(shape)
    if math.prod(sizes) != tile.type.numel:
        raise fault(f"cannot reshape {describe(tile)} to {list(sizes)}")
    return b.reshape(tile, sizes)


@Builtin
def ravel(b: Context, x: Any, can_reorder: Any = False) -> Value:
    tile = as_tensor(b, x)
    return b.reshape(tile, (tile.type.numel,))


@Builtin
def item(b: Context, input: Any) -> Value:
    return as_scalar(b, input, "the tile")


@Builtin
def expand_dims(b: Context, input: Any, axis: Any) -> Value:
    tile = as_tensor(b, input)
    rank = len(tile.type.shape) + len(as_tuple(axis))
    added = {as_axis(each, rank) for each in as_tuple(axis)}
    if len(added) != len(as_tuple(axis)):
        raise fault(f"an axis is repeated in {describe(axis)}")
    sizes = iter(tile.type.shape)
    return b.reshape(tile, tuple(1 if each in added else next(sizes) for each in range(rank)))


def subscript(b: Builder, tile: Value, index: Any) -> Value:
    """`tile[:, None]`."""
    shape = list(tile.type.shape)
    for position, part in enumerate(as_tuple(index)):
        if part is None:
            shape.insert(position, 1)
        elif part != slice(None):
            raise unsupported(
                "indexing a tile with anything but ':' and None",
                "pick elements with tl.where and tl.sum, or with tl.split",
            )
    return b.reshape(tile, tuple(shape))


@Builtin
def permute(b: Context, input: Any, *dims: Any) -> Value:
    tile, order = as_tensor(b, input), as_ints(dims, "an axis")
    if sorted(order) != list(range(len(tile.type.shape))):
        raise fault(f"{describe(order)} is not an order of the axes of {describe(tile)}")
    return b.permute(tile, order)


@Builtin
def trans(b: Context, input: Any, *dims: Any) -> Any:
    """With no `dims`, swaps the last two axes."""
    tile = as_tensor(b, input)
    rank = len(tile.type.shape)
    if not dims and rank < 2:
        raise fault(f"cannot transpose {describe(tile)}: it needs two axes")
    return permute.lower(b, tile, *(dims or (*range(rank - 2), rank - 1, rank - 2)))


def _joined(b: Builder, first: Any, second: Any) -> Value:
    halves = broadcast_all(b, as_tensor(b, first), as_tensor(b, second))
    if halves[0].type != halves[1].type:
        raise fault(f"cannot join {describe(first)} and {describe(second)}: the dtypes differ")
    shape = as_shape((*halves[0].type.shape, 2))
    return b.value(ops.Join(operands=halves), Tile(halves[0].type.element, shape))


@Builtin
def join(context: Context, a: Any, b: Any) -> Value:
    return _joined(context, a, b)


@Builtin
def interleave(context: Context, a: Any, b: Any) -> Value:
    pairs = _joined(context, a, b)
    shape = pairs.type.shape
    return context.reshape(pairs, (*shape[:-2], math.prod(shape[-2:])))


@Builtin
def cat(b: Context, input: Any, other: Any, can_reorder: Any = False) -> Value:
    first, second = as_tensor(b, input), as_tensor(b, other)
    if len(first.type.shape) != 1 or first.type != second.type:
        raise fault(f"tl.cat needs two rows of one type, not {describe((first, second))}")
    return b.reshape(b.permute(_joined(b, first, second), (1, 0)), (2 * first.type.numel,))


@Builtin
def split(b: Context, a: Any) -> tuple[Value, ...]:
    tile = as_tensor(b, a)
    if tile.type.shape[-1:] != (2,):
        raise fault(f"cannot split {describe(tile)}: its last size must be 2")
    half = Tile(tile.type.element, tile.type.shape[:-1])
    return tuple(b.add(ops.Split(operands=[tile]), [half, half]))


@Builtin
def flip(b: Context, x: Any, dim: Any = None) -> Value:
    """Swaps neighbours, then neighbouring pairs, and so on: once for each bit of the index."""
    tile = as_tensor(b, x)
    shape = tile.type.shape
    axis = as_axis(-1 if dim is None else dim, len(shape))
    inner = math.prod(shape[axis + 1 :])
    for bit in range(shape[axis].bit_length() - 1):
        run = inner << bit
        pairs = b.permute(b.reshape(tile, (tile.type.numel // (2 * run), 2, run)), (0, 2, 1))
        first, second = split.lower(b, pairs)
        tile = b.permute(_joined(b, second, first), (0, 2, 1))
    return b.reshape(tile, shape)
