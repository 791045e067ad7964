"""Ranks the tiles of attention, by an estimate like that for products."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from edgekern.graph.attention import Attention
from edgekern.graph.gpu.access import PACK_BYTES
from edgekern.graph.gpu.methods import AttentionTiles
from edgekern.graph.gpu.tiling import L2_BYTES, LATENCY, LAUNCH, MULTIPLY_ADDS
from edgekern.graph.rounding import parts_of, round_up
from edgekern.graph.target import Gpu

# Of a head's keys and of its values. Beyond it, the smallest tiles outgrow shared memory.
MOST_GPU_DEPTH = 256
# Of one product, in a block's registers.
_MOST_SUMS = 4096


def attention_tiles(node: Attention, gpu: Gpu) -> list[AttentionTiles]:
    """The best first."""
    return sorted(_candidates(node, gpu), key=lambda tiles: _cycles(tiles, node, gpu))


def _depths(node: Attention) -> tuple[int, int]:
    return round_up(node.keys.shape[-1], 16), round_up(node.values.shape[-1], 32)


def _candidates(node: Attention, gpu: Gpu) -> Iterator[AttentionTiles]:
    (depth, value_depth), itemsize = _depths(node), node.output.dtype.itemsize

    def line(length: int) -> int:
        return length * itemsize + PACK_BYTES

    for queries, keys, splits in product((16, 32, 64), (32, 64, 128), (1, 2, 4, 8, 16, 32)):
        tiles = parts_of(node.keys.shape[-2], keys)
        room = gpu.shared_bytes - queries * (line(depth) + line(keys) + 4 * (keys + 9))
        buffers = min(
            room // (keys * (line(depth) + line(value_depth))), parts_of(tiles, splits), 2
        )
        if buffers > 0 and splits <= tiles and queries * max(keys, value_depth) <= _MOST_SUMS:
            yield AttentionTiles(queries, keys, splits, buffers - 1)


def _cycles(tiles: AttentionTiles, node: Attention, gpu: Gpu) -> float:
    depth, itemsize = sum(_depths(node)), node.output.dtype.itemsize
    count = node.heads * parts_of(node.queries.shape[-2], tiles.queries) * tiles.splits
    blocks = parts_of(count, gpu.multiprocessors)
    steps = parts_of(node.keys.shape[-2], tiles.keys * tiles.splits)
    # A warp's part of a tile is narrow, so shared memory holds the multiplications to half speed.
    working = tiles.queries * tiles.keys * (2 * depth / MULTIPLY_ADDS[itemsize] + 0.25) + 250
    reading = tiles.keys * depth * itemsize / L2_BYTES
    step = max(working, reading, LATENCY / blocks) if tiles.ahead else working + reading
    waiting = LATENCY * (1 if tiles.ahead else steps) * parts_of(blocks, 2)
    return blocks * steps * step + waiting + LAUNCH * (tiles.splits > 1)
