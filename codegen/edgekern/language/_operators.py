"""Python's operators on run-time values, and the functions that promote as they do."""

from __future__ import annotations

from enum import Enum
from typing import Any

from edgekern.ir.builder import Builder
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType
from edgekern.language._builtin import Builtin, Context
from edgekern.language._convert import (
    as_tensor,
    broadcast_all,
    convert,
    dtype_of,
    filled,
    integer_dtype,
    is_pointer,
    promote,
    widen_bfloat16,
)
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import describe

# A bool is an unsigned integer of one bit, so its arithmetic wraps.
_ON_ONE_BIT = {
    Opcode.ADD: Opcode.XOR,
    Opcode.SUB: Opcode.XOR,
    Opcode.NE: Opcode.XOR,
    Opcode.MUL: Opcode.AND,
    Opcode.MIN: Opcode.AND,
    Opcode.MAX: Opcode.OR,
    **{opcode: opcode for opcode in (Opcode.AND, Opcode.OR, Opcode.XOR)},
}


class PropagateNan(Enum):
    NONE = 0
    ALL = 1


def combine(b: Builder, opcode: Opcode, left: Value, right: Value) -> Value:
    """Applies an opcode to operands of one dtype, bools too, broadcasting them."""
    if left.type.element is not DType.BOOL:
        return b.elementwise(opcode, *broadcast_all(b, left, right))
    if opcode in _ON_ONE_BIT:
        return b.elementwise(_ON_ONE_BIT[opcode], *broadcast_all(b, left, right))
    wide = combine(b, opcode, convert(b, left, DType.UINT8), convert(b, right, DType.UINT8))
    return convert(b, wide, DType.BOOL)


def _offset(b: Builder, pointers: Value, offsets: Any, *, back: bool = False) -> Value:
    if is_pointer(offsets) or dtype_of(offsets).is_float:
        raise fault(f"a pointer moves by an integer, not by {describe(offsets)}")
    steps = as_tensor(b, offsets)
    if not dtype_of(steps).is_signed and back:
        steps = convert(b, steps, DType.INT64)
    elif steps.type.element is DType.BOOL:
        steps = convert(b, steps, DType.INT32)
    steps = negate(b, steps) if back else steps
    return b.elementwise(Opcode.ADD_POINTER, *broadcast_all(b, pointers, steps))


def add(b: Builder, x: Any, y: Any, sanitize_overflow: Any = True) -> Value:
    if is_pointer(x):
        return _offset(b, x, y)
    if is_pointer(y):
        return _offset(b, y, x)
    return combine(b, Opcode.ADD, *promote(b, x, y))


def sub(b: Builder, x: Any, y: Any, sanitize_overflow: Any = True) -> Value:
    if is_pointer(x):
        return _offset(b, x, y, back=True)
    return combine(b, Opcode.SUB, *promote(b, x, y))


def mul(b: Builder, x: Any, y: Any, sanitize_overflow: Any = True) -> Value:
    return combine(b, Opcode.MUL, *promote(b, x, y))


def true_divide(b: Builder, x: Any, y: Any) -> Value:
    operands = promote(b, x, y, divides=True)
    if not dtype_of(operands[0]).is_float:
        operands = [convert(b, operand, DType.FLOAT32) for operand in operands]
    return combine(b, Opcode.DIV, *operands)


def _integers(b: Builder, symbol: str, x: Any, y: Any, *, divides: bool = False) -> list[Value]:
    if dtype_of(x).is_float or dtype_of(y).is_float:
        raise fault(f"'{symbol}' needs integers, not {describe(x)} and {describe(y)}")
    return promote(b, x, y, divides=divides)


def truncating_divide(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.DIV, *_integers(b, "//", x, y, divides=True))


def remainder(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.REM, *promote(b, x, y, divides=True))


def power(b: Builder, x: Any, y: Any) -> Value:
    """A whole exponent that is known at compile time becomes products, by repeated squaring."""
    if isinstance(y, int) and 0 <= y <= (4 if dtype_of(x).is_float else 64):
        if y < 2:
            return as_tensor(b, x) if y else filled(b, 1, x.type)
        half = power(b, x, y // 2)
        return mul(b, mul(b, half, half), x) if y % 2 else mul(b, half, half)
    operands = promote(b, x, y)
    if not dtype_of(operands[0]).is_float:
        raise unsupported("'**' on integers, except with a compile-time exponent from 0 to 64,")
    return combine(b, Opcode.POW, *operands)


def bit_and(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.AND, *_integers(b, "&", x, y))


def bit_or(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.OR, *_integers(b, "|", x, y))


def bit_xor(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.XOR, *_integers(b, "^", x, y))


def shift_left(b: Builder, x: Any, y: Any) -> Value:
    return combine(b, Opcode.SHL, *_integers(b, "<<", x, y))


def shift_right(b: Builder, x: Any, y: Any) -> Value:
    """A signed left side keeps its sign, even if the right side makes the result unsigned."""
    operands = _integers(b, ">>", x, y)
    dtype = dtype_of(operands[0])
    if isinstance(x, Value) and dtype_of(x).is_signed:
        operands = [convert(b, v, integer_dtype(dtype.bits, signed=True)) for v in operands]
    return convert(b, combine(b, Opcode.SHR, *operands), dtype)


def compare(b: Builder, opcode: Opcode, x: Any, y: Any) -> Value:
    """Unlike in arithmetic, a Python number keeps its own dtype here."""
    return combine(b, opcode, *promote(b, as_tensor(b, x), as_tensor(b, y)))


def negate(b: Builder, x: Value) -> Value:
    """It is `0 - x`, as in Triton, so it never gives -0.0."""
    return b.elementwise(Opcode.NEG, x) if dtype_of(x).is_integer else sub(b, False, x)


def invert(b: Builder, x: Value) -> Value:
    if dtype_of(x).is_float:
        raise fault(f"'~' needs integers, not {describe(x)}")
    return b.elementwise(Opcode.NOT, x)


def truth(b: Builder, x: Any) -> Value:
    return convert(b, as_tensor(b, x), DType.BOOL)


def logical_not(b: Builder, x: Value) -> Value:
    return invert(b, truth(b, x))


def logical_and(b: Builder, x: Any, other: Any) -> Value:
    return bit_and(b, truth(b, x), truth(b, other))


def logical_or(b: Builder, x: Any, other: Any) -> Value:
    return bit_or(b, truth(b, x), truth(b, other))


def select(b: Builder, condition: Any, x: Any, y: Any) -> Value:
    if not is_pointer(x) and not is_pointer(y):
        x, y = promote(b, x, y)
    elif not (is_pointer(x) and is_pointer(y) and x.type.element == y.type.element):
        raise fault(f"cannot choose between {describe(x)} and {describe(y)}")
    return b.elementwise(Opcode.SELECT, *broadcast_all(b, truth(b, condition), x, y))


def _extreme(b: Builder, opcodes: tuple[Opcode, Opcode], x: Any, y: Any, nan: Any) -> Value:
    if not isinstance(nan, PropagateNan):
        raise fault(f"propagate_nan must be a tl.PropagateNan, not {describe(nan)}")
    x, y = promote(b, widen_bfloat16(b, as_tensor(b, x)), widen_bfloat16(b, as_tensor(b, y)))
    return combine(b, opcodes[nan is PropagateNan.ALL and dtype_of(x).is_float], x, y)


@Builtin
def minimum(b: Context, x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> Value:
    return _extreme(b, (Opcode.MIN, Opcode.MIN_NAN), x, y, propagate_nan)


@Builtin
def maximum(b: Context, x: Any, y: Any, propagate_nan: Any = PropagateNan.NONE) -> Value:
    return _extreme(b, (Opcode.MAX, Opcode.MAX_NAN), x, y, propagate_nan)


@Builtin
def clamp(b: Context, x: Any, min: Any, max: Any, propagate_nan: Any = PropagateNan.NONE) -> Any:
    return minimum.lower(b, maximum.lower(b, x, min, propagate_nan), max, propagate_nan)


@Builtin
def cdiv(b: Context, x: Any, div: Any) -> Value:
    dtype_of(x), dtype_of(div)
    less_one = sub(b, div, 1) if isinstance(div, Value) else div - 1
    if isinstance(x, Value) or isinstance(div, Value):
        return truncating_divide(b, add(b, x, less_one), div)
    if div == 0:
        raise fault("division by zero")
    return as_tensor(b, (x + less_one) // div)


@Builtin
def swizzle2d(b: Context, i: Any, j: Any, size_i: Any, size_j: Any, size_g: Any) -> Any:
    """Renumbers a row-major grid so that each band of `size_g` rows is column-major."""
    position, band_size = add(b, mul(b, i, size_j), j), mul(b, size_g, size_j)
    first_row = mul(b, truncating_divide(b, position, band_size), size_g)
    rows = minimum.lower(b, sub(b, size_i, first_row), size_g)
    in_band = remainder(b, position, band_size)
    return add(b, first_row, remainder(b, in_band, rows)), truncating_divide(b, in_band, rows)
