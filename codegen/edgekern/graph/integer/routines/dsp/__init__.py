"""For the DSP instructions of a Cortex-M4, M7 or M33 (kernels/model/integer/dsp/)."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from edgekern.graph.integer.nodes import (
    IntegerAdd,
    IntegerConvolution,
    IntegerNode,
    IntegerPool,
    Quantize,
)
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines.dsp.depthwise import depthwise
from edgekern.graph.integer.routines.dsp.product import convolution
from edgekern.graph.target import Target

# So many int8 always sum to an int16.
_MOST_SUMMED = 256

_routine = partial(Routine, "DSP", "dsp/elements.h")


def routines(node: IntegerNode, target: Target) -> Iterator[Routine]:
    if "dsp" not in target.extensions:
        return
    match node:
        case IntegerConvolution() if node.geometry.is_depthwise:
            yield from depthwise(node, target.for_size)
        case IntegerConvolution():
            yield from convolution(node, target.for_size)
        case _ if target.for_size:
            return
        case IntegerPool() if node.geometry.inputs >= 4 and (pool := _pool(node)):
            yield pool
        case IntegerAdd():
            yield _routine("dsp::add")
        case Quantize():
            yield _routine("dsp::quantize")


def _pool(node: IntegerPool) -> Routine | None:
    if node.requantization is None:
        return _routine("dsp::max_pool", {"spans": node.spans})
    counts, rows = node.spans[:, 1], node.geometry.y.output
    if counts[:rows].max() * counts[rows:].max() > _MOST_SUMMED:
        return None
    data = {"spans": node.spans, "rescales": node.requantization.pairs}
    return _routine("dsp::average_pool", data)
