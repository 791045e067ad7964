"""Builds a KeyPattern from the values that `arg_meta` and its aliases hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeAlias, TypeVar

from edgekern._suggest import did_you_mean
from edgekern.errors import DeclarationError, Diagnostic
from edgekern.model._dim_order import (
    ANY_SPELLINGS,
    ORDER_NAMES,
    DimOrder,
    is_dimension,
    is_order_name,
    parse_dim_order,
)
from edgekern.model._pattern import MAX_KEYS, KeyPattern, Shared
from edgekern.model._scalar_type import ScalarType, is_dtype_name

V = TypeVar("V")

# What an alias or an inline value allows. None allows anything.
Allowed: TypeAlias = tuple[V, ...] | None


def _as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def _allowed(values: Sequence[V | None]) -> Allowed[V]:
    distinct = tuple(dict.fromkeys(value for value in values if value is not None))
    return None if None in values else distinct


def parse_dtype(value: object) -> ScalarType | None:
    """Reads one dtype. `any` gives None."""
    if isinstance(value, ScalarType):
        return value
    if not isinstance(value, str):
        raise DeclarationError("a dtype is a name such as Float")
    return None if value.lower() in ANY_SPELLINGS else ScalarType.parse(value)


def parse_dtypes(value: object) -> Allowed[ScalarType]:
    """Reads one dtype, or a list of them."""
    if not _as_list(value):
        raise DeclarationError("the list of dtypes is empty, so no call could match")
    return _allowed([parse_dtype(item) for item in _as_list(value)])


def parse_dim_orders(value: object) -> Allowed[DimOrder]:
    """Reads one order, or a list of them. `[]` is the one order of rank 0."""
    items = _as_list(value)
    is_one_order = all(map(is_dimension, items))
    return _allowed([parse_dim_order(item) for item in ([items] if is_one_order else items)])


class Axis(Generic[V]):
    """Collects the dtype or the dim-order constraints of one `arg_meta`."""

    def __init__(
        self,
        aliases: Mapping[str, Allowed[V]],
        parse: Callable[[object], Allowed[V]],
        is_inline_name: Callable[[str], bool],
        noun: str,
        inline_names: Sequence[str],
    ) -> None:
        self._aliases = aliases
        self._parse = parse
        self._is_inline_name = is_inline_name
        self._noun = noun
        self._inline_names = inline_names
        # By alias; an inline value is its own group, numbered instead.
        self._groups: dict[str | int, Shared[V]] = {}

    def constrain(self, argument: str, value: object) -> None:
        """`value` is an alias, or what an alias could hold."""
        key: str | int
        if isinstance(value, str) and value in self._aliases:
            key, allowed = value, self._aliases[value]
        elif isinstance(value, str) and not self._is_inline_name(value):
            hint = did_you_mean(value, [*self._aliases, *self._inline_names])
            aliases = f"this entry's aliases are: {', '.join(self._aliases) or 'none'}"
            message = f"'{value}' is neither a {self._noun} nor an alias of this entry"
            raise DeclarationError(Diagnostic(message, hint=hint or aliases))
        else:
            key, allowed = len(self._groups), self._parse(value)
        if allowed is not None:
            earlier = self._groups[key].arguments if key in self._groups else ()
            self._groups[key] = Shared((*earlier, argument), allowed)

    def groups(self) -> tuple[Shared[V], ...]:
        return tuple(self._groups.values())


class PatternBuilder:
    def __init__(
        self,
        type_aliases: Mapping[str, Allowed[ScalarType]],
        order_aliases: Mapping[str, Allowed[DimOrder]],
    ) -> None:
        self.dtypes = Axis(type_aliases, parse_dtypes, _is_dtype_or_any, "dtype", _DTYPE_NAMES)
        self.orders = Axis(order_aliases, parse_dim_orders, is_order_name, "dim order", ORDER_NAMES)

    def build(self) -> KeyPattern:
        pattern = KeyPattern(self.dtypes.groups(), self.orders.groups())
        check_key_count(pattern.key_count)
        return pattern


_DTYPE_NAMES = tuple(ScalarType.__members__)


def _is_dtype_or_any(text: str) -> bool:
    return text.lower() in ANY_SPELLINGS or is_dtype_name(text)


def check_key_count(count: int) -> None:
    if count > MAX_KEYS:
        message = f"{count:,} kernel keys are over the limit of {MAX_KEYS:,} for one operator"
        hint = "let arguments share an alias, or leave out those that need no constraint"
        raise DeclarationError(Diagnostic(message, hint=hint))
