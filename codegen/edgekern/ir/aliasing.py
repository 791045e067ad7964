"""Which of a kernel's arguments each pointer may point into."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import carried_block
from edgekern.ir.types import Pointer


class Aliasing:
    def __init__(self, body: Block, overlaps: Iterable[tuple[int, int]]) -> None:
        """`overlaps` holds the pairs of parameters, by position, that may share memory."""
        self._overlaps = {pair for a, b in overlaps for pair in ((a, b), (b, a))}
        pointers = {i: param for i, param in enumerate(body.params) if _is_pointer(param)}
        self._origins: dict[Value, set[int]] = defaultdict(set)
        self._origins.update({param: {i} for i, param in pointers.items()})
        flows = [flow for op in body.walk() for flow in _flows(op) if _is_pointer(flow[1])]
        is_growing = True
        while is_growing:
            is_growing = False
            for source, target in flows:
                # A pointer that was made from an integer may point anywhere.
                origins = self._origins[source] if _is_pointer(source) else set(pointers)
                is_growing |= not origins <= self._origins[target]
                self._origins[target] |= origins

    def origins(self, pointer: Value) -> frozenset[int]:
        return frozenset(self._origins[pointer])

    def may_overlap(self, first: Op, second: Op) -> bool:
        """Whether two memory operations may touch the same bytes."""
        a, b = (self._origins[op.operands[0]] for op in (first, second))
        return not a or not b or any(i == j or (i, j) in self._overlaps for i in a for j in b)


def _is_pointer(value: Value) -> bool:
    return isinstance(value.type.element, Pointer)


def _flows(op: Op) -> Iterator[tuple[Value, Value]]:
    """Pairs of a value and one that may be derived from it."""
    if isinstance(op, ops.For | ops.While):
        body, skipped = carried_block(op)
        for values in (op.operands[skipped:], body.yields):
            yield from zip(values, op.results, strict=True)
        for block in op.blocks:
            yield from zip(op.results[::-1], block.params[::-1], strict=False)
    elif isinstance(op, ops.If):
        yield from (pair for b in op.blocks for pair in zip(b.yields, op.results, strict=True))
    else:
        sources = [*op.operands, *(value for block in op.blocks for value in block.yields)]
        targets = [*op.results, *(param for block in op.blocks for param in block.params)]
        sources = [value for value in sources if _is_pointer(value)] or sources
        yield from ((source, target) for source in sources for target in targets)
