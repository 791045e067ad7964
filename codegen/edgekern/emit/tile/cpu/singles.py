"""Writes the operations that are neither part of a nest nor control flow."""

from __future__ import annotations

import math
from collections.abc import Callable

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.control import declare_scalar
from edgekern.emit.tile.cpu import access
from edgekern.emit.tile.cpu.context import Context, Index, locate, plus
from edgekern.emit.tile.cpu.elements import Elements
from edgekern.emit.tile.cpu.placement import left_factor
from edgekern.emit.tile.cpu.row import Row
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.interface import Site
from edgekern.ir import ops
from edgekern.ir.opcodes import AtomicKind, Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import element_of


def write_scalar(context: Context, op: Op, code: Code) -> None:
    elements = Elements(context, Row(code, code), op.results)
    for value in op.results:
        context.scalars[value] = elements.scalar(value)


def write_dot(context: Context, op: Op, code: Code) -> None:
    a, is_transposed = left_factor(op, context.placement.defined_by)
    *batch, m, k = op.operands[0].type.shape
    n = op.result.type.shape[-1]
    strides = (1, m) if is_transposed else (k, 1)
    accumulates = str(len(op.operands) == 3).lower()
    position, code = code.count_up("i", math.prod(batch))
    matrices = [
        plus(context.buffer(value), locate((1, size), (position, "0"))[0])
        for value, size in ((a, m * k), (op.operands[1], k * n), (op.result, m * n))
    ]
    product = f"Product<{m}, {n}, {k}, {strides[0]}, {strides[1]}, {accumulates}>"
    code.do(f"{product}::run({', '.join(matrices)});", op.location)


def write_transpose(context: Context, op: Op, code: Code) -> None:
    *batch, rows, columns = op.operands[0].type.shape
    position, code = code.count_up("i", math.prod(batch))
    offset, _ = locate((1, rows * columns), (position, "0"))
    tiles = ", ".join(plus(context.buffer(value), offset) for value in (*op.operands, op.result))
    code.do(f"transpose<{rows}, {columns}>({tiles});", op.location)


def write_interleave(context: Context, op: Op, code: Code) -> None:
    tiles = ", ".join(map(context.buffer, (*op.operands, op.result)))
    code.do(f"interleave<{op.operands[0].type.numel}>({tiles});", op.location)


def write_sort(context: Context, op: ops.Sort, code: Code) -> None:
    length = op.result.type.shape[-1]
    position, code = code.count_up("i", op.result.type.numel // length)
    start = f"{context.buffer(op.result)} + {position} * {length}"
    code.do(f"sort_row<{str(op.descending).lower()}>({start}, {length});", op.location)


def _each_element(shape: tuple[int, ...], code: Code) -> tuple[Index, Code]:
    index: Index = ()
    for size in shape:
        position, code = code.count_up("i", size)
        index += (position,)
    return index, code


def _operands(context: Context, values: list[Value], index: Index, code: Code) -> list[str]:
    elements = Elements(context, Row(code, code))
    return [elements.scalar(value, index).text for value in values]


def _target(context: Context, value: Value, index: Index) -> str:
    """Where an element of a result goes. A scalar must have been declared."""
    if not value.type.shape:
        return context.scalars[value].text
    return f"{context.buffer(value)}[{locate(value.type.shape, index)[0]}]"


def _declare_results(context: Context, op: Op, code: Code) -> None:
    for value in op.results:
        if not value.type.shape:
            declare_scalar(context.scalars, value, code, "{}")


def write_access(context: Context, op: Op, code: Code) -> None:
    """A scalar store, or atomics, one element at a time."""
    _declare_results(context, op, code)
    index, code = _each_element(op.operands[0].type.shape, code)
    address, value, *rest = _operands(context, op.operands, index, code)
    element = element_of(op)
    format_ = spelling.format_of(element)
    mask = rest[0] if rest and not isinstance(op, ops.CompareAndSwap) else "kTrue"
    access.check_bounds(context, Row(code, code), op, address, mask)
    if isinstance(op, ops.Store):
        code.do(f"if ({mask}) store<{format_}>({address}, {value});", op.location)
        return
    if isinstance(op, ops.Atomic):
        new = value
        if op.kind is not AtomicKind.EXCHANGE:
            new = spelling.combine(Opcode(op.kind.value), element, ["old", value])
        update = f"[&]([[maybe_unused]] auto old) {{ return {new}; }}"
        old = f"{mask} ? atomic_update<{format_}>({address}, {update}) : 0"
    else:
        old = f"compare_and_swap<{format_}>({address}, {value}, {rest[0]})"
    code.do(f"{_target(context, op.result, index)} = {old};", op.location)


def write_assert(context: Context, op: ops.Assert, code: Code) -> None:
    index, code = _each_element(op.operands[0].type.shape, code)
    (holds,) = _operands(context, op.operands, index, code)
    fault = context.sites.fault(Site(op.message, op.location))
    code.do(f"if (!{holds}) return {fault};", op.location)


def write_print(context: Context, op: ops.Print, code: Code) -> None:
    if not op.operands:
        code.do(f"print(program, {{}}, {spelling.string_literal(op.prefix)});", op.location)
    for prefix, value in op.labelled():
        index, inside = _each_element(value.type.shape, code)
        (text,) = _operands(context, [value], index, inside)
        function = f"print<{spelling.format_of(value.type.element)}, {str(op.as_hex).lower()}>"
        arguments = f"{{{', '.join(index)}}}, {spelling.string_literal(prefix)}, {text}"
        inside.do(f"{function}(program, {arguments});", op.location)


def write_fold(
    context: Context,
    op: ops.Reduce | ops.Scan,
    code: Code,
    write_block: Callable[[Block, Code], None],
) -> None:
    """A scan, or a reduction with any combining function, one element at a time."""
    _declare_results(context, op, code)
    shape, block = op.operands[0].type.shape, op.blocks[0]
    others, line = _each_element(shape[: op.axis] + shape[op.axis + 1 :], code.open(""))
    types = [spelling.held_type(value.type.element) for value in op.results]
    running = [line.variable(type_, "{}", "running") for type_ in types]

    count, inside = line.count_up("i", shape[op.axis])
    position = count
    if isinstance(op, ops.Scan) and op.reverse:
        position = inside.define(f"{shape[op.axis] - 1} - {count}", "i", type_="int32_t")
    index = (*others[: op.axis], position, *others[op.axis :])
    elements = _operands(context, op.operands, index, inside)

    first, later = inside.open(f"if ({count} == 0)"), inside.open("else")
    left = [later.snapshot(name, "left") for name in running]
    context.scalars.update(zip(block.params, map(Uniform, left + elements), strict=True))
    write_block(block, later)
    for name, element, combined in zip(running, elements, block.yields, strict=True):
        first.do(f"{name} = {element};")
        later.do(f"{name} = {context.scalars[combined].text};")

    where, result_index = (inside, index) if isinstance(op, ops.Scan) else (line, others)
    for value, name in zip(op.results, running, strict=True):
        where.do(f"{_target(context, value, result_index)} = {name};", op.location)
