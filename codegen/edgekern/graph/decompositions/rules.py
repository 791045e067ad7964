"""The list of rules, and what they build loops with."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import prod
from typing import TypeAlias, TypeVar

from edgekern.graph.calls import Call
from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Index, along, identity
from edgekern.graph.fused.arithmetic import broadcast, cast, literal, widened
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.terms import Literal, Reduce, Term
from edgekern.graph.values import Shape, Tensor, Value
from edgekern.host.dtypes import ELEMENTS
from edgekern.ir.numbers import integer_range
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

T = TypeVar("T")

# Takes the call, and then its arguments by name.
Rule: TypeAlias = Callable[..., list[Loop]]

RULES: dict[str, Rule] = {}

# Past this, a running float32 sum loses too much of each element.
_LONGEST_FLOAT_SUM = 1 << 14


class Declined(Exception):
    """The call is left to its kernel, which also reports any that is wrong."""


def rule(*operators: str) -> Callable[[Rule], Rule]:
    """A name without a namespace is ATen's."""

    def register(function: Rule) -> Rule:
        for operator in operators:
            name = operator if "::" in operator else f"aten::{operator}"
            assert name not in RULES, f"{name} has two rules"
            RULES[name] = function
        return function

    return register


def require(condition: object) -> None:
    if not condition:
        raise Declined


def dim_of(dim: int, rank: int) -> int:
    require(-rank <= dim < rank)
    return dim % rank


def number(value: bool | int | float, dtype: DType) -> Literal:
    """A Scalar argument. Kernels differ in what they do with one that the dtype cannot hold."""
    require(
        not dtype.is_integer or (not isinstance(value, float) and value in integer_range(dtype))
    )
    return literal(value, dtype)


def floats(tensor: Tensor) -> Term:
    """Its elements, each dimension along the axis of that number."""
    value = widened(broadcast(tensor, tensor.shape))
    require(value.dtype.is_float)
    return value


def nest(shape: Shape, index: Index, value: Term, reduced: Iterable[int] = ()) -> Nest:
    """Reductions over a single element fall away."""
    axes = frozenset(axis for axis in reduced if shape[axis] > 1)
    if not any(isinstance(term, Reduce) for term in terms.walk(value)):
        require(all(any(each.step(axis) for each in index) for axis in axes))
        axes = frozenset()
    elif not axes:
        value = terms.rewritten(value, lambda t: t.operands[0] if isinstance(t, Reduce) else t)
    elif prod(shape[axis] for axis in axes) > _LONGEST_FLOAT_SUM:
        value = terms.rewritten(value, _summed_in_double)
    return Nest(shape, index, value, axes).moved(shape, [*map(along, range(len(shape)))])


def _summed_in_double(term: Term) -> Term:
    if isinstance(term, Reduce) and (term.opcode, term.dtype) == (Opcode.ADD, DType.FLOAT32):
        return cast(fold(Opcode.ADD, cast(term.operands[0], DType.FLOAT64)), term.dtype)
    return term


def loop(call: Call, output: Value, *nests: Nest) -> Loop:
    """Converts to the output's dtype."""
    assert isinstance(output, Tensor)
    dtype = ELEMENTS[output.dtype]
    converted = (Nest(n.shape, n.index, cast(n.value, dtype), n.reduced) for n in nests if n.volume)
    return Loop(outputs=[output], origins=call.origins, nests=(*converted,))


def each_element(call: Call, value: Term) -> list[Loop]:
    """For a value whose axes are the dimensions of the call's one output."""
    shape = call.output.shape
    return [loop(call, call.output, nest(shape, identity(shape), value))]


def fold(opcode: Opcode, operand: Term) -> Term:
    return Reduce(operand.dtype, (operand,), opcode)


def with_item(items: Iterable[T], position: int, *new: T) -> tuple[T, ...]:
    """With any number of items in place of one."""
    held = (*items,)
    return (*held[:position], *new, *held[position + 1 :])
