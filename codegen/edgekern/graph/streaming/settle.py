"""Packs a reordered method whose buffers do not all fit where their starts have moved to.

Moves count live bytes, but blocks seldom pack without gaps. So the activations are placed first.
Each buffer then takes the gap that is free soonest, and its start goes back to when that is.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from edgekern.graph.memory import Block, MemoryPlan, neighbours_of, place
from edgekern.graph.node import Node
from edgekern.graph.streaming.nodes import Start, Wait


def settle(plan: MemoryPlan, limit: int) -> tuple[MemoryPlan, dict[int, int]] | None:
    """With the steps that must be delayed: for each one's position, the one that it goes before.

    The blocks' lives begin there, but still count the steps as they are. None if a buffer has no
    room even beside its wait.
    """
    waits = {node.buffer: at for at, node in enumerate(plan.steps) if isinstance(node, Wait)}
    blocks = [Block(b.tensors, b.size, b.first, b.last) for b in plan.blocks]
    buffers = [block for block in blocks if block.tensors[0] in waits]
    placed = dict.fromkeys(block for block in blocks if block.tensors[0] not in waits)
    if place(list(placed), len(plan.steps)) > limit:
        return None
    neighbours, delays, previous = neighbours_of(blocks), {}, 0
    for buffer in sorted(buffers, key=lambda block: block.first):
        wait = waits[buffer.tensors[0]]
        # The queue keeps its order.
        soonest = max(buffer.first, min(previous, wait))
        others = [b for b in neighbours[buffer] if b in placed and b.first <= buffer.last]
        found = _soonest_gap(buffer.size, others, range(soonest, wait + 1), limit)
        if found is None:
            return None
        previous, buffer.offset = found
        if previous > buffer.first:
            delays[buffer.first], buffer.first = previous, previous
        placed[buffer] = None
    size = max((block.offset + block.size for block in blocks), default=0)
    return MemoryPlan(blocks, size, plan.steps), delays


def _soonest_gap(
    size: int, others: Iterable[Block], steps: range, limit: int
) -> tuple[int, int] | None:
    """The first of the steps from which so many bytes stay free, and their offset."""
    spans = sorted((b.offset, b.offset + b.size, b.last) for b in others if b.last >= steps.start)
    for step in (steps.start, *sorted({last + 1 for _, _, last in spans if last + 1 in steps})):
        offset = 0
        for start, end, last in spans:
            if last >= step:
                if offset + size <= start:
                    break
                offset = end if end > offset else offset
        if offset + size <= limit:
            return step, offset
    return None


def delayed(plan: MemoryPlan, delays: Mapping[int, int]) -> MemoryPlan:
    """With its steps in their new order, and the blocks' lives counted in that."""
    order = sorted(range(len(plan.steps)), key=lambda at: (delays.get(at, at), at))
    steps: list[Node | None] = [plan.steps[at] for at in order]
    positions = {old: new for new, old in enumerate(order)}
    starts = {node.output: at for at, node in enumerate(steps) if isinstance(node, Start)}
    blocks = []
    for block in plan.blocks:
        # A loop keeps a variable from its first step on, whichever that now is.
        first = block.first if block.first in delays else positions[block.first]
        first = starts.get(block.tensors[0], first)
        blocks.append(Block(block.tensors, block.size, first, positions[block.last], block.offset))
    return MemoryPlan(blocks, plan.size, steps)
