"""Operators whose result follows from an element's position."""

from __future__ import annotations

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import each_element, number, require, rule
from edgekern.graph.fused.affine import along, combined
from edgekern.graph.fused.arithmetic import add, apply, broadcast, cast, multiply, select
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Position
from edgekern.graph.values import Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType


@rule("full.out", "full_like.out")
def _full(call: Call, fill_value: float, **_: object) -> list[Loop]:
    return each_element(call, number(fill_value, ELEMENTS[call.output.dtype]))


@rule("zeros.out", "empty.out", "dim_order_ops::_empty_dim_order.out")
def _zeros(call: Call, **_: object) -> list[Loop]:
    return _full(call, 0)


@rule("ones.out")
def _ones(call: Call, **_: object) -> list[Loop]:
    return _full(call, 1)


@rule("scalar_tensor.out")
def _scalar_tensor(call: Call, s: float) -> list[Loop]:
    return _full(call, s)


@rule("fill.Scalar_out", "fill.Tensor_out")
def _fill(call: Call, self: Tensor, value: Tensor | float) -> list[Loop]:
    if isinstance(value, Tensor):
        return each_element(call, broadcast(value, self.shape))
    return _full(call, value)


@rule("arange.out", "arange.start_out")
def _arange(call: Call, end: float, start: float = 0, step: float = 1) -> list[Loop]:
    dtype = DType.FLOAT64 if ELEMENTS[call.output.dtype].is_float else DType.INT64
    position = cast(Position(DType.INT64, (), along(0)), dtype)
    return each_element(call, add(multiply(position, number(step, dtype)), number(start, dtype)))


@rule("tril.out", "triu.out")
def _triangle(call: Call, self: Tensor, diagonal: int) -> list[Loop]:
    require(self.rank >= 2)
    column_less_row = combined([(1, along(self.rank - 1)), (-1, along(self.rank - 2))])
    comparison = Opcode.LE if call.operator == "aten::tril.out" else Opcode.GE
    is_kept = apply(comparison, Position(DType.INT64, (), column_less_row), diagonal)
    return each_element(call, select(is_kept, broadcast(self, self.shape), 0))
