"""Turns the run-time arguments of a launch into a program's parameters."""

from __future__ import annotations

import itertools

from edgekern.frontend import Constexpr
from edgekern.host import ir, numbers, sequences
from edgekern.host.builder import Builder, widen
from edgekern.host.dtypes import element_of
from edgekern.host.ir import Kind
from edgekern.host.values import INT64_RANGE, Refusal, Value, describe, is_static, kind_of, lift
from edgekern.ir.numbers import integer_range
from edgekern.ir.types import DType, Pointer, Tile

_DEFAULT_DTYPES = {
    Kind.BOOL: DType.BOOL,
    Kind.INT: DType.INT32,
    Kind.FLOAT: DType.FLOAT32,
    Kind.SCALAR: DType.FLOAT32,
}


def fitting(builder: Builder, value: Value, dtype: DType, what: str) -> ir.Expression:
    """A number that C++ can convert to `dtype`. One that is too large fails the call."""
    if dtype is DType.BOOL:
        return lift(sequences.truth(value))
    if dtype.is_float:
        return lift(widen(value, Kind.FLOAT))
    if kind_of(value) is Kind.SCALAR:
        builder.check(numbers.is_integral(value), f"{what} must be an integer")
        value = ir.Apply(Kind.INT, ir.Operation.SCALAR_TO_INT, (value,))
    value, limits = builder.bind(widen(value, Kind.INT)), integer_range(dtype)
    if limits != INT64_RANGE:
        fits = numbers.is_within(value, limits.start, min(limits.stop, INT64_RANGE.stop) - 1)
        builder.check(fits, f"{what} does not fit in {dtype.name.lower()}")
    return lift(value)


class Parameters:
    """Collects the parameters of one program, and what the launch passes for them."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.passed: list[ir.Tensor | ir.Expression] = []
        # As Triton does, the program is compiled for an integer that is known to be 1.
        self.ones: set[int] = set()

    def declare(self, name: str, value: Value, dtype: DType | None) -> Value:
        """Gives what the front end takes for the argument. `dtype` is from an annotation."""
        if isinstance(value, ir.Tensor):
            self.passed.append(value)
            return Tile(Pointer(element_of(value)))
        if isinstance(value, tuple):
            return tuple(self.declare(f"{name}[{i}]", item, None) for i, item in enumerate(value))
        kind = kind_of(value)
        if kind not in _DEFAULT_DTYPES:
            if is_static(value):
                return Constexpr(value)
            hint = "pass its items one by one" if kind is Kind.INTS else ""
            raise Refusal(f"a kernel cannot take {describe(value)} for '{name}'", hint)
        if type(value) is int and value not in integer_range(DType.INT32):
            dtype = dtype or DType.INT64
        dtype = dtype or _DEFAULT_DTYPES[kind]
        if type(value) is int and value == 1 and dtype.is_integer:
            self.ones.add(len(self.passed) + len(self.ones))
        else:
            self.passed.append(fitting(self._builder, value, dtype, f"'{name}'"))
        return Tile(dtype)

    def overlaps(self) -> frozenset[tuple[int, int]]:
        pairs = itertools.combinations(enumerate(self.passed), 2)
        same = ((i, j, a) for (i, a), (j, b) in pairs if a is b)
        return frozenset((i, j) for i, j, a in same if isinstance(a, ir.Tensor) and a.is_output)
