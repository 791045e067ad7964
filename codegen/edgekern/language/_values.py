"""What an expression in a kernel can stand for.

A run-time value is an IR Value. A compile-time value is a plain Python object. Tuples and block
pointers hold both kinds; the run-time values in one are its leaves.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from edgekern.ir.ops import Value
from edgekern.ir.types import Tile
from edgekern.language._types import dtype, from_ir

Number = bool | int | float


class constexpr:
    """As an annotation, marks a compile-time parameter or local. As a call, a global for kernels.

    Outside kernels, it acts as its value does.
    """

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, constexpr) else value

    def __repr__(self) -> str:
        return f"constexpr[{self.value!r}]"

    def __class_getitem__(cls, _: object) -> type[constexpr]:
        return cls


def _forward(name: str, function: Callable[..., Any], *, wraps: bool, swaps: bool = False) -> None:
    def method(*operands: Any) -> Any:
        values = [constexpr(operand).value for operand in operands]
        result = function(*(values[::-1] if swaps else values))
        return constexpr(result) if wraps else result

    setattr(constexpr, f"__{name}__", method)


def _forward_operators() -> None:
    arithmetic = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
    for name in (*arithmetic, "lshift", "rshift", "and", "or", "xor"):
        _forward(name, getattr(operator, f"__{name}__"), wraps=True)
        _forward(f"r{name}", getattr(operator, f"__{name}__"), wraps=True, swaps=True)
    for name in ("neg", "pos", "invert"):
        _forward(name, getattr(operator, name), wraps=True)
    for name in ("eq", "ne", "lt", "le", "gt", "ge", "index", "getitem"):
        _forward(name, getattr(operator, name), wraps=False)
    for function in (bool, int, float, hash, iter):
        _forward(function.__name__, function, wraps=False)


_forward_operators()


@dataclass(frozen=True)
class BlockPointer:
    """A window on a strided array. The sizes and offsets are int32, and the strides int64."""

    base: Value
    sizes: tuple[Value, ...]
    strides: tuple[Value, ...]
    offsets: tuple[Value, ...]
    block_shape: tuple[int, ...]


def like_tuple(template: tuple[Any, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """A named tuple if the template is one."""
    return type(template)(*items) if hasattr(template, "_fields") else tuple(items)


def map_leaves(value: Any, function: Callable[[Value], Value]) -> Any:
    if isinstance(value, Value):
        return function(value)
    if isinstance(value, tuple):
        return like_tuple(value, [map_leaves(item, function) for item in value])
    if isinstance(value, BlockPointer):
        parts = (value.base, value.sizes, value.strides, value.offsets, value.block_shape)
        return BlockPointer(*map_leaves(parts, function))
    return value


def leaves(value: Any) -> list[Value]:
    found: list[Value] = []

    def collect(leaf: Value) -> Value:
        found.append(leaf)
        return leaf

    map_leaves(value, collect)
    return found


def with_leaves(template: Any, replacements: Iterable[Value]) -> Any:
    remaining = iter(replacements)
    return map_leaves(template, lambda _: next(remaining))


@dataclass(frozen=True, eq=False)
class _Identity:
    """Holds its object, so that the id is not used again while the key lives."""

    held: object

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.held is other.held

    def __hash__(self) -> int:
        return id(self.held)


def structure(value: Any) -> Hashable:
    """Equal for values that differ only at run time. It tells 1, 1.0 and True apart."""
    if isinstance(value, Value):
        return value.type
    if isinstance(value, tuple):
        return (getattr(value, "_fields", None), *map(structure, value))
    if isinstance(value, BlockPointer):
        return (BlockPointer, value.base.type, value.block_shape)
    if value is None or isinstance(value, bool | int | float | str | dtype):
        return (type(value).__name__, value if isinstance(value, int) else repr(value))
    return _Identity(value)


def describe(value: Any) -> str:
    """For an error's message."""
    if isinstance(value, Value):
        return str(from_ir(value.type))
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, BlockPointer):
        return f"a block {from_ir(Tile(value.base.type.element, value.block_shape))}"
    if isinstance(value, dtype):
        return f"the dtype {value}"
    if isinstance(value, ModuleType) or (callable(value) and hasattr(value, "__name__")):
        return f"'{value.__name__}'"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    return repr(value)
