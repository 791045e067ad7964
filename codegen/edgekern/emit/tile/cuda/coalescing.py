"""How a memory operation is spread over threads, so that a warp touches few sectors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import takewhile

from edgekern.emit.tile.cuda.layouts import LANE_BITS, Layout
from edgekern.emit.tile.cuda.patterns import Patterns
from edgekern.ir import ops
from edgekern.ir.ops import Op
from edgekern.ir.passes.rewrite import element_of, mask_of

WIDEST_ACCESS = 16
# Neighbouring lanes may be this many accesses apart. The cache joins what lies between.
_WIDEST_GAP = 4


@dataclass(frozen=True)
class Coalescing:
    itemsize: int
    steps: tuple[int | None, ...]
    # The index's bits, from the one that moves least in memory.
    order: tuple[int, ...]
    # The first of them, whose elements can move in one access.
    vector: tuple[int, ...]

    @staticmethod
    def of(op: Op, patterns: Patterns) -> Coalescing:
        pointers, itemsize = patterns[op.operands[0]], element_of(op).itemsize
        steps, mask = pointers.steps, mask_of(op)
        _, first = min(((abs(s), bit) for bit, s in enumerate(steps) if s), default=(0, 0))
        rotated = (*range(first, len(steps)), *range(first))
        order = tuple(sorted(rotated, key=lambda bit: steps[bit] == 0))

        def is_one_access(count: int) -> bool:
            last, size = order[count - 1], itemsize << count
            is_masked_whole = mask is None or patterns[mask].steps[last] == 0
            is_aligned = size <= min(WIDEST_ACCESS, pointers.keeping(order[:count]).alignment)
            return steps[last] == size // 2 and is_masked_whole and is_aligned

        counts = range(1, len(order) + 1) if isinstance(op, ops.Load | ops.Store) else ()
        length = max(takewhile(is_one_access, counts), default=0)
        return Coalescing(itemsize, steps, order, order[:length])

    def best_layout(self, thread_bits: int) -> Layout:
        """Narrower accesses are better than idle threads."""
        skipped = min(len(self.vector), max(len(self.order) - thread_bits, 0))
        lanes, rest = self.order[skipped:][:LANE_BITS], self.order[skipped + LANE_BITS :]
        # Warps take the bits that would each cost a thread another address.
        warps = sorted(rest, key=lambda bit: self.steps[bit] is not None)
        return Layout.over(len(self.order), [*lanes, *warps], thread_bits)

    def vector_in(self, layout: Layout) -> tuple[int, ...]:
        return tuple(takewhile(layout.own.__contains__, self.vector))

    def suits(self, layout: Layout) -> bool:
        """Whether it is better to use this layout than to pass through shared memory."""
        lane = layout.threads[0]
        if lane is None or None in layout.threads or not layout.own or not any(self.steps):
            return True
        vector, best = self.vector_in(layout), self.best_layout(len(layout.threads))
        step, size = self.steps[lane], self.itemsize << len(vector)
        lanes = (None if bit is None else self.steps[bit] for bit in layout.threads)
        # Half the width will do if four lanes fill a sector.
        if 2 * size >= WIDEST_ACCESS and (next(lanes), next(lanes)) == (size, 2 * size):
            return True
        is_near = step is not None and abs(step) <= _WIDEST_GAP * size
        return layout == best or (is_near and len(vector) >= len(self.vector_in(best)))
