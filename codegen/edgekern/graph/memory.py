"""Gives each tensor of a method a place in the arena.

First, an output takes over the memory of an input that dies with it, where its node allows that.
Then the blocks are placed one by one, each at the lowest offset that is free for all its life.
Which order does best depends on the graph, so a few are tried, until one reaches the bound: the
most bytes that are live at once.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from edgekern.graph.graph import Jump, Method
from edgekern.graph.lifetimes import Lifetimes, may_share
from edgekern.graph.node import Node
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Space, Tensor


@dataclass(eq=False)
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


def plan_memory(
    method: Method,
    outside: Collection[object],
    alignment: int,
    reuse: bool,
    space: Space = Space.MAIN,
) -> MemoryPlan:
    """`outside` has the variables whose memory is elsewhere. Without `reuse`, nothing is shared."""
    steps, spans = _spans(method)
    blocks = {
        base: Block([base], round_up(base.nbytes, alignment), first, last)
        for base, (first, last) in spans.items()
        if base.data is None and base not in outside and base.space is space
    }
    if reuse:
        _share_in_place(steps, blocks)
    distinct = list(dict.fromkeys(blocks.values()))
    if not reuse:
        size = 0
        for block in distinct:
            block.offset, size = size, size + block.size
        return MemoryPlan(distinct, size, steps)
    return MemoryPlan(distinct, _place(distinct, len(steps)), steps)


def _spans(method: Method) -> tuple[list[Node | None], dict[Tensor, tuple[int, int]]]:
    steps: list[Node | None] = []
    spans: dict[Tensor, tuple[int, int]] = {}
    starts, loops, variables = [], [], set()

    def touch(base: Tensor, first: int, last: int) -> None:
        old = spans.get(base, (first, last))
        spans[base] = (min(old[0], first), max(old[1], last))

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


def _place(blocks: list[Block], steps: int) -> int:
    live = [0] * steps
    for block in blocks:
        for step in range(block.first, block.last + 1):
            live[step] += block.size
    bound, best = max(live, default=0), None
    for key in _ORDERS:
        for limit in (None, bound):
            offsets = _first_fit(sorted(blocks, key=key), steps, limit)
            size = max((offset + block.size for block, offset in offsets.items()), default=0)
            if best is None or size < best:
                best = size
                for block, offset in offsets.items():
                    block.offset = offset
            if best <= bound:
                return best
    return best or 0


def _first_fit(blocks: list[Block], steps: int, limit: int | None) -> dict[Block, int]:
    """With a limit, a block that cannot lie at 0 tries to end at the limit. In a chain of layers,
    inputs and outputs then take turns at the two ends, and the free bytes stay in one piece.
    """
    offsets: dict[Block, int] = {}
    taken: list[list[tuple[int, int]]] = [[] for _ in range(steps)]
    for block in blocks:
        during = taken[block.first : block.last + 1]
        others = sorted({span for spans in during for span in spans})
        offset = 0
        for start, end in others:
            if offset + block.size <= start:
                break
            offset = max(offset, end)
        if offset and limit and max(end for _, end in others) <= limit - block.size:
            offset = limit - block.size
        offsets[block] = offset
        for spans in during:
            spans.append((offset, offset + block.size))
    return offsets
