"""Matrix products: on tensor cores for 16-bit floats, and else by multiplying and adding."""

from __future__ import annotations

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.barriers import SharedTouch
from edgekern.emit.tile.cuda.buffers import Buffer, item_bits, widest_vector
from edgekern.emit.tile.cuda.context import Context, Registers
from edgekern.emit.tile.cuda.elements import Elements, copy_of
from edgekern.emit.tile.cuda.exchange import read_buffer
from edgekern.emit.tile.cuda.folds import rounded
from edgekern.emit.tile.cuda.layouts import (
    ONE,
    ZERO,
    Bit,
    Index,
    Layout,
    Part,
    counted,
    number,
    thread_bit,
)
from edgekern.emit.tile.cuda.products import BLOCK_BITS, Product, Staging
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
    if Product.of(op).uses_tensor_cores:
        _TensorCores(context, op, sums).write(buffers.get(0), buffers[1], code)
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


class _TensorCores:
    """Blocks of 16 by 16 are four matrices of 8 by 8, of which each lane has two neighbours."""

    def __init__(self, context: Context, op: ops.Dot, sums: Registers) -> None:
        self._context, self._op, self._sums = context, op, sums
        self._product, self._layout = Product.of(op), sums.layout
        self._format = spelling.format_of(op.operands[0].type.element)

    def write(self, a: Buffer | None, b: Buffer, code: Code) -> None:
        product, layout = self._product, self._layout
        rows, columns, batch = (
            [bit for bit in axis if bit in layout.own]
            for axis in (product.m[BLOCK_BITS:], product.n[BLOCK_BITS:], product.batch)
        )
        outer, code = layout.loop(code, batch, "batch")
        step, code = layout.loop(code, range(BLOCK_BITS, product.depth), "k")
        k = (ZERO,) * BLOCK_BITS + tuple(step.values())

        left, right = code.names.fresh("a"), code.names.fresh("b")
        code.do(f"Fragment {left}[{1 << len(rows)}], {right}[{1 << len(columns)}];")
        row, inside = layout.loop(code, rows, "i")
        index = product.left(layout.index(outer, row), k)
        if a:
            # The matrices go down first, and then across.
            fragment = _loaded(a, index, across=0, down=product.depth, depth_first=False)
        else:
            fragment = self._packed(index, inside)
        inside.do(f"{left}[{_counter(row)}] = {fragment};", self._op.location)

        column, inside = layout.loop(code, columns, "j")
        index = product.right(layout.index(outer, column), k)
        fragment = _loaded(b, index, across=len(product.n), down=0, depth_first=True)
        inside.do(f"{right}[{_counter(column)}] = {fragment};", self._op.location)

        row, inside = layout.loop(code, rows, "i")
        column, inside = layout.loop(inside, columns, "j")
        half, inside = layout.loop(inside, [product.n[3]], "half")
        corners = [
            self._sums.at(layout.index(outer, row, column, half, {product.m[3]: y, 0: x}))
            for y in (ZERO, ONE)
            for x in (ZERO, ONE)
        ]
        factors = f"{left}[{_counter(row)}], {right}[{_counter(column)}], {_counter(half)}"
        inside.do(f"mma<{self._format}>({factors}, {', '.join(corners)});", self._op.location)

    def _packed(self, index: Index, code: Code) -> str:
        """A first factor whose elements this thread has already."""
        name, depth = code.names.fresh("lanes"), self._product.depth
        code.do(f"float {name}[8];")
        lane, inside = self._layout.loop(code, [0, depth + 3, 3], "j")
        index = _with(index, {1: thread_bit(0), 2: thread_bit(1), **lane})
        element = Elements(self._context, inside).to_narrow(self._op.operands[0], index)
        inside.do(f"{name}[{_counter(lane)}] = {element};")
        return f"pack_fragment<{self._format}>({name})"


def _loaded(buffer: Buffer, index: Index, across: int, down: int, depth_first: bool) -> str:
    """`across` is the lowest bit of the summed axis, and `down` that of the other.

    Each lane gives the address of one row of eight elements of one matrix.
    """
    is_transposed = buffer.order[0] != across
    rows = across if is_transposed else down
    matrices = (across + 3, down + 3) if depth_first else (down + 3, across + 3)
    part: dict[int, Bit] = {start + i: ZERO for start in (across, down) for i in range(BLOCK_BITS)}
    part |= {bit: thread_bit(i) for i, bit in enumerate((rows, rows + 1, rows + 2, *matrices))}
    return f"load_fragment<{str(is_transposed).lower()}>({buffer.address(_with(index, part))})"


def _with(index: Index, part: Part) -> Index:
    return tuple(part.get(place, bit) for place, bit in enumerate(index))


def _counter(part: Part) -> str:
    return number([*part.values()])
