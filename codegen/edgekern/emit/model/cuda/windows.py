"""Pools and depthwise convolutions, as the constants of kernels/model/cuda/windows.h."""

from __future__ import annotations

from edgekern.emit.model.cuda.finish import finish_source
from edgekern.emit.model.cuda.products import product_source
from edgekern.emit.model.cuda.source import CudaSource, cuda_source
from edgekern.emit.model.cuda.sources import slide
from edgekern.emit.model.cuda.terms import USING, format_of
from edgekern.emit.model.matrices import constants
from edgekern.graph.gpu.access import lanes_of
from edgekern.graph.gpu.operands import Product
from edgekern.graph.gpu.spread import LEAST_THREADS, team_across
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.windowed.geometry import Axis
from edgekern.graph.windowed.nodes import Convolution, Pool, Pooling, Windowed

# So many reads can be under way for one thread, which then needs no team.
_OWN_TAPS = 9


@cuda_source.register
def _(node: Windowed, target: Target) -> CudaSource:
    if isinstance(node, Convolution) and node.method:
        return product_source(Product.of(node))
    assert target.gpu
    g, pool = node.geometry, node if isinstance(node, Pool) else None
    is_adaptive = pool is not None and pool.pooling is Pooling.ADAPTIVE_AVERAGE
    taps = [_longest_window(axis) if is_adaptive else axis.taps for axis in (g.y, g.x)]
    slides = [
        f"AdaptiveSlide<{axis.input}, {axis.output}, {count}>" if is_adaptive else slide(axis)
        for axis, count in zip((g.y, g.x), taps, strict=True)
    ]
    lanes = lanes_of(node.input, g.inputs)
    if g.pixels * g.inputs < lanes * 2 * LEAST_THREADS * target.gpu.multiprocessors:
        lanes = min(lanes, 4)
    shares = parts_of(taps[0] * taps[1], _OWN_TAPS)
    team = team_across(g.pixels * g.inputs // lanes, shares, lanes, target.gpu)

    folding = "kWeights" if not pool else "kMax" if pool.pooling is Pooling.MAX else "kAverage"
    sizes = {
        "kImages": g.batch,
        "kChannels": g.inputs,
        "kThreads": team.threads,
        "kTeam": team.size,
        "kStride": team.stride,
        "kDivisor": pool.divisor if pool else 0,
    }
    layer = (
        f"  using Format = {format_of(node.output)};\n"
        f"  using Y = {slides[0]};\n  using X = {slides[1]};\n"
        + constants("Folding", {"kFolding": f"Folding::{folding}"})
        + constants("int", sizes)
        + constants("bool", {"kCountsPadding": bool(pool and pool.counts_padding)})
    )
    weights = {"weights": node.weight} if isinstance(node, Convolution) else {}
    finish = finish_source(node, node.bias if isinstance(node, Convolution) else None, lanes)
    arguments = f"input, {'weights' if weights else 'nullptr'}, {finish.constructor}"
    return CudaSource(
        "pool" if pool else "depthwise",
        {"input": node.input, **weights, **finish.operands},
        f"fold_windows<Layer>(step, {arguments});",
        f"{USING}\nstruct Layer {{\n{layer}}};\n\n{finish.definitions}",
        ("model/cuda/windows.h",),
    )


def _longest_window(axis: Axis) -> int:
    starts = range(0, axis.input * axis.output, axis.input)
    return max(parts_of(at + axis.input, axis.output) - at // axis.output for at in starts)
