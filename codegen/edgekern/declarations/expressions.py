"""Parses and type-checks the expressions of `outputs`: a small part of Python's syntax.

Types are spelt as in a schema. An optional argument has the type of its value, so using one that
is absent is found only when the expression is evaluated.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Mapping
from typing import NoReturn

from edgekern._suggest import did_you_mean
from edgekern.errors import DeclarationError, Diagnostic
from edgekern.model import FunctionSchema, ScalarType
from edgekern.model._outputs import name_in_expressions
from edgekern.model._scalar_type import is_dtype_name

MAX_EXPRESSION_LENGTH = 2_000
MAX_EXPRESSION_DEPTH = 50

_NUMBERS = ("int", "float")
_EMPTY_LIST = "[]"
_SAME_AS = {"SymInt": "int", "SymBool": "bool", "Scalar": "float"}
_ATTRIBUTES = {"shape": "int[]", "ndim": "int", "dtype": "ScalarType"}
# Each function's forms: parameter types, and then the result. `...` repeats the type before it.
_METHODS: dict[str, list[tuple[str, ...]]] = {
    "size": [("int", "int"), ("int[]",)],
    "dim": [("int",)],
    "numel": [("int",)],
}
_FUNCTIONS: dict[str, list[tuple[str, ...]]] = {
    "broadcast": [("int[]", "...", "int[]"), ("Tensor", "...", "int[]"), ("int[][]", "int[]")],
    "ceil": [("float", "int")],
    "floor": [("float", "int")],
    "len": [(_EMPTY_LIST, "int")],
    "max": [("int", "int", "...", "int"), ("int[]", "int")],
    "min": [("int", "int", "...", "int"), ("int[]", "int")],
    "prod": [("int[]", "int")],
    "range": [("int", "int[]"), ("int", "int", "int[]")],
    "sum": [("int[]", "int")],
}
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)


class ExpressionError(DeclarationError):
    """`offset` is the position of the fault in the expression's text."""

    def __init__(self, message: str, offset: int = 0, hint: str = "") -> None:
        super().__init__(Diagnostic(message, hint=hint))
        self.offset = offset


def argument_types(schema: FunctionSchema) -> dict[str, str]:
    """The names that an expression may use: every argument but the outputs."""
    types = {}
    for argument in (a for a in schema.arguments if not a.is_out):
        base, *lists = str(argument.type).replace("?", "").split("[")
        types[name_in_expressions(argument.name)] = _SAME_AS.get(base, base) + "[]" * len(lists)
    return types


def parse_expression(text: str, names: Mapping[str, str]) -> tuple[ast.expr, str]:
    """The tree and its type. Raises ExpressionError."""
    if len(text) > MAX_EXPRESSION_LENGTH:
        message = f"the expression is over the limit of {MAX_EXPRESSION_LENGTH:,} characters"
        raise ExpressionError(message)
    # One line of ASCII, so that the parser's columns are offsets into the text.
    line = "".join(" " if character.isspace() else character for character in text)
    for offset, character in enumerate(line):
        if not " " <= character <= "~" or character == "#":
            raise ExpressionError(f"an expression cannot hold {character!r}", offset)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(line, mode="eval").body
    except SyntaxError as error:
        offset = (error.offset or len(line) + 1) - 1
        raise ExpressionError(f"cannot parse the expression: {error.msg}", offset) from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    return tree, _Checker(names).type_of(tree)


def fits(found: str, wanted: str) -> bool:
    """Whether a value of the first type serves where the second is due."""
    if _EMPTY_LIST in (found, wanted):
        return found.endswith("[]") and wanted.endswith("[]")
    return found == wanted or (found, wanted) == ("int", "float")


def _too_deep() -> ExpressionError:
    return ExpressionError(f"the expression is over the limit of {MAX_EXPRESSION_DEPTH} levels")


def _fail(node: ast.expr, message: str, hint: str = "") -> NoReturn:
    raise ExpressionError(message, node.col_offset, hint)


class _Checker:
    def __init__(self, names: Mapping[str, str], depth: int = 0) -> None:
        self._names = names
        self._depth = depth

    def type_of(self, node: ast.expr) -> str:
        if self._depth == MAX_EXPRESSION_DEPTH:
            raise _too_deep()
        return _Checker(self._names, self._depth + 1)._visit(node)

    def _require(self, node: ast.expr, *wanted: str) -> str:
        found = self.type_of(node)
        if not any(fits(found, type_) for type_ in wanted):
            expected = " or ".join("a list" if t == _EMPTY_LIST else t for t in wanted)
            hint = f"did you mean '{ast.unparse(node)}.shape'?" if found == "Tensor" else ""
            _fail(node, f"'{ast.unparse(node)}' is {found}, but {expected} is needed", hint)
        return found

    def _visit(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value) if isinstance(value, int | float | str):
                return type(value).__name__
            case ast.Name(name):
                return self._name(node, name)
            case ast.Attribute(value, name):
                return self._attribute(node, value, name)
            case ast.Subscript(value, index):
                return self._subscript(value, index)
            case ast.List(items) | ast.Tuple(items):
                return self._list(node, items)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return self._comprehension(item, loop)
            case ast.UnaryOp(ast.USub(), value):
                return self._require(value, *_NUMBERS)
            case ast.UnaryOp(ast.Not(), value):
                return self._require(value, "bool")
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return self._arithmetic(node, left, operator, right)
            case ast.BoolOp(_, values):
                return _common(node, [self._require(value, "bool") for value in values])
            case ast.Compare(left, [operator], [right]):
                return self._comparison(node, left, operator, right)
            case ast.IfExp(condition, first, second):
                self._require(condition, "bool")
                return _common(node, [self.type_of(first), self.type_of(second)])
            case ast.Call(function, arguments, []):
                return self._call(function, arguments)
        _fail(node, "an expression of 'outputs' cannot hold this", "docs/pytorch.md lists what can")

    def _name(self, node: ast.expr, name: str) -> str:
        if name in self._names:
            return self._names[name]
        if is_dtype_name(name):
            return "ScalarType"
        hint = did_you_mean(name, [*self._names, *ScalarType.__members__])
        _fail(node, f"'{name}' is no input of the operator", hint or did_you_mean("", self._names))

    def _attribute(self, node: ast.expr, value: ast.expr, name: str) -> str:
        self._require(value, "Tensor")
        if name not in _ATTRIBUTES:
            hint = did_you_mean(name, [*_ATTRIBUTES, *(f"{method}()" for method in _METHODS)])
            offset = (node.end_col_offset or 0) - len(name)
            raise ExpressionError(f"a tensor has no '{name}' here", offset, hint)
        return _ATTRIBUTES[name]

    def _subscript(self, value: ast.expr, index: ast.expr) -> str:
        found = self._require(value, _EMPTY_LIST)
        if not isinstance(index, ast.Slice):
            self._require(index, "int")
            return _element(value, found)
        for bound in filter(None, (index.lower, index.upper, index.step)):
            self._require(bound, "int")
        return found

    def _list(self, node: ast.expr, items: list[ast.expr]) -> str:
        lists = [
            self._require(item.value, _EMPTY_LIST)
            if isinstance(item, ast.Starred)
            else f"{self.type_of(item)}[]"
            for item in items
        ]
        return _common(node, [_EMPTY_LIST, *lists])

    def _comprehension(self, item: ast.expr, loop: ast.comprehension) -> str:
        if not isinstance(loop.target, ast.Name) or loop.is_async:
            _fail(loop.target, "a loop takes one name, as in 'for i in range(n)'")
        element = _element(loop.iter, self._require(loop.iter, _EMPTY_LIST))
        inner = _Checker({**self._names, loop.target.id: element}, self._depth)
        for condition in loop.ifs:
            inner._require(condition, "bool")
        return f"{inner.type_of(item)}[]"

    def _arithmetic(self, node: ast.expr, left: ast.expr, op: ast.operator, right: ast.expr) -> str:
        allowed = (*_NUMBERS, _EMPTY_LIST) if isinstance(op, ast.Add) else _NUMBERS
        result = _common(node, [self._require(left, *allowed), self._require(right, *allowed)])
        return "float" if isinstance(op, ast.Div) else result

    def _comparison(self, node: ast.expr, left: ast.expr, op: ast.cmpop, right: ast.expr) -> str:
        if isinstance(op, ast.Is | ast.IsNot):
            self.type_of(left)
            if not isinstance(right, ast.Constant) or right.value is not None:
                _fail(right, "'is' compares only with None")
        elif isinstance(op, ast.In | ast.NotIn):
            self._require(right, self._require(left, *_NUMBERS, "str", "ScalarType") + "[]")
        else:
            is_equality = isinstance(op, ast.Eq | ast.NotEq)
            allowed = (*_NUMBERS, "bool", "str", "ScalarType", "int[]") if is_equality else _NUMBERS
            _common(node, [self._require(left, *allowed), self._require(right, *allowed)])
        return "bool"

    def _call(self, function: ast.expr, arguments: list[ast.expr]) -> str:
        if isinstance(function, ast.Attribute):
            self._require(function.value, "Tensor")
            name, known = function.attr, _METHODS
        else:
            name, known = function.id if isinstance(function, ast.Name) else "", _FUNCTIONS
        if name not in known:
            _fail(function, f"unknown function '{name}'", did_you_mean(name, known))
        types = [self.type_of(argument) for argument in arguments]
        for *parameters, result in known[name]:
            if _takes(parameters, types):
                return result
        forms = " or ".join(f"{name}({', '.join(form[:-1])})" for form in known[name])
        _fail(function, f"{name} cannot take ({', '.join(types)})", f"it is {forms}")


def _takes(parameters: list[str], types: list[str]) -> bool:
    if parameters[-1:] == ["..."]:
        parameters = parameters[:-1] + parameters[-2:-1] * (len(types) - len(parameters) + 1)
    return len(types) == len(parameters) and all(map(fits, types, parameters))


def _element(node: ast.expr, list_type: str) -> str:
    return list_type.removesuffix("[]") or _fail(node, "the list is always empty")


def _common(node: ast.expr, types: list[str]) -> str:
    """The one type that holds values of all these."""
    for candidate in sorted(types, key=lambda type_: type_ == _EMPTY_LIST):
        if all(fits(type_, candidate) for type_ in types):
            return candidate
    distinct = dict.fromkeys(type_ for type_ in types if type_ != _EMPTY_LIST)
    _fail(node, f"'{ast.unparse(node)}' mixes {' and '.join(distinct)}")
