"""Reads `outputs`: the shape, dtype and dim order of each tensor that an operator makes."""

from __future__ import annotations

from functools import partial

from edgekern._suggest import did_you_mean
from edgekern.declarations.expressions import (
    ExpressionError,
    argument_types,
    fits,
    parse_expression,
)
from edgekern.declarations.functions import location_in
from edgekern.declarations.nodes import Mapping, Node, Scalar, Sequence, to_plain
from edgekern.declarations.reader import Reader
from edgekern.model import Argument, FunctionSchema, ScalarType
from edgekern.model._dim_order import ORDER_NAMES, DimOrder, parse_dim_order
from edgekern.model._outputs import Expression, Output, output_arguments
from edgekern.model._scalar_type import is_dtype_name

OUTPUT_KEYS = ("like", "shape", "dtype", "dim_order")


def read_outputs(reader: Reader, entry: Mapping, schema: FunctionSchema) -> tuple[Output, ...]:
    mapping = reader.mapping(entry.get("outputs"), "'outputs'")
    if mapping is None:
        return ()
    arguments = {argument.name: argument for argument in output_arguments(schema)}
    output_reader = _OutputReader(reader, argument_types(schema))
    outputs = []
    for name, (key, node) in mapping.pairs.items():
        if name in arguments:
            outputs.append(output_reader.read(arguments[name], node))
        else:
            hint = did_you_mean(name, arguments)
            if name in OUTPUT_KEYS and arguments:
                hint = f"put '{name}' under an output's name, such as '{next(iter(arguments))}'"
            reader.error(key, f"{schema.name} has no output '{name}'", hint)
    return tuple(outputs)


class _OutputReader:
    def __init__(self, reader: Reader, names: dict[str, str]) -> None:
        self._reader = reader
        self._names = names

    def read(self, argument: Argument, node: Node) -> Output:
        like_type = "Tensor[]" if argument.is_list else "Tensor"
        if isinstance(node, Scalar):
            return Output(argument.name, self._expression(node, "an output", like_type))
        fields = self._reader.mapping(node, f"the output '{argument.name}'", OUTPUT_KEYS)
        if fields is None:
            return Output(argument.name)
        shape = fields.get("shape")
        # With its own shapes, a whole list can take the rest from one tensor.
        like_types = dict.fromkeys([like_type, "Tensor" if shape else like_type])
        return Output(
            argument.name,
            self._expression(fields.get("like"), "'like'", *like_types),
            self._shape(shape, "int[]" if argument.is_list else "int") if shape else None,
            self._dtype(fields.get("dtype")),
            self._dim_order(fields.get("dim_order")),
        )

    def _shape(self, node: Node, element: str) -> tuple[Expression, ...]:
        items = node.items if isinstance(node, Sequence) else [node]
        pieces = [self._expression(item, "'shape'", element, f"{element}[]") for item in items]
        return tuple(piece for piece in pieces if piece)

    def _dtype(self, node: Node | None) -> Expression | ScalarType | None:
        if isinstance(node, Scalar) and node.text not in self._names and is_dtype_name(node.text):
            return ScalarType.parse(node.text)
        return self._expression(node, "'dtype'", "ScalarType", "Tensor")

    def _dim_order(self, node: Node | None) -> Expression | DimOrder | None:
        if isinstance(node, Scalar) and node.text.isidentifier() and node.text not in self._names:
            tensors = [name for name, type_ in self._names.items() if type_ == "Tensor"]
            name = self._reader.choice(node, "dim order", [*ORDER_NAMES, *tensors])
            return parse_dim_order(name) if name else None
        if isinstance(node, Sequence):
            return self._reader.attempt(node, partial(parse_dim_order, to_plain(node)))
        return self._expression(node, "'dim_order'", "Tensor")

    def _expression(self, node: Node | None, what: str, *wanted: str) -> Expression | None:
        text = self._reader.text(node, what)
        if text is None or not isinstance(node, Scalar):
            return None
        try:
            tree, found = parse_expression(text, self._names)
        except ExpressionError as error:
            offset = error.offset + len(node.text) - len(node.text.lstrip())
            self._reader.report.absorb(error, location_in(self._reader, node, offset))
            return None
        type_ = next((type_ for type_ in reversed(wanted) if fits(found, type_)), None)
        if type_ is None:
            message = f"{what} must be {' or '.join(wanted)}, but '{text}' is {found}"
            self._reader.error(node, message, _hint(text, found, wanted))
            return None
        return Expression(text, tree, type_, self._reader.location(node))


def _hint(text: str, found: str, wanted: tuple[str, ...]) -> str:
    if found == "Tensor" and "int[]" in wanted:
        return f"did you mean '{text}.shape'?"
    if found == "Tensor[]" and "Tensor" in wanted:
        return f"did you mean '{text}[0]'?"
    if found.startswith("float"):
        return "divide with //, or round with floor() or ceil()"
    return "sizes go under the key 'shape'" if found == "int[]" else ""
