"""Convolutions and linear layers whose input and weights are quantized."""

from __future__ import annotations

from dataclasses import replace
from math import prod

import numpy as np

from edgekern.graph.builder import Builder
from edgekern.graph.calls import Call
from edgekern.graph.integer.arithmetic import LOWEST, requantization
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.integer.site import Operand, Site, StaysFloat, codes_like, needed
from edgekern.graph.integer.trace import Weights
from edgekern.graph.values import Array, Tensor
from edgekern.graph.windowed.geometry import Axis
from edgekern.graph.windowed.lowering import convolution_axes

# The names of the input, the weights and the bias.
LINEAR = {
    "aten::mm.out": ("self", "mat2", ""),
    "aten::bmm.out": ("self", "mat2", ""),
    "aten::addmm.out": ("mat1", "mat2", "self"),
    "aten::linear.out": ("input", "weight", "bias"),
}


def convolution(site: Site) -> Tensor:
    arguments, output = site.call.arguments, codes_like(site.call.output)
    axes = needed(convolution_axes(site.call))
    weights = needed(site.trace.weights(arguments["weight"]))
    bias = _bias(site, arguments["bias"], output.shape[1])
    _add(site, site.operand(arguments["input"]), weights, bias, output, axes)
    return output


def linear(site: Site) -> Tensor:
    return _linear(site, site.call, None)


def linear_and_bias(site: Site) -> Tensor:
    """Export makes an add of the bias, if a layer's input is not contiguous."""
    arguments = site.call.arguments
    if site.call.output.shape != arguments["self"].shape or arguments["alpha"] != 1:
        raise StaysFloat
    product = needed(site.trace.call(site.trace.before_reshapes(arguments["self"]), *LINEAR))
    builder = replace(site.builder, origins=site.origins(product.origins))
    return _linear(replace(site, builder=builder), product, arguments["other"])


def _linear(site: Site, call: Call, added_later: Tensor | None) -> Tensor:
    left, right, added = (call.arguments.get(name) for name in LINEAR[call.operator])
    assert left
    assert right
    weights = _matrix(call, needed(site.trace.weights(right)), left)
    outputs, rows = len(weights.codes), prod(left.shape[:-1])
    if left.shape[-1:] != weights.codes.shape[1:] or call.output.shape != (
        *left.shape[:-1],
        outputs,
    ):
        raise StaysFloat
    bias = _bias(site, added, outputs) * call.arguments.get("beta", 1)
    source, views = site.operand(left), Builder(site.builder.setting, (), site.builder.nodes)
    if left.rank != 2:
        source = replace(source, codes=views.view(source.codes, (rows, left.shape[-1])))
    output, shape = codes_like(call.output, (rows, outputs)), site.call.output.shape
    _add(site, source, weights, bias + _bias(site, added_later, outputs), output, ())
    return output if output.shape == shape else views.view(output, shape)


def _matrix(call: Call, weights: Weights, left: Tensor) -> Weights:
    """[outputs, inputs]. A batch must repeat one matrix."""
    codes, scales = weights.codes, weights.scales * call.arguments.get("alpha", 1)
    if call.operator == "aten::bmm.out" and codes.shape[:-2] == left.shape[:-2] != ():
        if (codes != codes[0]).any() or (scales != scales[0]).any():
            raise StaysFloat
        codes, scales = codes[0], scales[0]
    if codes.ndim != 2:
        raise StaysFloat
    is_transposed = call.operator != "aten::linear.out"
    return Weights(*((codes.T, scales.T) if is_transposed else (codes, scales)), weights.origins)


def _bias(site: Site, bias: Tensor | None, outputs: int) -> Array:
    if bias is None:
        return np.zeros(outputs)
    if bias.numel != 1 and not bias.numel == bias.shape[-1] == outputs:
        raise StaysFloat
    return needed(site.trace.constant(bias)).reshape(-1).astype(np.float64)


def _add(
    site: Site,
    source: Operand,
    weights: Weights,
    bias: Array,
    output: Tensor,
    axes: tuple[Axis, ...],
) -> None:
    outputs, inputs, *taps = weights.codes.shape
    codes, scales = (each.reshape(outputs, -1) for each in (weights.codes, weights.scales))
    if (scales != scales[:, :1]).any():
        raise StaysFloat
    factors = scales[:, 0].astype(np.float64) * source.quantization.scale
    addends = bias - factors * source.quantization.zero * codes.sum(1, np.float64)
    largest = -LOWEST * int(np.abs(codes).sum(1, np.float64).max())
    # The scale of a channel without weights is arbitrary, and must not set the others' shifts.
    found = requantization(factors * codes.any(1), addends, largest, site.quantization)
    window = codes.astype(np.int8).reshape(outputs, inputs, *(1, 1, *taps)[-2:])
    node = IntegerConvolution(
        outputs=[output],
        origins=site.origins(weights.origins, source.origins),
        inputs=(source.codes,),
        axes=axes,
        weight=np.ascontiguousarray(window.transpose(0, 2, 3, 1)),
        groups=source.codes.shape[1] // inputs,
        input_zero=source.quantization.zero,
        requantization=needed(found),
    )
    site.builder.nodes.append(node)
