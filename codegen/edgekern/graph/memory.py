"""Gives each tensor of a method a place in the arena.

First, an output takes over the memory of an input that dies with it, where its node allows that.
Then the blocks are placed one by one, each at the lowest offset that is free for all its life.
Which order does best depends on the graph, so a few are tried, until one reaches the bound: the
most bytes that are live at once.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import accumulate, product

from edgekern.graph.graph import Jump, Method
from edgekern.graph.lifetimes import Lifetimes, may_share
from edgekern.graph.node import Node
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Space, Tensor


@dataclass(eq=False, slots=True)
class Block:
    """Memory for the steps from `first` to `last`. The tensors use it one after the other."""

    tensors: list[Tensor]
    size: int
    first: int
    last: int
    offset: int = 0


@dataclass(frozen=True)
class MemoryPlan:
    blocks: list[Block]
    size: int
    # What runs at each step; None where a graph ends or a jump is taken.
    steps: list[Node | None]

    def offsets(self) -> dict[Tensor, int]:
        return {tensor: block.offset for block in self.blocks for tensor in block.tensors}

    @property
    def live_bytes(self) -> list[int]:
        """At each step."""
        return _live_bytes(self.blocks, len(self.steps))


def plan_memory(
    method: Method,
    outside: Collection[object],
    alignment: int,
    reuse: bool,
    space: Space = Space.MAIN,
    most: int | None = None,
) -> MemoryPlan:
    """`outside` has the variables whose memory is elsewhere. Without `reuse`, nothing is shared.

    With `most`, the first packing within so many bytes will do, and else any valid one.
    """
    steps, spans = _spans(method)
    blocks = {
        base: Block([base], round_up(base.nbytes, alignment), first, last)
        for base, (first, last) in spans.items()
        if base.data is None and base not in outside and base.space is space
    }
    if reuse:
        _share_in_place(steps, blocks)
    distinct = list(dict.fromkeys(blocks.values()))
    size = place(distinct, len(steps), most) if reuse else _side_by_side(distinct)
    return MemoryPlan(distinct, size, steps)


def _spans(method: Method) -> tuple[list[Node | None], dict[Tensor, tuple[int, int]]]:
    steps: list[Node | None] = []
    spans: dict[Tensor, tuple[int, int]] = {}
    starts, loops, variables = [], [], set()

    def touch(base: Tensor, first: int, last: int) -> None:
        old = spans.get(base)
        spans[base] = (min(old[0], first), max(old[1], last)) if old else (first, last)

    for part in method.parts:
        start = len(steps)
        starts.append(start)
        if isinstance(part, Jump):
            if isinstance(part.condition, Tensor):
                touch(part.condition, start, start)
            if part.target < len(starts):
                loops.append((starts[part.target], start))
        else:
            lifetimes = Lifetimes(part)
            for base, first in lifetimes.first.items():
                touch(base, start + first, start + lifetimes.last[base])
            variables.update(part.inputs)
            steps += part.nodes
        steps.append(None)
    # The next round of a loop may read what this one left.
    for first, last in loops:
        for base in (v for v in variables if isinstance(v, Tensor) and v in spans):
            if spans[base][0] <= last and spans[base][1] >= first:
                touch(base, first, last)
    return steps, spans


def _share_in_place(steps: list[Node | None], blocks: dict[Tensor, Block]) -> None:
    for step, node in enumerate(steps):
        if node is None:
            continue
        for old, new in [*node.updated(), *((t, node.output) for t in node.overwritable())]:
            before, after = blocks.get(old.base), blocks.get(new.base)
            if not before or not after or before is after or not before.last == step == after.first:
                continue
            if len(after.tensors) == 1 and may_share(node, old.base, new.base):
                before.tensors.append(new.base)
                before.last, blocks[new.base] = after.last, before


_ORDERS: tuple[Callable[[Block], tuple[int, ...]], ...] = (
    lambda block: (-block.size, block.first),
    lambda block: (-block.size * (block.last - block.first + 1), block.first),
    lambda block: (block.first, -block.size),
    lambda block: (-block.last, -block.size),
)


def _live_bytes(blocks: list[Block], steps: int) -> list[int]:
    changes = [0] * (steps + 1)
    for block in blocks:
        changes[block.first] += block.size
        changes[block.last + 1] -= block.size
    return list(accumulate(changes[:-1]))


def place(blocks: list[Block], steps: int, most: int | None = None) -> int:
    """Sets their offsets, and returns the bytes that they span."""
    bound, best = max(_live_bytes(blocks, steps), default=0), _side_by_side(blocks)
    if most is not None and bound > most:
        return best
    neighbours, ceiling = neighbours_of(blocks), best if most is None else most
    for key, limit in product(_ORDERS, (None, bound)):
        offsets = _first_fit(sorted(blocks, key=key), neighbours, limit, ceiling)
        if offsets is not None:
            best = max((offset + block.size for block, offset in offsets.items()), default=0)
            for block, offset in offsets.items():
                block.offset = offset
            if best <= bound or most is not None:
                break
            ceiling = best - 1
    return best


def _side_by_side(blocks: list[Block]) -> int:
    size = 0
    for block in blocks:
        block.offset, size = size, size + block.size
    return size


def neighbours_of(blocks: list[Block]) -> dict[Block, list[Block]]:
    """For each block, the others that are live at one of its steps."""
    neighbours: dict[Block, list[Block]] = {}
    live: list[Block] = []
    for block in sorted(blocks, key=lambda block: block.first):
        neighbours[block] = [other for other in live if other.last >= block.first]
        for other in neighbours[block]:
            neighbours[other].append(block)
        live = [*neighbours[block], block]
    return neighbours


def _first_fit(
    blocks: list[Block], neighbours: dict[Block, list[Block]], limit: int | None, ceiling: int
) -> dict[Block, int] | None:
    """With a limit, a block that cannot lie at 0 tries to end at the limit. In a chain of layers,
    inputs and outputs then take turns at the two ends, and the free bytes stay in one piece.

    None if a block would end above the ceiling.
    """
    spans: dict[Block, tuple[int, int]] = {}
    for block in blocks:
        others = sorted([spans[other] for other in neighbours[block] if other in spans])
        offset = 0
        for start, end in others:
            if offset + block.size <= start:
                break
            if end > offset:
                offset = end
        if offset and limit and max(end for _, end in others) <= limit - block.size:
            offset = limit - block.size
        if offset + block.size > ceiling:
            return None
        spans[block] = offset, offset + block.size
    return {block: offset for block, (offset, _) in spans.items()}
