"""What an entry's `outputs` key says of the tensors that an operator makes."""

from __future__ import annotations

import ast
import keyword
from dataclasses import dataclass, field

from edgekern.errors import Location
from edgekern.model._dim_order import DimOrder
from edgekern.model._scalar_type import ScalarType
from edgekern.model._schema import TENSOR, Argument, FunctionSchema, ListType, SchemaKind


@dataclass(frozen=True, slots=True)
class Expression:
    """A checked formula over an operator's arguments. It is interpreted, and never compiled."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)
    # What it gives, spelt as in a schema: `int`, `int[]`, `Tensor` and so on.
    type: str
    location: Location = field(compare=False)


@dataclass(frozen=True, slots=True)
class Output:
    """One tensor, or one list of them. None leaves a property to `arg_meta` and to `like`."""

    name: str
    like: Expression | None = None
    # Pieces to join: sizes and lists of them; for a list of tensors, shapes and lists of them.
    shape: tuple[Expression, ...] | None = None
    dtype: Expression | ScalarType | None = None
    dim_order: Expression | DimOrder | None = None


def output_arguments(schema: FunctionSchema) -> tuple[Argument, ...]:
    """An out variant's out arguments, or those that a functional form's out variant would have."""
    if schema.out_arguments or schema.kind() is SchemaKind.inplace:
        return schema.out_arguments
    if any(r.is_write or r.type not in (TENSOR, ListType(TENSOR)) for r in schema.returns):
        return ()
    taken = {argument.name for argument in schema.arguments}
    outputs = []
    for index, result in enumerate(schema.returns):
        name = result.name or ("out" if len(schema.returns) == 1 else f"out{index}")
        while name in taken:
            name += "_"
        taken.add(name)
        outputs.append(Argument(name, result.type, keyword_only=True))
    return tuple(outputs)


def name_in_expressions(argument: str) -> str:
    """An argument named `from` is written `from_`."""
    return f"{argument}_" if keyword.iskeyword(argument) else argument
