"""Tells whether anything that a compilation read has changed."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any

from edgekern.errors import CompilationError
from edgekern.frontend.function import ABSENT, ConstexprFunction, Decorated, KernelFunction
from edgekern.frontend.names import compile_time, is_named_tuple_class, resolve_path

_read = lru_cache(maxsize=1024)(KernelFunction)


class _Walk:
    def __init__(self, has_places: bool = True) -> None:
        self._has_places = has_places
        self.functions: dict[KernelFunction, int] = {}

    def words(self, value: Any) -> Iterator[str]:
        if function := _function_in(value):
            yield from self._function(function)
        elif isinstance(value, tuple):
            yield f"tuple {len(value)} {getattr(value, '_fields', '')}"
            for item in value:
                yield from self.words(item)
        elif is_named_tuple_class(value):
            yield f"{value._fields} {getattr(value, '_field_defaults', '')}"
        elif isinstance(value, ModuleType):
            yield str((self._has_places and vars(value).get("__file__")) or value.__name__)
        elif type(value) is int:
            yield hex(value)
        else:
            yield f"{type(value).__name__} {value!r}"

    def _function(self, function: KernelFunction) -> Iterator[str]:
        is_new = function not in self.functions
        yield f"function {self.functions.setdefault(function, len(self.functions))}"
        if not is_new:
            return
        yield f"{function.location if self._has_places else ''}\n{function.source.text}"
        for parameter in function.signature.parameters.values():
            yield from self.words(compile_time(parameter.default))
        for path in function.outer_paths:
            if (value := resolve_path(function, path)) is not ABSENT and _may_matter(value):
                yield ".".join(path)
                yield from self.words(value)


def _may_matter(value: Any) -> bool:
    """An array's text is slow to make, and no kernel can use one. A local may share its name."""
    return not hasattr(type(value), "__array__")


def _function_in(value: Any) -> KernelFunction | None:
    if isinstance(value, KernelFunction):
        return value
    if isinstance(value, Decorated):
        return value.function
    plain = value.fn if isinstance(value, ConstexprFunction) else value
    if isinstance(plain, FunctionType):
        with contextlib.suppress(CompilationError):
            function = _read(plain)
            function.source.tree  # noqa: B018
            return function
    return None


def fingerprint(value: Any) -> str:
    """Of a function or any other compile-time value."""
    return _digest(_Walk(), value)


def portable_fingerprint(value: Any) -> str:
    """It stays the same in another checkout, or when the function moves within its file."""
    return _digest(_Walk(has_places=False), value)[:16]


def _digest(walk: _Walk, value: Any) -> str:
    words = "\0".join(walk.words(compile_time(value)))
    return hashlib.sha256(words.encode(errors="backslashreplace")).hexdigest()


def reachable_functions(values: list[Any]) -> list[KernelFunction]:
    walk = _Walk()
    for _ in walk.words(tuple(values)):
        pass
    return list(walk.functions)
