"""Carries one scalar round a loop in place of a tile that only ever moves as a whole.

`pointers += step` is how kernels walk through memory. As `start + moved`, the pointers keep their
visible structure in every iteration, so a back end can still tell that they are contiguous.
"""

from __future__ import annotations

from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import (
    Appender,
    blocks_of,
    carried_block,
    definitions,
    scalar_behind,
)
from edgekern.ir.types import DType, Pointer, Tile

# How a tile moves in one iteration: by each scalar in turn, forwards (ADD) or backwards (SUB).
_Steps = list[tuple[Opcode, Value]]


def carry_offsets(body: Block) -> None:
    defined_by = definitions(body)
    for block in blocks_of(body):
        rewritten: list[Op] = []
        for op in block.ops:
            after: list[Op] = []
            if isinstance(op, ops.For | ops.While):
                for position in range(len(op.results)):
                    _try_carried(op, position, rewritten, after, defined_by)
            rewritten += [op, *after]
            defined_by.update((result, new) for new in after for result in new.results)
        block.ops = rewritten


def _try_carried(
    loop: ops.For | ops.While,
    position: int,
    before: list[Op],
    after: list[Op],
    defined_by: dict[Value, Op],
) -> None:
    block, skipped = carried_block(loop)
    from_end = position - len(loop.results)
    tile = block.params[from_end]
    element = tile.type.element
    if not tile.type.shape or (isinstance(element, DType) and not element.is_integer):
        return
    steps = _steps(tile, block.yields[position], defined_by)
    if steps is None:
        return

    dtype = DType.INT64 if isinstance(element, Pointer) else element
    start = loop.operands[skipped + position]
    loop.operands[skipped + position] = Appender(before, loop.location).zero(dtype)
    for inner in loop.blocks:
        entry: list[Op] = []
        old, inner.params[from_end] = inner.params[from_end], Value(Tile(dtype), "moved")
        _define_moved(Appender(entry, loop.location), old, start, inner.params[from_end])
        inner.ops[:0] = entry
    old, loop.results[position] = loop.results[position], Value(Tile(dtype), "moved")
    _define_moved(Appender(after, loop.location), old, start, loop.results[position])

    build, moved = Appender(block.ops, loop.location), block.params[from_end]
    for opcode, step in steps:
        widened = step if step.type.element == dtype else build.apply(Opcode.CAST, dtype, step)
        moved = build.apply(opcode, dtype, moved, widened)
    block.yields[position] = moved


def _steps(tile: Value, value: Value, defined_by: dict[Value, Op]) -> _Steps | None:
    steps: _Steps = []
    while value is not tile:
        op = defined_by.get(value)
        if not isinstance(op, ops.Elementwise):
            return None
        if op.opcode not in (Opcode.ADD, Opcode.SUB, Opcode.ADD_POINTER):
            return None
        value, step = op.operands
        if op.opcode is Opcode.ADD and scalar_behind(value, defined_by):
            value, step = step, value
        if (scalar := scalar_behind(step, defined_by)) is None:
            return None
        steps.append((Opcode.SUB if op.opcode is Opcode.SUB else Opcode.ADD, scalar))
    return steps


def _define_moved(build: Appender, result: Value, start: Value, moved: Value) -> None:
    opcode = Opcode.ADD_POINTER if isinstance(start.type.element, Pointer) else Opcode.ADD
    operands = [start, build.broadcast(moved, start.type.shape)]
    build.add(ops.Elementwise(opcode=opcode, operands=operands), result)
