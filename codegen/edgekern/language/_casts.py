"""Conversions that a kernel asks for."""

from __future__ import annotations

from typing import Any

from edgekern.ir.builder import Builder
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.ir.types import DType, Pointer
from edgekern.language._builtin import Builtin, Context, as_choice, as_element, as_flag
from edgekern.language._convert import as_tensor, convert, integer_dtype
from edgekern.language._faults import fault
from edgekern.language._operators import compare, sub
from edgekern.language._types import from_ir


def reinterpret(b: Builder, value: Value, target: DType | Pointer) -> Value:
    source = value.type.element
    if source == target or isinstance(source, Pointer) or isinstance(target, Pointer):
        return convert(b, value, target)
    if source.bits != target.bits:
        raise fault(f"cannot bitcast {from_ir(source)} to {from_ir(target)}: the widths differ")
    return b.elementwise(Opcode.BITCAST, value, element=target)


@Builtin
def cast(
    b: Context, input: Any, dtype: Any, fp_downcast_rounding: Any = None, bitcast: Any = False
) -> Value:
    value, target = as_tensor(b, input), as_element(dtype)
    source = value.type.element
    if as_flag(bitcast, "bitcast"):
        return reinterpret(b, value, target)
    rounding = as_choice(fp_downcast_rounding, "fp_downcast_rounding", ("rtne", "rtz"))
    if not rounding or source == target:
        return convert(b, value, target)
    if not (
        isinstance(source, DType)
        and isinstance(target, DType)
        and source.is_float
        and target.is_float
        and target.bits < source.bits
    ):
        raise fault("fp_downcast_rounding applies only from a float to a narrower float")
    return _round_toward_zero(b, value, target) if rounding == "rtz" else convert(b, value, target)


def _round_toward_zero(b: Builder, value: Value, target: DType) -> Value:
    """Where the nearest value is larger in magnitude, takes the bit pattern just before it."""
    nearest = convert(b, value, target)
    widened = convert(b, nearest, value.type.element)
    grew = compare(b, Opcode.GT, *(b.elementwise(Opcode.ABS, x) for x in (widened, value)))
    bits = reinterpret(b, nearest, integer_dtype(target.bits, signed=False))
    return reinterpret(b, sub(b, bits, grew), target)
