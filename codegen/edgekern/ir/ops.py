"""The operations of the tile IR, in SSA form with structured control flow.

Nothing broadcasts or converts implicitly, and there is no early return. Each operation acts on
whole tiles before the next begins: a store cannot change what an earlier load gave.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from edgekern.errors import Location
from edgekern.ir.opcodes import AtomicKind, Opcode
from edgekern.ir.types import Tile


@dataclass(frozen=True, slots=True)
class Hints:
    """What the kernel's author promises of a value, by axis. A back end may ignore it."""

    # The first element of each contiguous run is a multiple of this; for a pointer, in bytes.
    multiple_of: tuple[int, ...] = ()
    # Runs of this many elements rise by one, and runs of this many are equal.
    max_contiguous: tuple[int, ...] = ()
    max_constancy: tuple[int, ...] = ()


@dataclass(eq=False, slots=True)
class Value:
    """Defined once, as an operation's result or a block's parameter."""

    type: Tile
    # The Python variable that held it, if any, so that generated code can use the name.
    name: str = ""
    hints: Hints | None = None


@dataclass(eq=False, slots=True)
class Block:
    """Sees the values of the blocks around it, unless its operation says otherwise."""

    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    yields: list[Value] = field(default_factory=list)

    def walk(self) -> Iterator[Op]:
        """Every operation at any depth, each before those that it holds."""
        for op in self.ops:
            yield op
            for block in op.blocks:
                yield from block.walk()


@dataclass(eq=False, kw_only=True)
class Op:
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    location: Location | None = None

    @property
    def result(self) -> Value:
        (only,) = self.results
        return only


@dataclass(eq=False, kw_only=True)
class Constant(Op):
    """A scalar. An integer is in its dtype's range; a float is rounded to its dtype."""

    value: bool | int | float


@dataclass(eq=False, kw_only=True)
class Arange(Op):
    """start, start + 1, ... as a row of int32."""

    start: int


@dataclass(eq=False, kw_only=True)
class ProgramId(Op):
    """An int32. The grid has the axes 0, 1 and 2."""

    axis: int


@dataclass(eq=False, kw_only=True)
class NumPrograms(Op):
    axis: int


@dataclass(eq=False, kw_only=True)
class Elementwise(Op):
    """Every operand has the result's shape."""

    opcode: Opcode
    # Whether a float's last bit matters, even where that is slow.
    is_precise: bool = False


class Broadcast(Op):
    """Repeats a scalar, or the size-1 axes of a tile that has the result's rank."""


class Reshape(Op):
    """The same elements in row-major order. Either side may be a scalar."""


@dataclass(eq=False, kw_only=True)
class Permute(Op):
    """Axis i of the result is axis order[i] of the operand."""

    order: tuple[int, ...]


class Join(Op):
    """Stacks two operands of one type along a new last axis."""


class Split(Op):
    """The inverse of Join: one operand and two results."""


class Load(Op):
    """(pointers), or (pointers, mask, other). Where the mask is false, memory is not touched."""


class Store(Op):
    """(pointers, values), or (pointers, values, mask)."""


@dataclass(eq=False, kw_only=True)
class Atomic(Op):
    """(pointers, values, mask). Gives what memory held, or 0 where the mask is false."""

    kind: AtomicKind
    # Whether other programs may see it out of order with the accesses around it.
    is_relaxed: bool = False


class CompareAndSwap(Op):
    """(pointers, expected, desired), comparing bits. Gives what memory held."""


class Fence(Op):
    """Takes and gives nothing. No access moves across it, nor across an atomic operation."""


@dataclass(eq=False, kw_only=True)
class Reduce(Op):
    """Folds n operands of one shape along an axis, which the n results lack.

    Its block takes 2n scalars, the left group and then the right, and yields n. It must be
    associative and commutative, has no effects, and may use scalars from outside.
    """

    axis: int


@dataclass(eq=False, kw_only=True)
class Scan(Op):
    """Like Reduce, but keeps each running result. The left group is the running one."""

    axis: int
    reverse: bool


@dataclass(eq=False, kw_only=True)
class Sort(Op):
    """Sorts integers or floats along the last axis. NaN counts as the largest."""

    descending: bool


class Dot(Op):
    """(a [m, k], b [k, n], c [m, n]) gives c + a b. All may have one batch axis in front.

    `a` and `b` have one dtype. Products are summed in the dtype of `c`, or in a wider one.
    """


class If(Op):
    """(scalar bool), with two blocks that take nothing and yield the results."""


class For(Op):
    """(start, stop, step, *initial), as Python's range: three scalars of one integer dtype.

    Its block takes (index, *carried) and yields the next carried values; the last are the results.
    The step may be negative. If it is 0, the block does not run.
    """


class While(Op):
    """(*initial), with two blocks that each take the carried values, which are also the results.

    The first yields one scalar bool. While that holds, the second yields the next carried values.
    """


@dataclass(eq=False, kw_only=True)
class Call(Op):
    """Passes the operands to a function of the module, and gives what its body yields."""

    callee: str


@dataclass(eq=False, kw_only=True)
class Assert(Op):
    """(bools of any shape). Ends the launch with an error if one is false."""

    message: str


@dataclass(eq=False, kw_only=True)
class Print(Op):
    """Prints each element of each operand; with no operands, just the prefix."""

    prefix: str
    as_hex: bool = False

    def labelled(self) -> Iterator[tuple[str, Value]]:
        """Each operand, after the text that comes before its elements."""
        for number, value in enumerate(self.operands):
            yield self.prefix + (f"(operand {number}) " if len(self.operands) > 1 else ""), value


@dataclass(eq=False)
class Function:
    """One specialisation: compile-time arguments are gone, and the others are the body's params."""

    name: str
    body: Block
    location: Location | None = None


@dataclass(eq=False)
class Module:
    """A kernel and all that it calls. The kernel's params are scalars, and it yields nothing."""

    kernel: Function
    # By name. No function calls itself, directly or not.
    functions: dict[str, Function] = field(default_factory=dict)
