"""Compiles the body of a launcher, or of a function that is inlined into one.

Loops are unrolled. Where only one arm of a run-time `if` returns, the rest of the function moves
into the other arm, so that no step ever needs to jump.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from edgekern.errors import CompilationError
from edgekern.host import operators, sequences
from edgekern.host.builder import Arm
from edgekern.host.expressions import Expressions
from edgekern.host.functions import Closure
from edgekern.host.source import FunctionNode
from edgekern.host.values import Refusal, Value


@dataclass(frozen=True)
class _Round:
    """Starts one round of an unrolled loop."""

    target: ast.expr
    item: Value


@dataclass(frozen=True)
class _Returned:
    value: Value


_Work: TypeAlias = Sequence[ast.stmt | _Round]


class Statements(Expressions):
    def function(self, node: FunctionNode) -> Value:
        """Gives what the function returns."""
        return self.value(node.body) if isinstance(node, ast.Lambda) else self._finish(node.body)

    def _finish(self, work: _Work) -> Value:
        returned = self._run(work, ())
        return returned and returned.value

    def _run(self, work: _Work, after: _Work) -> _Returned | None:
        """`after` is the rest of the function. It is compiled here only on the way to a return."""
        pending = list(work)
        while pending:
            node = pending.pop(0)
            if isinstance(node, _Round):
                self.assign(node.target, node.item)
                continue
            with self.at(node):
                match node:
                    case ast.Return():
                        return _Returned(node.value and self.value(node.value))
                    case ast.For():
                        pending[:0] = self._unroll(node)
                    case ast.If():
                        condition = self.condition(node.test)
                        if isinstance(condition, bool):
                            pending[:0] = node.body if condition else node.orelse
                        elif returned := self._branch(condition, node, [*pending, *after]):
                            return returned
                    case _:
                        self.visitor(node)(node)
        return None

    def _unroll(self, node: ast.For) -> _Work:
        items = self.builder.bind(sequences.items(self.value(node.iter)))
        work: list[ast.stmt | _Round] = []
        for item in items:
            work += [_Round(node.target, item), *node.body]
        return [*work, *node.orelse]

    def _branch(self, condition: Value, node: ast.If, rest: _Work) -> _Returned | None:
        """The value of an arm that does not return is its variables."""
        before = self.scope.variables

        def run(body: _Work) -> Value:
            self.scope.variables = dict(before)
            return self._run(body, rest) or self.scope.variables

        arms = [self.builder.arm(partial(run, body)) for body in (node.body, node.orelse)]
        if not any(isinstance(arm.value, _Returned) for arm in arms):
            self.scope.variables = self.builder.join(condition, *arms)
            return None
        for arm in arms:
            self._run_to_return(arm, rest)
        return _Returned(self.builder.join(condition, *arms))

    def _run_to_return(self, arm: Arm, rest: _Work) -> None:
        if isinstance(arm.value, _Returned):
            arm.value = arm.value.value
        elif not arm.fails:
            self.scope.variables = arm.value
            self.builder.arm(partial(self._finish, rest), arm)

    def _visit_Pass(self, _: ast.Pass) -> None:
        pass

    def _visit_Expr(self, node: ast.Expr) -> None:
        with self.at(node.value):
            self.visitor(node.value)(node.value)

    def _visit_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def _visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _visit_AugAssign(self, node: ast.AugAssign) -> None:
        old, operand = self.value(node.target), self.value(node.value)
        self.assign(node.target, operators.binary(self.builder, node.op, old, operand))

    def _visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            raise Refusal("a function inside a launcher cannot have a decorator", "move it outside")
        self.scope.variables[node.name] = Closure.define(node, self.scope, self.value)

    def _visit_Assert(self, node: ast.Assert) -> None:
        condition = self.condition(node.test)
        message = self._message(node.msg) if node.msg else f"expected {ast.unparse(node.test)}"
        self.builder.check(condition, message)

    def _visit_Raise(self, node: ast.Raise) -> None:
        if isinstance(node.exc, ast.Call) and node.exc.args:
            self.builder.fail(self._message(node.exc.args[0]))
        self.builder.fail(ast.unparse(node.exc or node))

    def _message(self, node: ast.expr) -> str:
        """Messages are constants on the device, so a run-time part stays as it is written."""
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self._message, node.values))
        try:
            text = self.builder.arm(partial(self.value, node)).value
        except CompilationError:
            text = None
        if isinstance(text, str):
            return text
        if isinstance(node, ast.FormattedValue):
            # Python 3.10 writes such a part as a whole f-string, and later versions do not.
            whole = ast.unparse(ast.JoinedStr([node]))
            return whole[whole.index("{") : whole.rindex("}") + 1]
        return ast.unparse(node)
