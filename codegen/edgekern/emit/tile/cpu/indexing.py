"""Follows index arithmetic and masks along a row, so that they need not be computed lane by lane.

Each function gives None where the result has no simpler form than a vector.
"""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.emit.tile.cpu.row import Row, Stretch, integer
from edgekern.emit.tile.forms import FALSE, TRUE, Form, Linear, Prefix, Uniform
from edgekern.emit.tile.spelling import Element
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType, Pointer

_INDEX_TYPES = (DType.INT32, DType.INT64)
# For `rising OP limit`: whether it holds below the limit (or else above), and whether the limit
# itself counts as below.
_COMPARISONS = {
    Opcode.LT: (True, False),
    Opcode.LE: (True, True),
    Opcode.GE: (False, False),
    Opcode.GT: (False, True),
}
_MIRRORED = {Opcode.LT: Opcode.GT, Opcode.LE: Opcode.GE, Opcode.GE: Opcode.LE, Opcode.GT: Opcode.LT}


def simplify(row: Row, op: ops.Elementwise, forms: Sequence[Form]) -> Form | None:
    element = op.result.type.element
    if op.opcode is Opcode.SELECT:
        condition = row.settle(forms[0])
        return forms[1] if condition == TRUE else forms[2] if condition == FALSE else None
    if element is DType.BOOL and op.opcode in (Opcode.AND, Opcode.OR):
        return _logic(row, op.opcode, *forms)
    parts = [_as_linear(form, v.type.element) for form, v in zip(forms, op.operands, strict=True)]
    lines = [part for part in parts if part]
    if len(lines) < len(parts) or not any(isinstance(form, Linear) for form in forms):
        return None
    if op.opcode in _COMPARISONS:
        return _compare(row, op.opcode, *lines)
    result = _linear(row, op, lines) if _is_index(element) else None
    return result.base if result and result.step.constant == 0 else result


def _is_index(element: Element) -> bool:
    return isinstance(element, Pointer) or element in _INDEX_TYPES


def _as_linear(form: Form, element: Element) -> Linear | None:
    if isinstance(form, Uniform):
        return Linear(form, integer(0, element))
    return form if isinstance(form, Linear) else None


def _linear(row: Row, op: ops.Elementwise, operands: list[Linear]) -> Linear | None:
    element, a, b = op.result.type.element, operands[0], operands[-1]

    def each(opcode: Opcode, x: Linear, y: Linear) -> Linear:
        base = row.arithmetic(opcode, element, x.base, y.base)
        return Linear(base, row.arithmetic(opcode, element, x.step, y.step))

    match op.opcode:
        case Opcode.ADD | Opcode.SUB:
            return each(op.opcode, a, b)
        case Opcode.MUL if 0 in (a.step.constant, b.step.constant):
            line, factor = (a, b.base) if b.step.constant == 0 else (b, a.base)
            return each(Opcode.MUL, line, Linear(factor, factor))
        case Opcode.ADD_POINTER if isinstance(element, Pointer):
            if op.operands[1].type.element is DType.BOOL:
                return None
            # As in Triton, offsets are taken not to wrap between the lanes of one access.
            size = integer(element.element.itemsize, element)
            offset = Linear(row.converted(b.base, element), row.converted(b.step, element))
            return each(Opcode.ADD, a, each(Opcode.MUL, offset, Linear(size, size)))
        case Opcode.CAST:
            return _cast(row, a, op.operands[0].type.element, element)
        case Opcode.DIV | Opcode.REM if b.step.constant == 0 and isinstance(element, DType):
            return _divide(row, op.opcode, element, a, b.base)
    return None


def _cast(row: Row, line: Linear, source: Element, target: Element) -> Linear | None:
    if isinstance(source, Pointer) or isinstance(target, Pointer):
        return line if isinstance(source, Pointer) and isinstance(target, Pointer) else None
    if target.bits > source.bits and not _assume_no_wrap(row, line):
        return None
    return Linear(row.converted(line.base, target), row.converted(line.step, target))


def _assume_no_wrap(row: Row, line: Linear) -> bool:
    base, step = line.base.constant, line.step.constant
    if base is not None and step is not None and abs(base) + abs(step) * row.length < 2**31:
        return True
    if row.assumes:
        row.require(f"never_wraps({line.base.text}, {line.step.text}, {row.length})")
    return row.assumes


def _divide(row: Row, opcode: Opcode, dtype: DType, line: Linear, by: Uniform) -> Linear | None:
    """Up to the next multiple of the divisor, the quotient stands still and the remainder rises."""
    if row.stretch is not Stretch.INSIDE or line.step.constant != 1:
        return None
    _assume_no_wrap(row, line)
    base = line.base.text
    row.require(f"{base} >= 0 && {by.text} > 0")
    rest = row.scalar(f"{base} < {by.text} ? {base} : modulo({base}, {by.text})", dtype)
    row.settle(row.count(f"count_below({rest.text}, {by.text}, false, {row.length})"))
    if opcode is Opcode.REM:
        return Linear(rest, line.step)
    return Linear(row.scalar(f"quotient({base}, {by.text})", dtype), integer(0, dtype))


def _compare(row: Row, opcode: Opcode, a: Linear, b: Linear) -> Form | None:
    if a.step.constant == 0:
        opcode, a, b = _MIRRORED[opcode], b, a
    if not row.assumes or (a.step.constant, b.step.constant) != (1, 0):
        return None
    _assume_no_wrap(row, a)
    holds_below, or_equal = _COMPARISONS[opcode]
    arguments = f"{a.base.text}, {b.base.text}, {str(or_equal).lower()}, {row.length}"
    below = row.count(f"count_below({arguments})")
    if holds_below:
        return below
    # A lower bound nearly always holds from the row's start.
    row.require(f"{below.count} == 0")
    return TRUE


def _logic(row: Row, opcode: Opcode, a: Form, b: Form) -> Form | None:
    neutral, absorbing = (TRUE, FALSE) if opcode is Opcode.AND else (FALSE, TRUE)
    if isinstance(a, Prefix) or isinstance(b, Prefix):
        a, b = row.as_prefix(a), row.as_prefix(b)
        if isinstance(a, Prefix) and isinstance(b, Prefix):
            pick = "minimum" if opcode is Opcode.AND else "maximum"
            return row.count(f"{pick}({a.count}, {b.count})")
        if not {a, b} & {TRUE, FALSE}:
            a, b = row.settle(a), row.settle(b)
    if absorbing in (a, b):
        return absorbing
    return b if a == neutral else a if b == neutral else None
