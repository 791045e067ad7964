"""IR types, constants and elementwise operations in the C++ of kernels/tile/.

An expression means the same whether its operands are scalars or vectors.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType, Pointer

Element = DType | Pointer

_HALVES = {DType.FLOAT16: "F16", DType.BFLOAT16: "BF16"}
_NAMES = {DType.BOOL: "bool", DType.FLOAT32: "float", DType.FLOAT64: "double", **_HALVES}

_FLOAT_OPERATORS = {Opcode.ADD: "+", Opcode.SUB: "-", Opcode.MUL: "*", Opcode.DIV: "/"}
_FUNCTIONS = {
    **{op: op.value for op in (Opcode.ADD, Opcode.SUB, Opcode.MUL)},
    **{op: op.value for op in (Opcode.EQ, Opcode.NE, Opcode.LT, Opcode.LE, Opcode.GT, Opcode.GE)},
    **{op: f"bit_{op.value}" for op in (Opcode.AND, Opcode.OR, Opcode.XOR, Opcode.NOT)},
    Opcode.DIV: "quotient",
    Opcode.REM: "modulo",
    Opcode.NEG: "negate",
    Opcode.ABS: "absolute",
    Opcode.MIN: "minimum",
    Opcode.MAX: "maximum",
    Opcode.MIN_NAN: "minimum_nan",
    Opcode.MAX_NAN: "maximum_nan",
    Opcode.SHL: "shift_left",
    Opcode.SHR: "shift_right",
    Opcode.MULHI: "mul_high",
    Opcode.SELECT: "where",
}
# These give one of their operands, or a number that any format with that operand can hold.
_EXACT = {
    *(Opcode.NEG, Opcode.ABS, Opcode.MIN, Opcode.MAX, Opcode.MIN_NAN, Opcode.MAX_NAN),
    *(Opcode.SELECT, Opcode.COPYSIGN, Opcode.FLOOR, Opcode.CEIL, Opcode.TRUNC, Opcode.RINT),
}


def format_of(element: Element) -> str:
    """The T of load<T> and store<T>."""
    if isinstance(element, Pointer):
        return "Address"
    return _NAMES.get(element) or f"{'' if element.is_signed else 'u'}int{element.bits}_t"


def held_type(element: Element) -> str:
    """The type in a register or a tile."""
    if element is DType.BOOL:
        return "Bool"
    return "float" if element in _HALVES else format_of(element)


def held_size(element: Element) -> int:
    """The most that it takes on any target."""
    if isinstance(element, Pointer):
        return 8
    return 4 if element is DType.BOOL or element in _HALVES else element.itemsize


def literal(value: bool | int | float, element: Element) -> str:
    type_ = held_type(element)
    if element is DType.BOOL:
        return "kTrue" if value else "kFalse"
    if type_ in ("float", "double"):
        return _float_literal(float(value), "f" if type_ == "float" else "")
    if isinstance(element, Pointer):
        return f"Address({int(value)})"
    if value == -(2**63):
        return "INT64_MIN"
    return f"{type_}{{{int(value)}{'u' if value >= 2**63 else ''}}}"


def _float_literal(value: float, suffix: str) -> str:
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    if math.isinf(value):
        return f"{'-' if value < 0 else ''}__builtin_inf{suffix}()"
    text = f"{value:.9g}" if suffix else repr(value)
    return text + ("" if "." in text or "e" in text else ".0") + suffix


def string_literal(text: str) -> str:
    """Octal escapes have a fixed length, so what follows cannot extend them."""
    plain = set(range(32, 127)) - set(b'"\\?')
    data = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def rounded(text: str, element: Element) -> str:
    return f"round_to<{format_of(element)}>({text})" if element in _HALVES else text


def combine(opcode: Opcode, element: Element, operands: Sequence[str]) -> str:
    """An operation that keeps its type, without rounding to a 16-bit format."""
    is_float = isinstance(element, DType) and element.is_float
    if is_float and opcode in _FLOAT_OPERATORS:
        return f" {_FLOAT_OPERATORS[opcode]} ".join(operands)
    if is_float and opcode is Opcode.REM:
        return f"math::fmod({', '.join(operands)})"
    return f"{_FUNCTIONS.get(opcode) or f'math::{opcode.value}'}({', '.join(operands)})"


def elementwise(
    opcode: Opcode, result: Element, sources: Sequence[Element], operands: Sequence[str]
) -> str:
    if opcode is Opcode.CAST:
        return _cast(operands[0], sources[0], result)
    if opcode is Opcode.BITCAST:
        bits = f"narrow<{format_of(sources[0])}>({operands[0]})"
        text = f"bitcast<Stored<{format_of(result)}>>({bits})"
        return f"widen<{format_of(result)}>({text})"
    if opcode is Opcode.ADD_POINTER and isinstance(result, Pointer):
        offset = _cast(operands[1], sources[1], result)
        return f"add({operands[0]}, {_scaled(offset, result.element.itemsize)})"
    text = combine(opcode, sources[-1], operands)
    return text if opcode in _EXACT else rounded(text, result)


def _scaled(address: str, factor: int) -> str:
    return address if factor == 1 else f"{address} * {factor}"


def _cast(text: str, source: Element, target: Element) -> str:
    if source == target:
        return text
    if target is DType.BOOL:
        return f"is_nonzero({text})"
    if source is DType.BOOL:
        text = f"negate({text})"
    if held_type(source) != held_type(target):
        text = f"convert<{held_type(target)}>({text})"
    return rounded(text, target)


def identity(opcode: Opcode, dtype: DType) -> str | None:
    """What leaves a reduction by this operation unchanged, or None if it is not a known one."""
    lowest: float = -math.inf
    highest: float = math.inf
    if not dtype.is_float:
        lowest = -(2 ** (dtype.bits - 1)) if dtype.is_signed else 0
        highest = lowest + 2**dtype.bits - 1
    value = {
        Opcode.ADD: -0.0,
        Opcode.MUL: 1,
        Opcode.MIN: math.nan if dtype.is_float else highest,
        Opcode.MAX: math.nan if dtype.is_float else lowest,
        Opcode.MIN_NAN: highest,
        Opcode.MAX_NAN: lowest,
        Opcode.AND: -1 if dtype.is_signed else highest,
        Opcode.OR: 0,
        Opcode.XOR: 0,
    }.get(opcode)
    return None if value is None else literal(value, dtype)
