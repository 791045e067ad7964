"""Numbers, text and element types as C++ spells them."""

from __future__ import annotations

import math

from edgekern.emit.tile.spelling import string_literal
from edgekern.model import ScalarType

NUMBER_TYPES: dict[type, str] = {bool: "bool", int: "int64_t", float: "double"}

_C_TYPES = {
    ScalarType.Bool: "bool",
    ScalarType.Byte: "uint8_t",
    ScalarType.Char: "int8_t",
    ScalarType.Short: "int16_t",
    ScalarType.Int: "int32_t",
    ScalarType.Long: "int64_t",
    ScalarType.UInt16: "uint16_t",
    ScalarType.UInt32: "uint32_t",
    ScalarType.UInt64: "uint64_t",
    ScalarType.Float: "float",
    ScalarType.Double: "double",
    ScalarType.Half: "uint16_t",
    ScalarType.BFloat16: "uint16_t",
    ScalarType.ComplexFloat: "float",
    ScalarType.ComplexDouble: "double",
}


def c_type(dtype: ScalarType) -> str:
    """What a pointer points to: the bits of a 16-bit float, and the parts of a complex number."""
    return _C_TYPES[dtype]


def number(value: bool | int | float) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return "INT64_MIN" if value == -(2**63) else f"int64_t{{{value}}}"
    if math.isnan(value):
        return '__builtin_nan("")'
    return repr(value).replace("inf", "__builtin_inf()")


def message(text: str) -> str:
    return f"EDGEKERN_MESSAGE({string_literal(text)})"


def text(value: str) -> str:
    return f"::std::string_view({string_literal(value)}, {len(value.encode())})"
