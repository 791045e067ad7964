"""Interprets the expressions of `outputs`, on real sizes or on symbolic ones.

declarations/expressions.py has checked every node and type, so only values can be wrong here.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any

import torch

from edgekern.errors import DeclarationError, Diagnostic
from edgekern.model import ScalarType
from edgekern.model._outputs import Expression, name_in_expressions
from edgekern.torch._tensors import TORCH_DTYPES

MAX_STEPS = 1_000_000


def _extreme(choose: Callable[[Any, Any], Any], *values: Any) -> Any:
    return reduce(choose, values[0] if len(values) == 1 else values)


def _broadcast(*values: Any) -> list[Any]:
    first = values[0]
    is_list_of_shapes = isinstance(first, list) and any(isinstance(item, list) for item in first)
    shapes = first if is_list_of_shapes else (getattr(value, "shape", value) for value in values)
    return list(torch.broadcast_shapes(*shapes))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "broadcast": _broadcast,
    "ceil": math.ceil,
    "floor": math.floor,
    "len": len,
    # Python's own would compare symbolic sizes, and so pin the model to one side of the answer.
    "max": partial(_extreme, torch.sym_max),
    "min": partial(_extreme, torch.sym_min),
    "prod": math.prod,
    # One too many is enough to meet the limit.
    "range": lambda *bounds: list(range(*bounds)[: MAX_STEPS + 1]),
    "sum": sum,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def evaluate(expression: Expression, arguments: Mapping[str, Any], may_be_none: bool) -> Any:
    """Raises DeclarationError, at the expression, if it has no value for these arguments."""
    names = {name_in_expressions(name): value for name, value in arguments.items()}
    interpreter = _Interpreter()
    try:
        return (interpreter.optional if may_be_none else interpreter.value)(expression.tree, names)
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError) as error:
        message = f"cannot work out the output for this call: {error}"
        raise DeclarationError(Diagnostic(message, expression.location)) from error


class _Interpreter:
    def __init__(self) -> None:
        self._steps = 0

    def value(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        result = self.optional(node, names)
        if result is None:
            raise ValueError(f"'{ast.unparse(node)}' is None")
        return result

    def optional(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        result = self._visit(node, names)
        if isinstance(result, tuple):
            result = list(result)
        self._steps += 1 + (len(result) if isinstance(result, list) else 0)
        if self._steps > MAX_STEPS:
            raise ValueError(f"it is over the limit of {MAX_STEPS:,} steps")
        if isinstance(result, int) and result.bit_length() > 63:
            raise ValueError(f"'{ast.unparse(node)}' does not fit in 64 bits")
        return result

    def _visit(self, node: ast.expr, names: Mapping[str, Any]) -> Any:
        value = partial(self.value, names=names)
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return names[name] if name in names else TORCH_DTYPES[ScalarType.parse(name)]
            case ast.Attribute(tensor, name):
                return getattr(value(tensor), name)
            case ast.Subscript(items, ast.Slice(lower, upper, step)):
                bounds = (bound and value(bound) for bound in (lower, upper, step))
                return value(items)[slice(*bounds)]
            case ast.Subscript(items, index):
                return value(items)[value(index)]
            case ast.List(items) | ast.Tuple(items):
                return list(self._items(items, names))
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return list(self._loop(item, loop, names))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as test]):
                return (self.optional(left, names) is None) == isinstance(test, ast.Is)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(op, operands):
                return (all if isinstance(op, ast.And) else any)(map(value, operands))
            case ast.IfExp(condition, first, second):
                return self.optional(first if value(condition) else second, names)
            case ast.Call(ast.Name(name), arguments):
                return _FUNCTIONS[name](*map(value, arguments))
            case ast.Call(method, arguments):
                return value(method)(*map(value, arguments))
        raise AssertionError(f"{ast.dump(node)} was not checked")

    def _items(self, items: list[ast.expr], names: Mapping[str, Any]) -> Iterator[Any]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from self.value(item.value, names)
            else:
                yield self.value(item, names)

    def _loop(
        self, item: ast.expr, loop: ast.comprehension, names: Mapping[str, Any]
    ) -> Iterator[Any]:
        variable = ast.unparse(loop.target)
        for element in self.value(loop.iter, names):
            inner = {**names, variable: element}
            if all(self.value(condition, inner) for condition in loop.ifs):
                yield self.value(item, inner)
