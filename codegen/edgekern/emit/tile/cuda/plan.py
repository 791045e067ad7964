"""Decides which tiles get registers, in which layouts, and which get shared memory.

A tile that has one user gets none: the user's loop computes its elements. Nor does one that is made
of indices and scalars, unless it is costly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Set
from itertools import pairwise

from edgekern.emit.tile.cuda.analysis import Analysis
from edgekern.emit.tile.cuda.coalescing import Coalescing
from edgekern.emit.tile.cuda.homes import assigned_values, choose_homes, portable_tiles
from edgekern.emit.tile.cuda.layouts import Layout, bit_count, operand_places
from edgekern.emit.tile.cuda.patterns import trusts_sign
from edgekern.emit.tile.cuda.products import (
    Factor,
    Product,
    Staging,
    product_layouts,
    staged_factor,
)
from edgekern.emit.tile.cuda.promises import Promises
from edgekern.ir import ops
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import (
    ACCESSES,
    PURE,
    VIEWS,
    blocks_of,
    definitions,
    use_counts,
)

# Bounds the recursion that computes an element.
_DEEPEST = 48
# nvcc does not move these out of a loop.
_COSTLY = (Opcode.DIV, Opcode.REM)


class Plan:
    def __init__(
        self, body: Block, promises: Promises, thread_bits: int, by_warpgroups: Set[Op]
    ) -> None:
        self.by_warpgroups = by_warpgroups
        self.thread_bits = thread_bits
        self.defined_by = definitions(body)
        self.uses = use_counts(body)
        self.portable = portable_tiles(body)
        # Kernels that clamp their rows often hint that those still rise. So, as in Triton, a hint
        # only widens an access, and no address is derived from one.
        self.proven = Analysis(body, heeds_hints=False).patterns(promises)
        patterns = Analysis(body).patterns(promises)
        accesses = (op for op in body.walk() if isinstance(op, ACCESSES))
        self.accesses: dict[Op, Coalescing] = {op: Coalescing.of(op, patterns) for op in accesses}
        arithmetic = (op for op in body.walk() if isinstance(op, ops.Elementwise))
        self.guarded = {
            op for op in arithmetic if trusts_sign(op, patterns) or trusts_sign(op, self.proven)
        }
        pairs = (pair for block in blocks_of(body) for pair in pairwise(block.ops))
        self.volatile = {op for before, op in pairs if isinstance(before, ops.Fence)}
        products = product_layouts(body, thread_bits, by_warpgroups)
        self.homes = choose_homes(body, self.portable, self.accesses, products, thread_bits)
        # Elementwise tiles that are computed where they are defined.
        self.held = _held(body, self)
        # The layouts in which something reads each tile.
        self.wanted: dict[Value, dict[Layout, None]] = defaultdict(dict)
        # By product and operand. A first factor that is missing stays in registers.
        self.factors: dict[tuple[Op, int], Factor] = {}
        # The products that read each tile from shared memory.
        self.staged: dict[Value, dict[Staging, list[Op]]] = defaultdict(dict)
        self._find_wants(body)

    def _find_wants(self, block: Block) -> None:
        for op in reversed(block.ops):
            for value, layout in self._reads(op):
                if value.type.shape:
                    self.wanted[value][layout] = None
            for inner in op.blocks:
                self._find_wants(inner)

    def _reads(self, op: Op) -> Iterator[tuple[Value, Layout]]:
        if isinstance(op, PURE):
            for result in op.results if op.operands else ():
                places = operand_places(op, result)
                for layout in self.computed_in(result):
                    for value in op.operands:
                        yield value, layout.renamed(bit_count(value), places)
        elif isinstance(op, ops.If | ops.For | ops.While):
            for values in assigned_values(op):
                yield from zip(values, (self.homes[result] for result in op.results), strict=True)
        elif isinstance(op, ops.Dot):
            yield from self._reads_of_dot(op)
        elif isinstance(op, ops.Print):
            yield from ((value, self.homes[value]) for value in op.operands if value.type.shape)
        else:
            yield from ((value, self.homes[op]) for value in op.operands)

    def _reads_of_dot(self, op: ops.Dot) -> Iterator[tuple[Value, Layout]]:
        product, left, staged = Product.of(op), op.operands[0], [0, 1]
        yield op.operands[2], self.homes[op]
        if product.uses_tensor_cores and self.homes[left] == product.left_layout(self.homes[op]):
            yield left, self.homes[left]
            staged = [1]
        for position in staged:
            factor = staged_factor(op, position, self.defined_by, self.homes)
            self.factors[op, position] = factor
            self.staged[factor.staging.source].setdefault(factor.staging, []).append(op)

    def has_one_home(self, value: Value) -> bool:
        """Whether it must be moved to other layouts, and cannot be computed in them."""
        is_view = isinstance(self.defined_by.get(value), VIEWS)
        return bool(value.type.shape) and value not in self.portable and not is_view

    def computed_in(self, value: Value) -> list[Layout]:
        """For the result of a pure operation."""
        if self.has_one_home(value) or not value.type.shape:
            return [self.homes[value]]
        home = [self.homes[value]] if self.staged[value] else []
        return list(dict.fromkeys([*self.wanted[value], *home]))


def _held(body: Block, plan: Plan) -> set[Value]:
    held: set[Value] = set()
    depth: dict[Value, int] = defaultdict(int)
    used_nearby = {
        value
        for block in blocks_of(body)
        for value in _plain_uses(block) & {result for op in block.ops for result in op.results}
    }
    for op in body.walk():
        for value in (v for v in op.results if v.type.shape and isinstance(op, PURE)):
            depth[value] = 1 + max((depth[operand] for operand in op.operands), default=0)
            if not isinstance(op, ops.Elementwise):
                continue
            is_shared = plan.uses[value] > 1 or value not in used_nearby
            is_worth_it = op.opcode in _COSTLY if value in plan.portable else is_shared
            if is_worth_it or depth[value] > _DEEPEST:
                held.add(value)
                depth[value] = 0
    return held


def _plain_uses(block: Block) -> set[Value]:
    users = (op for op in block.ops if not isinstance(op, VIEWS))
    return {*block.yields, *(value for op in users for value in op.operands)}
