"""A function's variables at one point in it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from edgekern.language._values import leaves


@dataclass(frozen=True)
class Unavailable:
    """In place of the value of a variable that is an error only if it is read."""

    reason: str
    hint: str = ""


@dataclass(eq=False)
class Variable:
    value: Any
    # The statement, if it was one with `: tl.constexpr`.
    declaration: ast.AST | None = None
    was_read: bool = False


Scope = dict[str, Variable]


def named(name: str, value: Any) -> Variable:
    for leaf in leaves(value):
        leaf.name = leaf.name or name
    return Variable(value)


def assigned_names(statements: Iterable[ast.AST]) -> list[str]:
    """In a fixed order, and in branches that are never compiled too."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    names = (n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return list(dict.fromkeys(names))
