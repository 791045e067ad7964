"""Chooses how a matrix product is cut up, from a model of one core."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from itertools import product

from edgekern.graph.choices import in_varied_order
from edgekern.graph.matmul import Blocking, Matmul, Panels, Prefetch
from edgekern.graph.matrices import has_dense_rows
from edgekern.graph.target import Target

# What a core is taken to do in one cycle.
_MULTIPLY_ADDS, _LOADS, _FLOATS_FROM_L2 = 2, 2, 8
# In cycles: a multiply-add, and the start and end of a tile.
_LATENCY, _TILE_OVERHEAD = 4, 20
# Wider tiles are no faster, and leave fewer panels for threads to share.
_MOST_COLUMNS, _MOST_VECTORS = 64, 8
# Rows a power of two apart compete for one set of L1, which has no more ways than this.
_MOST_ROWS = 8
_CACHE_LINE = 64

# Less work than this is not worth handing to another thread.
CYCLES_PER_THREAD = 4000
# A thread with fewer rows would spend its time on fetching weights.
_ROWS_PER_THREAD = 32
_SCRATCH_BYTES = 32 * 1024
# Tuning gains nothing from the tiles that the estimate ranks lower.
_TUNED_TILES = 8


def _pieces(total: int, piece: int) -> list[tuple[int, int]]:
    """The whole pieces and the rest, as (size, how many)."""
    return [(size, n) for size, n in ((piece, total // piece), (total % piece, 1)) if size and n]


def _product_cycles(
    rows: int, depth: int, columns: int, tile: tuple[int, int], target: Target
) -> float:
    lanes = target.lanes

    def cycles(high: int, wide: int) -> float:
        if target.is_single_issue:
            return depth * (high * wide + high + wide + 1) + _TILE_OVERHEAD
        fetching = wide * lanes / _FLOATS_FROM_L2
        limits = (high * wide / _MULTIPLY_ADDS, (high + wide) / _LOADS, fetching, _LATENCY)
        # A soft maximum: the nearer another limit is to the worst, the more it gets in the way.
        line: float = sum(limit**4 for limit in limits) ** 0.25
        return depth * line + high * wide + _TILE_OVERHEAD

    return sum(
        cycles(high, wide) * down * across
        for high, down in _pieces(rows, tile[0])
        for wide, across in _pieces(-(-columns // lanes), tile[1])
    )


def _registers(high: int, wide: int, target: Target) -> int:
    """The sums, a line of the panel, a factor, and one more, without which compilers spill."""
    # For a core that runs in order, compilers load a whole line early, even if one row uses it.
    line = wide if high > 1 or target.is_single_issue else 1
    return high * wide + line + 2 * target.factor_registers


@cache
def ranked_tiles(rows: int, depth: int, columns: int, target: Target) -> list[tuple[int, int]]:
    """The (rows, vectors) of each tile that fits the registers, the fastest first."""
    lanes = target.lanes
    most_vectors = min(-(-min(columns, _MOST_COLUMNS) // lanes), _MOST_VECTORS)
    tiles = [
        (high, wide)
        for high in range(1, min(rows, _MOST_ROWS) + 1)
        for wide in range(1, most_vectors + 1)
        if _registers(high, wide, target) <= target.registers
    ]
    return sorted(tiles, key=lambda tile: _product_cycles(rows, depth, columns, tile, target))


def blockings(node: Matmul, target: Target, weight_bytes: int) -> list[Blocking]:
    """One for each tile, the fastest first. `weight_bytes` are those of the whole graph."""
    sizes = (node.rows, node.depth, node.columns)
    tiles = ranked_tiles(*sizes, target)
    cycles = node.batch * _product_cycles(*sizes, tiles[0], target)
    parts = max(1, int(cycles) // CYCLES_PER_THREAD)
    return [
        _blocking(node, target, high, wide * target.lanes, parts, weight_bytes)
        for high, wide in tiles
    ]


def alternative_blockings(node: Matmul, target: Target, weight_bytes: int) -> dict[str, Blocking]:
    """By name, the default first."""
    ranked: dict[str, Blocking] = {}
    for own in blockings(node, target, weight_bytes)[:_TUNED_TILES]:
        can_prefetch = own.panels is Panels.PACKED and not target.board
        prefetches = (own.prefetch, *(Prefetch if can_prefetch else ()))
        unrolls = (own.unroll, *(() if target.for_size else (4, 1, 2)))
        for block, prefetch, unroll in product(_blocks(node, own, target), prefetches, unrolls):
            blocking = replace(block, prefetch=prefetch, unroll=unroll)
            ranked.setdefault(blocking.name, blocking)
    return in_varied_order(ranked)


def _blocks(node: Matmul, own: Blocking, target: Target) -> list[Blocking]:
    """Its own, and one whose block of a panel stays in L1 while the strips go by."""
    line_bytes = 4 * own.tile_columns
    depth = _even_block(node.depth, target.l1_bytes // 2 // line_bytes, target.lanes)
    if node.rows <= own.tile_rows or depth >= own.depth or target.board:
        return [own]
    strips = _even_block(own.strips, _SCRATCH_BYTES // line_bytes // own.tile_rows, 1)
    return [own, replace(own, depth=depth, strips=strips)]


def _blocking(
    node: Matmul, target: Target, rows: int, columns: int, parts: int, weight_bytes: int
) -> Blocking:
    line_bytes = 4 * columns
    strips = all_strips = -(-node.rows // rows)
    panels = _panels(node, strips)

    depth = node.depth
    if panels is Panels.COPIED:
        depth = _even_block(depth, _SCRATCH_BYTES // line_bytes, target.lanes)
    elif strips > 1:
        # L2 holds this block, the one being fetched, and the strips.
        depth = _even_block(depth, target.l2_bytes // 3 // line_bytes, target.lanes)
    # Fewer strips at once mean more passes over the right operand.
    most_rows = max(target.l2_bytes // 3 // (4 * node.depth), 128)
    if depth < node.depth:
        most_rows = min(most_rows, _SCRATCH_BYTES // line_bytes)
    strips = _even_block(strips, -(-most_rows // rows), 1)

    prefetch, unroll = Prefetch.NONE, 2
    if target.is_single_issue:
        unroll = 1 if target.for_size else 4
    elif panels is Panels.PACKED and strips > 1 and weight_bytes > target.l2_bytes / 2:
        # With half of the strips, as on two threads, the prefetches still cover a block.
        prefetch = Prefetch.NEXT_BLOCK
        unroll = min(4, max(1, _CACHE_LINE * strips // 2 // line_bytes))
    elif panels is Panels.PACKED and weight_bytes > 1.5 * target.l2_bytes:
        # This doubles the loads, which costs more than it saves while most of them hit L2.
        prefetch = Prefetch.LATER_LINES

    row_parts = node.batch * max(1, node.rows // _ROWS_PER_THREAD)
    panel_count = -(-node.columns // columns)
    if panel_count < 4:
        row_parts = node.batch * all_strips
    parts = min(parts, row_parts * panel_count)
    return Blocking(panels, rows, columns, strips, depth, unroll, prefetch, parts, row_parts)


def _panels(node: Matmul, strips: int) -> Panels:
    right = node.right
    if right.data is not None:
        return Panels.PACKED
    is_compact = 4 * node.depth * right.strides[-2] <= _SCRATCH_BYTES
    if has_dense_rows(right.shape, right.strides) and (strips <= 2 or is_compact):
        return Panels.IN_PLACE
    return Panels.COPIED


def _even_block(total: int, most: int, multiple: int) -> int:
    """The size of equal blocks of about `most` or less."""
    blocks = -(-total // max(most, 1))
    return min(total, -(-total // (blocks * multiple)) * multiple)
