"""Layer, group and batch normalisation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.reductions import centred, mean_of
from edgekern.graph.decompositions.rules import each_element, floats, loop, nest, require, rule
from edgekern.graph.fused.affine import Affine, Index, along, combined, identity
from edgekern.graph.fused.arithmetic import (
    add,
    apply,
    cast,
    divide,
    load,
    multiply,
    subtract,
)
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Shape, Tensor
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType
from edgekern.model import ScalarType


@rule("native_layer_norm.out")
def _layer_norm(
    call: Call,
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> list[Loop]:
    shape, first, index = input.shape, input.rank - len(normalized_shape), identity(input.shape)
    require(shape[first:] == (*normalized_shape,) and input.numel)
    x, count = floats(input), prod(normalized_shape)
    mean, distance, squares = centred(x, count)
    scale = _reciprocal_deviation(divide(squares, count), eps)
    value = _with(
        add, _with(multiply, multiply(distance, scale), weight, index[first:]), bias, index[first:]
    )
    row = (*index[:first], *(Affine() for _ in normalized_shape))
    results = zip(call.outputs, (index, row, row), (value, mean, scale), strict=True)
    return [
        loop(call, out, nest(shape, at, term, range(first, input.rank)))
        for out, at, term in results
    ]


@rule("native_group_norm.out")
def _group_norm(
    call: Call,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    group: int,
    eps: float,
    **_: object,
) -> list[Loop]:
    """A group's statistics come from those of its channels, which suit vectors in any layout."""
    require(input.rank >= 2 and input.numel and group > 0)
    x, index, pixels = floats(input), identity(input.shape), prod(input.shape[2:])
    means, variances, centres, factors = _helpers(
        call, input.shape[:2], "mean", "variance", "centre", "factor"
    )
    distance = subtract(x, load(means, index[:2]))
    of_channels = ((means, x), (variances, multiply(distance, distance)))
    loops = [
        loop(call, out, nest(input.shape, index[:2], mean_of(term, pixels), range(2, input.rank)))
        for out, term in of_channels
    ]

    size = input.shape[1] // group
    shape, channel = (
        (input.shape[0], group, size),
        (along(0), combined([(size, along(1)), (1, along(2))])),
    )
    mean, _distance, squares = centred(load(means, channel), size)
    scale = _reciprocal_deviation(
        add(mean_of(load(variances, channel), size), divide(squares, size)), eps
    )
    row = identity(shape[:2])
    of_groups = zip(
        (centres, factors, *call.outputs[1:]),
        (channel, channel, row, row),
        (mean, _with(multiply, scale, weight, channel[1:]), mean, scale),
        strict=True,
    )
    loops += (loop(call, out, nest(shape, at, term, [2])) for out, at, term in of_groups)

    value = multiply(subtract(x, load(centres, index[:2])), load(factors, index[:2]))
    return loops + each_element(call, _with(add, value, bias, index[1:2]))


@rule("_native_batch_norm_legit_no_training.out")
def _batch_norm(
    call: Call,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    momentum: float,
    eps: float,
) -> list[Loop]:
    """The factor and the shift are loops of their own, which fold if they are constant."""
    require(input.rank >= 2)
    shape, index = input.shape[1:2], identity(input.shape)
    factors, shifts = _helpers(call, shape, "factor", "shift")

    def of_channel(tensor: Tensor) -> Term:
        return cast(load(tensor, identity(shape)), DType.FLOAT64)

    factor = _reciprocal_deviation(of_channel(running_var), eps)
    factor = _with(multiply, factor, weight, identity(shape))
    shift = subtract(of_channel(bias) if bias else 0, multiply(of_channel(running_mean), factor))
    scaled = multiply(floats(input), load(factors, index[1:2]))
    return [
        loop(call, factors, nest(shape, identity(shape), factor)),
        loop(call, shifts, nest(shape, identity(shape), shift)),
        *each_element(call, add(scaled, load(shifts, index[1:2]))),
        *(loop(call, empty) for empty in call.outputs[1:]),
    ]


def _helpers(call: Call, shape: Shape, *names: str) -> list[Tensor]:
    """Tensors between a call's loops, in the dtype that those compute in."""
    dtype = ScalarType.Double if call.output.dtype is ScalarType.Double else ScalarType.Float
    return [Tensor.dense(f"{call.output.name}.{name}", dtype, shape) for name in names]


def _with(combine: Callable[..., Term], value: Term, optional: Tensor | None, index: Index) -> Term:
    return combine(value, cast(load(optional, index), value.dtype)) if optional else value


def _reciprocal_deviation(variance: Term, eps: float) -> Term:
    return apply(Opcode.RSQRT, add(variance, eps))
