"""Parses `ns::name.overload(arguments) -> returns`. White space between tokens is free."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NoReturn

from edgekern._suggest import did_you_mean
from edgekern.errors import Diagnostic, SchemaError
from edgekern.model._schema import (
    TENSOR,
    Annotation,
    Argument,
    BaseType,
    FunctionSchema,
    ListType,
    OperatorName,
    OptionalType,
    Return,
    Type,
)

MAX_SCHEMA_LENGTH = 16_384
MAX_ARGUMENTS = 255
_MAX_TYPE_DEPTH = 8

_BASE_TYPES = {
    name: BaseType(name)
    for name in (
        *("Tensor", "Scalar", "int", "SymInt", "float", "bool", "SymBool", "str", "ScalarType"),
        *("MemoryFormat", "Layout", "Device", "DeviceIndex", "Generator", "Dimname", "DimVector"),
        *("QScheme", "Storage", "Stream", "GraphModule"),
    )
}

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_ALIASES = rf"(?:\*|{_NAME})(?:\s*\|\s*{_NAME})*"
_NUMBER_OR_WORD = r"[-+]?[A-Za-z0-9_.]+(?:(?<=[eE])[-+][0-9]+)?"
_LITERAL = rf"""(?:{_NUMBER_OR_WORD}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""

_SPACE = re.compile(r"\s*")
_IDENTIFIER = re.compile(_NAME)
_OPERATOR = re.compile(rf"(?:{_NAME}::)?{_NAME}(?:\.[A-Za-z0-9_]+)?")
_ANNOTATION = re.compile(rf"\(\s*({_ALIASES})\s*(!?)\s*(?:->\s*({_ALIASES})\s*)?\)")
_SUFFIX = re.compile(r"\?|\[\s*([0-9]{0,6})\s*\]")
_DEFAULT = re.compile(rf"{_LITERAL}|\[\s*(?:{_LITERAL}(?:\s*,\s*{_LITERAL})*\s*)?\]")
# A whole argument in its usual spelling. What this matches always parses, if its type is known.
_USUAL_ARGUMENT = re.compile(
    rf"(?:Tensor\([a-z]!?\)|({_NAME}))\??(?:\[[0-9]?\]\??)? {_NAME}(?:=[A-Za-z0-9_.]+)?(?=[,)])"
)


def parse_schema(text: str) -> FunctionSchema:
    """Raises SchemaError, with the offset of the fault."""
    if len(text) > MAX_SCHEMA_LENGTH:
        raise SchemaError(f"the schema is over the limit of {MAX_SCHEMA_LENGTH:,} characters")
    return _Parser(text).schema()


@lru_cache(maxsize=4096)
def _usual_argument(text: str, keyword_only: bool) -> Argument:
    """Libraries repeat arguments such as `Tensor self` so often that each is parsed only once."""
    return _Parser(text).parse_argument(keyword_only)


class _Parser:
    """Recursive descent. `position` always rests on the start of a token."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.advance(0)

    def schema(self) -> FunctionSchema:
        name = self.require(_OPERATOR, "an operator name")[0]
        if self.text.startswith("::", self.position):
            self.fail("an operator has at most one namespace, as in 'my::add.out'")
        self.expect("(")
        arguments = self.arguments()
        self.expect("->")
        returns = self.returns()
        if self.position < len(self.text):
            self.expected("the end of the schema")
        return FunctionSchema(OperatorName.parse(name), arguments, returns, "::" in name)

    def arguments(self) -> tuple[Argument, ...]:
        arguments: dict[str, Argument] = {}
        keyword_only = False
        while not self.accept(")"):
            if arguments and not self.accept(","):
                self.expected("',' or ')'")
            if not keyword_only and self.accept("*"):
                keyword_only = True
                self.expect(",")
            start = self.position
            argument = self.argument(keyword_only)
            if argument.name in arguments:
                self.fail(f"two arguments are named '{argument.name}'", start)
            if len(arguments) == MAX_ARGUMENTS:
                self.fail(f"the schema is over the limit of {MAX_ARGUMENTS} arguments", start)
            arguments[argument.name] = argument
        return tuple(arguments.values())

    def argument(self, keyword_only: bool) -> Argument:
        usual = _USUAL_ARGUMENT.match(self.text, self.position)
        if usual is None or (usual[1] or "Tensor") not in _BASE_TYPES:
            return self.parse_argument(keyword_only)
        self.position = usual.end()
        return _usual_argument(usual[0], keyword_only)

    def parse_argument(self, keyword_only: bool) -> Argument:
        type_, annotation = self.annotated_type()
        name = self.require(_IDENTIFIER, "an argument name")[0]
        default = self.require(_DEFAULT, "a default value")[0] if self.accept("=") else None
        return Argument(name, type_, annotation, default, keyword_only)

    def returns(self) -> tuple[Return, ...]:
        if not self.accept("("):
            return (self.result(),)
        returns: list[Return] = []
        while not self.accept(")"):
            if returns and not self.accept(","):
                self.expected("',' or ')'")
            returns.append(self.result())
        return tuple(returns)

    def result(self) -> Return:
        type_, annotation = self.annotated_type()
        name = self.match(_IDENTIFIER)
        return Return(type_, annotation, name[0] if name else None)

    def annotated_type(self) -> tuple[Type, Annotation | None]:
        name = self.require(_IDENTIFIER, "a type")
        if name[0] not in _BASE_TYPES:
            self.fail(f"unknown type '{name[0]}'", name.start(), did_you_mean(name[0], _BASE_TYPES))
        type_: Type = _BASE_TYPES[name[0]]
        annotation = self.annotation() if type_ == TENSOR else None
        for _ in range(_MAX_TYPE_DEPTH + 1):
            if not (suffix := self.match(_SUFFIX)):
                return type_, annotation
            size = int(suffix[1]) if suffix[1] else None
            type_ = OptionalType(type_) if suffix[0] == "?" else ListType(type_, size)
        self.fail(f"the type is over the limit of {_MAX_TYPE_DEPTH} levels", name.start())

    def annotation(self) -> Annotation | None:
        if not self.text.startswith("(", self.position):
            return None
        found = self.require(_ANNOTATION, "an alias annotation such as '(a!)'")
        before, after = (tuple(re.findall(r"[^|\s]+", found[group] or "")) for group in (1, 3))
        return Annotation(before, bool(found[2]), after)

    def advance(self, end: int) -> None:
        space = _SPACE.match(self.text, end)
        self.position = space.end() if space else end

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.advance(found.end())
        return found

    def require(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        return self.match(pattern) or self.expected(what)

    def accept(self, token: str) -> bool:
        if found := self.text.startswith(token, self.position):
            self.advance(self.position + len(token))
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.expected(f"'{token}'")

    def expected(self, what: str) -> NoReturn:
        rest = self.text[self.position :].split(maxsplit=1)
        found = f"'{rest[0][:24]}'" if rest else "its end"
        self.fail(f"expected {what} in the schema, but found {found}")

    def fail(self, message: str, offset: int | None = None, hint: str = "") -> NoReturn:
        raise SchemaError(
            Diagnostic(message, hint=hint), self.position if offset is None else offset
        )
