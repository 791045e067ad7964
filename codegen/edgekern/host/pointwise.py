"""Which programs a `pointwise` kernel needs, and which of them serves a call.

kernels/tile/pointwise.cpp applies the same rules at run time.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from edgekern.frontend.function import Decorated
from edgekern.host.cases import MAX_CASES, Compiler, argument_kind, compiling, reported_at
from edgekern.host.ir import Kind
from edgekern.host.lines import Input, LineProgram, Parameter, Role, compile_line
from edgekern.host.values import Refusal
from edgekern.model import Argument, FunctionSchema, OptionalType, ScalarType
from edgekern.model._library import Kernel, PointwiseRule
from edgekern.model._promotion import (
    SCALAR_DTYPES,
    DtypeClass,
    ResultType,
    can_cast,
    class_of,
    real_dtype,
)

# kMaxInputs in kernels/tile/line.h.
MAX_INPUTS = 12

S = ScalarType
_WIDENED = {
    **dict.fromkeys([S.Byte, S.Char, S.Short, S.UInt16], S.Int),
    **dict.fromkeys([S.Half, S.BFloat16], S.Float),
    S.UInt32: S.Long,
    S.ComplexHalf: S.ComplexFloat,
}
_ROLES = {
    Kind.TENSOR: Role.CONDITION,
    Kind.BOOL: Role.CONDITION,
    Kind.SCALAR: Role.SETTING,
    Kind.INT: Role.INTEGER,
    Kind.FLOAT: Role.REAL,
}


class TensorType(NamedTuple):
    dtype: ScalarType
    rank: int


@dataclass(frozen=True)
class Arithmetic:
    """How a call is computed.

    Operands are cast to `common`, and widened to `compute`. Only a single element of a 16-bit float
    skips the first step, unless the result is Bool or the rule has `rounds_scalars`. The function's
    value is cast to `result`, and then to the dtype of the output.
    """

    function: Decorated
    # In the function's order. An Input comes in the dtype `role.held_dtype(compute)`.
    parameters: tuple[Parameter, ...]
    common: ScalarType
    compute: ScalarType
    result: ScalarType


@dataclass(frozen=True)
class Variant:
    """The programs for one choice of `str` values and of present arguments."""

    # The text of each `str` argument, and None for each absent one.
    constants: Mapping[str, str | None]
    inputs: tuple[Input, ...]
    is_int_to_float: bool
    # By common dtype.
    programs: Mapping[ScalarType, LineProgram]
    # Whether some call may need its dtypes promoted or converted.
    mixes_dtypes: bool


class PointwiseKernel:
    """A `pointwise` kernel of an operator."""

    def __init__(self, compiler: Compiler, schema: FunctionSchema, kernel: Kernel) -> None:
        assert kernel.python
        assert kernel.python.pointwise
        self.rule: PointwiseRule = kernel.python.pointwise
        self._kernel = kernel
        self._dtypes = {n: g.values for g in kernel.pattern.dtypes for n in g.arguments}
        self._arguments = [
            a for a in schema.arguments if not a.is_out and a.name != self.rule.halves
        ]
        with reported_at(kernel):
            function = compiler.function(kernel)
            if not isinstance(function, Decorated):
                raise Refusal(f"'{kernel.function}' needs @edgekern.jit")
            self._function = function
            self.out = self._checked_output(schema)

    def arithmetic(
        self, arguments: Mapping[str, TensorType | bool | int | float | str | None]
    ) -> Arithmetic | None:
        """For a call's inputs, by name. None if the kernel refuses it, or is no plain map."""
        constants = {n: v for n, v in arguments.items() if v is None or isinstance(v, str)}
        if self.rule.halves or constants not in self._constants():
            return None
        promoted = ResultType()
        for value in (arguments[name] for name in self.rule.operands):
            if isinstance(value, TensorType):
                promoted = promoted.with_tensor(*value)
            elif value is not None:
                promoted = promoted.with_scalar(type(value))
        parameters = self._parameters(constants)
        common = self._common(promoted.dtype, parameters)
        if common is None:
            return None
        line = self._line(parameters, common)
        return Arithmetic(self._function, parameters, common, line.compute, _result(line, common))

    def variants(self) -> list[Variant]:
        """All that a call may need, if its tensors have dtypes that the kernel's pattern allows."""
        with reported_at(self._kernel):
            return [self._variant(constants) for constants in self._constants()]

    def _checked_output(self, schema: FunctionSchema) -> str:
        written = [a for a in schema.arguments if a.is_write]
        if len(written) != 1 or str(written[0].type) != "Tensor":
            raise Refusal("a pointwise operator writes exactly one tensor")
        if len(self._arguments) > MAX_INPUTS:
            raise Refusal(f"a pointwise operator takes at most {MAX_INPUTS} inputs")
        if not any(str(argument.type) == "Tensor" for argument in self._arguments):
            raise Refusal("a pointwise operator needs an input that is a tensor")
        for argument in [*self._arguments, *written]:
            self._check(argument)
        return written[0].name

    def _check(self, argument: Argument) -> None:
        name, kind = argument.name, argument_kind(argument)
        if kind is Kind.TENSOR and name not in self._dtypes:
            hint = f"give it one in the kernel's arg_meta, as in {name}: Float"
            raise Refusal(f"the dtype of '{name}' is not declared", hint)
        for dtype in self._dtypes.get(name, ()):
            if class_of(dtype) is DtypeClass.OTHER:
                raise Refusal(f"'{name}' is {dtype.name}, which has no arithmetic")
        if kind is Kind.TEXT and not dict(self.rule.choices).get(name):
            hint = f"write pointwise: {{function: ..., choices: {{{name}: [first, second]}}}}"
            raise Refusal(f"the values of '{name}' are not declared", hint)
        if kind is not Kind.TEXT and kind not in _ROLES:
            raise Refusal(f"'{name}' is a {argument.type}, which a pointwise function cannot take")

    def _constants(self) -> list[dict[str, str | None]]:
        choices = dict(self.rule.choices)

        def options(argument: Argument) -> Iterator[Mapping[str, str | None]]:
            if isinstance(argument.type, OptionalType):
                yield {argument.name: None}
            yield from ({argument.name: text} for text in choices.get(argument.name, ()))
            if argument.name not in choices:
                yield {}

        each = itertools.product(*map(options, self._arguments))
        found = [
            {n: v for part in parts for n, v in part.items()}
            for parts in itertools.islice(each, MAX_CASES + 1)
        ]
        if len(found) > MAX_CASES:
            what = "combinations of choices and of present and absent arguments"
            raise Refusal(f"the kernel is over the limit of {MAX_CASES} {what}")
        return found

    def _parameters(self, constants: Mapping[str, str | None]) -> tuple[Parameter, ...]:
        parameters = tuple(
            constants[a.name] if a.name in constants else self._input(a) for a in self._arguments
        )
        return parameters * 2 if self.rule.halves else parameters

    def _input(self, argument: Argument) -> Input:
        kind = argument_kind(argument)
        assert kind
        role = _ROLES[kind]
        if argument.name in self.rule.operands:
            is_bound = kind is Kind.SCALAR and isinstance(argument.type, OptionalType)
            role = Role.BOUND if is_bound else Role.OPERAND
        elif kind is Kind.SCALAR and argument.name == "alpha":
            role = Role.ALPHA
        return Input(argument.name, role, kind is Kind.TENSOR)

    def _line(self, parameters: tuple[Parameter, ...], common: ScalarType) -> LineProgram:
        with compiling(self._kernel, common.name):
            return compile_line(self._function, parameters, _WIDENED.get(common, common))

    def _program(self, parameters: tuple[Parameter, ...], common: ScalarType) -> LineProgram:
        """A cheap function gets programs that widen and narrow bytes themselves."""
        line = self._line(parameters, common)
        if not line.is_cheap or common not in (S.Byte, S.Char):
            return line
        with compiling(self._kernel, common.name):
            return compile_line(self._function, parameters, common)

    def _common(self, promoted: ScalarType, parameters: tuple[Parameter, ...]) -> ScalarType | None:
        if class_of(promoted) <= DtypeClass.INTEGER and self._is_int_to_float(parameters):
            return S.Float
        return promoted if promoted in self.rule.dtypes else None

    def _is_int_to_float(self, parameters: tuple[Parameter, ...]) -> bool:
        """A function that makes floats of integers is given floats in the first place."""
        if self.rule.is_int_to_float:
            return True
        integers = [d for d in sorted(self.rule.dtypes) if class_of(d) is DtypeClass.INTEGER]
        return bool(integers) and self._line(parameters, integers[0]).result is S.Float

    def _variant(self, constants: Mapping[str, str | None]) -> Variant:
        parameters = self._parameters(constants)
        inputs = tuple(parameter for parameter in parameters if isinstance(parameter, Input))
        operands = tuple(self._dtypes.get(i.name) for i in inputs if i.role.is_operand)
        commons = {self._common(promoted, parameters) for promoted in _promotions(operands)}
        lines = {common: self._program(parameters, common) for common in S if common in commons}
        outputs = self._dtypes[self.out]
        programs = {
            common: line
            for common, line in lines.items()
            if any(can_cast(_result(line, common), dtype) for dtype in outputs)
        }
        return Variant(
            constants,
            inputs,
            self._is_int_to_float(parameters),
            programs,
            any(self._converts(inputs, common, line) for common, line in programs.items()),
        )

    def _converts(self, inputs: tuple[Input, ...], common: ScalarType, line: LineProgram) -> bool:
        wanted = {i.name: i.role.held_dtype(line.compute) for i in inputs if i.is_tensor}
        pairs = [*wanted.items(), (self.out, line.result)]
        operands = [i for i in inputs if i.role.is_operand]
        if common is not line.compute or (operands and not any(i.is_tensor for i in operands)):
            return True
        return any(self._dtypes[name] != (dtype,) for name, dtype in pairs)


def _result(line: LineProgram, common: ScalarType) -> ScalarType:
    if line.result is line.compute:
        return common
    return S.Bool if line.result is S.Bool else real_dtype(common)


@lru_cache(maxsize=64)
def _promotions(operands: tuple[tuple[ScalarType, ...] | None, ...]) -> list[ScalarType]:
    """What tensors of these dtypes may promote to, at any rank. None is a Scalar of any kind."""
    states = {ResultType()}
    for dtypes in operands:
        if dtypes is None:
            states = {state.with_scalar(kind) for state in states for kind in SCALAR_DTYPES}
        else:
            states = {s.with_tensor(d, rank) for s in states for d in dtypes for rank in (0, 1)}
    return sorted({state.dtype for state in states})
