"""Makes an operator's kernel from a function of single elements."""

from __future__ import annotations

from collections.abc import Sequence

from edgekern.frontend import Constexpr
from edgekern.frontend.function import Decorated
from edgekern.host import ir
from edgekern.host.arguments import Parameters
from edgekern.host.builder import Builder
from edgekern.host.dtypes import element_of
from edgekern.host.ir import Kind
from edgekern.host.line import map_line
from edgekern.host.programs import ProgramCache
from edgekern.host.values import Refusal, Unusable, Value, kind_of
from edgekern.ir.types import DType, Pointer, Tile

# kMaxMapInputs in kernels/tile/pointwise.h.
MAX_INPUTS = 8


def compile_pointwise(
    builder: Builder,
    programs: ProgramCache,
    function: Decorated,
    inputs: dict[str, Value],
    out: ir.Tensor,
) -> None:
    tensors = [value for value in inputs.values() if isinstance(value, ir.Tensor)]
    if not 1 <= len(tensors) <= MAX_INPUTS:
        raise Refusal(f"a pointwise operator takes from 1 to {MAX_INPUTS} tensors")
    working = _working_dtype([element_of(tensor) for tensor in [out, *tensors]])
    dtypes = {Kind.SCALAR: working, Kind.INT: DType.INT64}
    if working is DType.FLOAT64:
        dtypes[Kind.FLOAT] = working
    parameters = Parameters(builder)
    operands = []
    for name, value in inputs.items():
        if isinstance(value, Unusable):
            raise Refusal(f"'{name}' {value.reason}")
        operands.append(parameters.declare(name, value, dtypes.get(kind_of(value) or Kind.TEXT)))
    program = _program(programs, function, element_of(out), operands)
    builder.add(ir.Map(program, out, (*parameters.passed,)))


def float_curve(function: Decorated) -> ir.Program:
    """For one line of float32 values."""
    return _program(ProgramCache(), function, DType.FLOAT32, [Tile(Pointer(DType.FLOAT32))])


def _working_dtype(dtypes: Sequence[DType]) -> DType:
    """What a Scalar becomes: the widest of the tensors' floats, or else of their integers."""
    dtype = max(dtypes, key=lambda dtype: (dtype.is_float, dtype.bits))
    return DType.FLOAT32 if dtype.is_float and dtype.bits == 16 else dtype


def _program(
    programs: ProgramCache, function: Decorated, out: DType, operands: Sequence[Value]
) -> ir.Program:
    """The output may be an input itself. Since each element is read before it is written, and by
    no other, the back end need not be told."""
    arguments = {
        "out": Tile(Pointer(out)),
        "count": Tile(DType.INT32),
        "operands": tuple(operands),
        "FUNCTION": Constexpr(function),
        "BLOCK": Constexpr(1024),
    }
    return programs.program(map_line.function, arguments, name=function.function.name)
