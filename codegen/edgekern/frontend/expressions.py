"""Expressions. With compile-time operands they are Python's; with others they append operations."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from edgekern.frontend.attributes import attribute
from edgekern.frontend.function import ABSENT
from edgekern.frontend.names import compile_time, read_global
from edgekern.frontend.scope import Unavailable, assigned_names, named
from edgekern.frontend.visitor import Visitor, run_python
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Value
from edgekern.language import _operators as tiles
from edgekern.language import dtype
from edgekern.language._builtin import as_constant, as_flag
from edgekern.language._directives import Range
from edgekern.language._faults import fault, unsupported
from edgekern.language._shapes import subscript
from edgekern.language._values import describe, leaves

_Function = Callable[..., Any]
# At compile time, and at run time.
_BINARY: dict[type[ast.AST], tuple[_Function, _Function]] = {
    ast.Add: (operator.add, tiles.add),
    ast.Sub: (operator.sub, tiles.sub),
    ast.Mult: (operator.mul, tiles.mul),
    ast.Div: (operator.truediv, tiles.true_divide),
    ast.FloorDiv: (operator.floordiv, tiles.truncating_divide),
    ast.Mod: (operator.mod, tiles.remainder),
    ast.Pow: (operator.pow, tiles.power),
    ast.LShift: (operator.lshift, tiles.shift_left),
    ast.RShift: (operator.rshift, tiles.shift_right),
    ast.BitAnd: (operator.and_, tiles.bit_and),
    ast.BitOr: (operator.or_, tiles.bit_or),
    ast.BitXor: (operator.xor, tiles.bit_xor),
}
_UNARY: dict[type[ast.AST], tuple[_Function, _Function]] = {
    ast.UAdd: (operator.pos, lambda b, x: x),
    ast.USub: (operator.neg, tiles.negate),
    ast.Invert: (operator.invert, tiles.invert),
    ast.Not: (operator.not_, tiles.logical_not),
}
_COMPARISONS: dict[type[ast.AST], tuple[_Function, Opcode | None]] = {
    ast.Eq: (operator.eq, Opcode.EQ),
    ast.NotEq: (operator.ne, Opcode.NE),
    ast.Lt: (operator.lt, Opcode.LT),
    ast.LtE: (operator.le, Opcode.LE),
    ast.Gt: (operator.gt, Opcode.GT),
    ast.GtE: (operator.ge, Opcode.GE),
    ast.In: (lambda item, items: item in items, None),
    ast.NotIn: (lambda item, items: item not in items, None),
}
_CONVERSIONS: dict[int, _Function] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}
_LARGEST_EXPONENT = 1 << 16


class Expressions(Visitor):
    def visit_Constant(self, node: ast.Constant) -> Any:
        if isinstance(node.value, complex | bytes):
            raise unsupported(f"a {type(node.value).__name__} literal")
        return node.value

    def visit_Name(self, node: ast.Name) -> Any:
        if variable := self.scope.get(node.id):
            if isinstance(variable.value, Unavailable):
                raise fault(f"'{node.id}' {variable.value.reason}", variable.value.hint)
            variable.was_read = True
            return variable.value
        is_local = node.id in self.function.python_function.__code__.co_varnames
        if is_local and self.function.outer(node.id) is ABSENT:
            raise fault(f"'{node.id}' has no value yet")
        return read_global(self.function, node.id, list(self.scope))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        return compile_time(attribute(self.b, self.visit(node.value), node.attr))

    def visit_Tuple(self, node: ast.Tuple | ast.List) -> tuple[Any, ...]:
        return self._spread(node.elts)

    visit_List = visit_Tuple

    def _spread(self, nodes: list[ast.expr]) -> tuple[Any, ...]:
        values: list[Any] = []
        for node in nodes:
            values += (
                self.items(node.value) if isinstance(node, ast.Starred) else [self.visit(node)]
            )
        return tuple(values)

    def items(self, node: ast.expr) -> tuple[Any, ...]:
        sequence = self.visit(node)
        with self.at(node):
            if isinstance(sequence, Range):
                return sequence.unrolled()
            if not isinstance(sequence, tuple):
                raise fault(f"expected a tuple, not {describe(sequence)}")
        return sequence

    def visit_ListComp(self, node: ast.ListComp) -> tuple[Any, ...]:
        outer = self.scope
        self.scope = dict(outer)
        values = tuple(self._comprehend(node.elt, node.generators))
        self.scope = outer
        return values

    def _comprehend(self, element: ast.expr, clauses: list[ast.comprehension]) -> list[Any]:
        if not clauses:
            return [self.visit(element)]
        values, (clause, *inner) = [], clauses
        for item in self.items(clause.iter):
            self.bind(clause.target, item)
            if all(as_flag(self.visit(test), "a comprehension's condition") for test in clause.ifs):
                values += self._comprehend(element, inner)
        return values

    def bind(self, target: ast.expr, value: Any) -> None:
        with self.at(target):
            if isinstance(target, ast.Name):
                self.scope[target.id] = named(target.id, value)
            elif isinstance(target, ast.Tuple | ast.List):
                self._unpack(target.elts, value)
            elif isinstance(target, ast.Subscript):
                raise unsupported("assignment to an element", "use tl.where or tl.store")
            else:
                raise unsupported("assignment to an attribute")

    def _unpack(self, targets: list[ast.expr], value: Any) -> None:
        if not isinstance(value, tuple):
            raise fault(f"cannot unpack {describe(value)}")
        items = list(value)
        for start, target in enumerate(targets):
            if isinstance(target, ast.Starred) and len(value) >= len(targets) - 1:
                stop = start + len(value) - len(targets) + 1
                items[start:stop] = [value[start:stop]]
        if len(items) != len(targets):
            names = ", ".join(assigned_names(targets))
            raise fault(f"cannot unpack {len(value)} values into {names or '()'}")
        for target, item in zip(targets, items, strict=True):
            self.bind(target.value if isinstance(target, ast.Starred) else target, item)

    def visit_Slice(self, node: ast.Slice) -> slice:
        parts = [part and self.visit(part) for part in (node.lower, node.upper, node.step)]
        return slice(*(as_constant(part, "a bound of a slice") for part in parts))

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        value, index = self.visit(node.value), self.visit(node.slice)
        if isinstance(value, Value):
            return subscript(self.b, value, index)
        return run_python(operator.getitem, value, as_constant(index, "the index"))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> str:
        return "".join(map(self._formatted, node.values))

    def _formatted(self, node: ast.expr) -> Any:
        """A fault points at the whole string, since only Python 3.12 gives its parts a place."""
        if not isinstance(node, ast.FormattedValue):
            return self.visit(node)
        value = self.visit(node.value)
        if leaves(value):
            raise unsupported("a run-time value in an f-string", "pass it to tl.device_print")
        if convert := _CONVERSIONS.get(node.conversion):
            value = run_python(convert, value)
        return run_python(format, value, self.visit(node.format_spec) if node.format_spec else "")

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        value = self.visit(node.operand)
        python, tile = _UNARY[type(node.op)]
        return tile(self.b, value) if isinstance(value, Value) else run_python(python, value)

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self.binary(node.op, self.visit(node.left), self.visit(node.right))

    def binary(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(op, ast.MatMult):
            raise unsupported("'@'", "use tl.dot")
        python, tile = _BINARY[type(op)]
        are_tuples = isinstance(left, tuple) or isinstance(right, tuple)
        if leaves((left, right)) and not are_tuples:
            return tile(self.b, left, right)
        grows = isinstance(op, ast.Pow | ast.LShift) or are_tuples
        if grows and isinstance(right, int) and right > _LARGEST_EXPONENT:
            raise fault("the result is too large to work out at compile time")
        return run_python(python, left, right)

    def visit_Compare(self, node: ast.Compare) -> Any:
        def links() -> Iterable[Any]:
            left = self.visit(node.left)
            for op, comparator in zip(node.ops, node.comparators, strict=True):
                right = self.visit(comparator)
                yield self._compare(op, left, right)
                left = right

        return self._connect(links(), is_and=True)

    def _compare(self, op: ast.cmpop, left: Any, right: Any) -> Any:
        if isinstance(op, ast.Is | ast.IsNot):
            return _is_same(left, right) == isinstance(op, ast.Is)
        python, opcode = _COMPARISONS[type(op)]
        if not leaves((left, right)):
            return run_python(python, left, right)
        if opcode is None:
            raise unsupported("'in' with run-time values", "compare with == and join with |")
        if opcode in (Opcode.EQ, Opcode.NE) and (left is None or right is None):
            return opcode is Opcode.NE
        return tiles.compare(self.b, opcode, left, right)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        return self._connect(map(self.visit, node.values), is_and=isinstance(node.op, ast.And))

    def _connect(self, operands: Iterable[Any], *, is_and: bool) -> Any:
        """As in Triton, only a compile-time operand keeps the later ones from being evaluated."""
        at_run_time, value = [], None
        for value in operands:
            if isinstance(value, Value):
                at_run_time.append(value)
            elif run_python(bool, value) != is_and:
                return value
        join = tiles.logical_and if is_and else tiles.logical_or
        return reduce(lambda x, y: join(self.b, x, y), at_run_time) if at_run_time else value

    def visit_Call(self, node: ast.Call) -> Any:
        callee, arguments = self.visit(node.func), self._spread(node.args)
        keywords = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise unsupported("'**' in a call")
            keywords[keyword.arg] = self.visit(keyword.value)
        return self.b.invoke(callee, arguments, keywords)


def _is_same(left: Any, right: Any) -> bool:
    """There is one `tl.float32` to a kernel, however many objects stand for it."""
    return left is right or (isinstance(left, dtype) and left == right)
