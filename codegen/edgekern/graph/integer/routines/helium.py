"""Helium, the vectors of a Cortex-M55 (kernels/model/integer/helium/)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from edgekern.graph.integer.arithmetic import Requantization
from edgekern.graph.integer.nodes import (
    IntegerAdd,
    IntegerConvolution,
    IntegerNode,
    IntegerPool,
    Quantize,
)
from edgekern.graph.integer.routine import Routine
from edgekern.graph.panels import padded
from edgekern.graph.rounding import round_up
from edgekern.graph.target import Target
from edgekern.graph.values import Array

_VECTOR_BYTES = 16
# kBlock, kChunk and kMostTerms.
_BLOCK, _CHUNK, _MOST_TERMS = 8, 64, 256
# Where a block's channels lie in its two vectors of sums.
_EVEN_THEN_ODD = [*range(0, _BLOCK, 2), *range(1, _BLOCK, 2)]
# In vectors: a patch up to the first is unrolled, and a longer one loops over the second.
_MOST_UNROLLED, _TURN = 18, 8
# A strip may always take so much memory. A larger one must be small beside the input.
_MODEST_STRIP_BYTES = 8 << 10
# Helium reads subnormal floats as 0. With a finer scale, that could change a code.
_FINEST_SCALE = 2.0**-124


def routines(node: IntegerNode, target: Target) -> Iterator[Routine]:
    if "helium" in target.extensions:
        yield from filter(None, _offers(node, target))


def _offers(node: IntegerNode, target: Target) -> Iterator[Routine | None]:
    sweep = {"kTurn": 1 if target.for_size else 8}
    match node:
        case IntegerConvolution() if node.geometry.is_depthwise:
            yield None if target.for_size else _depthwise_by_strips(node)
            yield _depthwise_by_blocks(node)
        case IntegerConvolution():
            if node.geometry.pixels >= 3:
                yield _convolution(node, target, 3, 2)
            yield _convolution(node, target, 1, 4)
        case IntegerPool():
            yield _pool(node)
        case IntegerAdd():
            yield Routine("Helium", "helium/elementwise.h", "mve::add", constants=sweep)
        case Quantize() if node.quantization.scale >= _FINEST_SCALE:
            yield Routine("Helium", "helium/elementwise.h", "mve::quantize", constants=sweep)


def _pairs(scales: Requantization) -> Array:
    """Helium's shift rounds, so the offsets give up their half step."""
    return replace(scales, offsets=scales.offsets - (1 << scales.right - 1)).pairs


def _rescales(pairs: Array) -> Array:
    """For each four channels, their multipliers and then their offsets."""
    return pairs.reshape(-1, 4, 2).swapaxes(1, 2)


def _in_blocks(by_channel: Array, groups: int) -> Array:
    """Pads each group's rows to whole blocks, and orders them as the sums will lie."""
    columns = by_channel.shape[1]
    grouped = padded(by_channel.reshape(groups, -1, columns).swapaxes(1, 2), _BLOCK).swapaxes(1, 2)
    return grouped.reshape(-1, _BLOCK, columns)[:, _EVEN_THEN_ODD].reshape(-1, columns)


def _convolution(node: IntegerConvolution, target: Target, pixels: int, channels: int) -> Routine:
    patch_bytes = round_up(node.depth, _VECTOR_BYTES)
    vectors = patch_bytes // _VECTOR_BYTES
    rows = _in_blocks(padded(node.weight.reshape(-1, node.depth), _VECTOR_BYTES), node.groups)
    data = {
        "weights": rows.reshape(-1, channels, vectors, _VECTOR_BYTES).swapaxes(1, 2),
        "rescales": _rescales(_in_blocks(_pairs(node.requantization), node.groups)),
    }
    constants = {"kPixels": pixels}
    if not target.for_size:
        is_short = vectors <= _MOST_UNROLLED
        # The head is long enough for the vectors that stay in registers.
        head = vectors if is_short else _TURN + vectors % _TURN
        constants |= {"kHead": head, "kTurn": 0 if is_short else _TURN}
    is_read_in_place = node.is_pointwise and patch_bytes == node.depth
    copies = 0 if is_read_in_place else pixels * patch_bytes + _VECTOR_BYTES
    return Routine(
        f"Helium, {pixels}x{channels} tiles",
        "helium/convolution.h",
        "mve::small_convolution" if target.for_size else "mve::convolution",
        data,
        constants,
        workspace=4 * pixels * _CHUNK + copies,
    )


def _depthwise_by_strips(node: IntegerConvolution) -> Routine | None:
    g = node.geometry
    y, x, line = g.y, g.x, g.x.input * g.inputs
    strip_bytes = 4 * g.inputs * max(x.span(x.output), x.padding + x.input)
    if not (1 < y.taps <= 4 and x.taps <= 4 and g.inputs % 4 == 0 and line >= _VECTOR_BYTES):
        return None
    if strip_bytes > max(_MODEST_STRIP_BYTES, y.input * line // 2):
        return None
    windows = np.zeros((1 + g.inputs, 4, 4), np.int8)
    windows[1:, : x.taps, : y.taps] = node.weight[..., 0].swapaxes(1, 2)
    return Routine(
        "Helium, by strips",
        "helium/depthwise.h",
        "mve::depthwise_by_strips",
        {"weights": windows, "rescales": _rescales(_pairs(node.requantization))},
        {
            "kStripBytes": strip_bytes,
            "kRows": 2 if y.taps < 4 and y.stride == y.dilation else 1,
            "kTurn": max(count for count in range(1, 7) if x.output % count == 0),
        },
        workspace=strip_bytes,
    )


def _depthwise_by_blocks(node: IntegerConvolution) -> Routine | None:
    channels = node.geometry.inputs
    if channels < _BLOCK:
        return None
    starts = np.minimum(np.arange(0, channels, _BLOCK), channels - _BLOCK)
    blocks = starts[:, None] + np.arange(_BLOCK)
    return Routine(
        "Helium, by blocks",
        "helium/depthwise.h",
        "mve::depthwise_by_blocks",
        {
            "weights": node.weight.reshape(channels, -1)[blocks].swapaxes(1, 2),
            "rescales": _rescales(_pairs(node.requantization)[blocks[:, _EVEN_THEN_ODD]]),
        },
        # A pointer for each tap, and a pixel of padding.
        workspace=4 * node.depth + channels,
    )


def _pool(node: IntegerPool) -> Routine | None:
    g = node.geometry
    if g.inputs < _BLOCK:
        return None
    data = {"spans": node.spans}
    if not node.requantization:
        return Routine("Helium", "helium/pool.h", "mve::max_pool", data)
    if node.spans[g.y.output :, 1].max() > _MOST_TERMS:
        return None
    data["rescales"] = _pairs(node.requantization)
    return Routine("Helium", "helium/pool.h", "mve::average_pool", data)
