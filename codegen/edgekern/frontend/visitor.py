"""What every part of the walk over a function shares: its state, and where errors get a place.

The walk has one `visit_` method a construct. Expressions, Branches, Loops and Statements each add
theirs to the class before.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from edgekern.errors import CompilationError, Diagnostic, Location
from edgekern.frontend.function import KernelFunction
from edgekern.frontend.names import compile_time
from edgekern.frontend.scope import Scope
from edgekern.language._builtin import Context
from edgekern.language._faults import fault, unsupported

_CONSTRUCTS: dict[str, tuple[str, str]] = {
    "AsyncFor": ("'async for'", ""),
    "AsyncFunctionDef": ("a nested function", ""),
    "AsyncWith": ("'async with'", ""),
    "Break": ("'break'", "use `while` with a flag"),
    "ClassDef": ("a nested class", ""),
    "Continue": ("'continue'", "put the rest of the body under `if`"),
    "Delete": ("'del'", ""),
    "Dict": ("a dict", "use a named tuple"),
    "DictComp": ("a dict", "use a named tuple"),
    "FunctionDef": ("a nested function", "define it outside, with @edgekern.jit"),
    "GeneratorExp": ("a generator expression", "use a list comprehension"),
    "ImportFrom": ("'import'", ""),
    "Lambda": ("'lambda'", "define a function with @edgekern.jit"),
    "NamedExpr": ("':='", ""),
    "Raise": ("'raise'", "use tl.static_assert or assert"),
    "Set": ("a set", "use a tuple"),
    "SetComp": ("a set", "use a tuple"),
    "Starred": ("'*' in this place", ""),
    "TryStar": ("'try'", ""),
    "TypeAlias": ("'type'", ""),
    "YieldFrom": ("'yield'", ""),
}


class Session(Context):
    """The compilation of one kernel."""

    def __init__(self) -> None:
        super().__init__()
        self.functions = {}
        # The callee and the place of each call in progress, from the outermost in.
        self.calls: list[tuple[str, Location | None]] = []

    def invoke(self, callee: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        raise NotImplementedError

    def call(self, function: Any, arguments: Sequence[Any]) -> Any:
        return self.invoke(function, arguments, {})

    @contextmanager
    def at(self, location: Location | None) -> Iterator[None]:
        """Gives the place to new operations, and to an error that has none."""
        outer, self.location = self.location, location
        try:
            yield
        except CompilationError as error:
            if error.location:
                raise
            notes = [
                Diagnostic(f"in '{callee}', called from here", place, severity="note")
                for callee, place in reversed(self.calls)
            ]
            raise type(error)([replace(error.diagnostics[0], location=location), *notes]) from None
        finally:
            self.location = outer


def run_python(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Evaluates something at compile time, where whatever goes wrong is the kernel's fault."""
    try:
        return compile_time(function(*arguments, **keywords))
    except (CompilationError, RecursionError):
        raise
    except Exception as error:
        raise fault(f"{type(error).__name__} at compile time: {error}") from None


class Visitor:
    def __init__(self, session: Session, function: KernelFunction, scope: Scope) -> None:
        self.b = session
        self.function = function
        self.scope = scope

    def visit(self, node: ast.stmt | ast.expr) -> Any:
        construct = type(node).__name__
        with self.at(node):
            if method := getattr(self, f"visit_{construct}", None):
                return method(node)
            raise unsupported(*_CONSTRUCTS.get(construct, (f"'{construct.lower()}'", "")))

    def at(self, node: ast.stmt | ast.expr) -> Any:
        return self.b.at(self.function.source.locate(node))
