"""Notices when a global that a kernel uses is rebound, as happens in a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

from edgekern.frontend.function import Decorated, KernelFunction
from edgekern.language import constexpr


class Watch:
    """Compares identities, since a fingerprint would cost more than the rest of a launch."""

    def __init__(self, functions: Iterable[KernelFunction]) -> None:
        self._bindings: list[tuple[dict[str, Any], str, object]] = []
        pending, seen = list(functions), set()
        while pending:
            if (function := pending.pop()) not in seen:
                seen.add(function)
                found = list(_bindings(function))
                self._bindings += found
                pending += functions_in(value for _, _, value in found)

    def changed(self) -> bool:
        for scope, name, value in self._bindings:  # noqa: SIM110 (a generator is slower)
            if scope.get(name) is not value:
                return True
        return False


def functions_in(values: Iterable[object]) -> Iterator[KernelFunction]:
    for value in values:
        if isinstance(value, Decorated):
            yield value.function
        elif isinstance(value, constexpr):
            yield from functions_in([value.value])
        elif isinstance(value, tuple):
            yield from functions_in(value)


def _bindings(function: KernelFunction) -> Iterator[tuple[dict[str, Any], str, object]]:
    """Bytecode lists globals and attributes together, so each name is tried in each module."""
    names = set(_names(function.python_function.__code__))
    own = function.python_function.__globals__
    modules = [own[name] for name in names if isinstance(own.get(name), ModuleType)]
    foreign = [vars(m) for m in modules if not m.__name__.startswith("edgekern.")]
    for scope in (own, *foreign):
        for name in names & scope.keys():
            if not isinstance(scope[name], ModuleType):
                yield scope, name, scope[name]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
