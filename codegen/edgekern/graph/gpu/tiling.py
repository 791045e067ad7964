"""Ranks the ways to compute a product, by an estimate of their cycles.

Its figures are those commonly given for recent devices. Only `edgekern tune` measures.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product as combinations

from edgekern.graph.gpu.access import PACK_BYTES, WARP, power_above
from edgekern.graph.gpu.library import library_call
from edgekern.graph.gpu.methods import Gemv, Library, ProductMethod, Tiled
from edgekern.graph.gpu.operands import Product, Stack
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Gpu

# In cycles: from a read to its data, and what one more kernel in a graph adds.
LATENCY, LAUNCH = 700, 3500
# What a multiprocessor gets from L2, and from shared memory, in a cycle.
L2_BYTES, SHARED_BYTES = 32, 128
# Its multiply-adds in a cycle, by the size of the elements.
MULTIPLY_ADDS = {4: 128, 2: 1024}
# What one step of a warp takes of each line.
STEP_BYTES = 32

_MOST_GEMV_ROWS = 4
# In multiply-adds: from here on cuBLASLt is the default, if it does the epilogue and if not.
_LARGE, _HUGE = 1 << 24, 1 << 30
_MOST_AHEAD = 4
_MOST_SCRATCH_BYTES = 8 << 20


@dataclass(frozen=True)
class _Sizes:
    batch: int
    rows: int
    depth: int
    columns: int
    itemsize: int
    # Instructions for each element: to copy the left and the right operand, and of the epilogue.
    left_cost: float
    right_cost: float
    epilogue_cost: int


def product_methods(product: Product, gpu: Gpu) -> list[ProductMethod]:
    """The default first, and then the others from the most promising on."""
    left_cost = (4 if isinstance(product.left, Stack) else 14) / product.left.lanes
    costs = (left_cost, 4 / product.right.lanes, product.node.epilogue_cost)
    shape = (product.batch, product.rows, product.depth, product.columns)
    gemvs = _gemvs(product, gpu)
    methods: list[ProductMethod] = [
        *gemvs,
        *_tilings(_Sizes(*shape, product.itemsize, *costs), gpu),
    ]
    if call := library_call(product):
        is_large = product.results * product.depth >= (_LARGE if call.out else _HUGE)
        methods.insert(int(bool(gemvs) or not is_large), Library())
    return methods


def _gemvs(product: Product, gpu: Gpu) -> list[Gemv]:
    left, right = product.left, product.right
    if product.rows > _MOST_GEMV_ROWS or not isinstance(left, Stack) or not right.is_along_lines:
        return []
    places = parts_of(product.depth, min(left.lanes, right.lanes))
    # Each thread has up to four reads under way, and more threads once the device is full add none.
    filling = parts_of(gpu.multiprocessors * 512, product.batch * product.columns)
    best = power_above(min(places, max(filling, min(places // 4, 4 * WARP), 8)))
    teams = (min(max(team, _MOST_GEMV_ROWS), 256) for team in (best, best // 2, best * 2))
    return [Gemv(team) for team in dict.fromkeys(teams)]


@cache
def _tilings(sizes: _Sizes, gpu: Gpu) -> list[Tiled]:
    return sorted(_candidates(sizes, gpu), key=lambda tiled: _cycles(tiled, sizes, gpu))


def _candidates(sizes: _Sizes, gpu: Gpu) -> Iterator[Tiled]:
    heights = [n for n in (16, 32, 64, 128) if n == 16 or n < 2 * sizes.rows]
    widths = [n for n in (16, 32, 64) if n == 16 or n < 2 * sizes.columns]
    part_bytes = 4 * sizes.batch * sizes.rows * sizes.columns
    for rows, columns, splits in combinations(heights, widths, (1, 2, 4, 8, 16)):
        share = parts_of(sizes.depth, splits) * sizes.itemsize
        if splits > 1 and (share < 512 or splits * part_bytes > _MOST_SCRATCH_BYTES):
            continue
        stage = min(max(power_above(share), STEP_BYTES), 256 if rows + columns <= 96 else 128)
        fitting = gpu.shared_bytes // ((rows + columns) * (stage + PACK_BYTES))
        ahead = min(parts_of(share, stage), fitting - 1, _MOST_AHEAD)
        for high, wide, slices in combinations((16, 32), (8, 16, 32), (1, 2, 4, 8)):
            tiled = Tiled(rows, columns, high, wide, slices, splits, stage // sizes.itemsize, ahead)
            fits = high <= rows and wide <= columns and slices * STEP_BYTES <= stage
            if fits and 2 * WARP <= tiled.threads <= 8 * WARP:
                yield tiled


def _cycles(tiled: Tiled, sizes: _Sizes, gpu: Gpu) -> float:
    tiles = parts_of(sizes.rows, tiled.rows) * parts_of(sizes.columns, tiled.columns)
    blocks = parts_of(sizes.batch * tiles * tiled.splits, gpu.multiprocessors)
    stages = parts_of(sizes.depth, tiled.stage_depth * tiled.splits)
    depth, area = stages * tiled.stage_depth, tiled.rows * tiled.columns
    together = min(blocks, 2)

    # Of one block: what its instructions take, and what its reads do.
    rows, columns = area / tiled.warp_columns, area / tiled.warp_rows
    lines = 2 * rows + 4 * columns if sizes.itemsize == 4 else rows + columns
    parts = (area / MULTIPLY_ADDS[sizes.itemsize], lines * sizes.itemsize / SHARED_BYTES)
    multiplying = depth * (max(parts) + min(parts) / 3)
    copying = (tiled.rows * sizes.left_cost + tiled.columns * sizes.right_cost) * depth
    finishing = area * (3 * tiled.slices + 4 + sizes.epilogue_cost * (tiled.splits == 1))
    # It takes two warps for each of four schedulers to keep them busy.
    busy = min(0.25 + 0.75 * tiled.threads * together / (8 * WARP), 1)
    issuing = (multiplying + (copying + finishing) / (4 * WARP) + 30 * stages) / busy
    reading = (tiled.rows + tiled.columns) * depth * sizes.itemsize / L2_BYTES

    waiting = LATENCY * parts_of(blocks, together)
    streaming = max(blocks * max(issuing, reading), waiting * (stages / tiled.ahead - 1))
    cycles = waiting + streaming + blocks * min(issuing, reading) / (stages + 1)
    if tiled.splits > 1:
        cycles += LAUNCH + blocks * 2 * 4 * area / L2_BYTES
    return cycles
