"""Loads and stores on a kernel's arguments, as plain as the forms of their operands allow."""

from __future__ import annotations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.cpu.context import Context
from edgekern.emit.tile.cpu.row import Row, Stretch
from edgekern.emit.tile.forms import FALSE, TRUE, Form, Linear, Uniform
from edgekern.emit.tile.sites import access_site
from edgekern.ir.ops import Op
from edgekern.ir.passes.rewrite import element_of
from edgekern.ir.types import DType


def check_bounds(context: Context, row: Row, op: Op, addresses: str, mask: str) -> None:
    if not context.checked:
        return
    site = access_site(op, context.placement.aliasing)
    fault, origins = context.sites.fault(site), site.parameters
    test = f"in_bounds<{spelling.format_of(element_of(op))}>"
    arguments = f"program, {{{', '.join(map(str, sorted(origins)))}}}, {addresses}, {mask}"
    row.body.do(f"if (!{test}({arguments})) return {fault};", op.location)


def settled_mask(row: Row, mask: Form) -> Form:
    return row.settle(row.as_prefix(mask))


def load(context: Context, row: Row, op: Op, pointer: Form, mask: Form, other: Form | None) -> Form:
    element = element_of(op)
    format_ = spelling.format_of(element)
    other = other or Uniform(spelling.literal(0, element))
    if isinstance(pointer, Uniform) and isinstance(mask, Uniform) and isinstance(other, Uniform):
        text = f"load<{format_}>({pointer.text})"
        text = text if mask == TRUE else f"{mask.text} ? {text} : {other.text}"
        if not row.lane:
            check_bounds(context, row, op, pointer.text, mask.text)
        # The prologue runs even if a stretch is empty, so it must not load on that one's word.
        is_safe = row.prologue.has_defined(text) if row.assumes else not context.checked
        if is_safe or not row.lane:
            return row.scalar(text, element)

    mask = settled_mask(row, mask)
    if mask == FALSE:
        return other
    if start := _contiguous(context, row, element, pointer, mask):
        return row.vector(f"load<{format_}, N>({start})")
    addresses, lanes = _addresses(row, pointer), row.lanes(mask)
    check_bounds(context, row, op, addresses, lanes)
    return row.vector(f"gather<{format_}>({addresses}, {lanes}, {row.lanes(other)})")


def store(context: Context, row: Row, op: Op, pointer: Form, values: Form, mask: Form) -> str:
    """The statement, for a settled mask that is not FALSE."""
    element = element_of(op)
    format_ = spelling.format_of(element)
    if start := _contiguous(context, row, element, pointer, mask):
        return f"store<{format_}>({start}, {row.lanes(values)});"
    addresses, lanes = _addresses(row, pointer), row.lanes(mask)
    check_bounds(context, row, op, addresses, lanes)
    return f"scatter<{format_}>({addresses}, {row.lanes(values)}, {lanes});"


def _contiguous(
    context: Context, row: Row, element: DType, pointer: Form, mask: Form
) -> str | None:
    """The address of lane j, if the access is a plain one."""
    if not isinstance(pointer, Linear) or mask != TRUE or context.checked:
        return None
    if pointer.step.constant is None and row.stretch is Stretch.INSIDE:
        row.require(f"{pointer.step.text} == {element.itemsize}")
    elif pointer.step.constant != element.itemsize:
        return None
    return f"{pointer.base.text} + {row.lane} * {element.itemsize}"


def _addresses(row: Row, pointer: Form) -> str:
    if isinstance(pointer, Linear):
        base, step = pointer.base.text, pointer.step.text
        return f"Spaced{{{base} + {row.lane} * {step}, {step}}}"
    return row.lanes(pointer)
