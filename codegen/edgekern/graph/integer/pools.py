"""Pools and means of quantized tensors."""

from __future__ import annotations

from dataclasses import replace
from math import prod

import numpy as np

from edgekern.graph.builder import Builder, like
from edgekern.graph.integer.arithmetic import LOWEST, Requantization, requantization
from edgekern.graph.integer.nodes import IntegerPool
from edgekern.graph.integer.site import Operand, Site, StaysFloat, codes_like, needed
from edgekern.graph.values import Array, Tensor
from edgekern.graph.windowed.geometry import Axis
from edgekern.graph.windowed.lowering import is_image_call, pool_axes


def max_pool(site: Site) -> Tensor:
    """Quantization keeps the order of numbers, so it may come first."""
    axes = _axes(site)
    source = Operand(site.codes(site.call.arguments["self"], site.quantization), site.quantization)
    return _add(site, source, axes, [*map(_spans, axes)], None)


def average_pool(site: Site) -> Tensor:
    axes, arguments = _axes(site), site.call.arguments
    spans = [*map(_spans, axes)]
    counts = divisors = np.outer(*(each[:, 1] for each in spans))
    if arguments["divisor_override"] is not None:
        divisors = np.full_like(counts, needed(arguments["divisor_override"] or None))
    elif arguments["count_include_pad"]:
        divisors = np.outer(*map(_padded_counts, axes))
    source = site.operand(arguments["self"])
    return _add(site, source, axes, spans, _averaging(site, source, counts, divisors))


def adaptive_average_pool(site: Site) -> Tensor:
    image, output = site.call.arguments["self"], site.call.output
    if not is_image_call(site.call, image) or (image.rank, output.rank) != (4, 4):
        raise StaysFloat
    if image.shape[:2] != output.shape[:2]:
        raise StaysFloat
    return _adaptive(site, site.operand(image), output.shape[2:])


def mean(site: Site) -> Tensor:
    """A pool over one row, which holds all that is reduced. The usual layouts need no copy."""
    call, tensor = site.call, site.call.arguments["self"]
    if not (tensor.rank and site.trace.loop(call.output)):
        raise StaysFloat
    reduced = sorted({dim % tensor.rank for dim in call.arguments["dim"] or range(tensor.rank)})
    kept = [dim for dim in range(tensor.rank) if dim not in reduced]
    batch = tensor.shape[kept[0]] if len(kept) > 1 else 1
    length = prod(tensor.shape[dim] for dim in reduced)
    source, dims = site.operand(tensor), (*kept, *reduced)
    views = Builder(site.builder.setting, (), site.builder.nodes)
    permuted = like(source.codes, [tensor.shape[dim] for dim in dims])
    views.call("aten::permute_copy.out", permuted, self=source.codes, dims=dims)
    image = views.view(permuted, (batch, tensor.numel // (batch * length), 1, length))
    return views.view(_adaptive(site, replace(source, codes=image), (1, 1)), call.output.shape)


def _axes(site: Site) -> tuple[Axis, ...]:
    image, output = site.call.arguments["self"], site.call.output
    is_sound = is_image_call(site.call, image) and image.shape[:2] == output.shape[:2]
    return needed(pool_axes(site.call) if is_sound and image.rank == 4 else None)


def _spans(axis: Axis) -> Array:
    starts = np.arange(axis.output) * axis.stride - axis.padding
    places = starts[:, None] + np.arange(axis.taps) * axis.dilation
    is_inside = (places >= 0) & (places < axis.input)
    firsts = np.where(is_inside, places, axis.input - 1).min(1)
    return np.stack([firsts, is_inside.sum(1)], 1)


def _padded_counts(axis: Axis) -> Array:
    room = axis.input + 2 * axis.padding - np.arange(axis.output) * axis.stride
    return np.asarray(np.minimum(room, axis.taps))


def _adaptive(site: Site, source: Operand, sizes: tuple[int, ...]) -> Tensor:
    axes, spans = tuple(map(Axis, source.codes.shape[2:], sizes)), []
    for axis in axes:
        edges = np.arange(axis.output + 1) * axis.input
        firsts, ends = edges[:-1] // axis.output, -(-edges[1:] // axis.output)
        spans.append(np.stack([firsts, ends - firsts], 1))
    counts = np.outer(*(each[:, 1] for each in spans))
    return _add(site, source, axes, spans, _averaging(site, source, counts, counts))


def _averaging(site: Site, source: Operand, counts: Array, divisors: Array) -> Requantization:
    is_even = np.ptp(counts) == np.ptp(divisors) == 0
    counts, divisors = (each.reshape(-1)[: 1 if is_even else None] for each in (counts, divisors))
    factors = source.quantization.scale / divisors
    addends = -factors * counts * source.quantization.zero
    return needed(requantization(factors, addends, -LOWEST * int(counts.max()), site.quantization))


def _add(
    site: Site,
    source: Operand,
    axes: tuple[Axis, ...],
    spans: list[Array],
    averaging: Requantization | None,
) -> Tensor:
    output = codes_like(site.call.output, (*source.codes.shape[:2], *(a.output for a in axes)))
    node = IntegerPool(
        outputs=[output],
        origins=site.origins(source.origins),
        inputs=(source.codes,),
        axes=axes,
        spans=np.concatenate(spans).astype(np.int32),
        requantization=averaging,
        low=site.quantization.low,
        high=site.quantization.high,
    )
    site.builder.nodes.append(node)
    return output
