"""`if`, the ternary and `return`.

The IR has no early return. When one side of an `if` has returned, the statements after the `if`
go on in the other side's block, and the If is made only when the enclosing region ends. When a side
may or may not have returned, the If yields a flag, and the same is done with a second If on that
flag. So each statement is compiled once.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edgekern.errors import Location
from edgekern.frontend.expressions import Expressions
from edgekern.frontend.function import KernelFunction
from edgekern.frontend.scope import Scope, Unavailable, Variable, named
from edgekern.frontend.visitor import Session, run_python
from edgekern.ir import ops
from edgekern.ir.ops import Block, Value
from edgekern.language._convert import filled, materialize
from edgekern.language._faults import fault, unsupported
from edgekern.language._operators import truth
from edgekern.language._values import describe, leaves, map_leaves, structure, with_leaves

_ONE_SIDED = Unavailable(
    "is assigned on only one side of an `if` that is decided at run time",
    "give it a value before the `if`",
)
_DIFFERENT = Unavailable("has a different compile-time value on each side of a run-time `if`")


@dataclass
class Path:
    """How a sequence of statements ends."""

    block: Block
    scope: Scope
    # A run-time bool, if it returns only sometimes.
    has_returned: bool | Value = False
    result: Any = None


@dataclass
class _OpenIf:
    """An `if` of which one side has returned, and the other is still being compiled."""

    outer: Block
    location: Location | None
    condition: Value
    finished: Path
    is_then_finished: bool


class _Merge:
    """Collects the values that the two sides of an If yield."""

    def __init__(self, b: Session, then: Block, otherwise: Block) -> None:
        self._b = b
        self._blocks = [then, otherwise]
        self._results: list[Value] = []

    def alike(self, *sides: Any) -> Sequence[Any] | None:
        """The two values in one structure, with numbers made run-time if they must be."""
        if structure(sides[0]) != structure(sides[1]):
            converted = []
            for block, value in zip(self._blocks, sides, strict=True):
                with self._b.inside(block):
                    converted.append(materialize(self._b, value))
            sides = tuple(converted)
        return sides if structure(sides[0]) == structure(sides[1]) else None

    def either(self, first: Any, second: Any) -> Any:
        pairs = zip(leaves(first), leaves(second), strict=True)
        return with_leaves(first, [a if a is b else self._yield(a, b) for a, b in pairs])

    def only(self, side: int, value: Any) -> Any:
        """For a value that nothing reads after the other side has run."""
        made_inside = {result for op in self._blocks[side].ops for result in op.results}

        def carry(leaf: Value) -> Value:
            if leaf not in made_inside:
                return leaf
            with self._b.inside(self._blocks[1 - side]):
                unused = filled(self._b, 0, leaf.type)
            return self._yield(unused, leaf) if side else self._yield(leaf, unused)

        return map_leaves(value, carry)

    def _yield(self, *sides: Value) -> Value:
        for block, value in zip(self._blocks, sides, strict=True):
            block.yields.append(value)
        self._results.append(Value(sides[0].type))
        return self._results[-1]

    def finish(self, condition: Value) -> None:
        op = ops.If(operands=[condition], blocks=self._blocks)
        self._b.add(op)
        op.results = self._results


class Branches(Expressions):
    def __init__(self, session: Session, function: KernelFunction, scope: Scope) -> None:
        super().__init__(session, function, scope)
        self.loop_depth = 0
        self._open_ifs: list[_OpenIf] = []
        self._has_returned = False
        self._result: Any = None

    def statements(self, nodes: Sequence[ast.stmt]) -> bool:
        """Tells whether what follows can be reached."""
        for node in nodes:
            if not self._has_returned:
                self.visit(node)
        return not self._has_returned

    def region(self, nodes: Sequence[ast.stmt], block: Block, *, is_body: bool = False) -> Path:
        """Compiles statements into a block of their own. A function's body ends by returning."""
        outer = self.scope, self._open_ifs
        self.scope, self._open_ifs = dict(self.scope), []
        with self.b.inside(block):
            self.statements(nodes)
            path = Path(self.b.block, self.scope, self._has_returned or is_body, self._result)
            for open_if in reversed(self._open_ifs):
                sides = (open_if.finished, path)[:: 1 if open_if.is_then_finished else -1]
                self.b.block = open_if.outer
                with self.b.at(open_if.location):
                    path = self._join(open_if.condition, *sides)
        self.scope, self._open_ifs = outer
        self._has_returned, self._result = False, None
        return path

    def visit_Return(self, node: ast.Return) -> None:
        if self.loop_depth:
            raise unsupported("'return' in a run-time loop", "use `while` with a flag")
        self._result = materialize(self.b, self.visit(node.value)) if node.value else None
        self._has_returned = True

    def condition(self, node: ast.expr) -> bool | Value:
        value = self.visit(node)
        with self.at(node):
            if not isinstance(value, Value):
                return bool(run_python(bool, value))
            if value.type.numel != 1:
                message = f"a condition must be a scalar, not {describe(value)}"
                raise fault(message, "choose for each element with tl.where")
            return truth(self.b, self.b.reshape(value, ()))

    def visit_If(self, node: ast.If) -> None:
        condition = self.condition(node.test)
        if isinstance(condition, bool):
            self.statements(node.body if condition else node.orelse)
            return
        then, otherwise = self.region(node.body, Block()), self.region(node.orelse, Block())
        if then.has_returned is True and otherwise.has_returned is False:
            self._go_on_in(otherwise, condition, then, is_then_finished=True)
        elif then.has_returned is False and otherwise.has_returned is True:
            self._go_on_in(then, condition, otherwise, is_then_finished=False)
        else:
            path = self._join(condition, then, otherwise)
            if isinstance(path.has_returned, Value):
                rest, returned = Path(Block(), path.scope), Path(Block(), {}, True, path.result)
                self._go_on_in(rest, path.has_returned, returned, is_then_finished=True)
            else:
                self.scope, self._result = path.scope, path.result
                self._has_returned = path.has_returned

    def _go_on_in(
        self, rest: Path, condition: Value, finished: Path, *, is_then_finished: bool
    ) -> None:
        b = self.b
        self._open_ifs.append(_OpenIf(b.block, b.location, condition, finished, is_then_finished))
        b.block, self.scope = rest.block, rest.scope

    def _join(self, condition: Value, *sides: Path) -> Path:
        merge = _Merge(self.b, sides[0].block, sides[1].block)
        scope = _merged_scope(merge, sides)
        result = _merged_result(merge, sides)
        flags = merge.alike(*(side.has_returned for side in sides))
        assert flags is not None
        has_returned = merge.either(*flags)
        merge.finish(condition)
        return Path(self.b.block, scope, has_returned, result)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        condition = self.condition(node.test)
        if isinstance(condition, bool):
            return self.visit(node.body if condition else node.orelse)
        blocks, values = [Block(), Block()], []
        for block, side in zip(blocks, (node.body, node.orelse), strict=True):
            with self.b.inside(block):
                values.append(materialize(self.b, self.visit(side)))
        merge = _Merge(self.b, *blocks)
        if not merge.alike(*values):
            raise fault(f"the two sides differ: {' and '.join(map(describe, values))}")
        result = merge.either(*values)
        merge.finish(condition)
        return result


def _merged_result(merge: _Merge, sides: Sequence[Path]) -> Any:
    returning = [index for index, side in enumerate(sides) if side.has_returned is not False]
    if len(returning) < 2:
        return merge.only(returning[0], sides[returning[0]].result) if returning else None
    if results := merge.alike(*(side.result for side in sides)):
        return merge.either(*results)
    first, second = (describe(side.result) for side in sides)
    raise fault(f"the function returns {first} on one path from here, and {second} on another")


def _merged_scope(merge: _Merge, sides: Sequence[Path]) -> Scope:
    going_on = [index for index, side in enumerate(sides) if side.has_returned is not True]
    if len(going_on) == 2:
        first, second = (side.scope for side in sides)
        names = first | second
        return {name: _merged(merge, name, first.get(name), second.get(name)) for name in names}
    scope = dict(sides[going_on[0]].scope) if going_on else {}
    for name, variable in scope.items():
        value = merge.only(going_on[0], variable.value)
        if leaves(value) != leaves(variable.value):
            scope[name] = named(name, value)
    return scope


def _merged(merge: _Merge, name: str, first: Variable | None, second: Variable | None) -> Variable:
    if first is None or second is None:
        return Variable(_ONE_SIDED)
    if first is second:
        return first
    for variable in (first, second):
        if isinstance(variable.value, Unavailable):
            return variable
    first.was_read = second.was_read = True
    if values := merge.alike(first.value, second.value):
        return named(name, merge.either(*values))
    if not leaves((first.value, second.value)):
        return Variable(_DIFFERENT)
    raise fault(
        f"'{name}' is {describe(first.value)} if the condition holds, "
        f"and {describe(second.value)} if not",
        "a variable needs one dtype and shape after an `if` that is decided at run time",
    )
