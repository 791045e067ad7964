"""Reads which operator an entry declares: `op` or `func`, and the options of its signature."""

from __future__ import annotations

import re

from edgekern._suggest import nearest
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.nodes import Mapping, Node, Scalar
from edgekern.declarations.reader import Reader
from edgekern.errors import Location, SchemaError
from edgekern.model import FunctionSchema, NativeFunction, OperatorName
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.model._schema_parser import parse_schema

_CONST_REF = "use_const_ref_for_mutable_tensors"
FUNCTION_KEYS = ("op", "func", "variants", "tags", _CONST_REF)


def read_function(reader: Reader, entry: Mapping, aten: AtenTable) -> NativeFunction | None:
    variants = reader.choices(entry.get("variants"), "variant", ("function", "method"))
    tags = reader.choices(entry.get("tags"), "tag", aten.tags)
    const_ref = reader.flag(entry.get(_CONST_REF), f"'{_CONST_REF}'")

    op, func = entry.get("op"), entry.get("func")
    node = op or func
    if node is None or (op and func):
        hint = "'op' names an ATen operator; 'func' gives a schema"
        reader.error(func or entry, "an entry needs exactly one of 'op' and 'func'", hint)
        return None
    schema = _read_op(reader, node, aten) if op else _read_func(reader, node)
    if schema is None:
        return None
    if func and (theirs := _differing_aten_schema(schema, aten)):
        message = f"{schema.name} has other arguments in ATen, so exported calls may not fit"
        reader.warning(func, message, f"there it is {theirs}")
    return NativeFunction(
        schema,
        frozenset(variants or ["function"]),
        frozenset(tags),
        bool(const_ref),
        reader.location(node),
    )


def _differing_aten_schema(schema: FunctionSchema, aten: AtenTable) -> FunctionSchema | None:
    def types(found: FunctionSchema) -> list[str]:
        return [re.sub(r"Sym|\d", "", str(argument.type)).lower() for argument in found.arguments]

    if schema.name.namespace != DEFAULT_NAMESPACE or schema.name.unqualified not in aten.schemas:
        return None
    theirs = parse_schema(aten.schemas[schema.name.unqualified])
    return theirs if types(theirs) != types(schema) else None


def _read_op(reader: Reader, node: Node, aten: AtenTable) -> FunctionSchema | None:
    text = reader.text(node, "'op'")
    if text is None:
        return None
    name = OperatorName.parse(text.removesuffix(".default"))
    if name.namespace == DEFAULT_NAMESPACE and name.unqualified in aten.schemas:
        return reader.attempt(node, lambda: parse_schema(aten.schemas[name.unqualified]))
    if "(" in text:
        reader.error(node, "'op' takes only a name", "a schema goes under 'func'")
    else:
        reader.error(node, f"unknown operator '{text}'", _op_hint(name, aten))
    return None


def _op_hint(name: OperatorName, aten: AtenTable) -> str:
    custom = f"'op' knows the operators of {aten.origin}; give any other a schema with 'func'"
    if name.namespace != DEFAULT_NAMESPACE:
        return custom
    # As Python and exported graphs spell it: torch.ops.aten.add.out.
    name = OperatorName.parse(name.unqualified.removeprefix("torch.ops.").removeprefix("aten."))
    overloads = [known for known in aten.schemas if known.partition(".")[0] == name.name]
    match = nearest(name.unqualified, overloads or aten.schemas)
    hint = f"did you mean '{match}'?" if match else custom
    return f"{hint} The overloads are: {', '.join(overloads)}" if len(overloads) > 1 else hint


def _read_func(reader: Reader, node: Node) -> FunctionSchema | None:
    if reader.text(node, "'func'") is None or not isinstance(node, Scalar):
        return None
    try:
        return parse_schema(node.text)
    except SchemaError as error:
        reader.report.absorb(error, location_in(reader, node, error.offset))
        return None


def location_in(reader: Reader, node: Scalar, offset: int) -> Location:
    """Where a character of a scalar stands in the file, even if the scalar is folded or quoted.

    Folding changes only white space, so this walks over the other characters before the offset.
    """
    pending = [c for c in reversed(node.text[: offset + 1]) if not c.isspace()]
    for line in range(node.line, len(reader.source.lines)):
        start = node.column if line == node.line else 0
        for column, character in enumerate(reader.source.lines[line][start:], start):
            if pending and character == pending[-1]:
                pending.pop()
            if not pending:
                return reader.source.location(line, column + (offset >= len(node.text)))
    return reader.location(node)
