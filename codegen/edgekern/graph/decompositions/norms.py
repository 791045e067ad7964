"""Layer, group and batch normalisation."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.reductions import centred
from edgekern.graph.decompositions.rules import loop, nest, require, rule
from edgekern.graph.fused.affine import Affine, Index, along, combined, identity
from edgekern.graph.fused.arithmetic import (
    add,
    apply,
    cast,
    divide,
    load,
    multiply,
    subtract,
    widened,
)
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Shape, Tensor
from edgekern.host.dtypes import ELEMENTS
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
    first, index = input.rank - len(normalized_shape), identity(input.shape)
    require(input.shape[first:] == (*normalized_shape,))
    row = (*index[:first], *(Affine() for _ in normalized_shape))
    return _normalised(call, input.shape, first, element=index, row=row, channel=index[first:])


@rule("native_group_norm.out")
def _group_norm(call: Call, input: Tensor, group: int, **_: object) -> list[Loop]:
    require(input.rank >= 2 and group > 0)
    batch, channels, *pixels = input.shape
    shape = (batch, group, channels // group, *pixels)
    channel = combined([(shape[2], along(1)), (1, along(2))])
    element = (along(0), channel, *identity(shape)[3:])
    return _normalised(call, shape, 2, element=element, row=identity(shape[:2]), channel=(channel,))


def _normalised(
    call: Call, shape: Shape, first_reduced: int, *, element: Index, row: Index, channel: Index
) -> list[Loop]:
    """The indices are those of the input, of the two statistics, and of the weight and the bias."""
    source, weight, bias, eps = map(call.arguments.__getitem__, ("input", "weight", "bias", "eps"))
    x, count = widened(load(source, element)), prod(shape[first_reduced:])
    require(x.dtype.is_float and source.numel)
    mean, distance, squares = centred(x, count)
    scale = _reciprocal_deviation(divide(squares, count), eps)
    value = multiply(distance, scale)
    for combine, tensor in ((multiply, weight), (add, bias)):
        value = combine(value, cast(load(tensor, channel), x.dtype)) if tensor else value
    results = zip(call.outputs, (element, row, row), (value, mean, scale), strict=True)
    reduced = range(first_reduced, len(shape))
    return [loop(call, out, nest(shape, index, term, reduced)) for out, index, term in results]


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
    require(input.rank >= 2 and ELEMENTS[input.dtype].is_float)
    dtype = ScalarType.Double if input.dtype is ScalarType.Double else ScalarType.Float
    shape, index = input.shape[1:2], identity(input.shape)
    factors, shifts = (
        Tensor.dense(f"{call.output.name}.{n}", dtype, shape) for n in ("factor", "shift")
    )

    def of_channel(tensor: Tensor) -> Term:
        return cast(load(tensor, identity(shape)), DType.FLOAT64)

    factor = _reciprocal_deviation(of_channel(running_var), eps)
    factor = multiply(factor, of_channel(weight)) if weight else factor
    shift = subtract(of_channel(bias) if bias else 0, multiply(of_channel(running_mean), factor))
    scaled = multiply(widened(load(input, index)), load(factors, index[1:2]))
    return [
        loop(call, factors, nest(shape, identity(shape), factor)),
        loop(call, shifts, nest(shape, identity(shape), shift)),
        loop(call, call.output, nest(input.shape, index, add(scaled, load(shifts, index[1:2])))),
        *(loop(call, empty) for empty in call.outputs[1:]),
    ]


def _reciprocal_deviation(variance: Term, eps: float) -> Term:
    return apply(Opcode.RSQRT, add(variance, eps))
