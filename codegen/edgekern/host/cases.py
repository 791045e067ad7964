"""Compiles a Python kernel once for each combination of dtypes and of present arguments."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType, ModuleType

from edgekern._suggest import did_you_mean
from edgekern.errors import CompilationError, Diagnostic
from edgekern.frontend.loader import dependencies, load_module
from edgekern.host import ir, numbers
from edgekern.host.builder import Builder, apply
from edgekern.host.functions import Closure
from edgekern.host.ir import Kind, Operation
from edgekern.host.launcher import Configure, Launcher
from edgekern.host.programs import ProgramCache
from edgekern.host.values import Refusal, Unusable, Value
from edgekern.model import Argument, FunctionSchema, ListType, OptionalType, ScalarType
from edgekern.model._dim_order import CONTIGUOUS, covers
from edgekern.model._library import Kernel
from edgekern.model._pattern import KeyPattern

MAX_CASES = 256

_KINDS = {
    "Tensor": Kind.TENSOR,
    "Scalar": Kind.SCALAR,
    "float": Kind.FLOAT,
    "str": Kind.TEXT,
    **dict.fromkeys(["bool", "SymBool"], Kind.BOOL),
    **dict.fromkeys(["int", "SymInt"], Kind.INT),
    **dict.fromkeys(["int[]", "SymInt[]"], Kind.INT_ARRAY),
}

_Key = tuple[dict[str, ScalarType], frozenset[str]]


@contextmanager
def reported_at(kernel: Kernel) -> Iterator[None]:
    """Turns a refusal into an error at the kernel's place in the YAML."""
    try:
        yield
    except Refusal as refusal:
        raise CompilationError(Diagnostic(refusal.message, kernel.location, refusal.hint)) from None


@contextmanager
def compiling(kernel: Kernel, case: str) -> Iterator[None]:
    """Adds a note to an error in the kernel's Python."""
    try:
        yield
    except CompilationError as error:
        text = f"while compiling {kernel.name} for {case}"
        note = Diagnostic(text, kernel.location, severity="note")
        raise type(error)([*error.diagnostics, note]) from None


class Compiler:
    """Runs each Python file once, and compiles each specialisation of a kernel once."""

    def __init__(self) -> None:
        self._modules: dict[Path, ModuleType] = {}
        self._programs = ProgramCache()

    def dependencies(self) -> list[Path]:
        return sorted({path for module in self._modules.values() for path in dependencies(module)})

    def cases(
        self, schema: FunctionSchema, kernel: Kernel, configure: Configure | None = None
    ) -> list[ir.Case]:
        with reported_at(kernel):
            function = self.function(kernel)
            if not isinstance(function, FunctionType):
                hint = "name the plain function that calls kernel[grid](...)"
                raise Refusal(f"'{kernel.function}' is not a launcher", hint)
            launcher = Closure.of(function)
            keys = _keys(schema, kernel)
            return [self._case(schema, kernel, launcher, key, configure) for key in keys]

    def function(self, kernel: Kernel) -> object:
        """What the kernel's name stands for in its file."""
        assert kernel.python
        path = Path(kernel.python.path).resolve()
        if path not in self._modules:
            self._modules[path] = load_module(kernel.python.path)
        names = vars(self._modules[path])
        if kernel.function not in names:
            message = f"{kernel.python.file_name} has no '{kernel.function}'"
            raise Refusal(message, did_you_mean(kernel.function, names))
        return names[kernel.function]

    def _case(
        self,
        schema: FunctionSchema,
        kernel: Kernel,
        function: Closure,
        key: _Key,
        configure: Configure | None,
    ) -> ir.Case:
        dtypes, absent = key
        builder = Builder()
        parameters = {
            a.name: ir.Variable(kind, a.name)
            for a in schema.arguments
            if a.name not in absent and (kind := argument_kind(a))
        }
        case = ir.Case(dtypes, absent, parameters, [])

        def compile_() -> None:
            values = {a.name: _value(builder, a, case, kernel.pattern) for a in schema.arguments}
            args, kwargs = _in_order(function, schema, [*values.values()])
            Launcher(builder, self._programs, kernel.device, configure).inline(
                function, args, kwargs
            )

        with compiling(kernel, case.description):
            case.steps.extend(builder.arm(compile_).steps)
        return case


def argument_kind(argument: Argument) -> Kind | None:
    type_ = argument.type.elem if isinstance(argument.type, OptionalType) else argument.type
    return _KINDS.get(f"{type_.elem}[]" if isinstance(type_, ListType) else str(type_))


def _keys(schema: FunctionSchema, kernel: Kernel) -> list[_Key]:
    distinct: dict[object, _Key] = {}
    for dtypes, absent in _combinations(schema, kernel.pattern):
        distinct.setdefault((*dtypes.items(), absent), (dtypes, absent))
        if len(distinct) > MAX_CASES:
            what = "combinations of dtypes and of present and absent arguments"
            raise Refusal(f"the kernel is over the limit of {MAX_CASES} {what}")
    return list(distinct.values())


def _combinations(schema: FunctionSchema, pattern: KeyPattern) -> Iterator[_Key]:
    optional = [a.name for a in schema.arguments if isinstance(a.type, OptionalType)]
    tensors = [a.name for a in schema.arguments if argument_kind(a) is Kind.TENSOR]
    for dtypes, _ in KeyPattern(pattern.dtypes).combinations():
        for flags in itertools.product([False, True], repeat=len(optional)):
            absent = frozenset(itertools.compress(optional, flags))
            yield {n: dtypes[n] for n in tensors if n in dtypes and n not in absent}, absent


def _value(builder: Builder, argument: Argument, case: ir.Case, pattern: KeyPattern) -> Value:
    name = argument.name
    if name in case.absent:
        return None
    variable = case.parameters.get(name)
    if variable is None:
        return Unusable(f"is a {argument.type}, which a Python kernel cannot use")
    if variable.kind is Kind.INT_ARRAY:
        count = apply(Kind.INT, Operation.COUNT, variable)
        fits = numbers.compare(Operation.AT_MOST, count, ir.MAX_INTS)
        builder.check(fits, f"'{name}' is over the limit of {ir.MAX_INTS} integers")
        return builder.bind(apply(Kind.INTS, Operation.COPY, variable), name)
    if variable.kind is not Kind.TENSOR:
        return variable
    orders = [
        order for group in pattern.orders if name in group.arguments for order in group.values
    ]
    is_contiguous = bool(orders) and all(covers(CONTIGUOUS, order) for order in orders)
    return ir.Tensor(
        variable, case.dtypes.get(name), argument.is_write, is_contiguous, pattern.device
    )


def _in_order(
    launcher: Closure, schema: FunctionSchema, values: list[Value]
) -> tuple[tuple[Value, ...], dict[str, Value]]:
    """Gives the launcher's parameters the values in order, even those that are keyword-only."""
    parameters = list(launcher.signature.parameters.values())
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    needed = [p for p in named[len(values) :] if p.default is inspect.Parameter.empty]
    if needed or len(named) < len(values) or named[: len(values)] != parameters[: len(values)]:
        expected = ", ".join(argument.name for argument in schema.arguments)
        raise Refusal(f"{launcher.name} must take the schema's arguments: ({expected})")
    pairs = list(zip(named, values, strict=False))
    args = tuple(value for p, value in pairs if p.kind is not p.KEYWORD_ONLY)
    return args, {p.name: value for p, value in pairs if p.kind is p.KEYWORD_ONLY}
