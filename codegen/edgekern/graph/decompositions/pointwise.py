"""Calls whose kernel comes from the pointwise table."""

from __future__ import annotations

from functools import cache

from edgekern.graph.calls import Call
from edgekern.graph.decompositions.rules import Declined, each_element, number
from edgekern.graph.fused import table
from edgekern.graph.fused.arithmetic import broadcast, cast
from edgekern.graph.fused.loop import Loop
from edgekern.graph.fused.terms import Term
from edgekern.graph.values import Tensor
from edgekern.host.cases import Compiler
from edgekern.host.dtypes import ELEMENTS
from edgekern.host.lines import Input
from edgekern.host.pointwise import Arithmetic, PointwiseKernel, TensorType
from edgekern.model import FunctionSchema, ScalarType
from edgekern.model._library import Kernel
from edgekern.model._promotion import can_cast


def from_table(call: Call) -> list[Loop]:
    kernel = call.binding.kernel if call.binding else None
    if not (kernel and kernel.python and kernel.python.pointwise):
        raise Declined
    types = {
        name: TensorType(value.dtype, value.rank) if isinstance(value, Tensor) else value
        for name, value in call.arguments.items()
    }
    arithmetic = _pointwise_kernel(call.schema, kernel).arithmetic(types)
    if arithmetic is None or not can_cast(arithmetic.result, call.output.dtype):
        raise Declined
    rounds = kernel.python.pointwise.rounds_scalars or arithmetic.result is ScalarType.Bool
    operands = [
        _operand(call, each, arithmetic, rounds) if isinstance(each, Input) else each
        for each in arithmetic.parameters
    ]
    value = table.call(arithmetic.function, operands, ELEMENTS[arithmetic.result])
    return each_element(call, value)


def _operand(call: Call, parameter: Input, arithmetic: Arithmetic, rounds_singles: bool) -> Term:
    value, common = call.arguments[parameter.name], ELEMENTS[arithmetic.common]
    held = ELEMENTS[parameter.role.held_dtype(arithmetic.compute)]
    if not parameter.role.is_operand:
        is_tensor = isinstance(value, Tensor)
        return cast(broadcast(value, call.output.shape), held) if is_tensor else number(value, held)
    is_single = not isinstance(value, Tensor) or value.numel == 1
    if is_single and common.is_float and common.bits == 16 and not rounds_singles:
        common = held
    if not isinstance(value, Tensor):
        return cast(number(value, common), held)
    return cast(cast(broadcast(value, call.output.shape), common), held)


@cache
def _compiler() -> Compiler:
    return Compiler()


@cache
def _pointwise_kernel(schema: FunctionSchema, kernel: Kernel) -> PointwiseKernel:
    return PointwiseKernel(_compiler(), schema, kernel)
