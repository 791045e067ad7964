"""More math functions, under libdevice's names. A `fast_` one is the same as the ordinary one."""

from __future__ import annotations

import math
from typing import Any

from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType
from edgekern.language import _operators
from edgekern.language._builtin import Builtin, Context, refused
from edgekern.language._casts import reinterpret
from edgekern.language._convert import convert, dtype_of, filled, integer_dtype
from edgekern.language._floats import as_floats, binary, unary
from edgekern.language.math import (
    abs,
    ceil,
    cos,
    div_rn,
    erf,
    exp,
    exp2,
    fdiv,
    floor,
    fma,
    log,
    log2,
    rsqrt,
    sin,
    sqrt,
    sqrt_rn,
)

__all__ = [
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign",
    "cos", "cosh", "div_rn", "erf", "erfc", "exp", "exp2", "exp10", "expm1", "fast_cosf",
    "fast_dividef", "fast_exp10f", "fast_expf", "fast_log2f", "fast_log10f", "fast_logf",
    "fast_powf", "fast_sinf", "fast_tanf", "fast_tanhf", "finitef", "floor", "fma", "fma_rn",
    "fmod", "hypot", "isfinited", "isinf", "isnan", "lgamma", "llrint", "llround", "log", "log1p",
    "log2", "log10", "nearbyint", "pow", "rint", "round", "rsqrt", "saturatef", "signbit", "sin",
    "sinh", "sqrt", "sqrt_rn", "tan", "tanh", "trunc",
]  # fmt: skip

acos = unary(Opcode.ACOS)
acosh = unary(Opcode.ACOSH)
asin = unary(Opcode.ASIN)
asinh = unary(Opcode.ASINH)
atan = unary(Opcode.ATAN)
atanh = unary(Opcode.ATANH)
cbrt = unary(Opcode.CBRT)
cosh = unary(Opcode.COSH)
erfc = unary(Opcode.ERFC)
expm1 = unary(Opcode.EXPM1)
lgamma = unary(Opcode.LGAMMA)
log10 = unary(Opcode.LOG10)
log1p = unary(Opcode.LOG1P)
nearbyint = rint = unary(Opcode.RINT)
round = unary(Opcode.ROUND)
sinh = unary(Opcode.SINH)
tan = unary(Opcode.TAN)
tanh = unary(Opcode.TANH)
trunc = unary(Opcode.TRUNC)
atan2 = binary(Opcode.ATAN2)
copysign = binary(Opcode.COPYSIGN)
fmod = binary(Opcode.REM, "fmod")
hypot = binary(Opcode.HYPOT)
pow = binary(Opcode.POW)


@Builtin
def exp10(b: Context, x: Any) -> Any:
    return pow.lower(b, 10.0, as_floats(b, "exp10", x))


@Builtin
def saturatef(b: Context, x: Any) -> Any:
    tile = as_floats(b, "saturatef", x)
    return _operators.clamp.lower(b, tile, filled(b, 0, tile.type), filled(b, 1, tile.type))


@Builtin
def llrint(b: Context, x: Any) -> Value:
    return convert(b, rint.lower(b, x), DType.INT64)


@Builtin
def llround(b: Context, x: Any) -> Value:
    return convert(b, round.lower(b, x), DType.INT64)


@Builtin
def isnan(b: Context, x: Any) -> Value:
    tile = as_floats(b, "isnan", x)
    return b.elementwise(Opcode.NE, tile, tile)


@Builtin
def isinf(b: Context, x: Any) -> Value:
    return _operators.compare(b, Opcode.EQ, abs.lower(b, as_floats(b, "isinf", x)), math.inf)


@Builtin
def finitef(b: Context, x: Any) -> Value:
    return _operators.compare(b, Opcode.LT, abs.lower(b, as_floats(b, "finitef", x)), math.inf)


@Builtin
def signbit(b: Context, x: Any) -> Value:
    tile = as_floats(b, "signbit", x)
    bits = reinterpret(b, tile, integer_dtype(dtype_of(tile).bits, signed=True))
    return convert(b, _operators.compare(b, Opcode.LT, bits, 0), DType.INT32)


isfinited, fma_rn, fast_dividef, fast_powf = finitef, fma, fdiv, pow
fast_sinf, fast_cosf, fast_tanf, fast_tanhf = sin, cos, tan, tanh
fast_expf, fast_exp10f, fast_logf, fast_log2f, fast_log10f = exp, exp10, log, log2, log10


def __getattr__(name: str) -> Builtin:
    if name.startswith("_"):
        raise AttributeError(name)
    return refused(f"libdevice.{name}")
