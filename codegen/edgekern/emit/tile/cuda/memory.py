"""Loads, stores and atomics on a kernel's arguments."""

from __future__ import annotations

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.elements import Elements, narrowing_reader
from edgekern.emit.tile.cuda.exchange import as_owner, each_access, moved, packed, unpack
from edgekern.emit.tile.cuda.layouts import THREAD, ZERO, Index, number
from edgekern.emit.tile.forms import Uniform
from edgekern.emit.tile.sites import access_site
from edgekern.emit.tile.spelling import format_of, literal
from edgekern.ir import ops
from edgekern.ir.ops import Op
from edgekern.ir.passes.rewrite import element_of, is_zero, mask_of
from edgekern.ir.types import DType


def address_and_mask(context: Context, op: Op, index: Index, code: Code) -> tuple[str, str]:
    """Addresses that are a known distance apart share one register, and differ by a constant."""
    elements, mask = Elements(context, code), mask_of(op)
    first, offsets = list(index), []
    for place, step in enumerate(context.plan.proven[op.operands[0]].steps):
        if step and abs(step) < 2**63 and index[place] != ZERO and index[place].source != THREAD:
            first[place] = ZERO
            offsets.append(f"{number([index[place]])} * {literal(step, DType.INT64)}")
    address = " + ".join([elements.at(op.operands[0], tuple(first)), *offsets])
    return address, elements.at(mask, index) if mask else "kTrue"


def pads_with_zeros(context: Context, load: Op) -> bool:
    return len(load.operands) == 1 or is_zero(load.operands[2], context.plan.defined_by)


def write_load(context: Context, op: ops.Load, code: Code) -> None:
    is_volatile = op in context.plan.volatile
    _begin(context, op, code)
    layout, element = context.plan.homes[op], element_of(op)
    vector = context.plan.accesses[op].vector_in(layout)
    is_scalar = not op.result.type.shape and not is_volatile
    result = None if is_scalar else Registers.declare(element, layout, code, op.result.name)
    outer, inside = each_access(layout, vector, code)
    arguments = [*address_and_mask(context, op, layout.index(outer), inside)]
    if not pads_with_zeros(context, op):
        other = narrowing_reader(context, op.operands[2])
        arguments.append(packed(element, layout, outer, vector, other, inside))
    call = f"load_global<{format_of(element)}, {1 << len(vector)}>({', '.join(arguments)})"
    if result is None:
        name = code.snapshot(f"{call}[0]", op.result.name, op.location)
        context.scalars[op.result] = Uniform(name)
        return
    unpack(inside.snapshot(call, "words", op.location), result, outer, vector, inside)
    # Threads that read one place at different moments must still agree.
    context.define(op.result, _agreed(context, result, code) if is_volatile else result, code)


def write_store(context: Context, op: ops.Store, code: Code) -> None:
    _begin(context, op, code)
    layout = context.plan.homes[op]
    vector = context.plan.accesses[op].vector_in(layout)
    outer, inside = each_access(layout, vector, as_owner(layout, code))
    values = narrowing_reader(context, op.operands[1])
    words = packed(element_of(op), layout, outer, vector, values, inside)
    address, mask = address_and_mask(context, op, layout.index(outer), inside)
    inside.do(f"store_global({address}, {mask}, {words});", op.location)


def write_atomic(context: Context, op: ops.Atomic | ops.CompareAndSwap, code: Code) -> None:
    """One fence on each side orders all of a thread's elements."""
    _begin(context, op, code)
    layout, element = context.plan.homes[op], element_of(op)
    result = Registers.declare(element, layout, code, op.result.name)
    owner = as_owner(layout, code)
    is_ordered = not (isinstance(op, ops.Atomic) and op.is_relaxed)
    if is_ordered:
        owner.do("fence();", op.location)
    index, inside = layout.each(owner)
    elements = Elements(context, inside)
    address, value, last = (elements.at(operand, index) for operand in op.operands)
    if isinstance(op, ops.Atomic):
        old = f"{last} ? atomic_{op.kind.value}<{format_of(element)}>({address}, {value}) : 0"
    else:
        old = f"compare_and_swap<{format_of(element)}>({address}, {value}, {last})"
    inside.do(f"{result.at(index)} = {old};", op.location)
    if is_ordered:
        owner.do("fence();", op.location)
    if context.plan.uses[op.result]:
        context.define(op.result, _agreed(context, result, code), code)


def _agreed(context: Context, result: Registers, code: Code) -> Registers:
    """Gives each thread what the owner of its elements has."""
    return moved(context, result, result.layout, code) if result.layout.is_owner else result


def _begin(context: Context, op: Op, code: Code) -> None:
    if context.options.checked:
        site, size = access_site(op, context.aliasing), element_of(op).itemsize
        index, inside = context.plan.homes[op].each(code)
        address, mask = address_and_mask(context, op, index, inside)
        test = f"check_bounds<{', '.join(map(str, (size, *sorted(site.parameters))))}>"
        inside.do(f"if ({mask}) {test}(program, {number(index)}, {address});", op.location)
        code.do(f"if (has_failed(program)) return {context.sites.fault(site)};", op.location)
    context.barriers.note(op, code)
