"""Compiles a pointwise function into the program for one line of elements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from edgekern.frontend import Constexpr
from edgekern.frontend.function import Decorated
from edgekern.host.dtypes import ELEMENTS
from edgekern.host.ir import Program
from edgekern.host.line import map_floats, map_line
from edgekern.host.programs import ProgramCache
from edgekern.host.values import Value
from edgekern.ir import ops
from edgekern.ir.inline import inline_calls
from edgekern.ir.opcodes import Opcode
from edgekern.ir.types import DType, Pointer, Tile
from edgekern.language._types import from_ir
from edgekern.model import ScalarType
from edgekern.model._promotion import real_dtype

_OF_DOUBLE_VECTORS = {
    *(Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.DIV, Opcode.NEG, Opcode.ABS, Opcode.SELECT),
    *(Opcode.MIN, Opcode.MAX, Opcode.MIN_NAN, Opcode.MAX_NAN, Opcode.CAST, Opcode.BITCAST),
}
# A function of these alone takes less time than it does to convert its operands, or to take complex
# ones apart.
_CHEAPEST = {
    *(Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.NEG, Opcode.CAST, Opcode.ADD_POINTER),
    *(Opcode.AND, Opcode.OR, Opcode.XOR, Opcode.NOT),
}
_COMPLEX_FLOATS_AT_ONCE = 8


class Role(Enum):
    """What an input is to the function. kernels/tile/pointwise.h describes each."""

    OPERAND = "operand"
    BOUND = "bound"
    SETTING = "setting"
    ALPHA = "alpha"
    CONDITION = "condition"
    INTEGER = "integer"
    REAL = "real"

    @property
    def is_operand(self) -> bool:
        return self in (Role.OPERAND, Role.BOUND)

    def held_dtype(self, compute: ScalarType) -> ScalarType:
        """The dtype that the function gets such an input in."""
        part = real_dtype(compute)
        real = part if part is ScalarType.Double else ScalarType.Float
        fixed = {Role.CONDITION: ScalarType.Bool, Role.INTEGER: ScalarType.Long, Role.REAL: real}
        return compute if self.is_operand else fixed.get(self, part)


@dataclass(frozen=True)
class Input:
    """An argument that the function gets at run time."""

    name: str
    role: Role
    is_tensor: bool

    @property
    def is_tile(self) -> bool:
        """A Scalar operand is one too, so that an operator's overloads share their programs."""
        return self.is_tensor or self.role.is_operand


# One of a function's arguments. The text of a `str` and an absent optional are constants.
Parameter = Input | str | None


@dataclass(frozen=True, eq=False)
class LineProgram:
    program: Program
    compute: ScalarType
    result: ScalarType
    block: int
    # For each input, whether the program takes its step after its pointer.
    has_steps: tuple[bool, ...]
    # Whether it is mere sums and products, and gives what it reads.
    is_cheap: bool


def compile_line(
    function: Decorated, parameters: Sequence[Parameter], compute: ScalarType
) -> LineProgram:
    sources = tuple(_source(parameter, compute) for parameter in parameters)
    return _compile(function, sources, compute)


def _source(parameter: Parameter, compute: ScalarType) -> Value:
    if not isinstance(parameter, Input):
        return Constexpr(parameter)
    pointer = Tile(Pointer(ELEMENTS[real_dtype(parameter.role.held_dtype(compute))]))
    return (pointer, Tile(DType.INT64)) if parameter.is_tile else (pointer,)


@lru_cache(maxsize=1024)
def _compile(function: Decorated, sources: tuple[Value, ...], compute: ScalarType) -> LineProgram:
    """The output may be an input itself. Since each element is read before it is written, and by
    no other, the back end need not be told."""
    is_complex = real_dtype(compute) is not compute
    # A vector of 64-bit lanes that is wider than a register is compared one lane at a time.
    block = 1 if is_complex else 4 if compute.itemsize == 8 else 16
    program = _program(function, sources, compute, block)
    operations = list(inline_calls(program.module).kernel.body.walk())
    if block > 1 and any(map(_lacks_vectors, operations)):
        block = 1
        program = _program(function, sources, compute, block)
    result = _result(operations, compute)
    is_cheap = result is compute and all(
        op.opcode in _CHEAPEST for op in operations if isinstance(op, ops.Elementwise)
    )
    if is_cheap and compute is ScalarType.ComplexFloat:
        block = _COMPLEX_FLOATS_AT_ONCE
        program = _program(function, sources, compute, block)
    has_steps = tuple(len(source) == 2 for source in sources if isinstance(source, tuple))
    return LineProgram(program, compute, result, block, has_steps, is_cheap)


def _lacks_vectors(op: ops.Op) -> bool:
    """Whether the op is done for each lane in turn, so that vectors would only add to the work."""
    if not isinstance(op, ops.Elementwise) or not op.result.type.shape:
        return False
    if op.result.type.element is DType.FLOAT64:
        return op.opcode not in _OF_DOUBLE_VECTORS
    is_long = op.result.type.element in (DType.INT64, DType.UINT64)
    return is_long and op.opcode in (Opcode.DIV, Opcode.REM)


def _program(
    function: Decorated, sources: tuple[Value, ...], compute: ScalarType, block: int
) -> Program:
    part = real_dtype(compute)
    arguments = {
        "out": Tile(Pointer(DType.INT8)),
        "count": Tile(DType.INT32),
        "sources": sources,
        "FUNCTION": Constexpr(function),
        "COMPUTE": Constexpr(from_ir(ELEMENTS[part])),
        "BLOCK": Constexpr(block),
        "IS_COMPLEX": Constexpr(part is not compute),
    }
    return ProgramCache().program(map_line.function, arguments, name=function.function.name)


def _result(operations: list[ops.Op], compute: ScalarType) -> ScalarType:
    first, *others = (op.operands[1].type.element for op in operations if isinstance(op, ops.Store))
    if others or compute is ScalarType.Char:
        return compute
    return ScalarType.Bool if first is DType.INT8 else ScalarType.parse(DType(first).name)


def float_curve(function: Decorated) -> Program:
    """For one line of float32 values, of any length."""
    floats = Tile(Pointer(DType.FLOAT32))
    arguments = {
        "out": floats,
        "count": Tile(DType.INT32),
        "values": floats,
        "FUNCTION": Constexpr(function),
    }
    return ProgramCache().program(map_floats.function, arguments, name=function.function.name)
