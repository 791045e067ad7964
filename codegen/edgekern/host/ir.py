"""A compiled launcher: steps over pure expressions.

No expression can fail. Whatever could is guarded by a Check that comes before it.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeAlias

from edgekern.errors import Location
from edgekern.ir.ops import Module
from edgekern.model import Device, ScalarType

# The most integers in a list: the runtime's highest rank.
MAX_INTS = 16


class Kind(Enum):
    """The values say what a message calls each."""

    BOOL = "a bool"
    INT = "an integer"
    FLOAT = "a float"
    SCALAR = "a Scalar"
    INTS = "a list of integers"
    # A schema's int[], which may be longer than MAX_INTS.
    INT_ARRAY = "an array of integers"
    TEXT = "a string"
    TENSOR = "a tensor"


class Operation(Enum):
    # Of two integers or two floats. The tests are of integers.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    SUM_FITS = auto()
    DIFFERENCE_FITS = auto()
    PRODUCT_FITS = auto()
    MIN = auto()
    MAX = auto()
    # Of integers.
    FLOOR_DIVIDE = auto()
    MODULO = auto()
    QUOTIENT_FITS = auto()
    NEXT_POWER_OF_2 = auto()
    BIT_AND = auto()
    BIT_OR = auto()
    # Of floats.
    DIVIDE = auto()
    SQRT = auto()
    # Of two values of one kind.
    EQUAL = auto()
    LESS = auto()
    AT_MOST = auto()
    # Of bools.
    NOT = auto()
    AND = auto()
    OR = auto()
    # Conversions.
    TO_INT = auto()
    TO_FLOAT = auto()
    SCALAR_TO_INT = auto()
    SCALAR_TO_FLOAT = auto()
    SCALAR_IS_FLOAT = auto()
    # Of lists. AT and SLICE count back from the end for a negative index.
    LIST = auto()
    LENGTH = auto()
    AT = auto()
    SLICE = auto()
    CONCATENATE = auto()
    PRODUCT_OF = auto()
    PRODUCT_OF_FITS = auto()
    # Of an array.
    COUNT = auto()
    COPY = auto()
    # Of tensors.
    SHAPE = auto()
    STRIDES = auto()
    RANK = auto()
    SIZE = auto()
    NUMEL = auto()
    IS_CONTIGUOUS = auto()


# The conditions of some run-time branches, each with its outcome.
Path: TypeAlias = frozenset[tuple[Hashable, bool]]
# A constant that a variable may hold, and the path that leads to it.
Choice: TypeAlias = tuple[object, Path]


@dataclass(frozen=True, eq=False)
class Variable:
    kind: Kind
    name: str
    # If it holds one of a few constants.
    choices: tuple[Choice, ...] = ()


@dataclass(frozen=True)
class Literal:
    kind: Kind
    value: bool | int | float | str


@dataclass(frozen=True)
class Apply:
    kind: Kind
    operation: Operation
    operands: tuple[Expression, ...]


Expression: TypeAlias = Variable | Literal | Apply


@dataclass(frozen=True, eq=False)
class Tensor:
    """One of the operator's arguments, and what its declaration promises."""

    variable: Variable
    dtype: ScalarType | None
    is_output: bool
    is_contiguous: bool
    device: Device


@dataclass(frozen=True)
class CudaLaunch:
    """The launch options that shape a program on CUDA. None leaves one to the back end."""

    num_warps: int | None = None
    num_stages: int | None = None


@dataclass(frozen=True, eq=False)
class Program:
    """One specialisation of a kernel."""

    name: str
    module: Module
    # Pairs of pointer parameters, by position, that get the same tensor.
    overlaps: frozenset[tuple[int, int]] = frozenset()
    # None for the CPU.
    cuda: CudaLaunch | None = None


@dataclass(frozen=True)
class Let:
    variable: Variable
    value: Expression


@dataclass(frozen=True)
class Assign:
    """Gives one of an If's results its value, at the end of an arm."""

    variable: Variable
    value: Expression


@dataclass(frozen=True)
class Check:
    """Fails the call unless the condition holds."""

    condition: Expression
    message: str
    location: Location | None


@dataclass(frozen=True)
class Resize:
    tensor: Tensor
    shape: Expression
    location: Location | None


@dataclass(frozen=True)
class If:
    condition: Expression
    then: list[Step]
    otherwise: list[Step]
    results: list[Variable] = field(default_factory=list)


@dataclass(frozen=True)
class Launch:
    program: Program
    # Three integers that fit int32.
    grid: tuple[Expression, ...]
    # One for each of the program's parameters. A number fits its parameter.
    arguments: tuple[Tensor | Expression, ...]
    location: Location | None


Step: TypeAlias = Let | Assign | Check | Resize | If | Launch


@dataclass(frozen=True)
class Case:
    """A launcher for one combination of dtypes and of present arguments."""

    # Both by the schema's names. `dtypes` has no absent argument.
    dtypes: dict[str, ScalarType]
    absent: frozenset[str]
    parameters: dict[str, Variable]
    steps: list[Step]

    @property
    def description(self) -> str:
        dtypes = [f"{name}: {dtype.name}" for name, dtype in self.dtypes.items()]
        return ", ".join([*dtypes, *(f"no {name}" for name in sorted(self.absent))]) or "any call"


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, If):
            yield from walk([*step.then, *step.otherwise])
