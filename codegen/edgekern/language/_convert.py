"""The conversions that happen by themselves: of literals, of dtypes and of shapes."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import Any

from edgekern.ir.builder import Builder
from edgekern.ir.numbers import integer_range, represent
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.language._builtin import as_shape
from edgekern.language._faults import fault
from edgekern.language._types import from_ir
from edgekern.language._values import Number, describe, like_tuple

_HALVES = (DType.FLOAT16, DType.BFLOAT16)
_ADDRESSES = frozenset({DType.INT64, DType.UINT64})
_SMALLEST_FLOAT32, _LARGEST_FLOAT32 = 2.0**-126, (2 - 2.0**-23) * 2.0**127


def literal_dtype(number: Number) -> DType:
    """The first of Triton's dtypes for literals that holds the number."""
    if isinstance(number, bool):
        return DType.BOOL
    if isinstance(number, float):
        special = number == 0 or not math.isfinite(number)
        fits = special or _SMALLEST_FLOAT32 <= abs(number) <= _LARGEST_FLOAT32
        return DType.FLOAT32 if fits else DType.FLOAT64
    for dtype in (DType.INT32, DType.UINT32, DType.INT64, DType.UINT64):
        if int(number) in integer_range(dtype):
            return dtype
    raise fault(f"{describe(number)} does not fit in 64 bits")


def constant(b: Builder, number: Number, dtype: DType) -> Value:
    literal_dtype(number)
    if dtype.is_integer and not math.isfinite(number):
        raise fault(f"{number} is not a value of {from_ir(dtype)}")
    return b.constant(represent(number, dtype), dtype)


def filled(b: Builder, number: Number, type: Tile) -> Value:
    dtype = DType.INT64 if isinstance(type.element, Pointer) else type.element
    return b.broadcast(convert(b, constant(b, number, dtype), type.element), type.shape)


def as_tensor(b: Builder, value: Any) -> Value:
    if isinstance(value, Value):
        return value
    if isinstance(value, Number):
        return constant(b, value, literal_dtype(value))
    raise fault(f"expected a tile or a number, not {describe(value)}")


def materialize(b: Builder, value: Any) -> Any:
    """Turns numbers, also in tuples, into run-time values, as assignment and `return` do."""
    if isinstance(value, tuple):
        return like_tuple(value, [materialize(b, item) for item in value])
    return as_tensor(b, value) if isinstance(value, Number) else value


def dtype_of(value: Any) -> DType:
    if isinstance(value, Number):
        return literal_dtype(value)
    if isinstance(value, Value) and isinstance(value.type.element, DType):
        return value.type.element
    raise fault(f"expected numbers, not {describe(value)}")


def is_pointer(value: Any) -> bool:
    return isinstance(value, Value) and isinstance(value.type.element, Pointer)


def integer_dtype(bits: int, signed: bool) -> DType:
    return DType(f"{'i' if signed else 'u'}{bits}")


def convert(b: Builder, value: Value, target: DType | Pointer) -> Value:
    source = value.type.element
    if source == target:
        return value
    if isinstance(source, Pointer) and target is DType.BOOL:
        value = convert(b, value, DType.INT64)
    elif isinstance(source, Pointer) != isinstance(target, Pointer) and _ADDRESSES.isdisjoint(
        (source, target)
    ):
        raise fault(
            f"cannot convert {from_ir(source)} to {from_ir(target)}",
            "a pointer converts only to and from a 64-bit integer",
        )
    return b.elementwise(Opcode.CAST, value, element=target)


def widen_bfloat16(b: Builder, value: Value) -> Value:
    return convert(b, value, DType.FLOAT32) if value.type.element is DType.BFLOAT16 else value


def common_integer(first: DType, second: DType) -> DType:
    """The wider one, or at equal widths the unsigned one."""
    return max(first, second, key=lambda dtype: (dtype.bits, not dtype.is_signed))


def _kind(dtype: DType) -> int:
    return 2 if dtype.is_float else 1 if dtype.is_integer else 0


def common_dtype(left: Any, right: Any, *, divides: bool = False) -> DType:
    """The dtype in which an operator works.

    A Python number takes the other side's dtype, unless it is of a higher kind (bool, integer,
    float). There is no division in 16-bit floats.
    """
    first, second = dtype_of(left), dtype_of(right)
    if isinstance(left, Value) and not isinstance(right, Value) and _kind(second) <= _kind(first):
        second = first
    if isinstance(right, Value) and not isinstance(left, Value) and _kind(first) <= _kind(second):
        first = second
    if first.is_float or second.is_float:
        for dtype in (DType.FLOAT64, DType.FLOAT32, DType.FLOAT16):
            if dtype in (first, second):
                break
        else:
            dtype = DType.BFLOAT16 if first is second else DType.FLOAT32
        return DType.FLOAT32 if divides and dtype in _HALVES else dtype
    if divides and first.is_signed != second.is_signed:
        raise fault(
            f"cannot divide {from_ir(first)} by {from_ir(second)}: only one is signed",
            "cast one side with .to()",
        )
    return common_integer(first, second)


def promote(b: Builder, left: Any, right: Any, *, divides: bool = False) -> list[Value]:
    """Both operands in their common dtype, each still in its own shape."""
    dtype = common_dtype(left, right, divides=divides)
    return [_operand(b, left, dtype), _operand(b, right, dtype)]


def _operand(b: Builder, value: Any, dtype: DType) -> Value:
    if isinstance(value, Value):
        return convert(b, value, dtype)
    if not dtype.is_float and int(value) not in integer_range(dtype):
        raise fault(
            f"{value} is out of range for {from_ir(dtype)}",
            "a Python number takes the dtype of the other operand; cast that with .to()",
        )
    return constant(b, value, dtype)


def broadcast_all(b: Builder, *values: Value) -> list[Value]:
    shapes = [value.type.shape for value in values]
    sizes = []
    for column in zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1):
        if len(set(column) - {1}) > 1:
            listed = " and ".join(str(list(shape)) for shape in shapes if shape)
            raise fault(f"the shapes {listed} do not broadcast")
        sizes.append(max(column))
    shape = as_shape(tuple(sizes[::-1]))
    return [b.broadcast(value, shape) for value in values]


def broadcast_to(b: Builder, value: Value, shape: tuple[int, ...], what: str) -> Value:
    own = value.type.shape
    pairs = zip(own[::-1], shape[::-1], strict=False)
    if len(own) > len(shape) or any(old not in (1, new) for old, new in pairs):
        raise fault(f"{what} has the shape {list(own)}, which does not broadcast to {list(shape)}")
    return b.broadcast(value, shape)


def as_scalar(b: Builder, value: Any, what: str) -> Value:
    tile = as_tensor(b, value)
    if tile.type.numel != 1:
        raise fault(f"{what} must be a scalar, not {describe(tile)}")
    return b.reshape(tile, ())
