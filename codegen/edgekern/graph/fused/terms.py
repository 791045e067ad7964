"""The value of one element, as an expression in the operations of the tile IR.

Terms compare by identity, and may share operands. The functions here visit each of them once.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from operator import mul

from edgekern.graph.fused.affine import Affine, Index, address
from edgekern.graph.values import Tensor, Window
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType

# Roughly, in vector instructions. The costliest call the C library for each lane.
_BY_COST = {
    0: "eq ne lt le gt ge",
    1: "add sub mul neg abs fma cast bitcast select min max min_nan max_nan and or xor not shl shr",
    6: "div sqrt copysign floor ceil trunc rint",
    22: "rsqrt exp exp2 log log2 tanh erf mulhi",
    400: "cbrt erfc hypot lgamma rem round",
}
_COSTS = {Opcode(name): cost for cost, names in _BY_COST.items() for name in names.split()}
_OTHER_COST = 45


@dataclass(frozen=True, eq=False)
class Term:
    dtype: DType
    operands: tuple[Term, ...]

    @property
    def detail(self) -> Hashable:
        """What tells it from others of its class with the same dtype and operands."""
        return None

    @property
    def cost(self) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Literal(Term):
    value: bool | int | float

    @property
    def detail(self) -> Hashable:
        return repr(self.value)


@dataclass(frozen=True, eq=False)
class Position(Term):
    """Where the loop is, as an int64."""

    affine: Affine

    @property
    def detail(self) -> Hashable:
        return self.affine


@dataclass(frozen=True, eq=False)
class Load(Term):
    """A tensor's element. Each operand is a `Checked` that is added to a dimension's index."""

    tensor: Tensor
    index: Index
    # The dimension of each operand.
    picked: tuple[int, ...] = ()

    @property
    def detail(self) -> Hashable:
        return self.tensor, self.index, self.picked

    @property
    def cost(self) -> int:
        return 1

    @property
    def address(self) -> Affine:
        """In elements from the tensor's first, without the operands' share."""
        return address(self.index, self.tensor.strides)


@dataclass(frozen=True, eq=False)
class Checked(Term):
    """Its operand, an int64. The call fails unless that is at least 0 and below `limit`."""

    limit: int
    message: str

    @property
    def detail(self) -> Hashable:
        return self.limit, self.message


@dataclass(frozen=True, eq=False)
class Apply(Term):
    opcode: Opcode

    @property
    def detail(self) -> Hashable:
        return self.opcode

    @property
    def cost(self) -> int:
        return _COSTS.get(self.opcode, _OTHER_COST)


@dataclass(frozen=True, eq=False)
class Reduce(Term):
    """Folds its operand over all the reduced axes of the loop."""

    opcode: Opcode

    @property
    def detail(self) -> Hashable:
        return self.opcode

    @property
    def cost(self) -> int:
        return 1


@dataclass(frozen=True, eq=False)
class Sum(Term):
    """In an epilogue: what the kernel itself has computed."""


def walk(*roots: Term, stop: Callable[[Term], bool] | None = None) -> list[Term]:
    """Each term after its operands, but without the operands of those to `stop` at."""
    done: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in done:
            for operand in () if stop and stop(term) else term.operands:
                visit(operand)
            done[term] = None

    for root in roots:
        visit(root)
    return list(done)


def loads(root: Term) -> list[Load]:
    return [term for term in walk(root) if isinstance(term, Load)]


def cost(root: Term) -> int:
    return sum(term.cost for term in walk(root))


def rewritten(root: Term, change: Callable[[Term], Term]) -> Term:
    """Changes each term after its operands. Those that come out alike become one."""
    new: dict[Term, Term] = {}
    unique: dict[object, Term] = {}
    for term in walk(root):
        operands = tuple(new[operand] for operand in term.operands)
        result = change(term if operands == term.operands else replace(term, operands=operands))
        key = (type(result), result.dtype, result.operands, result.detail)
        new[term] = unique.setdefault(key, result)
    return new[root]


def moved(root: Term, positions: Sequence[Affine]) -> Term:
    """With `positions[axis]` in place of each axis."""

    def move(term: Term) -> Term:
        if isinstance(term, Load):
            return replace(term, index=tuple(each.at(positions) for each in term.index))
        if isinstance(term, Position):
            return replace(term, affine=term.affine.at(positions))
        return term

    return rewritten(root, move)


def rebased(*roots: Term) -> list[Term]:
    """Each tensor gives way to a window that starts where its loads do.

    So steps that read different slices alike, as those of an unrolled RNN do, share their code.
    """
    starts: dict[Tensor, list[int]] = {}
    for load in (term for term in walk(*roots) if isinstance(term, Load)):
        own = [each.offset for each in load.index]
        starts[load.tensor] = [*map(min, own, starts.get(load.tensor, own))]
    windows = {}
    for tensor, start in starts.items():
        offset = tensor.offset + sum(map(mul, start, tensor.strides))
        windows[tensor] = replace(tensor, window=Window(tensor.base, offset, tensor.strides))

    def change(term: Term) -> Term:
        if not isinstance(term, Load):
            return term
        index = (each + -first for each, first in zip(term.index, starts[term.tensor], strict=True))
        return replace(term, tensor=windows[term.tensor], index=(*index,))

    return [rewritten(root, change) for root in roots]


def addresses(root: Term) -> list[Affine]:
    """All that ties the terms to the axes."""
    return [
        term.address if isinstance(term, Load) else term.affine
        for term in walk(root)
        if isinstance(term, Load | Position)
    ]


def varying_axes(root: Term, reduced: frozenset[int]) -> dict[Term, frozenset[int]]:
    """For each term, the axes along which it changes."""
    axes: dict[Term, frozenset[int]] = {}
    for term in walk(root):
        own = frozenset[int]().union(*(axes[operand] for operand in term.operands))
        if isinstance(term, Load):
            own = own.union(*(each.axes for each in term.index))
        elif isinstance(term, Position):
            own = term.affine.axes
        axes[term] = own - reduced if isinstance(term, Reduce) else own
    return axes
