"""Decides which tiles get memory.

Most tiles get none: whoever needs an element computes it from the tile's definition, so a chain of
operations stays in registers. A tile is held in the program's frame only if

- an operation produces or needs it whole, as loops, reductions and `dot` do;
- it is costly, and would otherwise be computed more than once; or
- it is a load, and a store, or another program, could change the memory before its last user has
  read it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass

from edgekern.emit.tile.cpu.shuffles import SWAPS_LAST_AXES, Interleave, Transpose, use_shuffles
from edgekern.ir import ops
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import (
    BARRIERS,
    PURE,
    WRITES,
    Appender,
    blocks_of,
    definitions,
    is_zero,
    scalar_behind,
    use_counts,
)
from edgekern.ir.types import DType

# Roughly in vector instructions. Indices and masks cost nothing: only in the open can they turn
# into loop limits and contiguous accesses.
_CHEAP = {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.NEG, Opcode.ABS, Opcode.FMA, Opcode.CAST}
_COSTS = {**dict.fromkeys(_CHEAP, 1), Opcode.SELECT: 1, Opcode.MIN: 2, Opcode.MAX: 2}
_COSTLY = 6
_IRREGULAR = {Opcode.DIV, Opcode.MIN, Opcode.MAX}
# Bounds the recursion that computes an element.
_DEEPEST = 48


class Copy(Op):
    """The same tile again, held in memory of its own unless the frame can prove that needless."""


ON_DEMAND = (*PURE, ops.Load, Copy)


@dataclass(frozen=True)
class Placement:
    held: set[Value]
    defined_by: dict[Value, Op]
    aliasing: Aliasing


def place(body: Block, aliasing: Aliasing, hold_loads: bool) -> Placement:
    """Adds the copies that loops, branches, `dot` and `sort` need."""
    use_shuffles(body)
    _insert_copies(body, definitions(body))
    placement = Placement(_needed_whole(body, hold_loads), definitions(body), aliasing)
    _hold_costly(body, placement)
    _hold_overwritten_loads(body, placement)
    return placement


def _insert_copies(body: Block, defined_by: dict[Value, Op]) -> None:
    def copied(value: Value, build: Appender) -> Value:
        is_tile = value.type.shape
        return (
            build.add(Copy(operands=[value]), Value(value.type, value.name)) if is_tile else value
        )

    for block in blocks_of(body):
        rewritten: list[Op] = []
        for op in block.ops:
            build = Appender(rewritten, op.location)
            if isinstance(op, ops.For | ops.While | ops.Sort):
                op.operands = [copied(value, build) for value in op.operands]
            elif isinstance(op, ops.Dot):
                c = op.operands.pop()
                op.operands += [] if is_zero(c, defined_by) else [copied(c, build)]
            rewritten.append(op)
        block.ops = rewritten
        # A block yields only what it has computed itself, so that it can assign all at once.
        own = {result for op in block.ops for result in op.results}
        build = Appender(block.ops, None)
        block.yields = [value if value in own else copied(value, build) for value in block.yields]


def is_plain_reshape(op: Op) -> bool:
    """Whether it only adds or removes axes of size 1."""
    before, after = ([n for n in v.type.shape if n > 1] for v in (op.operands[0], op.result))
    return before == after


def left_factor(dot: Op, defined_by: dict[Value, Op]) -> tuple[Value, bool]:
    """The tile that holds a product's first operand, and whether it holds the transpose."""
    a = dot.operands[0]
    op = defined_by.get(a)
    if isinstance(op, ops.Permute) and op.order in SWAPS_LAST_AXES:
        return op.operands[0], True
    return a, False


def _needed_whole(body: Block, hold_loads: bool) -> set[Value]:
    defined_by = definitions(body)
    held = {v for block in blocks_of(body) for v in (*block.params, *block.yields)}
    for op in body.walk():
        is_kept = isinstance(op, Copy) or (hold_loads and isinstance(op, ops.Load))
        if is_kept or not isinstance(op, ON_DEMAND):
            held.update(op.results)
        if isinstance(op, ops.Dot):
            held.update((left_factor(op, defined_by)[0], op.operands[1]))
        elif isinstance(op, Transpose | Interleave) or (
            isinstance(op, ops.Reshape) and not is_plain_reshape(op)
        ):
            held.update(op.operands)
    return {value for value in held if value.type.shape}


def _hold_costly(body: Block, placement: Placement) -> None:
    uses, repeated = use_counts(body), _repeated(body, set())
    placement.held.update(_irregular_indices(body) & repeated)
    cost: dict[Value, int] = defaultdict(int)
    depth: dict[Value, int] = defaultdict(int)
    for op in body.walk():
        for value in op.results:
            if value in placement.held or not value.type.shape:
                continue
            inherited = sum(cost[operand] for operand in op.operands)
            cost[value] = _own_cost(op) + (0 if isinstance(op, ops.Load) else inherited)
            depth[value] = 1 + max((depth[operand] for operand in op.operands), default=0)
            limit = 2 if value in repeated else _COSTLY if uses[value] > 1 else None
            is_costly = limit is not None and cost[value] >= limit and _is_float(value)
            if is_costly or depth[value] > _DEEPEST:
                placement.held.add(value)
                cost[value] = depth[value] = 0


def _irregular_indices(body: Block) -> set[Value]:
    """Indices and masks that do not rise evenly, so that nothing is gained by keeping them open."""
    irregular: set[Value] = set()
    for op in body.walk():
        if isinstance(op, ops.Elementwise | ops.Reshape) and not _is_float(op.result):
            starts = isinstance(op, ops.Elementwise) and op.opcode in _IRREGULAR
            if op.result.type.shape and (starts or irregular.intersection(op.operands)):
                irregular.add(op.result)
    return irregular


def _is_float(value: Value) -> bool:
    return isinstance(value.type.element, DType) and value.type.element.is_float


def _own_cost(op: Op) -> int:
    if isinstance(op, ops.Load):
        return 1
    if isinstance(op, ops.Elementwise) and _is_float(op.result):
        return _COSTS.get(op.opcode, _COSTLY)
    return 0


def _repeated(block: Block, outside: set[Value]) -> set[Value]:
    """The values of which a broadcast, or a loop around their user, needs each element again."""
    repeated: set[Value] = set()
    local: set[Value] = set()
    for op in block.ops:
        repeated.update(op.operands if isinstance(op, ops.Broadcast) else outside & {*op.operands})
        for inner in op.blocks:
            repeated |= _repeated(inner, outside if isinstance(op, ops.If) else outside | local)
        local.update(op.results)
    return repeated


class _Timeline:
    """Numbers the operations, and finds how long each tile's definition must stay computable."""

    def __init__(self, body: Block, held: set[Value]) -> None:
        self.ops = list(body.walk())
        self.time = {op: time for time, op in enumerate(self.ops)}
        self._loops: dict[Op, tuple[Op, ...]] = {}
        self._find_loops(body, ())
        self.last_use: dict[Value, int] = defaultdict(int)
        defined_by = definitions(body)
        for op in reversed(self.ops):
            on_demand = [v for v in op.results if v.type.shape and v not in held]
            when = max([self.time[op], *(self.last_use[value] for value in on_demand)])
            for value in (v for v in op.operands if v in defined_by):
                self.last_use[value] = max(
                    self.last_use[value], when, self._end(op, defined_by[value])
                )

    def _find_loops(self, block: Block, around: tuple[Op, ...]) -> None:
        for op in block.ops:
            self._loops[op] = around
            for inner in op.blocks:
                self._find_loops(inner, around if isinstance(op, ops.If) else (*around, op))

    def _end(self, user: Op, definition: Op) -> int:
        """The end of the outermost loop that holds the user but not the definition."""
        entered = self._loops[user][len(self._loops[definition]) :]
        inside = (op for block in entered[0].blocks for op in block.walk()) if entered else ()
        return max((self.time[op] + 1 for op in inside), default=0)


def _hold_overwritten_loads(body: Block, placement: Placement) -> None:
    timeline = _Timeline(body, placement.held)
    writes = [op for op in timeline.ops if isinstance(op, WRITES)]
    times = [timeline.time[op] for op in writes]
    barriers = [timeline.time[op] for op in timeline.ops if isinstance(op, BARRIERS)]
    for load in (op for op in timeline.ops if isinstance(op, ops.Load) and op.result.type.shape):
        last = timeline.last_use[load.result]
        meanwhile = writes[bisect_right(times, timeline.time[load]) : bisect_right(times, last)]
        crosses_barrier = bisect_right(barriers, timeline.time[load]) < bisect_left(barriers, last)
        if crosses_barrier or any(
            placement.aliasing.may_overlap(load, write)
            and not (timeline.time[write] == last and _updates_in_place(load, write, placement))
            for write in meanwhile
        ):
            placement.held.add(load.result)


def _updates_in_place(load: Op, write: Op, placement: Placement) -> bool:
    """Whether each lane stores just where it has loaded, and no two lanes share a place."""
    if not isinstance(write, ops.Store) or write.operands[0] is not load.operands[0]:
        return False
    op = placement.defined_by.get(load.operands[0])
    while isinstance(op, ops.Elementwise) and op.opcode in (Opcode.ADD, Opcode.ADD_POINTER):
        tiles = [v for v in op.operands if scalar_behind(v, placement.defined_by) is None]
        op = placement.defined_by.get(tiles[0]) if len(tiles) == 1 else None
    return isinstance(op, ops.Arange)
