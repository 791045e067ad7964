"""Reads the options of `pointwise`."""

from __future__ import annotations

from edgekern._suggest import did_you_mean
from edgekern.declarations.nodes import Mapping
from edgekern.declarations.reader import Reader
from edgekern.model import FunctionSchema, ScalarType
from edgekern.model._library import PointwiseRule
from edgekern.model._pattern import KeyPattern

OPTION_KEYS = ("function", "operands", "promotion", "choices")
_PROMOTIONS = ("default", "int_to_float")


def option_keys(is_builtin: bool) -> tuple[str, ...]:
    return (*OPTION_KEYS, "halves", "rounds_scalars") if is_builtin else OPTION_KEYS


def read_rule(
    reader: Reader, options: Mapping | None, schema: FunctionSchema, pattern: KeyPattern
) -> PointwiseRule:
    operands = _inputs(schema, "Tensor")
    if options is None:
        return PointwiseRule(tuple(operands), dtypes=_common_dtypes(schema, pattern, operands))
    if listed := options.get("operands"):
        known = [*operands, *_inputs(schema, "Scalar")]
        items = reader.sequence(listed, "'operands'")
        operands = [name for item in items if (name := reader.choice(item, "operand", known))]
    return PointwiseRule(
        tuple(operands),
        reader.choice(options.get("promotion"), "promotion", _PROMOTIONS) == "int_to_float",
        _choices(reader, reader.mapping(options.get("choices"), "'choices'"), schema),
        reader.choice(options.get("halves"), "int argument", _inputs(schema, "int")),
        bool(reader.flag(options.get("rounds_scalars"), "'rounds_scalars'")),
        _common_dtypes(schema, pattern, operands),
    )


def _inputs(schema: FunctionSchema, type_: str) -> list[str]:
    return [a.name for a in schema.arguments if not a.is_out and str(a.type).rstrip("?") == type_]


def _choices(
    reader: Reader, choices: Mapping | None, schema: FunctionSchema
) -> tuple[tuple[str, tuple[str, ...]], ...]:
    found, texts = [], _inputs(schema, "str")
    for name, (key, node) in (choices.pairs if choices else {}).items():
        values = [reader.text(item, "a choice") for item in reader.sequence(node, f"'{name}'")]
        if name not in texts:
            message = f"{schema.name} has no str argument '{name}'"
            reader.error(key, message, did_you_mean(name, texts))
        found.append((name, tuple(dict.fromkeys(v for v in values if v is not None))))
    return tuple(found)


def _common_dtypes(
    schema: FunctionSchema, pattern: KeyPattern, operands: list[str]
) -> frozenset[ScalarType]:
    """Those of the operands and the output. Bool counts only as the output's, since many operators
    take it beside a number, but not beside itself."""

    def declared(names: list[str]) -> set[ScalarType]:
        return {v for g in pattern.dtypes if set(names) & set(g.arguments) for v in g.values}

    if not operands:
        return frozenset([ScalarType.Bool])
    written = [argument.name for argument in schema.arguments if argument.is_write]
    return frozenset(declared(operands) - {ScalarType.Bool} | declared(written))
