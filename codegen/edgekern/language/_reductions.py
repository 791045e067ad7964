"""Reductions, scans and sorting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Value
from edgekern.ir.types import DType, Tile
from edgekern.ir.verify import has_effects
from edgekern.language import math
from edgekern.language._builtin import Builtin, Context, as_axis, as_element, as_flag, as_tuple
from edgekern.language._convert import (
    as_tensor,
    convert,
    dtype_of,
    integer_dtype,
    widen_bfloat16,
)
from edgekern.language._faults import fault, unsupported
from edgekern.language._operators import bit_and, bit_or, combine, compare, select, sub
from edgekern.language._values import describe, structure

# Takes the left group of scalars and then the right, and gives one group.
Combiner = Callable[..., Any]


def _combining_block(b: Context, tiles: Sequence[Value], combiner: Combiner) -> Block:
    if len({tile.type.shape for tile in tiles}) != 1:
        raise fault(f"expected tiles of one shape, not {describe(tuple(tiles))}")
    scalars = [Tile(dtype_of(tile)) for tile in tiles]
    with b.inside(Block(params=[Value(type) for type in scalars * 2])) as block:
        results = tuple(as_tuple(combiner(*block.params)))
    group = tuple(block.params[: len(tiles)])
    if structure(results) != structure(group):
        raise fault(
            f"the combining function must return {describe(group)}, not {describe(results)}"
        )
    if has_effects(block, b.functions):
        raise unsupported("a combining function that stores, asserts or prints")
    block.yields = list(results)
    return block


def _reduce(
    b: Context, tiles: Sequence[Value], axis: Any, keep_dims: Any, combiner: Combiner
) -> list[Value]:
    block = _combining_block(b, tiles, combiner)
    shape = tiles[0].type.shape
    if axis is None:
        tiles = [b.reshape(tile, (tile.type.numel,)) for tile in tiles]
        axis, kept, reduced = 0, (1,) * len(shape), shape[:0]
    else:
        axis = as_axis(axis, len(shape))
        kept, reduced = (*shape[:axis], 1, *shape[axis + 1 :]), shape[:axis] + shape[axis + 1 :]
    op = ops.Reduce(axis=axis, operands=list(tiles), blocks=[block])
    results = b.add(op, [Tile(tile.type.element, reduced) for tile in tiles])
    return [b.reshape(r, kept) for r in results] if as_flag(keep_dims, "keep_dims") else results


def _scan(
    b: Context, tiles: Sequence[Value], axis: Any, reverse: Any, combiner: Combiner
) -> list[Value]:
    block = _combining_block(b, tiles, combiner)
    axis, reverse = as_axis(axis, len(tiles[0].type.shape)), as_flag(reverse, "reverse")
    op = ops.Scan(axis=axis, reverse=reverse, operands=list(tiles), blocks=[block])
    return b.add(op, [tile.type for tile in tiles])


def _with(b: Context, opcode: Opcode) -> Combiner:
    return lambda left, right: combine(b, opcode, left, right)


@Builtin
def reduce(b: Context, input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False) -> Any:
    tiles = [as_tensor(b, each) for each in as_tuple(input)]
    results = _reduce(b, tiles, axis, keep_dims, lambda *scalars: b.call(combine_fn, scalars))
    return tuple(results) if isinstance(input, tuple) else results[0]


@Builtin
def associative_scan(
    b: Context, input: Any, axis: Any, combine_fn: Any, reverse: Any = False
) -> Any:
    tiles = [as_tensor(b, each) for each in as_tuple(input)]
    results = _scan(b, tiles, axis, reverse, lambda *scalars: b.call(combine_fn, scalars))
    return tuple(results) if isinstance(input, tuple) else results[0]


def _summand(b: Context, tile: Value, dtype: Any) -> Value:
    """Small integers are summed in 32 bits."""
    own = dtype_of(tile)
    if dtype is not None:
        return convert(b, tile, as_element(dtype))
    if own.is_float or own.bits >= 32:
        return tile
    return convert(b, tile, integer_dtype(32, own.is_signed))


@Builtin
def sum_(
    b: Context, input: Any, axis: Any = None, keep_dims: Any = False, dtype: Any = None
) -> Value:
    tile = _summand(b, as_tensor(b, input), dtype)
    return _reduce(b, [tile], axis, keep_dims, _with(b, Opcode.ADD))[0]


@Builtin
def cumsum(b: Context, input: Any, axis: Any = 0, reverse: Any = False, dtype: Any = None) -> Value:
    tile = _summand(b, widen_bfloat16(b, as_tensor(b, input)), dtype)
    return _scan(b, [tile], axis, reverse, _with(b, Opcode.ADD))[0]


@Builtin
def cumprod(b: Context, input: Any, axis: Any = 0, reverse: Any = False) -> Value:
    tile = widen_bfloat16(b, as_tensor(b, input))
    return _scan(b, [tile], axis, reverse, _with(b, Opcode.MUL))[0]


def _bitwise_reduction(name: str, opcode: Opcode) -> Builtin:
    def lower(b: Context, input: Any, axis: Any = None, keep_dims: Any = False) -> Value:
        if dtype_of(input).is_float:
            raise fault(f"tl.{name} needs integers, not {describe(input)}")
        return _reduce(b, [as_tensor(b, input)], axis, keep_dims, _with(b, opcode))[0]

    return Builtin(lower, name)


xor_sum = _bitwise_reduction("xor_sum", Opcode.XOR)
reduce_or = _bitwise_reduction("reduce_or", Opcode.OR)


def _first_best(b: Context, tile: Value, axis: Any, keep_dims: Any, beats: Opcode) -> list[Value]:
    """The best element, and the lowest index that has it. Like `max`, it passes over NaN."""

    def better(left: Value, left_index: Value, right: Value, right_index: Value) -> Any:
        is_earlier = compare(b, Opcode.LT, left_index, right_index)
        wins_tie = bit_and(b, compare(b, Opcode.EQ, left, right), is_earlier)
        wins = bit_or(b, compare(b, beats, left, right), wins_tie)
        if dtype_of(right).is_float:
            wins = bit_or(b, wins, b.elementwise(Opcode.NE, right, right))
        return select(b, wins, left, right), select(b, wins, left_index, right_index)

    shape = tile.type.shape
    if axis is None:
        indices = b.reshape(b.arange(0, tile.type.numel), shape)
    else:
        along = as_axis(axis, len(shape))
        row = tuple(size if each == along else 1 for each, size in enumerate(shape))
        indices = b.broadcast(b.reshape(b.arange(0, shape[along]), row), shape)
    return _reduce(b, [widen_bfloat16(b, tile), indices], axis, keep_dims, better)


def widen_for_extremes(b: Context, tile: Value) -> Value:
    dtype = dtype_of(tile)
    if dtype.bits >= 32:
        return tile
    return convert(b, tile, DType.FLOAT32 if dtype.is_float else DType.INT32)


def _extreme(name: str, opcode: Opcode, beats: Opcode) -> tuple[Builtin, Builtin]:
    def value(
        b: Context,
        input: Any,
        axis: Any = None,
        return_indices: Any = False,
        return_indices_tie_break_left: Any = True,
        keep_dims: Any = False,
    ) -> Any:
        tile = as_tensor(b, input)
        if as_flag(return_indices, "return_indices"):
            return tuple(_first_best(b, tile, axis, keep_dims, beats))
        return _reduce(b, [widen_for_extremes(b, tile)], axis, keep_dims, _with(b, opcode))[0]

    def index(
        b: Context, input: Any, axis: Any, tie_break_left: Any = True, keep_dims: Any = False
    ) -> Value:
        return _first_best(b, as_tensor(b, input), axis, keep_dims, beats)[1]

    return Builtin(value, name), Builtin(index, f"arg{name}")


max_, argmax = _extreme("max", Opcode.MAX, Opcode.GT)
min_, argmin = _extreme("min", Opcode.MIN, Opcode.LT)


@Builtin
def softmax(
    b: Context, x: Any, dim: Any = None, keep_dims: Any = False, ieee_rounding: Any = False
) -> Any:
    """As in Triton, `keep_dims` goes to the two reductions: any axis but the first needs it."""
    axis = 0 if dim is None else dim
    powers = math.exp.lower(b, sub(b, x, max_.lower(b, x, axis, keep_dims=keep_dims)))
    return math.fdiv.lower(b, powers, sum_.lower(b, powers, axis, keep_dims), ieee_rounding)


@Builtin
def sort(b: Context, x: Any, dim: Any = None, descending: Any = False) -> Value:
    tile, dtype = as_tensor(b, x), dtype_of(x)
    last = len(tile.type.shape) - 1
    axis = as_axis(-1 if dim is None else dim, last + 1)
    swap = tuple({axis: last, last: axis}.get(each, each) for each in range(last + 1))
    rows = b.permute(convert(b, tile, DType.UINT8) if dtype is DType.BOOL else tile, swap)
    op = ops.Sort(descending=as_flag(descending, "descending"), operands=[rows])
    return convert(b, b.permute(b.value(op, rows.type), swap), dtype)
