"""The set of calls that one `arg_meta` accepts, kept as a product instead of a list of keys."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from edgekern.model._device import Device
from edgekern.model._dim_order import DimOrder, covers
from edgekern.model._scalar_type import ScalarType

MAX_KEYS = 65_536

V = TypeVar("V")


@dataclass(frozen=True)
class Shared(Generic[V]):
    """Arguments that must all have the same one of `values`: the users of one alias."""

    arguments: tuple[str, ...]
    values: tuple[V, ...]


@dataclass(frozen=True, slots=True)
class KeyPattern:
    """Constraints on dtypes and on dim orders. An argument that is not named is free."""

    dtypes: tuple[Shared[ScalarType], ...] = ()
    orders: tuple[Shared[DimOrder], ...] = ()
    # Of every tensor, named or not.
    device: Device = Device.CPU

    @property
    def is_default(self) -> bool:
        return not self.dtypes and not self.orders

    @property
    def key_count(self) -> int:
        return _count(self.dtypes) * _count(self.orders)

    def combinations(self) -> Iterator[tuple[dict[str, ScalarType], dict[str, DimOrder]]]:
        """Each way to give the constrained arguments a dtype and an order: one for each key."""
        return itertools.product(_assignments(self.dtypes), _assignments(self.orders))

    def is_within(self, other: KeyPattern) -> bool:
        """Whether `other` accepts every call that this accepts, going by declared orders."""
        return (
            self.device is other.device
            and _is_within(self.dtypes, other.dtypes, operator.eq)
            and _is_within(self.orders, other.orders, covers)
        )

    def is_more_specific_than(self, other: KeyPattern) -> bool:
        return self.is_within(other) and not other.is_within(self)

    def overlaps(self, other: KeyPattern) -> bool:
        """Whether both accept some call, going by declared orders."""
        return (
            self.device is other.device
            and _overlap(self.dtypes, other.dtypes, operator.eq)
            and _overlap(self.orders, other.orders, lambda a, b: covers(a, b) or covers(b, a))
        )


def _count(groups: Sequence[Shared[V]]) -> int:
    return math.prod(len(group.values) for group in groups)


def _assignments(groups: Sequence[Shared[V]]) -> Iterator[dict[str, V]]:
    for values in itertools.product(*(group.values for group in groups)):
        yield {
            name: value
            for group, value in zip(groups, values, strict=True)
            for name in group.arguments
        }


def _admits(groups: Sequence[Shared[V]], given: dict[str, V], fits: Callable[[V, V], bool]) -> bool:
    """Whether each group has a value that fits all those of its arguments that are given."""
    return all(
        any(
            all(fits(value, given[name]) for name in group.arguments if name in given)
            for value in group.values
        )
        for group in groups
    )


def _is_within(
    narrow: Sequence[Shared[V]], wide: Sequence[Shared[V]], covers: Callable[[V, V], bool]
) -> bool:
    constrained = {name for group in narrow for name in group.arguments}
    for group in wide:
        if not constrained.issuperset(group.arguments):
            return False
        # The groups of `wide` are independent, so each needs only the choices that touch it.
        touching = [other for other in narrow if set(other.arguments) & set(group.arguments)]
        if not all(_admits([group], given, covers) for given in _assignments(touching)):
            return False
    return True


def _overlap(
    first: Sequence[Shared[V]], second: Sequence[Shared[V]], meet: Callable[[V, V], bool]
) -> bool:
    smaller, larger = sorted((first, second), key=_count)
    return any(_admits(larger, given, meet) for given in _assignments(smaller))
