"""Block pointers, which become scalars and ordinary index arithmetic."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from edgekern.ir.builder import Builder
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Pointer
from edgekern.language._builtin import Builtin, Context, as_axis, as_ints, as_shape, as_tuple
from edgekern.language._convert import as_scalar, convert, dtype_of, is_pointer
from edgekern.language._faults import fault
from edgekern.language._operators import add, bit_and, combine, compare, mul
from edgekern.language._values import BlockPointer, describe

_LARGEST_INT32 = 2**31 - 1


def _integers(b: Builder, values: Any, what: str, rank: int) -> list[Value]:
    if len(as_tuple(values)) != rank:
        raise fault(f"the block has {rank} axes, but the {what} are {describe(values)}")
    scalars = [as_scalar(b, value, f"each of the {what}") for value in as_tuple(values)]
    if any(dtype_of(scalar).is_float for scalar in scalars):
        raise fault(f"the {what} must be integers, not {describe(values)}")
    return scalars


def _offsets(b: Builder, values: Any, rank: int) -> tuple[Value, ...]:
    offsets = _integers(b, values, "offsets", rank)
    if any(dtype_of(offset).bits > 32 for offset in offsets):
        raise fault("a block pointer's offsets have 32 bits", "add .to(tl.int32), or move the base")
    return tuple(convert(b, offset, DType.INT32) for offset in offsets)


def _size(b: Builder, size: Value) -> Value:
    """No index passes int32, so a larger size need not be kept."""
    dtype = dtype_of(size)
    if dtype.bits >= 32 and dtype is not DType.INT32:
        size = combine(b, Opcode.MIN, size, b.constant(_LARGEST_INT32, dtype))
    return convert(b, size, DType.INT32)


@Builtin
def make_block_ptr(
    b: Context, base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any
) -> BlockPointer:
    if not is_pointer(base) or base.type.shape:
        raise fault(f"the base must be one pointer, not {describe(base)}")
    if base.type.element == Pointer(DType.BOOL):
        base = convert(b, base, Pointer(DType.INT8))
    block = as_shape(block_shape)
    if sorted(as_ints(order, "the order")) != list(range(len(block))):
        raise fault(f"{describe(order)} is not an order of the block's {len(block)} axes")
    return BlockPointer(
        base,
        tuple(_size(b, size) for size in _integers(b, shape, "sizes", len(block))),
        tuple(convert(b, s, DType.INT64) for s in _integers(b, strides, "strides", len(block))),
        _offsets(b, offsets, len(block)),
        block,
    )


@Builtin
def advance(b: Context, base: Any, offsets: Any) -> BlockPointer:
    if not isinstance(base, BlockPointer):
        raise fault(f"tl.advance needs a block pointer, not {describe(base)}")
    steps = _offsets(b, offsets, len(base.block_shape))
    moved = [
        old if isinstance(given, int) and given == 0 else add(b, old, step)
        for old, step, given in zip(base.offsets, steps, as_tuple(offsets), strict=True)
    ]
    return replace(base, offsets=tuple(moved))


def addresses(b: Builder, block: BlockPointer, boundary_check: Any) -> tuple[Value, Value | None]:
    """The block's pointers, and the mask of those that are within the checked axes."""
    rank = len(block.block_shape)
    checked = {as_axis(axis, rank) for axis in as_tuple(boundary_check) if axis is not None}
    pointers, mask = block.base, None
    for offset, stride in zip(block.offsets, block.strides, strict=True):
        pointers = add(b, pointers, mul(b, offset, stride))
    for axis, size in enumerate(block.block_shape):
        shape = tuple(size if each == axis else 1 for each in range(rank))
        lanes = b.reshape(b.arange(0, size), shape)
        pointers = add(b, pointers, mul(b, lanes, block.strides[axis]))
        if axis in checked:
            index = add(b, lanes, block.offsets[axis])
            below = compare(b, Opcode.LT, index, block.sizes[axis])
            within = bit_and(b, compare(b, Opcode.GE, index, 0), below)
            mask = within if mask is None else bit_and(b, mask, within)
    return pointers, mask
