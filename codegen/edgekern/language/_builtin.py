"""How a function of the language is declared, and how it checks compile-time arguments."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NoReturn

from edgekern.ir.builder import Builder
from edgekern.ir.ops import Function
from edgekern.ir.types import DType, Pointer
from edgekern.language._faults import fault, unsupported
from edgekern.language._types import dtype, to_ir
from edgekern.language._values import describe, leaves

MAX_ELEMENTS = 1 << 20


class Context(Builder):
    """What the front end hands to each function of the language, as its first argument."""

    functions: dict[str, Function]

    def call(self, function: Any, arguments: Sequence[Any]) -> Any:
        raise NotImplementedError


class Builtin:
    """A function that only a kernel can call. It runs at compile time and appends operations."""

    def __init__(self, lower: Callable[..., Any], name: str = "") -> None:
        self.lower = lower
        self.__name__ = name or lower.__name__.rstrip("_")
        self.__doc__ = lower.__doc__

    @cached_property
    def __signature__(self) -> inspect.Signature:
        _, *parameters = inspect.signature(self.lower).parameters.values()
        return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise fault(f"tl.{self.__name__} can only be called in a kernel")

    def __repr__(self) -> str:
        return f"tl.{self.__name__}"


def refused(name: str, hint: str = "") -> Builtin:
    """Stands for one of Triton's functions, so that only a kernel that calls it is refused."""

    def lower(b: Context, *args: Any, **kwargs: Any) -> NoReturn:
        raise unsupported(name, hint)

    return Builtin(lower, name.rpartition(".")[2])


def as_constant(value: Any, what: str) -> Any:
    if leaves(value):
        raise fault(
            f"{what} must be known at compile time, but is a run-time {describe(value)}",
            "annotate the variable with tl.constexpr; plain assignment gives a run-time value",
        )
    return value


def as_flag(value: Any, what: str) -> bool:
    return bool(as_constant(value, what))


def as_int(value: Any, what: str) -> int:
    if not isinstance(as_constant(value, what), int):
        raise fault(f"{what} must be an integer, not {describe(value)}")
    return int(value)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def as_ints(values: Any, what: str) -> tuple[int, ...]:
    """Takes `1, 2` as well as `(1, 2)` from a function with `*values`."""
    values = as_tuple(values)
    items = as_tuple(values[0]) if len(values) == 1 else values
    return tuple(as_int(item, what) for item in items)


def as_shape(sizes: Any) -> tuple[int, ...]:
    shape = as_ints(sizes, "a tile's size")
    for size in shape:
        if size <= 0 or size & (size - 1):
            raise fault(
                f"a tile's size must be a power of two, not {describe(size)}",
                "round it up with next_power_of_2, and mask the rest",
            )
    if math.prod(shape) > MAX_ELEMENTS:
        raise fault(f"a tile of shape {describe(shape)} has more than {MAX_ELEMENTS} elements")
    return shape


def as_axis(value: Any, rank: int) -> int:
    axis = as_int(value, "the axis")
    if not -rank <= axis < rank:
        raise fault(f"a tile of rank {rank} has no axis {describe(axis)}")
    return axis % rank


def as_element(value: Any) -> DType | Pointer:
    if not isinstance(value, dtype):
        raise fault(f"expected a dtype such as tl.float32, not {describe(value)}")
    return to_ir(value)


def as_choice(value: Any, what: str, choices: Sequence[str]) -> str:
    """Gives "" for an option that is left out."""
    if value is None or (isinstance(value, str) and value in ("", *choices)):
        return value or ""
    raise fault(f"{what} must be one of {', '.join(map(repr, choices))}, not {describe(value)}")
