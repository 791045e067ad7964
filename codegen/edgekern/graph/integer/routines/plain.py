"""Plain C++ for any processor (kernels/model/integer/plain.h)."""

from __future__ import annotations

from functools import partial

from edgekern.graph.integer.nodes import IntegerAdd, IntegerConvolution, IntegerNode, IntegerPool
from edgekern.graph.integer.routine import Routine
from edgekern.graph.node import Scratch
from edgekern.graph.panels import padded
from edgekern.graph.target import Target

# Channels that a depthwise convolution sums at once.
_DEPTHWISE_CHANNELS = 4

_routine = partial(Routine, "plain", "plain.h")


def routine(node: IntegerNode, target: Target) -> Routine:
    match node:
        case IntegerConvolution() if node.geometry.is_depthwise:
            return _depthwise(node)
        case IntegerConvolution():
            return _convolution(node)
        case IntegerPool(requantization=None):
            return _routine("plain::max_pool", {"spans": node.spans})
        case IntegerPool(requantization=scales) if scales:
            return _routine("plain::average_pool", {"spans": node.spans, "rescales": scales.pairs})
    return _routine("plain::add" if isinstance(node, IntegerAdd) else "plain::quantize")


def _convolution(node: IntegerConvolution) -> Routine:
    """The weights of each two outputs are interleaved."""
    by_depth = padded(node.weight.reshape(node.groups, -1, node.depth).swapaxes(1, 2), 2)
    weights = by_depth.reshape(node.groups, node.depth, -1, 2).swapaxes(1, 2)
    return _routine(
        "plain::convolution",
        {"weights": weights, "rescales": node.requantization.pairs},
        scratch=Scratch(per_thread=0 if node.is_pointwise else 2 * node.depth),
    )


def _depthwise(node: IntegerConvolution) -> Routine:
    by_tap = padded(node.weight.reshape(-1, node.depth).T, _DEPTHWISE_CHANNELS)
    weights = by_tap.reshape(node.depth, -1, _DEPTHWISE_CHANNELS).swapaxes(0, 1)
    # A pointer for each tap, and a pixel of padding.
    scratch = Scratch(per_thread=8 * node.depth + node.geometry.inputs)
    data = {"weights": weights, "rescales": node.requantization.pairs}
    return _routine("plain::depthwise", data, scratch=scratch)
