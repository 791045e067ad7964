"""Operators that take their indices from a tensor."""

from __future__ import annotations

from collections.abc import Mapping

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import dim_of, each_element, require, rule, with_item
from edgekern.graph.fused.affine import Affine, Index, identity
from edgekern.graph.fused.arithmetic import add, apply, broadcast, cast, select
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Checked, Load, Term
from edgekern.graph.values import Shape, Tensor
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType


@rule("embedding.out")
def _embedding(call: Call, weight: Tensor, indices: Tensor, **_: object) -> list[Loop]:
    require(call.output.shape == (*indices.shape, *weight.shape[1:]))
    index = (Affine(), *identity(weight.shape[1:], indices.rank))
    return _gathered(call, weight, index, {0: _indices(indices, indices.shape)})


@rule("index_select.out")
def _index_select(call: Call, self: Tensor, dim: int, index: Tensor) -> list[Loop]:
    dim, shape = dim_of(dim, self.rank), call.output.shape
    require(index.rank <= 1)
    return _gathered(call, self, identity(shape), {dim: _indices(index, shape[: dim + 1])})


@rule("gather.out")
def _gather(call: Call, self: Tensor, dim: int, index: Tensor, **_: object) -> list[Loop]:
    require(index.shape == call.output.shape and index.rank == self.rank)
    picks = {dim_of(dim, self.rank): _indices(index, index.shape)}
    return _gathered(call, self, identity(index.shape), picks)


@rule("index.Tensor_out")
def _index(call: Call, self: Tensor, indices: tuple[Tensor | None, ...]) -> list[Loop]:
    given = {dim: tensor for dim, tensor in enumerate(indices) if tensor}
    require(given and len(indices) <= self.rank)
    # The indices' own dimensions stand in their place if they are neighbours, and else in front.
    first = min(given) if max(given) - min(given) < len(given) else 0
    stop, shape = first + max(tensor.rank for tensor in given.values()), call.output.shape
    require(len(shape) == self.rank - len(given) + stop - first)
    others = iter((*identity(shape)[:first], *identity(shape)[stop:]))
    index = tuple(Affine() if dim in given else next(others) for dim in range(self.rank))
    picks = {}
    for dim, tensor in given.items():
        value = _indices(tensor, shape[:stop])
        picks[dim] = select(apply(Opcode.LT, value, 0), add(value, self.shape[dim]), value)
    return _gathered(call, self, index, picks)


def _indices(tensor: Tensor, shape: Shape) -> Term:
    require(ELEMENTS[tensor.dtype] in (DType.INT32, DType.INT64))
    return cast(broadcast(tensor, shape), DType.INT64)


def _gathered(call: Call, source: Tensor, index: Index, picks: Mapping[int, Term]) -> list[Loop]:
    checked = []
    for dim, value in picks.items():
        size = source.shape[dim]
        message = f"an index is out of range for dimension {dim}, of size {size}"
        checked.append(Checked(DType.INT64, (value,), size, message))
        index = with_item(index, dim, Affine())
    return each_element(call, Load(ELEMENTS[source.dtype], (*checked,), source, index, (*picks,)))
