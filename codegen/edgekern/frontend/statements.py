"""The statements that are not control flow."""

from __future__ import annotations

import ast

from edgekern import language as tl
from edgekern.frontend.function import is_constexpr
from edgekern.frontend.loops import Loops
from edgekern.frontend.scope import Unavailable, Variable
from edgekern.language._convert import materialize
from edgekern.language._directives import SchedulingHint
from edgekern.language._faults import fault, unsupported
from edgekern.language._values import BlockPointer


class Statements(Loops):
    def visit_Pass(self, node: ast.Pass) -> None:
        pass

    def visit_Expr(self, node: ast.Expr) -> None:
        if isinstance(self.visit(node.value), BlockPointer):
            raise fault("this block pointer is not used", "tl.advance gives a new one; assign it")

    def visit_Assign(self, node: ast.Assign) -> None:
        value = materialize(self.b, self.visit(node.value))
        for target in node.targets:
            self.bind(target, value)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if not isinstance(node.target, ast.Name):
            self.bind(node.target, None)
        value = self.binary(node.op, self.visit(node.target), self.visit(node.value))
        self.bind(node.target, materialize(self.b, value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        """Any annotation but `tl.constexpr` says nothing."""
        if node.value is None:
            return
        value = self.visit(node.value)
        if not isinstance(node.target, ast.Name) or not is_constexpr(self.visit(node.annotation)):
            self.bind(node.target, materialize(self.b, value))
            return
        name = node.target.id
        old = self.scope.get(name)
        # An unrolled loop comes to one declaration many times.
        if old and old.declaration is not node and not isinstance(old.value, Unavailable):
            raise fault(f"'{name}' is already defined, so it cannot be declared tl.constexpr")
        self.scope[name] = Variable(value, declaration=node)

    def visit_Assert(self, node: ast.Assert) -> None:
        condition = self.visit(node.test)
        message = self.visit(node.msg) if node.msg else ast.unparse(node.test)
        tl.device_assert.lower(self.b, condition, message)

    def visit_With(self, node: ast.With) -> None:
        for item in node.items:
            context = item.context_expr
            with self.at(context):
                if not isinstance(self.visit(context), SchedulingHint):
                    raise unsupported(
                        f"'with {ast.unparse(context)}'", "only a hint can be a context"
                    )
            if item.optional_vars:
                self.bind(item.optional_vars, None)
        self.statements(node.body)
