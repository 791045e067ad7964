"""Calls of library kernels, through the typed functions of the model's own registry."""

from __future__ import annotations

from typing import Any

from edgekern.emit import cpp_types
from edgekern.emit.choice import dtype_literal
from edgekern.emit.model import literals
from edgekern.emit.model.frame import Frame
from edgekern.emit.views import OperatorView
from edgekern.graph.calls import Call
from edgekern.graph.values import Number
from edgekern.model import BaseType, ListType, OptionalType, ScalarType
from edgekern.model._library import Runtime
from edgekern.model._schema import Type


def library_call(call: Call, operator: OperatorView, registry: str, frame: Frame) -> list[str]:
    """Statements that report through `context`."""
    lines: list[str] = []

    def local(declaration: str) -> str:
        name = f"argument_{len(lines)}"
        lines.append(declaration.replace("@", name, 1) + ";")
        return name

    def spelt(type_: Type, value: Any, is_written: bool) -> str:
        match type_:
            case OptionalType() if value is None:
                return "::std::nullopt"
            case OptionalType(elem):
                return f"{_cpp(elem)}({spelt(elem, value, is_written)})"
            case ListType(elem) if value:
                items = ", ".join(spelt(elem, item, is_written) for item in value)
                return local(f"const {_cpp(elem)} @[] = {{{items}}}")
            case ListType():
                return f"{_cpp(type_)}()"
            case BaseType("Tensor") if is_written:
                return local(f"Tensor @ = {frame.tensor(value, is_written=True)}")
            case BaseType("Tensor"):
                return frame.tensor(value)
            case BaseType("str"):
                return literals.text(value)
            case BaseType("ScalarType") if not isinstance(value, Number):
                return dtype_literal(ScalarType(value))
            case BaseType("Scalar"):
                return f"Scalar({frame.number(value)})"
        text = frame.number(value)
        kind = value.kind if isinstance(value, Number) else type(value)
        is_exact = literals.NUMBER_TYPES.get(kind) == _cpp(type_)
        return text if is_exact else f"static_cast<{_cpp(type_)}>({text})"

    arguments = ["context"]
    for argument in call.schema.arguments:
        value = call.value_of(argument.name)
        arguments.append(spelt(argument.type, value, argument.is_write))
    listed = ",\n    ".join(arguments)
    return [*lines, f"::{registry}::{operator.namespace}::{operator.function}({listed});"]


def _cpp(type_: Type) -> str:
    spelling = cpp_types.value_type(type_, Runtime.EDGEKERN)
    if spelling is None:
        raise TypeError(f"an argument of type {type_} cannot be passed")
    return spelling
