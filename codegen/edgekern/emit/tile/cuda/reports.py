"""Assertions and printing."""

from __future__ import annotations

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.context import Context
from edgekern.emit.tile.cuda.elements import Elements
from edgekern.emit.tile.cuda.exchange import as_owner
from edgekern.emit.tile.cuda.layouts import Layout, axis_bits, number
from edgekern.emit.tile.interface import Site
from edgekern.emit.tile.spelling import Element, format_of, string_literal
from edgekern.ir import ops
from edgekern.ir.types import DType, Pointer


def write_assert(context: Context, op: ops.Assert, code: Code) -> None:
    index, inside = context.plan.homes[op].each(code)
    holds = Elements(context, inside).at(op.operands[0], index)
    inside.do(f"if (!{holds}) fail(program, {number(index)});", op.location)
    fault = context.sites.fault(Site(op.message, op.location))
    code.do(f"if (has_failed(program)) return {fault};", op.location)


def write_print(context: Context, op: ops.Print, code: Code) -> None:
    """A line is one call, so that those of different threads do not mix."""
    scalar = Layout.over(0, (), context.plan.thread_bits)
    if not op.operands:
        _print("%s", [string_literal(op.prefix)], op, as_owner(scalar, code))
    for prefix, value in op.labelled():
        shape, element = value.type.shape, value.type.element
        layout = context.plan.homes[value] if shape else scalar
        index, inside = layout.each(as_owner(layout, code))
        axes = [number([index[bit] for bit in axis_bits(shape, i)]) for i in range(len(shape))]
        text = Elements(context, inside).at(value, index)
        shown = f"{'printed_bits' if op.as_hex else 'printed'}<{format_of(element)}>({text})"
        form = f"idx ({', '.join(['%d'] * len(axes))}) %s{_conversion(element, op.as_hex)}"
        _print(form, [*axes, string_literal(prefix), shown], op, inside)


def _conversion(element: Element, as_hex: bool) -> str:
    dtype = DType.UINT64 if isinstance(element, Pointer) else element
    if as_hex:
        return f"0x%0{2 * dtype.itemsize}llx"
    return "%f" if dtype.is_float else "%lld" if dtype.is_signed else "%llu"


def _print(form: str, arguments: list[str], op: ops.Print, code: Code) -> None:
    listed = ", ".join([*(f"program.id[{axis}]" for axis in range(3)), *arguments])
    code.do(f'printf("pid (%d, %d, %d) {form}\\n", {listed});', op.location)
