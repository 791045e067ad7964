"""AVX2, AVX-512 and NEON, with or without a dot product (kernels/model/integer/vector/)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edgekern.graph.integer.nodes import IntegerConvolution, IntegerNode, Quantize
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines import plain
from edgekern.graph.node import Scratch
from edgekern.graph.panels import padded
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.values import Array

# The extension that gives each a dot product of bytes.
_DOT_PRODUCTS = {"avx2": "vnni", "avx512": "vnni", "neon": "dotprod"}
# A lane of int32 holds the codes of one pixel.
_MOST_PLANES = 4
# The taps of a depthwise window are unrolled.
_MOST_TAPS = 64
_MOST_TILE_VECTORS = 8
# Sums that must be under way at once, to hide the latency of a product.
_LEAST_SUMS = 8
# Registers for the inputs, and for a product on its way to a sum.
_SPARE = 2
# Tuning gains nothing from the tiles that the estimate ranks lower.
_TUNED_TILES = 12


@dataclass(frozen=True)
class _Products:
    """As `Products` in types.h."""

    lanes: int
    registers: int
    is_x86: bool
    has_dot: bool

    @property
    def group(self) -> int:
        return 4 if self.has_dot else 2

    @property
    def element_bytes(self) -> int:
        return 2 if self.is_x86 and not self.has_dot else 1

    @property
    def input_shift(self) -> int:
        return 128 if self.is_x86 and self.has_dot else 0

    def interleaved(self) -> Array:
        """The channel in each lane of a block's sums."""
        channels = np.arange(self.group * self.lanes)
        return channels.reshape(-1, self.group, 4).swapaxes(0, 1).reshape(-1)


def routines(node: IntegerNode, target: Target) -> Iterator[Routine]:
    if target.isa not in _DOT_PRODUCTS or (
        isinstance(node, Quantize) and node.planes > _MOST_PLANES
    ):
        return
    if not isinstance(node, IntegerConvolution):
        same = plain.routine(node, target)
        function = same.function.replace("plain", "vector")
        yield replace(same, summary="vectors", header="vector/weightless.h", function=function)
        return
    has_dot = _DOT_PRODUCTS[target.isa] in target.extensions
    products = _Products(target.lanes, target.registers, target.isa != "neon", has_dot)
    is_depthwise = node.geometry.is_depthwise and node.depth <= _MOST_TAPS
    yield from (_depthwise if is_depthwise else _convolution)(node, products)


def _convolution(node: IntegerConvolution, products: _Products) -> Iterator[Routine]:
    g, lanes, group = node.geometry, products.lanes, products.group
    is_one_run = g.groups == 1 and g.x.dilation == 1
    joined = _joined(node, lanes) if is_one_run else 1
    weight = _of_neighbours(node.weight, joined, g.x.stride)
    segments = 1 if is_one_run else g.x.taps
    runs = padded(weight.reshape(len(weight), g.y.taps, segments, -1), group)
    # [groups, steps, channels, group]
    lines = padded(
        np.moveaxis(runs.reshape(g.groups, len(runs) // g.groups, -1, group), 1, 3), lanes
    )
    lines = lines.swapaxes(2, 3)
    rescales = np.tile(_rescales(node, products), joined).reshape(3, g.groups, -1)
    staging, scratch = _staging(node, products, 1)
    rescales = _by_vector(padded(rescales, lanes), lanes)
    sizes = {**staging, "kJoined": joined, "kSegments": segments, "kSteps": runs.shape[-1] // group}
    tiles = _tiles(g.y.output, g.x.output // joined, lines.shape[2] // lanes, products)
    for rows, columns, vectors in tiles[:_TUNED_TILES]:
        firsts = range(0, lines.shape[2], vectors * lanes)
        panels = [each[:, i : i + vectors * lanes].reshape(-1) for each in lines for i in firsts]
        yield Routine(
            f"tiles of {rows}x{columns} pixels x {vectors * lanes}",
            "vector/convolution.h",
            "vector::convolution",
            {"weights": np.concatenate(panels), "rescales": rescales},
            {**sizes, "kTileRows": rows, "kTileColumns": columns, "kTileVectors": vectors},
            scratch,
        )


def _joined(node: IntegerConvolution, lanes: int) -> int:
    """How many pixels fill the lanes that one pixel's channels would leave idle."""
    g = node.geometry
    most = max(lanes // g.outputs, 1) if node.pitch == g.outputs else 1
    return max(count for count in range(1, most + 1) if g.x.output % count == 0)


def _of_neighbours(weight: Array, count: int, stride: int) -> Array:
    """Of the wider window that gives the channels of so many pixels."""
    margins = ((i * stride, (count - 1 - i) * stride) for i in range(count))
    return np.concatenate([np.pad(weight, [(0, 0), (0, 0), each, (0, 0)]) for each in margins])


def _tiles(
    height: int, width: int, vectors: int, products: _Products
) -> list[tuple[int, int, int]]:
    """Rows, columns and vectors, the best first."""

    def cost(tile: tuple[int, int, int]) -> float:
        rows, columns, own = tile
        sums, loads = rows * columns * own, rows * columns + own * products.element_bytes
        count = parts_of(height, rows) * parts_of(width, columns) * parts_of(vectors, own)
        return count * (max(sums, loads, _LEAST_SUMS) + loads / 4 + 1)

    limits = height, width, min(vectors, _MOST_TILE_VECTORS)
    tiles = product(*(range(1, min(limit, products.registers) + 1) for limit in limits))
    fitting = ((r, c, v) for r, c, v in tiles if (r * c + 1) * v + _SPARE <= products.registers)
    return sorted(fitting, key=cost)


def _depthwise(node: IntegerConvolution, products: _Products) -> Iterator[Routine]:
    g, block = node.geometry, products.group * products.lanes
    joined = min(max(block // g.outputs, 1), g.x.output) if node.pitch == g.outputs else 1
    return (_joined_depthwise(node, products, count) for count in dict.fromkeys((joined, 1)))


def _joined_depthwise(node: IntegerConvolution, products: _Products, joined: int) -> Routine:
    g, lanes, group = node.geometry, products.lanes, products.group
    block, order = group * lanes, products.interleaved()

    def in_blocks(by_channel: Array) -> Array:
        wide = padded(np.tile(by_channel, joined), block)
        return wide.reshape(len(wide), -1, block)[..., order]

    taps = in_blocks(padded(node.weight.reshape(g.outputs, -1), group).T)
    weights = taps.reshape(-1, group, *taps.shape[1:]).transpose(2, 0, 3, 1)
    staging, scratch = _staging(node, products, g.x.stride if joined > 1 else 1)
    return Routine(
        f"blocks of {block}" + f" for {joined} pixels" * (joined > 1),
        "vector/depthwise.h",
        "vector::depthwise",
        {"weights": weights, "rescales": _by_vector(in_blocks(_rescales(node, products)), lanes)},
        {**staging, "kJoined": joined},
        scratch,
    )


def _rescales(node: IntegerConvolution, products: _Products) -> Array:
    """[3, channels]"""
    starts = -products.input_shift * node.weight.sum((1, 2, 3), np.int32)
    return np.stack([starts, node.requantization.multipliers, node.requantization.offsets])


def _by_vector(rescales: Array, lanes: int) -> Array:
    return rescales.reshape(3, -1, lanes).swapaxes(0, 1)


def _staging(
    node: IntegerConvolution, products: _Products, phases: int
) -> tuple[dict[str, int], Scratch]:
    g = node.geometry
    height = g.y.span(g.y.output)
    width = parts_of(max(g.x.span(g.x.output), g.x.padding + g.x.input), phases)
    elements = g.batch * height * phases * width * g.inputs + products.group * products.lanes
    sizes = {
        "kHasDot": int(products.has_dot),
        "kHeight": height,
        "kWidth": width,
        "kPhases": phases,
    }
    return sizes, Scratch(shared=elements * products.element_bytes)
