"""Compiles a kernel, and a specialisation of each function for each way that it is called."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from edgekern.errors import CompilationError, Diagnostic
from edgekern.frontend.attributes import Method
from edgekern.frontend.fingerprint import fingerprint
from edgekern.frontend.function import Decorated, KernelFunction
from edgekern.frontend.names import compile_time, is_named_tuple_class
from edgekern.frontend.scope import named
from edgekern.frontend.statements import Statements
from edgekern.frontend.visitor import Session, run_python
from edgekern.ir import ops
from edgekern.ir.ops import Block, Function, Module, Value
from edgekern.ir.types import DType, Tile
from edgekern.ir.verify import verify
from edgekern.language import constexpr
from edgekern.language._builtin import Builtin
from edgekern.language._convert import convert
from edgekern.language._directives import Range
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import (
    describe,
    leaves,
    like_tuple,
    map_leaves,
    structure,
    with_leaves,
)

_DEEPEST_CALL = 32


@dataclass(frozen=True, eq=False)
class Constexpr:
    """A compile-time argument. Those for 1, 1.0 and True are all unequal."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constexpr) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> Hashable:
        return structure(compile_time(self.value))

    def fingerprint(self) -> str:
        return fingerprint(self.value)


# The Tiles in a tuple become params in their order.
Argument = Tile | Constexpr | tuple["Argument", ...]


def compile_kernel(function: KernelFunction, arguments: Mapping[str, Argument]) -> Module:
    """Each scalar Tile becomes a param of the kernel, in the order of the signature."""
    try:
        module = _Compiler().kernel(function, arguments)
        verify(module)
    except CompilationError as error:
        # The compiler's own frames would bury the message.
        raise error.with_traceback(None) from None
    except RecursionError:
        message = f"'{function.name}' nests calls, branches or expressions too deeply"
        raise CompilationError(Diagnostic(message, function.location)) from None
    return module


def _as_value(argument: Argument) -> Any:
    if isinstance(argument, tuple):
        return like_tuple(argument, map(_as_value, argument))
    return Value(argument) if isinstance(argument, Tile) else compile_time(argument.value)


def _bind(
    name: str, signature: inspect.Signature, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> inspect.BoundArguments:
    try:
        return signature.bind(*arguments, **keywords)
    except TypeError as error:
        hint = f"it takes ({', '.join(signature.parameters)})"
        raise fault(f"cannot call {name}: {error}", hint) from None


class _Compiler(Session):
    def __init__(self) -> None:
        super().__init__()
        # With what it returns, in terms of its own values. None while it is being compiled.
        self._specialisations: dict[Hashable, tuple[Function, Any] | None] = {}
        self._uses_of_name: Counter[str] = Counter()

    def kernel(self, function: KernelFunction, arguments: Mapping[str, Argument]) -> Module:
        kernel = Function(self._unique(function.name), Block(), function.location)
        with self.at(function.location):
            values = self._kernel_arguments(function, arguments)
            kernel.body.params = leaves(tuple(values.values()))
            with self.inside(kernel.body):
                for name, dtype in function.declared_dtypes.items():
                    value = values[name]
                    if isinstance(value, Value) and isinstance(value.type.element, DType):
                        values[name] = convert(self, named(name, value).value, dtype)
            result = self._body(function, values, kernel.body)
            if result is not None:
                message = f"'{function.name}' returns {describe(result)}, so it cannot be launched"
                raise fault(message, "write results with tl.store")
        return Module(kernel, self.functions)

    def _kernel_arguments(
        self, function: KernelFunction, arguments: Mapping[str, Argument]
    ) -> dict[str, Any]:
        parameters = function.signature.parameters
        for name in arguments:
            if name not in parameters:
                raise fault(f"'{function.name}' has no parameter '{name}'")
        values = {}
        for name, parameter in parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                raise unsupported(f"the parameter '{parameter}' of a kernel that is launched")
            if name not in arguments and parameter.default is parameter.empty:
                raise fault(f"'{function.name}' is given no '{name}'")
            values[name] = _as_value(arguments.get(name, Constexpr(parameter.default)))
        return values

    def _body(self, function: KernelFunction, values: Mapping[str, Any], block: Block) -> Any:
        scope = {name: named(name, value) for name, value in values.items()}
        visitor = Statements(self, function, scope)
        return visitor.region(function.source.tree.body, block, is_body=True).result

    def _unique(self, name: str) -> str:
        """No name in Python has a dot."""
        self._uses_of_name[name] += 1
        return name if self._uses_of_name[name] == 1 else f"{name}.{self._uses_of_name[name]}"

    def invoke(self, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if isinstance(callee, Method):
            callee, arguments = callee.function, (callee.receiver, *arguments)
        if isinstance(callee, Builtin):
            bound = _bind(repr(callee), callee.__signature__, arguments, keywords)
            return callee.lower(self, *bound.args, **bound.kwargs)
        if isinstance(callee, Decorated):
            return self._call_function(callee.function, arguments, keywords)
        if not callable(callee):
            raise fault(f"{describe(callee)} is not a function")
        if callee in (list, tuple):
            arguments = [each.unrolled() if isinstance(each, Range) else each for each in arguments]
        only_holds = callee in (list, tuple, constexpr) or is_named_tuple_class(callee)
        is_tuple_method = getattr(callee, "__name__", "") == "_replace"
        if leaves((*arguments, *keywords.values())) and not (only_holds or is_tuple_method):
            hint = "cast with .to()" if callee in (int, float, bool) else ""
            raise fault(f"{describe(callee)} takes only compile-time values", hint)
        return run_python(callee, *arguments, **keywords)

    def _call_function(
        self, function: KernelFunction, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Any:
        for parameter in function.signature.parameters.values():
            if parameter.kind is parameter.VAR_KEYWORD:
                raise unsupported(f"the parameter '{parameter}' of '{function.name}'")
        bound = _bind(f"'{function.name}'", function.signature, arguments, keywords)
        bound.apply_defaults()
        values = {name: compile_time(value) for name, value in bound.arguments.items()}
        callee, result = self._specialise(function, values)
        operands = leaves(tuple(values.values()))
        body = callee.body
        call = ops.Call(callee=callee.name, operands=operands)
        results = self.add(call, [value.type for value in body.yields])
        # An argument that comes back unchanged stays the caller's own value.
        known = dict(zip((*body.yields, *body.params), (*results, *operands), strict=True))
        return with_leaves(result, [known[leaf] for leaf in leaves(result)])

    def _specialise(self, function: KernelFunction, values: dict[str, Any]) -> tuple[Function, Any]:
        key = (function, structure(tuple(values.values())))
        if key in self._specialisations:
            if done := self._specialisations[key]:
                return done
            hint = "a function can call itself only with other compile-time arguments"
            raise unsupported(f"recursion of '{function.name}' at run time", hint)
        if len(self.calls) == _DEEPEST_CALL:
            raise fault(f"calls nest more than {_DEEPEST_CALL} deep")
        self._specialisations[key] = None
        own = {name: map_leaves(v, lambda leaf: Value(leaf.type)) for name, v in values.items()}
        body = Block(params=leaves(tuple(own.values())))
        self.calls.append((function.name, self.location))
        result = self._body(function, own, body)
        self.calls.pop()
        body.yields = [leaf for leaf in dict.fromkeys(leaves(result)) if leaf not in body.params]
        callee = Function(self._unique(function.name), body, function.location)
        self.functions[callee.name] = callee
        self._specialisations[key] = (callee, result)
        return callee, result
