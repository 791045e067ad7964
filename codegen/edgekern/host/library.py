"""The built-in and library functions that a launcher may call on run-time values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

from edgekern.frontend.decorators import cdiv, next_power_of_2
from edgekern.host import numbers, sequences
from edgekern.host.builder import Builder, widen
from edgekern.host.ir import Kind, Operation
from edgekern.host.values import Value, kind_of


def _extreme(_: Builder, *values: Value, operation: Operation) -> Value:
    values = values if len(values) > 1 else sequences.items(*values)
    return reduce(lambda a, b: numbers.extreme(a, b, operation), values)


def _as_tuple(_: Builder, value: Value) -> Value:
    return value if kind_of(value) is Kind.INTS else sequences.items(value)


def _all(_: Builder, values: Value) -> Value:
    return reduce(numbers.both, map(sequences.truth, sequences.items(values)), True)


def _any(_: Builder, values: Value) -> Value:
    return reduce(numbers.either, map(sequences.truth, sequences.items(values)), False)


def _sum(builder: Builder, values: Value) -> Value:
    return reduce(partial(numbers.ring, builder, operation=Operation.ADD), sequences.items(values))


def _zip(_: Builder, *values: Value, strict: bool = False) -> Value:
    return tuple(zip(*map(sequences.items, values), strict=strict))


_FUNCTIONS: list[tuple[object, Callable[..., Value]]] = [
    (min, partial(_extreme, operation=Operation.MIN)),
    (max, partial(_extreme, operation=Operation.MAX)),
    (abs, numbers.absolute),
    (len, lambda _, value: sequences.length(value)),
    (int, numbers.to_int),
    (float, lambda _, value: widen(value, Kind.FLOAT)),
    (bool, lambda _, value: sequences.truth(value)),
    (tuple, _as_tuple),
    (list, _as_tuple),
    (dict, lambda _, **entries: entries),
    (all, _all),
    (any, _any),
    (sum, _sum),
    (zip, _zip),
    (enumerate, lambda _, values: tuple(enumerate(sequences.items(values)))),
    (math.sqrt, numbers.sqrt),
    (math.prod, sequences.product),
    (cdiv, numbers.cdiv),
    (next_power_of_2, numbers.next_power_of_2),
]


def lowering_of(function: object) -> Callable[..., Value] | None:
    """Takes the builder, and then the function's own arguments."""
    return next((lowering for known, lowering in _FUNCTIONS if known is function), None)
