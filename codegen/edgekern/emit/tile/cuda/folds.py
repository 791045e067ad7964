"""Reductions, scans and sorting.

Each works on pairs of elements whose indices differ in one bit. By the layout, such a pair is in
one thread's registers, in two lanes of a warp, or in two warps, which meet in shared memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from edgekern.emit.tile import spelling
from edgekern.emit.tile.code import Code
from edgekern.emit.tile.cuda.combiner import Combiner
from edgekern.emit.tile.cuda.context import Context, Reader, Registers
from edgekern.emit.tile.cuda.elements import copy_of, reader
from edgekern.emit.tile.cuda.exchange import moved
from edgekern.emit.tile.cuda.layouts import LANE_BITS, ONE, ZERO, Index, Layout, axis_bits, number
from edgekern.ir import ops
from edgekern.ir.types import HALVES

# Gives the lower and the higher element of the pair that an index belongs to.
_PairReader = Callable[[Index, Code], tuple[str, str]]


def write_reduce(context: Context, op: ops.Reduce, combiner: Combiner, code: Code) -> None:
    layout, axis = context.plan.homes[op], axis_bits(op.operands[0].type.shape, op.axis)
    readers = [reader(context, value) for value in op.operands]
    totals = _fold_registers(combiner, layout, readers, axis, code)

    lanes = {
        1 << i: b for i, b in enumerate(layout.threads[:LANE_BITS]) if b in axis and b is not None
    }
    if lanes:
        # Lanes must end with the same bits. nvcc could fuse a product into one side of a sum.
        is_symmetric = combiner.opcode is not None and totals[0].layout != layout
        index, inside = totals[0].layout.each(code)
        for distance in lanes:
            _fold_lanes(combiner, [t.at(index) for t in totals], distance, is_symmetric, inside)
    layout = totals[0].layout.without(lanes.values())

    if warps := [bit for bit in axis if bit in layout.threads]:
        gathered = layout.gathering(warps)
        parts = [moved(context, replace(total, layout=layout), gathered, code) for total in totals]
        totals = _fold_registers(combiner, gathered, [part.read for part in parts], axis, code)
    for value, total in zip(op.results, totals, strict=True):
        result = Registers(total.name, value.type.element, context.plan.homes[value])
        context.define(value, rounded(result, code), code)


def rounded(registers: Registers, code: Code) -> Registers:
    """For 16-bit floats that were summed as floats."""
    element = registers.element
    if element in HALVES:
        registers.fill(lambda index, _: spelling.rounded(registers.at(index), element), code)
    return registers


def _fold_registers(
    combiner: Combiner, layout: Layout, readers: Sequence[Reader], axis: range, code: Code
) -> list[Registers]:
    folded = [bit for bit in layout.own if bit in axis]
    totals = combiner.declare(layout.without(folded), code, "total")
    outer, inside = layout.loop(code, totals[0].layout.own)
    inner, inside = layout.loop(inside, folded, "j")
    index = layout.index(outer, inner)
    elements = [read(index, inside) for read in readers]
    is_first = f"{number([*inner.values()])} == 0" if inner else ""
    combiner.start_or_combine([total.at(index) for total in totals], elements, is_first, inside)
    return totals


def _fold_lanes(
    combiner: Combiner, totals: list[str], distance: int, is_symmetric: bool, code: Code
) -> None:
    if is_symmetric:
        combiner.combine(totals, [f"shuffle_xor({total}, {distance})" for total in totals], code)
        return
    pairs = [code.snapshot(f"lane_pair({total}, {distance})", "pair") for total in totals]
    _assign(totals, [f"{pair}.low" for pair in pairs], code)
    combiner.combine(totals, [f"{pair}.high" for pair in pairs], code)


def _assign(targets: Sequence[str], values: Sequence[str], code: Code) -> None:
    for target, value in zip(targets, values, strict=True):
        code.do(f"{target} = {value};")


def _pairs(context: Context, tile: Registers, bit: int, code: Code) -> _PairReader:
    threads = tile.layout.threads
    if bit in threads[LANE_BITS:]:
        tile = moved(context, tile, tile.layout.gathering([bit]), code)

    def read(index: Index, inside: Code) -> tuple[str, str]:
        if bit in threads[:LANE_BITS]:
            pair = inside.snapshot(
                f"lane_pair({tile.at(index)}, {1 << threads.index(bit)})", "pair"
            )
            return f"{pair}.low", f"{pair}.high"
        low, high = (tile.at((*index[:bit], side, *index[bit + 1 :])) for side in (ZERO, ONE))
        return low, high

    return read


def write_scan(context: Context, op: ops.Scan, combiner: Combiner, code: Code) -> None:
    """Totals of ever longer runs go up; then what comes before each run goes down."""
    layout, axis = context.plan.homes[op], axis_bits(op.operands[0].type.shape, op.axis)
    results = combiner.declare(layout, code, op.results[0].name)
    scope = code.open("", op.location)
    for result, value in zip(results, op.operands, strict=True):
        result.fill(reader(context, value), scope)

    def is_first(index: Index, bits: Sequence[int]) -> str:
        first = (1 << len(bits)) - 1 if op.reverse else 0
        return f"{number([index[bit] for bit in bits])} == {first}"

    totals, earlier_halves = results, {}
    for bit in axis:
        pairs = [_pairs(context, total, bit, scope) for total in totals]
        halved = totals[0].layout.without([bit])
        earlier_halves[bit] = combiner.declare(halved, scope, "half")
        totals = combiner.declare(halved, scope, "total")
        index, inside = halved.each(scope)
        halves = [read(index, inside)[:: -1 if op.reverse else 1] for read in pairs]
        for tiles in (earlier_halves[bit], totals):
            _assign(_at(tiles, index), [earlier for earlier, _ in halves], inside)
        combiner.combine(_at(totals, index), [later for _, later in halves], inside)

    before = totals  # Nothing comes before the first run, whose entry is never used.
    for bit in reversed(axis):
        runs = layout.without(range(axis.start, bit))
        coarser, before = before, combiner.declare(runs, scope, "before")
        index, inside = runs.each(scope)
        _assign(_at(before, index), _at(coarser, index), inside)
        later = inside.open(f"if (!({is_first(index, [bit])}))")
        starts = is_first(index, range(bit + 1, axis.stop))
        combiner.start_or_combine(
            _at(before, index), _at(earlier_halves[bit], index), starts, later
        )

    if axis:
        index, inside = layout.each(scope)
        later = inside.open(f"if (!({is_first(index, axis)}))")
        combiner.combine(_at(before, index), _at(results, index), later)
        _assign(_at(results, index), _at(before, index), later)
    for value, result in zip(op.results, results, strict=True):
        context.define(value, rounded(replace(result, element=value.type.element), code), code)


def _at(tiles: Sequence[Registers], index: Index) -> list[str]:
    return [tile.at(index) for tile in tiles]


def write_sort(context: Context, op: ops.Sort, code: Code) -> None:
    """A bitonic network."""
    layout, axis = context.plan.homes[op], axis_bits(op.result.type.shape, -1)
    tile = copy_of(context, op.operands[0], layout, code, op.result.name)
    for level in range(1, axis.stop + 1):
        for bit in reversed(range(level)):
            scope = code.open("", op.location)
            read = _pairs(context, tile, bit, scope)
            after = Registers.declare(tile.element, layout, scope, "sorted")
            index, inside = layout.each(scope)
            falls = index[level] if level < axis.stop else ONE if op.descending else ZERO
            arguments = ", ".join([*read(index, inside), number([index[bit]]), number([falls])])
            inside.do(f"{after.at(index)} = in_order({arguments});")
            tile.fill(after.read, scope)
    context.define(op.result, tile, code)
