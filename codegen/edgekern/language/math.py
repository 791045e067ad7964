"""`tl.math`. All of it is in `tl` too."""

from __future__ import annotations

from typing import Any

from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Elementwise, Value
from edgekern.language import _operators
from edgekern.language._builtin import Builtin, Context, as_flag
from edgekern.language._convert import (
    as_tensor,
    broadcast_all,
    convert,
    dtype_of,
    integer_dtype,
    promote,
)
from edgekern.language._faults import fault
from edgekern.language._floats import as_floats, binary, unary
from edgekern.language._values import describe

__all__ = [
    "abs", "ceil", "cos", "div_rn", "erf", "exp", "exp2", "fdiv", "floor", "fma", "log", "log2",
    "rsqrt", "sigmoid", "sin", "sqrt", "sqrt_rn", "umulhi",
]  # fmt: skip

ceil = unary(Opcode.CEIL)
cos = unary(Opcode.COS)
erf = unary(Opcode.ERF)
exp = unary(Opcode.EXP)
exp2 = unary(Opcode.EXP2)
floor = unary(Opcode.FLOOR)
log = unary(Opcode.LOG)
log2 = unary(Opcode.LOG2)
rsqrt = unary(Opcode.RSQRT)
sin = unary(Opcode.SIN)
sqrt = unary(Opcode.SQRT)
sqrt_rn = unary(Opcode.SQRT, "sqrt_rn")


def _precise(b: Context, quotient: Value) -> Value:
    division = b.block.ops[-1]
    assert isinstance(division, Elementwise)
    division.is_precise = True
    return quotient


@Builtin
def div_rn(b: Context, x: Any, y: Any) -> Value:
    result: Value = binary(Opcode.DIV, "div_rn").lower(b, x, y)
    return _precise(b, result)


@Builtin
def abs(b: Context, x: Any) -> Value:
    dtype, tile = dtype_of(x), as_tensor(b, x)
    return b.elementwise(Opcode.ABS, tile) if dtype.is_float or dtype.is_signed else tile


@Builtin
def fdiv(b: Context, x: Any, y: Any, ieee_rounding: Any = False) -> Value:
    operands = promote(b, as_floats(b, "fdiv", x), as_floats(b, "fdiv", y))
    quotient = _operators.combine(b, Opcode.DIV, *operands)
    return _precise(b, quotient) if as_flag(ieee_rounding, "ieee_rounding") else quotient


@Builtin
def fma(b: Context, x: Any, y: Any, z: Any) -> Value:
    x, y = promote(b, as_tensor(b, x), as_tensor(b, y))
    z, x = promote(b, as_tensor(b, z), x)
    y = convert(b, y, dtype_of(z))
    return b.elementwise(Opcode.FMA, *broadcast_all(b, as_floats(b, "fma", x), y, z))


@Builtin
def sigmoid(b: Context, x: Any) -> Value:
    power = exp.lower(b, _operators.negate(b, as_floats(b, "sigmoid", x)))
    return _operators.true_divide(b, 1, _operators.add(b, 1, power))


@Builtin
def umulhi(b: Context, x: Any, y: Any) -> Value:
    """The upper half of the product, with both operands' bits read as unsigned."""
    operands = promote(b, as_tensor(b, x), as_tensor(b, y))
    dtype = dtype_of(operands[0])
    if dtype.is_float or dtype.bits < 32:
        raise fault(f"umulhi needs 32- or 64-bit integers, not {describe(operands[0])}")
    unsigned = [convert(b, v, integer_dtype(dtype.bits, signed=False)) for v in operands]
    return convert(b, _operators.combine(b, Opcode.MULHI, *unsigned), dtype)
