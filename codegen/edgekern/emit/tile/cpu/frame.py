"""Lays out the held tiles in a program's frame.

Tiles share a buffer where that saves a copy: a loop's carried tile with its next value, and a copy
with its source. That needs their lives not to overlap. Buffers whose lives do not overlap then
share memory, first fit.

Step n reads at time 2n and writes at 2n + 1, so a tile may take the place of one that the step
reads element for element. Any other read lasts until 2n + 1, and any other write starts at 2n.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from edgekern.emit.tile.cpu.placement import Copy, Placement
from edgekern.emit.tile.cpu.schedule import Nest, Schedule, Single
from edgekern.emit.tile.spelling import held_size, held_type
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import carried_block

ALIGNMENT = 64


@dataclass(eq=False)
class _Life:
    first: int
    last: int

    def overlaps(self, other: _Life) -> bool:
        return self.first <= other.last and other.first <= self.last


@dataclass(frozen=True)
class _Fork:
    """A tile from before an `if`, when the first branch is done with it, and the second branch."""

    value: Value
    released: int
    otherwise: _Life


@dataclass(eq=False)
class Buffer:
    values: list[Value]
    lives: list[_Life] = field(default_factory=list)
    offset: int = 0

    @property
    def type(self) -> str:
        return held_type(self.values[0].type.element)

    @property
    def size(self) -> int:
        tile = self.values[0].type
        return -(-tile.numel * held_size(tile.element) // ALIGNMENT) * ALIGNMENT

    @property
    def span(self) -> _Life:
        return _Life(min(life.first for life in self.lives), max(life.last for life in self.lives))


@dataclass(frozen=True)
class Frame:
    buffers: dict[Value, Buffer]
    size: int


def lay_out(body: Block, steps: Schedule, placement: Placement) -> Frame:
    lives = _Lives(steps, placement.held)
    lives.visit(body)
    buffers = {value: Buffer([value], pieces) for value, pieces in lives.in_pieces().items()}

    def merge(a: Value, b: Value, only_if_free: bool) -> bool:
        kept, other = buffers[a], buffers[b]
        if kept is other:
            return True
        if only_if_free and any(x.overlaps(y) for x in kept.lives for y in other.lives):
            return False
        kept.values += other.values
        kept.lives += other.lives
        buffers.update(dict.fromkeys(other.values, kept))
        return True

    for a, b in lives.ties:
        merge(a, b, only_if_free=False)
    for target, source, time in lives.yields:
        if not merge(target, source, only_if_free=True):
            buffers[target].lives.append(_Life(time, time))  # The copy at the block's end.
    for value in lives.of:
        op = placement.defined_by.get(value)
        if isinstance(op, Copy) and op.operands[0] in buffers:
            merge(op.operands[0], value, only_if_free=True)
    return Frame(buffers, _pack(list(dict.fromkeys(buffers.values()))))


def _pack(buffers: list[Buffer]) -> int:
    placed: list[tuple[Buffer, _Life]] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        span = buffer.span
        # Two C++ types never share memory, since the compiler may reorder their accesses.
        rivals = [b for b, life in placed if life.overlaps(span) or b.type != buffer.type]
        for other in sorted(rivals, key=lambda other: other.offset):
            if other.offset < buffer.offset + buffer.size:
                buffer.offset = max(buffer.offset, other.offset + other.size)
        placed.append((buffer, span))
    return max((buffer.offset + buffer.size for buffer in buffers), default=0)


class _Lives:
    def __init__(self, steps: Schedule, held: set[Value]) -> None:
        self.of: dict[Value, _Life] = {}
        # Tiles that must share a buffer.
        self.ties: list[tuple[Value, Value]] = []
        # Where each yielded tile goes, the tile, and when; inner blocks first.
        self.yields: list[tuple[Value, Value, int]] = []
        self._forks: list[_Fork] = []
        self._steps = steps
        self._held = held
        self._time = 0

    def in_pieces(self) -> dict[Value, list[_Life]]:
        """A tile whose life ends in an `else` need not outlast its uses in the other branch."""
        pieces = {value: [_Life(life.first, life.last)] for value, life in self.of.items()}
        for fork in sorted(self._forks, key=lambda fork: fork.otherwise.first):
            latest = pieces[fork.value][-1]
            if fork.otherwise.first <= latest.last <= fork.otherwise.last:
                pieces[fork.value].append(_Life(fork.otherwise.first, latest.last))
                latest.last = fork.released
        return pieces

    def visit(self, block: Block) -> None:
        for step in self._steps[block]:
            self._time += 2
            for value, in_place in step.reads.values.items():
                self._read(value, self._time + (not (in_place and isinstance(step, Nest))))
            if isinstance(step, Single):
                self._visit_single(step.op)
            else:
                self._write(step.fills, self._time + 1)
                self._write([op.result for op in step.reductions], self._time)

    def _visit_single(self, op: Op) -> None:
        start = self._time
        is_control = isinstance(op, ops.For | ops.While | ops.If)
        for block in op.blocks:
            self._time += 2
            span = _Life(self._time, self._time)
            if isinstance(op, ops.If) and block is op.blocks[1]:
                earlier = ((v, life) for v, life in self.of.items() if life.first <= start)
                self._forks += [_Fork(v, max(life.last, start + 1), span) for v, life in earlier]
            self._write(block.params, self._time)
            self.visit(block)
            self._time += 2
            span.last = self._time
            for value in block.yields:
                self._read(value, self._time)
            if isinstance(op, ops.If) or (is_control and block is op.blocks[-1]):
                pairs = zip(op.results, block.yields, strict=True)
                self.yields += [(a, b, self._time) for a, b in pairs if a in self._held]
            elif isinstance(op, ops.While):
                for value in block.params:  # They go on to the body, or out of the loop.
                    self._read(value, self._time)
        if op.blocks and not isinstance(op, ops.If):
            for life in self.of.values():
                if life.first <= start < life.last - 1 or (not is_control and life.last > start):
                    life.last = self._time + 1
        self._write(op.results, self._time + 1 if is_control else start)
        for value in op.results:
            self._read(value, self._time + 1)
        self._tie(op)

    def _tie(self, op: Op) -> None:
        pairs: list[tuple[Value, Value]] = []
        if isinstance(op, ops.For | ops.While):
            starts = op.operands[carried_block(op)[1] :]
            for values in (starts, *(block.params for block in op.blocks)):
                pairs += zip(op.results[::-1], values[::-1], strict=False)
        elif isinstance(op, ops.Sort) or (isinstance(op, ops.Dot) and len(op.operands) == 3):
            pairs = [(op.result, op.operands[-1])]
        self.ties += [pair for pair in pairs if pair[0] in self._held]

    def _write(self, values: list[Value], time: int) -> None:
        self.of.update({value: _Life(time, time | 1) for value in values if value in self._held})

    def _read(self, value: Value, time: int) -> None:
        if life := self.of.get(value):
            life.last = max(life.last, time)
