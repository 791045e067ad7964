"""How the threads of a block share a `dot`, and how its factors lie in shared memory."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import dataclass

from edgekern.emit.tile.cuda.layouts import (
    LANE_BITS,
    Index,
    Layout,
    axis_bits,
    bit_count,
    operand_places,
)
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.types import HALVES

# A warp's tensor cores take blocks of 16 by 16.
BLOCK_BITS = 4
# On sm_90a, four warps take 64 rows together.
WARPGROUP_BITS = 2
# 16-bit factors lie in panels of up to 64 columns, the widest that a warpgroup can read.
PANEL_BITS = 6
_THREAD_REGISTER_BITS, _BLOCK_REGISTER_BITS = 8, 16


@dataclass(frozen=True)
class Product:
    """The bits of the result's index along each axis, and how many the summed axis has."""

    n: range
    m: range
    batch: range
    depth: int
    uses_tensor_cores: bool

    @staticmethod
    def of(dot: Op) -> Product:
        a, shape = dot.operands[0].type, dot.result.type.shape
        n, m, k = axis_bits(shape, -1), axis_bits(shape, -2), axis_bits(a.shape, -1)
        is_half = a.element in HALVES
        is_large = min(map(len, (n, m, k))) >= BLOCK_BITS
        return Product(n, m, range(m.stop, bit_count(dot.result)), len(k), is_half and is_large)

    def suits_warpgroups(self, thread_bits: int) -> bool:
        is_tall = min(len(self.m) - BLOCK_BITS, thread_bits - LANE_BITS) >= WARPGROUP_BITS
        if not self.uses_tensor_cores or not is_tall or self.batch:
            return False
        # The sums cannot spill, so they get half of a thread's registers at most.
        most = min(_THREAD_REGISTER_BITS, _BLOCK_REGISTER_BITS - thread_bits) - 1
        return len(self.warpgroup_layout(thread_bits).own) <= most

    def warpgroup_layout(self, thread_bits: int) -> Layout:
        """A warpgroup has neighbouring columns, and whole panels of them."""
        n, m = self.n, self.m
        threads = [n[1], n[2], *m[:3], *m[BLOCK_BITS:], *n[PANEL_BITS:][::-1]]
        return Layout.over(m.stop, threads, thread_bits)

    def left(self, result: Index, k: Index) -> Index:
        return (*k, *result[self.m.start :])

    def right(self, result: Index, k: Index) -> Index:
        return (*result[: self.m.start], *k, *result[self.m.stop :])

    def layout(self, thread_bits: int, keeps_rows: bool) -> Layout:
        """With `keeps_rows`, a warp has whole rows if it can."""
        n, m = self.n, self.m
        if self.uses_tensor_cores:
            warps = thread_bits - LANE_BITS - len(self.batch)
            down, across = _cuts(len(m) - BLOCK_BITS, len(n) - BLOCK_BITS, warps, keeps_rows)
            threads = [n[1], n[2], *m[:3], *self.batch]
            threads += [*m[BLOCK_BITS:][:down], *n[BLOCK_BITS:][:across]]
        else:
            down, across = _cuts(len(m), len(n), thread_bits - len(self.batch), False)
            # Four neighbours stay together, for wide accesses.
            columns = n[min(2, len(n) - across) :][:across]
            threads = [*columns[:3], *m[:down], *columns[3:], *self.batch]
        return Layout.over(self.batch.stop, threads, thread_bits)

    def left_layout(self, result: Layout) -> Layout:
        """In which the tensor cores take their first factor from registers."""
        rows = {bit: bit - len(self.n) + self.depth for bit in (*self.m, *self.batch)}
        return result.renamed(self.depth + len(rows), {1: 1, 2: 2, **rows})


def _cuts(rows: int, columns: int, count: int, rows_first: bool) -> tuple[int, int]:
    """How many of `count` halvings go to each axis. Square pieces need the fewest loads."""
    down = across = 0
    for _ in range(min(count, rows + columns)):
        if down < rows and (rows_first or rows - down > columns - across):
            down += 1
        else:
            across += 1
    return down, across


def _has_chained_dots(body: Block) -> bool:
    """Whether one product leads to the first factor of another, as in attention."""
    derived: set[Value] = set()

    def follow(block: Block) -> None:
        for op in block.ops:
            for inner in op.blocks:
                follow(inner)
            sources = [*op.operands, *(value for inner in op.blocks for value in inner.yields)]
            if isinstance(op, ops.Dot) or derived.intersection(sources):
                derived.update(op.results)

    follow(body)
    return any(isinstance(op, ops.Dot) and op.operands[0] in derived for op in body.walk())


def product_layouts(body: Block, thread_bits: int, by_warpgroups: Set[Op]) -> dict[Op, Layout]:
    keeps_rows = _has_chained_dots(body)
    products = {op: Product.of(op) for op in body.walk() if isinstance(op, ops.Dot)}
    return {
        op: product.warpgroup_layout(thread_bits)
        if op in by_warpgroups
        else product.layout(thread_bits, keeps_rows)
        for op, product in products.items()
    }


def warpgroup_products(body: Block, thread_bits: int) -> frozenset[Op]:
    dots = (op for op in body.walk() if isinstance(op, ops.Dot))
    return frozenset(op for op in dots if Product.of(op).suits_warpgroups(thread_bits))


@dataclass(frozen=True)
class Staging:
    """A tile in shared memory. All bits are those of its own index."""

    source: Value
    # The bits of an element's place, from the lowest.
    order: tuple[int, ...]
    # Those in which the lanes differ that read at one moment.
    lanes: tuple[int | None, ...]


@dataclass(frozen=True)
class Factor:
    staging: Staging
    # For each bit of the source's index, its place in the factor's.
    places: Mapping[int, int]


def source_of(factor: Value, defined_by: Mapping[Value, Op]) -> tuple[Value, dict[int, int]]:
    """Looks through transposes. Gives the bit of the source for each of the factor's, too."""
    bits = {bit: bit for bit in range(bit_count(factor))}
    while isinstance(op := defined_by.get(factor), ops.Permute | ops.Reshape):
        if not op.operands[0].type.shape:
            break
        places = operand_places(op, factor)
        factor, bits = op.operands[0], {bit: places[old] for bit, old in bits.items()}
    return factor, bits


def staged_factor(
    dot: Op, position: int, defined_by: Mapping[Value, Op], homes: Mapping[Value | Op, Layout]
) -> Factor:
    """The axis along which the source's lanes run stays the contiguous one."""
    product, shape = Product.of(dot), dot.operands[position].type.shape
    source, bits = source_of(dot.operands[position], defined_by)
    minor, major = ([bits[bit] for bit in axis_bits(shape, axis)] for axis in (-1, -2))
    if homes[source].threads[0] in major:
        minor, major = major, minor
    panel = minor[:PANEL_BITS] if product.uses_tensor_cores else minor
    order = tuple(dict.fromkeys([*panel, *major, *minor, *bits.values()]))
    lanes: tuple[int | None, ...] = tuple(major[:3])
    if not product.uses_tensor_cores:
        shift = product.depth - len(product.n)
        places = {b: b for b in product.n} if position else {b: b + shift for b in product.m}
        readers = homes[dot].renamed(len(bits), {b: bits[p] for b, p in places.items()})
        lanes = readers.threads[:3]
    return Factor(Staging(source, order, lanes), {old: new for new, old in bits.items()})
