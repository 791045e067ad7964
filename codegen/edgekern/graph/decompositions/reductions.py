"""Sums, means, extremes, variances and softmax."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import dim_of, fold, loop, nest, require, rule
from edgekern.graph.fused.affine import Affine, identity
from edgekern.graph.fused.arithmetic import (
    apply,
    broadcast,
    cast,
    divide,
    multiply,
    subtract,
    widened,
)
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Tensor, Value
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

Dims = int | Sequence[int] | None


@dataclass(frozen=True)
class _Rows:
    call: Call
    source: Tensor
    dims: frozenset[int]

    @classmethod
    def of(cls, call: Call, source: Tensor, dims: Dims) -> _Rows:
        """No dimensions mean all."""
        listed = [dims] if isinstance(dims, int) else dims or range(source.rank)
        rows = cls(call, source, frozenset(dim_of(dim, source.rank) for dim in listed))
        require(source.numel and len(rows.dims) == len(listed))
        return rows

    @property
    def length(self) -> int:
        return prod(self.source.shape[dim] for dim in self.dims)

    def element(self, dtype: DType | None = None) -> Term:
        """In the output's dtype, unless told otherwise, but never as a 16-bit float."""
        value = broadcast(self.source, self.source.shape)
        return widened(cast(value, dtype or ELEMENTS[self.call.output.dtype]))

    def floats(self) -> Term:
        require(ELEMENTS[self.call.output.dtype].is_float)
        return self.element()

    def one_for_each(self, value: Term, output: Value | None = None) -> Loop:
        shape, keeps_dims = self.source.shape, self.call.output.rank == self.source.rank
        kept = [
            (dim, each)
            for dim, each in enumerate(identity(shape))
            if keeps_dims or dim not in self.dims
        ]
        index = tuple(Affine() if dim in self.dims else each for dim, each in kept)
        return loop(self.call, output or self.call.output, nest(shape, index, value, self.dims))

    def each_element(self, value: Term) -> Loop:
        shape = self.source.shape
        return loop(self.call, self.call.output, nest(shape, identity(shape), value, self.dims))


def mean_of(x: Term, count: float) -> Term:
    return divide(fold(Opcode.ADD, x), count)


def centred(x: Term, count: int) -> tuple[Term, Term, Term]:
    """The mean, the distance from it, and the sum of that's squares. Two passes do not cancel."""
    mean = mean_of(x, count)
    distance = subtract(x, mean)
    return mean, distance, fold(Opcode.ADD, multiply(distance, distance))


@rule("sum.IntList_out", "sum.out", "prod.int_out", "prod.out")
def _sum(call: Call, self: Tensor, dim: Dims = None, **_: object) -> list[Loop]:
    rows = _Rows.of(call, self, dim)
    x = rows.element()
    require(x.dtype is not DType.BOOL)
    opcode = Opcode.ADD if call.operator.startswith("aten::sum") else Opcode.MUL
    return [rows.one_for_each(fold(opcode, x))]


@rule("mean.out", "mean.dtype_out")
def _mean(call: Call, self: Tensor, dim: Dims = None, **_: object) -> list[Loop]:
    rows = _Rows.of(call, self, dim)
    return [rows.one_for_each(mean_of(rows.floats(), rows.length))]


@rule("amax.out", "amin.out", "max.unary_out", "min.unary_out")
def _extreme(call: Call, self: Tensor, dim: Dims = None, **_: object) -> list[Loop]:
    rows = _Rows.of(call, self, dim)
    x = rows.element()
    require(x.dtype is not DType.BOOL)
    opcodes = (Opcode.MIN_NAN, Opcode.MAX_NAN) if x.dtype.is_float else (Opcode.MIN, Opcode.MAX)
    return [rows.one_for_each(fold(opcodes["max" in call.operator], x))]


@rule("any.out", "any.dims_out", "any.all_out", "all.out", "all.dims_out", "all.all_out")
def _any(call: Call, self: Tensor, dim: Dims = None, **_: object) -> list[Loop]:
    require(dim != ())
    rows = _Rows.of(call, self, dim)
    opcode = Opcode.OR if call.operator.startswith("aten::any") else Opcode.AND
    return [rows.one_for_each(fold(opcode, rows.element(DType.BOOL)))]


@rule("var.out", "var.correction_out", "var_mean.correction_out", "std.out", "std.correction_out")
def _variance(
    call: Call,
    self: Tensor,
    dim: Dims,
    keepdim: bool,
    unbiased: bool = True,
    correction: float | None = None,
) -> list[Loop]:
    rows = _Rows.of(call, self, dim)
    mean, _, squares = centred(rows.floats(), rows.length)
    spread = divide(squares, max(rows.length - (unbiased if correction is None else correction), 0))
    if call.operator.startswith("aten::std"):
        spread = apply(Opcode.SQRT, spread)
    return [*map(rows.one_for_each, (spread, mean), call.outputs)]


@rule("_softmax.out", "softmax.int_out", "_log_softmax.out", "log_softmax.int_out")
def _softmax(call: Call, self: Tensor, dim: int, **_: object) -> list[Loop]:
    rows = _Rows.of(call, self, dim)
    x = rows.floats()
    shifted = subtract(x, fold(Opcode.MAX_NAN, x))
    power = apply(Opcode.EXP, shifted)
    total = fold(Opcode.ADD, power)
    if "log" in call.operator:
        return [rows.each_element(subtract(shifted, apply(Opcode.LOG, total)))]
    return [rows.each_element(multiply(power, divide(1, total)))]
