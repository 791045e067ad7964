"""What a launcher's names can hold while it is compiled.

A value known at build time is the Python object itself. One known only at run time is an
ir.Expression or an ir.Tensor. Tuples and dictionaries may mix the two.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from edgekern.host.ir import Apply, Expression, Kind, Literal, Tensor, Variable

Value: TypeAlias = Any

INT64_RANGE = range(-(2**63), 2**63)
_LITERAL_KINDS = {bool: Kind.BOOL, int: Kind.INT, float: Kind.FLOAT, str: Kind.TEXT}


class Refusal(Exception):
    """Something that cannot be compiled. Whoever knows its place makes it a CompilationError."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class Symbolic:
    """The base of values that mean something only to this compiler."""


@dataclass(frozen=True)
class Unusable(Symbolic):
    """Is an error only if it is read."""

    reason: str


UNSET = Unusable("is not set on every path that leads here")


@dataclass(frozen=True, eq=False)
class Method(Symbolic):
    """A function of this compiler, which takes values."""

    call: Callable[..., Value]
    # Whether f(*sizes) means the same as f(sizes).
    takes_list: bool = False


def is_expression(value: Value) -> bool:
    return isinstance(value, Variable | Apply | Literal)


def is_static(value: Value) -> bool:
    """Whether Python itself can work on the value."""
    if isinstance(value, tuple | list):
        return all(map(is_static, value))
    if isinstance(value, dict):
        return all(map(is_static, value.values()))
    if isinstance(value, slice):
        return is_static((value.start, value.stop, value.step))
    return not is_expression(value) and not isinstance(value, Tensor | Symbolic)


def kind_of(value: Value) -> Kind | None:
    if isinstance(value, Variable | Apply | Literal):
        return value.kind
    return Kind.TENSOR if isinstance(value, Tensor) else _LITERAL_KINDS.get(type(value))


def is_sequence(value: Value) -> bool:
    return isinstance(value, tuple | list) or kind_of(value) is Kind.INTS


def describe(value: Value) -> str:
    if kind := kind_of(value):
        return kind.value
    if isinstance(value, Symbolic) or callable(value):
        return "a function"
    return "None" if value is None else f"a {type(value).__name__}"


def lift(value: Value) -> Expression:
    """A bool, a number or a string, as an expression."""
    if isinstance(value, Variable | Apply | Literal):
        return value
    kind = _LITERAL_KINDS.get(type(value))
    if kind is None:
        raise Refusal(f"expected a number, but this is {describe(value)}")
    if kind is Kind.INT and value not in INT64_RANGE:
        raise Refusal(f"{value} does not fit in 64 bits")
    return Literal(kind, value)
