"""Operator schemas, as data. Each class prints as the text that it was parsed from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TypeAlias

DEFAULT_NAMESPACE = "aten"


@dataclass(frozen=True, slots=True, order=True)
class OperatorName:
    """What identifies an operator: `aten::add.out` is ("aten", "add", "out")."""

    namespace: str
    name: str
    overload: str = ""

    @classmethod
    def parse(cls, text: str, namespace: str = DEFAULT_NAMESPACE) -> OperatorName:
        """Splits a name without judging it. `namespace` applies if the text has none."""
        written, _, rest = text.rpartition("::")
        name, _, overload = rest.partition(".")
        return cls(written or namespace, name, overload)

    @property
    def unqualified(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    def __str__(self) -> str:
        return f"{self.namespace}::{self.unqualified}"


@dataclass(frozen=True, slots=True)
class BaseType:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class OptionalType:
    elem: Type

    def __str__(self) -> str:
        return f"{self.elem}?"


@dataclass(frozen=True, slots=True)
class ListType:
    elem: Type
    size: int | None = None

    def __str__(self) -> str:
        return f"{self.elem}[{'' if self.size is None else self.size}]"


Type: TypeAlias = BaseType | OptionalType | ListType

TENSOR = BaseType("Tensor")


def _base_of(type_: Type) -> BaseType:
    while not isinstance(type_, BaseType):
        type_ = type_.elem
    return type_


@dataclass(frozen=True, slots=True)
class Annotation:
    """The `a!` of `Tensor(a!)`: which tensors share memory, and whether it is written."""

    alias_set: tuple[str, ...]
    is_write: bool = False
    alias_set_after: tuple[str, ...] = ()

    def __str__(self) -> str:
        text = "|".join(self.alias_set) + ("!" if self.is_write else "")
        return f"{text} -> {'|'.join(self.alias_set_after)}" if self.alias_set_after else text


def _annotated(type_: Type, annotation: Annotation | None) -> str:
    return str(type_).replace("Tensor", f"Tensor({annotation})") if annotation else str(type_)


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    type: Type
    annotation: Annotation | None = None
    default: str | None = None
    keyword_only: bool = False

    @property
    def is_write(self) -> bool:
        return self.annotation is not None and self.annotation.is_write

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.is_write

    @property
    def is_tensor_like(self) -> bool:
        """Whether this is a tensor, an optional one, or a list of either."""
        return _base_of(self.type) == TENSOR

    @property
    def is_list(self) -> bool:
        inner = self.type.elem if isinstance(self.type, OptionalType) else self.type
        return isinstance(inner, ListType)

    def __str__(self) -> str:
        text = f"{_annotated(self.type, self.annotation)} {self.name}"
        return text if self.default is None else f"{text}={self.default}"


@dataclass(frozen=True, slots=True)
class Return:
    type: Type
    annotation: Annotation | None = None
    name: str | None = None

    @property
    def is_write(self) -> bool:
        return self.annotation is not None and self.annotation.is_write

    def __str__(self) -> str:
        text = _annotated(self.type, self.annotation)
        return f"{text} {self.name}" if self.name else text


class SchemaKind(Enum):
    """Where an operator puts its results. The members are named as torchgen's are."""

    functional = "functional"
    inplace = "inplace"
    out = "out"
    mutable = "mutable"


# `__iadd__` works in place; `__invert__` and `__index__` do not.
_INPLACE_DUNDERS = frozenset(
    f"__i{name}__"
    for name in ("add", "sub", "mul", "div", "mod", "pow", "lshift", "rshift", "and", "xor", "or")
)


@dataclass(frozen=True, slots=True)
class FunctionSchema:
    name: OperatorName
    arguments: tuple[Argument, ...]
    returns: tuple[Return, ...]
    prints_namespace: bool = field(default=True, compare=False, repr=False)

    @property
    def out_arguments(self) -> tuple[Argument, ...]:
        return tuple(argument for argument in self.arguments if argument.is_out)

    @property
    def tensor_arguments(self) -> tuple[Argument, ...]:
        """The arguments that a kernel key describes, in its order."""
        return tuple(argument for argument in self.arguments if argument.is_tensor_like)

    def kind(self) -> SchemaKind:
        name = self.name.name
        if name in _INPLACE_DUNDERS or (name.endswith("_") and not name.endswith("__")):
            return SchemaKind.inplace
        if self.out_arguments:
            return SchemaKind.out
        # As in torchgen, writing to `self` shows only in the name.
        if any(argument.is_write and argument.name != "self" for argument in self.arguments):
            return SchemaKind.mutable
        return SchemaKind.functional

    def returned_argument(self, result: Return) -> Argument | None:
        """The written argument that `result` is, or None if it is a new value."""
        if not result.is_write:
            return None
        annotated = (a for a in self.arguments if a.annotation is not None)
        return next((a for a in annotated if a.annotation == result.annotation), None)

    def qualified(self) -> FunctionSchema:
        """The same schema, printing its namespace even if it was written without one."""
        return self if self.prints_namespace else replace(self, prints_namespace=True)

    def __str__(self) -> str:
        arguments = [str(argument) for argument in self.arguments if not argument.keyword_only]
        if len(arguments) < len(self.arguments):
            arguments += ["*", *map(str, self.arguments[len(arguments) :])]
        returns = ", ".join(map(str, self.returns))
        name = self.name if self.prints_namespace else self.name.unqualified
        return f"{name}({', '.join(arguments)}) -> " + (
            returns if len(self.returns) == 1 else f"({returns})"
        )
