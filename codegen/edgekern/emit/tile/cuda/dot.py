"""Matrix products: on tensor cores for 16-bit floats, and else by multiplying and adding."""

from __future__ import annotations

from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.barriers import SharedTouch
from edgekern.emit.tile.cuda.buffers import Buffer, item_bits, widest_vector
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.elements import copy_of
from edgekern.emit.tile.cuda.exchange import read_buffer
from edgekern.emit.tile.cuda.folds import rounded
from edgekern.emit.tile.cuda.layouts import (
    ZERO,
    Layout,
    counted,
)
from edgekern.emit.tile.cuda.products import Product, Staging
from edgekern.emit.tile.cuda.tensor_cores import TensorCores
from edgekern.ir import ops

# Without tensor cores, a thread reads four steps of the sum at a time.
_STEP_BITS = 2


def staging_bytes(staging: Staging) -> int:
    return staging.source.type.numel << item_bits(staging.source.type.element)


def staging_buffer(staging: Staging, span: range) -> Buffer:
    element = staging.source.type.element
    return Buffer.at(span, element, staging.order, widest_vector(element), staging.lanes)


def write_dot(context: Context, op: ops.Dot, code: Code) -> None:
    sums = copy_of(context, op.operands[2], context.plan.homes[op], code, op.result.name)
    buffers = {}
    for position in (0, 1):
        if factor := context.plan.factors.get((op, position)):
            buffers[position] = context.buffers[factor.staging].renamed(factor.places)
            context.barriers.note(SharedTouch(buffers[position].span, writes=False), code)
    if op in context.plan.by_warpgroups:
        TensorCores(context, op, sums).by_warpgroups(buffers.get(0), buffers[1], code)
    elif Product.of(op).uses_tensor_cores:
        TensorCores(context, op, sums).by_warps(buffers.get(0), buffers[1], code)
    else:
        _multiply_and_add(op, buffers[0], buffers[1], sums, code)
    context.define(op.result, rounded(sums, code), code)


def _multiply_and_add(op: ops.Dot, a: Buffer, b: Buffer, sums: Registers, code: Code) -> None:
    product, layout = Product.of(op), sums.layout
    low, high = range(product.depth)[:_STEP_BITS], range(product.depth)[_STEP_BITS:]
    name, code = code.count_up("k", 1 << len(high))
    steps = tuple(counted(name, high).values())
    factors = []
    for buffer, index_of in ((a, product.left), (b, product.right)):
        index = index_of(layout.index(), (ZERO,) * len(low) + steps)
        fixed = {place: bit for place, bit in enumerate(index) if bit in steps}
        part = Layout.of(index, len(layout.threads)).without(fixed)
        factors.append(Registers.declare(buffer.element, part, code, "factor"))
        read_buffer(buffer, factors[-1], code, fixed)
    step, code = layout.loop(code, low, "k")
    index, code = layout.each(code)
    k = (*step.values(), *steps)
    x, y = factors[0].at(product.left(index, k)), factors[1].at(product.right(index, k))
    code.do(f"multiply_add({sums.at(index)}, {x}, {y});", op.location)
