"""Reads `type_alias`, `dim_order_alias` and `arg_meta` into key patterns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from edgekern._suggest import did_you_mean
from edgekern.declarations.nodes import Mapping, Node, Scalar, Sequence, to_plain
from edgekern.declarations.reader import Reader
from edgekern.model import FunctionSchema, ScalarType
from edgekern.model._dim_order import DimOrder
from edgekern.model._pattern import KeyPattern
from edgekern.model._pattern_builder import (
    Allowed,
    PatternBuilder,
    parse_dim_orders,
    parse_dtype,
    parse_dtypes,
)
from edgekern.model._scalar_type import is_dtype_name

V = TypeVar("V")

ALIAS_KEYS = ("type_alias", "dim_order_alias")


def _is_list_of_dtypes(parts: list[Node]) -> bool:
    return len(parts) == 2 and all(isinstance(p, Scalar) and is_dtype_name(p.text) for p in parts)


class PatternReader:
    """Reads the patterns of one entry, which share its aliases."""

    def __init__(self, reader: Reader, entry: Mapping, schema: FunctionSchema | None) -> None:
        """With no schema, which has been reported, everything but argument names is checked."""
        self._reader = reader
        self._schema = schema
        self._type_aliases = self._aliases(entry, "type_alias", self._dtypes)
        self._order_aliases = self._aliases(entry, "dim_order_alias", self._orders)

    def read(self, node: Node | None) -> KeyPattern:
        """An absent or null `arg_meta` gives the default pattern."""
        arg_meta = self._reader.mapping(node, "'arg_meta'")
        if arg_meta is None:
            return KeyPattern()
        builder = PatternBuilder(self._type_aliases, self._order_aliases)
        for name in self._in_schema_order(arg_meta):
            self._constrain(builder, *arg_meta.pairs[name])
        return self._reader.attempt(arg_meta, builder.build) or KeyPattern()

    def _in_schema_order(self, arg_meta: Mapping) -> list[str]:
        if self._schema is None:
            return list(arg_meta.pairs)
        tensors = [argument.name for argument in self._schema.tensor_arguments]
        others = {argument.name: argument.type for argument in self._schema.arguments}
        unknown = [name for name in arg_meta.pairs if name not in tensors]
        for name in unknown:
            if name in others:
                message = f"'{name}' is a {others[name]}; only tensors have a dtype and an order"
            else:
                message = f"{self._schema.name} has no argument '{name}'"
            self._reader.error(arg_meta.pairs[name][0], message, did_you_mean(name, tensors))
        return [name for name in tensors if name in arg_meta.pairs] + unknown

    def _constrain(self, builder: PatternBuilder, key: Scalar, value: Node) -> None:
        parts: list[Node] = value.items if isinstance(value, Sequence) else [value]
        if isinstance(value, Mapping) or len(parts) not in (1, 2) or to_plain(value) == "":
            hint = "as in [T0, D0], [Float, channels_last] or [[Float, Half], [0, 1]]"
            self._reader.error(value, f"'{key.text}' needs a dtype and a dim order", hint)
            return
        if _is_list_of_dtypes(parts) and to_plain(parts[1]) not in self._order_aliases:
            first, second = map(to_plain, parts)
            hint = f"for a choice of dtypes, write [[{first}, {second}], any]"
            self._reader.error(parts[1], "a dim order is due here, not a dtype", hint)
            return
        axes = (builder.dtypes.constrain, builder.orders.constrain)
        for constrain, part in zip(axes, parts, strict=False):
            self._reader.attempt(part, partial(constrain, key.text, to_plain(part)))

    def _aliases(
        self, entry: Mapping, key: str, read: Callable[[Node, str], Allowed[V]]
    ) -> dict[str, Allowed[V]]:
        """A faulty alias allows anything, so that its users are not reported as well."""
        aliases = self._reader.mapping(entry.get(key), f"'{key}'")
        pairs = aliases.pairs if aliases else {}
        return {name: read(value, f"{key} '{name}'") for name, (_, value) in pairs.items()}

    def _dtypes(self, node: Node, about: str) -> Allowed[ScalarType]:
        errors = self._reader.report.error_count
        for item in node.items if isinstance(node, Sequence) else []:
            self._reader.attempt(item, partial(parse_dtype, to_plain(item)), about)
        if self._reader.report.error_count > errors:
            return None
        return self._reader.attempt(node, partial(parse_dtypes, to_plain(node)), about)

    def _orders(self, node: Node, about: str) -> Allowed[DimOrder]:
        return self._reader.attempt(node, partial(parse_dim_orders, to_plain(node)), about)
