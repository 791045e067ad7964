"""The tile IR's elementwise operations on NumPy arrays, for what is computed at build time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from edgekern.graph.numpy_dtypes import NUMPY_ELEMENTS
from edgekern.graph.values import Array
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind not in "iu":
        return a / b
    return (a - np.fmod(a, b)) // b


def _round_away(x: Array) -> Any:
    whole = np.trunc(x)
    return np.copysign(whole + (np.abs(x - whole) >= 0.5), x)


def _log_gamma(x: float) -> float:
    try:
        return math.lgamma(x)
    except (ValueError, OverflowError):
        return math.inf


def _high_product(a: Array, b: Array) -> Any:
    unsigned = f"u{a.itemsize}"
    product = a.view(unsigned).astype(object) * b.view(unsigned).astype(object)
    return np.asarray(product >> 8 * a.itemsize, unsigned)


# The others have NumPy's name.
_FUNCTIONS: dict[Opcode, Callable[..., Any]] = {
    Opcode.SUB: np.subtract,
    Opcode.MUL: np.multiply,
    Opcode.DIV: _divide,
    Opcode.REM: np.fmod,
    Opcode.NEG: np.negative,
    Opcode.MIN: np.fmin,
    Opcode.MAX: np.fmax,
    Opcode.MIN_NAN: np.minimum,
    Opcode.MAX_NAN: np.maximum,
    Opcode.AND: np.bitwise_and,
    Opcode.OR: np.bitwise_or,
    Opcode.XOR: np.bitwise_xor,
    Opcode.NOT: np.invert,
    Opcode.SHL: lambda x, count: x << (count & 8 * x.itemsize - 1),
    Opcode.SHR: lambda x, count: x >> (count & 8 * x.itemsize - 1),
    Opcode.MULHI: _high_product,
    Opcode.EQ: np.equal,
    Opcode.NE: np.not_equal,
    Opcode.LT: np.less,
    Opcode.LE: np.less_equal,
    Opcode.GT: np.greater,
    Opcode.GE: np.greater_equal,
    Opcode.SELECT: np.where,
    Opcode.CAST: np.asarray,
    Opcode.FMA: lambda a, b, c: a.astype(np.float64) * b + c,
    Opcode.RSQRT: lambda x: 1 / np.sqrt(x),
    Opcode.ROUND: _round_away,
    Opcode.POW: np.power,
    Opcode.ASIN: np.arcsin,
    Opcode.ACOS: np.arccos,
    Opcode.ATAN: np.arctan,
    Opcode.ATAN2: np.arctan2,
    Opcode.ASINH: np.arcsinh,
    Opcode.ACOSH: np.arccosh,
    Opcode.ATANH: np.arctanh,
    Opcode.ERF: np.vectorize(math.erf, [float]),
    Opcode.ERFC: np.vectorize(math.erfc, [float]),
    Opcode.LGAMMA: np.vectorize(_log_gamma, [float]),
}


def function_of(opcode: Opcode) -> Any:
    return _FUNCTIONS.get(opcode) or getattr(np, opcode.value)


def compute(opcode: Opcode, result: DType, operands: Sequence[Array]) -> Array:
    if opcode is Opcode.BITCAST:
        return operands[0].view(NUMPY_ELEMENTS[result])
    with np.errstate(all="ignore"):
        return np.asarray(function_of(opcode)(*operands)).astype(NUMPY_ELEMENTS[result], copy=False)
