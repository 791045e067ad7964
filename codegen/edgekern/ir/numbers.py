"""The numbers that each dtype can hold."""

from __future__ import annotations

import math
import struct

from edgekern.ir.types import DType


def integer_range(dtype: DType) -> range:
    lowest = -(1 << dtype.bits - 1) if dtype.is_signed else 0
    return range(lowest, lowest + (1 << dtype.bits))


def represent(number: bool | int | float, dtype: DType) -> bool | int | float:
    """The value for a Constant. Integers wrap; floats round to nearest, by way of float32."""
    if dtype is DType.BOOL:
        return bool(number)
    if dtype.is_integer:
        lowest = integer_range(dtype).start
        return (int(number) - lowest) % (1 << dtype.bits) + lowest
    if dtype is DType.FLOAT64 or not math.isfinite(number):
        return float(number)
    single = _round(number, "f")
    if dtype is DType.BFLOAT16:
        (bits,) = struct.unpack("<I", struct.pack("<f", single))
        bits = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
        return float(struct.unpack("<f", struct.pack("<I", bits))[0])
    return _round(single, "e") if dtype is DType.FLOAT16 else single


def _round(number: float, code: str) -> float:
    try:
        return float(struct.unpack(f"<{code}", struct.pack(f"<{code}", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
