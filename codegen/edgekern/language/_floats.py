"""Declares the math functions that are one opcode."""

from __future__ import annotations

from typing import Any

from edgekern.ir.builder import Builder
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.language._builtin import Builtin, Context
from edgekern.language._convert import as_tensor, broadcast_all, dtype_of, promote
from edgekern.language._faults import fault
from edgekern.language._values import describe


def as_floats(b: Builder, name: str, value: Any) -> Value:
    if not dtype_of(value).is_float:
        raise fault(f"{name} needs floats, not {describe(value)}", "cast with .to(tl.float32)")
    return as_tensor(b, value)


def unary(opcode: Opcode, name: str = "") -> Builtin:
    name = name or opcode.value

    def lower(b: Context, x: Any) -> Value:
        return b.elementwise(opcode, as_floats(b, name, x))

    return Builtin(lower, name)


def binary(opcode: Opcode, name: str = "") -> Builtin:
    name = name or opcode.value

    def lower(b: Context, x: Any, y: Any) -> Value:
        left, right = promote(b, x, y)
        return b.elementwise(opcode, *broadcast_all(b, as_floats(b, name, left), right))

    return Builtin(lower, name)
