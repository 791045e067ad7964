"""Quantization and its inverse in float32, for what the pass `integers` leaves."""

from __future__ import annotations

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import dim_of, each_element, require, rule
from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.arithmetic import (
    add,
    apply,
    broadcast,
    cast,
    divide,
    literal,
    load,
    multiply,
    subtract,
)
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.numbers import integer_range
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType
from edgekern.model import ScalarType

_PREFIX = "quantized_decomposed::"
QUANTIZE = f"{_PREFIX}quantize_per_tensor.out", f"{_PREFIX}quantize_per_tensor.Tensor_out"
DEQUANTIZE = f"{_PREFIX}dequantize_per_tensor.out", f"{_PREFIX}dequantize_per_tensor.Tensor_out"
DEQUANTIZE_CHANNELS = f"{_PREFIX}dequantize_per_channel.out"


@rule(*QUANTIZE)
def _quantize(
    call: Call, scale: Tensor | float, zero_point: Tensor | int, **_: object
) -> list[Loop]:
    inverse = divide(1, _single(scale, DType.FLOAT64))
    return _codes(call, cast(inverse, DType.FLOAT32), _single(zero_point))


@rule(f"{_PREFIX}quantize_per_channel.out")
def _quantize_channels(call: Call, scales: Tensor, zero_points: Tensor, **_: object) -> list[Loop]:
    inverse = cast(divide(1, _by_channel(call, scales)), DType.FLOAT32)
    return _codes(call, inverse, cast(_by_channel(call, zero_points), DType.FLOAT32))


@rule(*DEQUANTIZE)
def _dequantize(
    call: Call, scale: Tensor | float, zero_point: Tensor | int, **_: object
) -> list[Loop]:
    return _reals(call, _single(scale), _single(zero_point))


@rule(DEQUANTIZE_CHANNELS)
def _dequantize_channels(
    call: Call, scales: Tensor, zero_points: Tensor | None, **_: object
) -> list[Loop]:
    is_zero = zero_points is None or (zero_points.data is not None and not zero_points.data.any())
    zero = _by_channel(call, zero_points) if zero_points and not is_zero else _single(0)
    scale = _by_channel(call, scales)
    return _reals(call, cast(scale, DType.FLOAT32), cast(zero, DType.FLOAT32))


def _codes(call: Call, inverse: Term, zero: Term) -> list[Loop]:
    source, dtype = call.arguments["input"], ELEMENTS[call.output.dtype]
    low, high = call.arguments["quant_min"], call.arguments["quant_max"]
    require(source.dtype is ScalarType.Float and source.shape == call.output.shape)
    # A float holds the bounds of narrower integers exactly.
    require(dtype.is_integer and dtype.bits <= 16 and call.arguments["dtype"] == call.output.dtype)
    require(low in integer_range(dtype) and high in integer_range(dtype) and low <= high)
    steps = add(apply(Opcode.RINT, multiply(broadcast(source, source.shape), inverse)), zero)
    clamped = apply(Opcode.MIN, apply(Opcode.MAX, steps, low), high)
    return each_element(call, cast(clamped, DType.INT32))


def _reals(call: Call, scale: Term, zero: Term) -> list[Loop]:
    source = call.arguments["input"]
    require(ELEMENTS[source.dtype].is_integer and call.arguments["dtype"] == source.dtype)
    require(source.shape == call.output.shape and call.output.dtype is ScalarType.Float)
    codes = cast(broadcast(source, source.shape), DType.FLOAT32)
    return each_element(call, multiply(subtract(codes, zero), scale))


def _single(value: Tensor | float, dtype: DType = DType.FLOAT32) -> Term:
    if not isinstance(value, Tensor):
        return literal(value, dtype)
    require(value.numel == 1)
    return cast(load(value, identity(value.shape)), dtype)


def _by_channel(call: Call, values: Tensor) -> Term:
    shape = call.output.shape
    axis = dim_of(call.arguments["axis"], len(shape))
    require(values.shape == (shape[axis],))
    return load(values, (identity(shape)[axis],))
