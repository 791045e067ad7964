"""Functions that are inlined into a launcher, and the scopes that their names live in."""

from __future__ import annotations

import ast
import builtins
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import FunctionType

from edgekern._suggest import did_you_mean
from edgekern.host.source import FunctionNode, SourceFile, find_definition
from edgekern.host.values import UNSET, Refusal, Symbolic, Unusable, Value


@dataclass(eq=False)
class Scope:
    file: SourceFile
    module_globals: Mapping[str, Value]
    parent: Scope | None = None
    variables: dict[str, Value] = field(default_factory=dict)

    def child(self, variables: dict[str, Value]) -> Scope:
        return Scope(self.file, self.module_globals, self, variables)

    def look_up(self, name: str) -> Value:
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.parent
        names = scope.variables if scope else {**vars(builtins), **self.module_globals}
        if name not in names:
            raise Refusal(f"'{name}' is not defined", did_you_mean(name, [*self.variables, *names]))
        if isinstance(value := names[name], Unusable):
            raise Refusal(f"'{name}' {value.reason}")
        return value


@dataclass(frozen=True, eq=False)
class Closure(Symbolic):
    node: FunctionNode
    scope: Scope
    signature: inspect.Signature

    @classmethod
    def of(cls, function: FunctionType) -> Closure:
        file, node = find_definition(function.__code__)
        captured = dict(inspect.getclosurevars(function).nonlocals)
        scope = Scope(file, function.__globals__, None, captured)
        return cls(node, scope, inspect.signature(function, follow_wrapped=False))

    @classmethod
    def define(
        cls, node: FunctionNode, scope: Scope, evaluate: Callable[[ast.expr], Value]
    ) -> Closure:
        """A function inside a launcher. Python makes its signature, from a copy with no body."""
        shell = ast.parse(
            ast.unparse(ast.Lambda(_bare(node.args), ast.Constant(None))), mode="eval"
        )
        function = eval(compile(shell, "", "eval"))
        function.__defaults__ = tuple(map(evaluate, node.args.defaults))
        keywords = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        function.__kwdefaults__ = {a.arg: evaluate(default) for a, default in keywords if default}
        return cls(node, scope, inspect.signature(function))

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "the lambda")

    def enter(self, args: tuple[Value, ...], kwargs: dict[str, Value]) -> Scope:
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise Refusal(f"in the call of {self.name}: {error}") from None
        bound.apply_defaults()
        # As in Python, a name that the body assigns hides the outer one from the start.
        return self.scope.child(dict.fromkeys(_assigned(self.node), UNSET) | bound.arguments)


def _bare(arguments: ast.arguments) -> ast.arguments:
    """The parameters without annotations and defaults."""

    def plain(parameter: ast.arg) -> ast.arg:
        return ast.arg(parameter.arg)

    return ast.arguments(
        posonlyargs=list(map(plain, arguments.posonlyargs)),
        args=list(map(plain, arguments.args)),
        vararg=arguments.vararg and plain(arguments.vararg),
        kwonlyargs=list(map(plain, arguments.kwonlyargs)),
        kw_defaults=[None] * len(arguments.kwonlyargs),
        kwarg=arguments.kwarg and plain(arguments.kwarg),
        defaults=[],
    )


def _assigned(node: ast.AST) -> list[str]:
    found = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            found.append(child.id)
        elif not isinstance(child, FunctionNode | ast.comprehension):
            found += _assigned(child)
    return found
