"""Python's binary and comparison operators, on values of any kind."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from functools import partial

from edgekern.host import numbers, sequences
from edgekern.host.builder import Builder, negate
from edgekern.host.ir import Kind, Operation
from edgekern.host.values import Refusal, Value, is_sequence, is_static, kind_of

_Lowering = Callable[[Builder, Value, Value], Value]

# What Python does at build time, and what is done at run time.
_BINARY: dict[type, tuple[Callable[[Value, Value], Value], _Lowering | None]] = {
    ast.Add: (operator.add, partial(numbers.ring, operation=Operation.ADD)),
    ast.Sub: (operator.sub, partial(numbers.ring, operation=Operation.SUBTRACT)),
    ast.Mult: (operator.mul, partial(numbers.ring, operation=Operation.MULTIPLY)),
    ast.Div: (operator.truediv, numbers.divide),
    ast.FloorDiv: (operator.floordiv, numbers.floor_divide),
    ast.Mod: (operator.mod, numbers.modulo),
    ast.Pow: (operator.pow, numbers.power),
    ast.BitAnd: (operator.and_, partial(numbers.bitwise, operation=Operation.BIT_AND)),
    ast.BitOr: (operator.or_, partial(numbers.bitwise, operation=Operation.BIT_OR)),
    ast.BitXor: (operator.xor, None),
    ast.LShift: (operator.lshift, None),
    ast.RShift: (operator.rshift, None),
    ast.MatMult: (operator.matmul, None),
}


def binary(builder: Builder, node: ast.operator, a: Value, b: Value) -> Value:
    native, lowering = _BINARY[type(node)]
    if isinstance(node, ast.Add) and is_sequence(a) and is_sequence(b):
        return sequences.concatenate(builder, a, b)
    if is_static((a, b)):
        return native(a, b)
    if lowering is None:
        raise Refusal("this operator needs values that are known at build time")
    return lowering(builder, a, b)


def compare(node: ast.cmpop, a: Value, b: Value) -> Value:
    match node:
        case ast.NotEq() | ast.IsNot() | ast.NotIn():
            opposite = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}[type(node)]
            return negate(compare(opposite(), a, b))
        case ast.Eq():
            return sequences.equal(a, b)
        case ast.Is():
            return _is(a, b)
        case ast.In():
            return a in b if is_static((a, b)) else sequences.contains(b, a)
    if isinstance(node, ast.Gt | ast.GtE):
        a, b = b, a
    is_strict = isinstance(node, ast.Lt | ast.Gt)
    if is_static((a, b)):
        return a < b if is_strict else a <= b
    return numbers.compare(Operation.LESS if is_strict else Operation.AT_MOST, a, b)


def _is(a: Value, b: Value) -> Value:
    if a is None or b is None or is_static((a, b)):
        return a is b
    if kind_of(a) is kind_of(b) is Kind.BOOL:
        return sequences.equal(a, b)
    raise Refusal("'is' can compare a run-time value only with None", "use ==")
