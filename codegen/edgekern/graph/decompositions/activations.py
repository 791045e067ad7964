"""Activations made of the table's functions. An export keeps most only if asked to."""

from __future__ import annotations

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import (
    dim_of,
    each_element,
    floats,
    require,
    rule,
    with_item,
)
from edgekern.graph.fused.affine import identity
from edgekern.graph.fused.arithmetic import (
    add,
    apply,
    divide,
    literal,
    load,
    multiply,
    select,
    widened,
)
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.table import entry
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Tensor
from edgekern.ir.opcodes import Opcode


@rule("silu.out")
def _silu(call: Call, self: Tensor) -> list[Loop]:
    return each_element(call, entry("silu", floats(self)))


@rule("hardsigmoid.out")
def _hardsigmoid(call: Call, self: Tensor) -> list[Loop]:
    return each_element(call, _ramp(floats(self)))


@rule("hardswish.out")
def _hardswish(call: Call, self: Tensor) -> list[Loop]:
    x = floats(self)
    return each_element(call, multiply(x, _ramp(x)))


@rule("softplus.out")
def _softplus(call: Call, self: Tensor, beta: float, threshold: float) -> list[Loop]:
    x = floats(self)
    scaled = multiply(x, beta)
    is_linear = apply(Opcode.GT, scaled, threshold)
    return each_element(call, select(is_linear, x, divide(_log_of_one_plus_exp(scaled), beta)))


@rule("mish.out")
def _mish(call: Call, self: Tensor) -> list[Loop]:
    x = floats(self)
    return each_element(call, multiply(x, entry("tanh", _log_of_one_plus_exp(x))))


@rule("glu.out")
def _glu(call: Call, self: Tensor, dim: int) -> list[Loop]:
    dim, shape = dim_of(dim, self.rank), call.output.shape
    require(self.shape == with_item(shape, dim, 2 * shape[dim]) and floats(self))
    index = identity(shape)
    halves = (load(self, with_item(index, dim, index[dim] + first)) for first in (0, shape[dim]))
    return each_element(call, entry("glu", *map(widened, halves)))


def _ramp(x: Term) -> Term:
    return divide(entry("clamp", add(x, 3), literal(0, x.dtype), literal(6, x.dtype)), 6)


def _log_of_one_plus_exp(x: Term) -> Term:
    return entry("log1p", entry("exp", x))
