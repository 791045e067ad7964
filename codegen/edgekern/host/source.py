"""Finds the syntax tree of a Python function or lambda."""

from __future__ import annotations

import ast
import linecache
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType

from edgekern.errors import Location
from edgekern.host.values import Refusal

FunctionNode = ast.FunctionDef | ast.Lambda


@dataclass(frozen=True)
class SourceFile:
    path: str
    lines: tuple[str, ...]

    def location(self, node: ast.stmt | ast.expr) -> Location:
        line = self.lines[node.lineno - 1].rstrip("\r\n")
        # The tree counts bytes.
        column = len(line.encode()[: node.col_offset].decode(errors="ignore"))
        return Location(self.path, node.lineno, column + 1, line)


def find_definition(code: CodeType) -> tuple[SourceFile, FunctionNode]:
    linecache.checkcache(code.co_filename)
    file = SourceFile(code.co_filename, tuple(linecache.getlines(code.co_filename)))
    found = [node for node in _functions(file.lines) if _first_line(node) == code.co_firstlineno]
    found = [node for node in found if getattr(node, "name", "<lambda>") == code.co_name]
    if len(found) > 1:
        found = [
            node for node in found if isinstance(node, ast.Lambda) and _compiles_to(node, code)
        ]
    if len({ast.dump(node) for node in found}) != 1:
        hint = "define it with def, in a Python file"
        raise Refusal(f"cannot find the source of '{code.co_name}'", hint)
    return file, found[0]


@lru_cache(maxsize=64)
def _functions(lines: tuple[str, ...]) -> list[FunctionNode]:
    return [node for node in ast.walk(ast.parse("".join(lines))) if isinstance(node, FunctionNode)]


def _first_line(node: FunctionNode) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    """Tells lambdas on one line apart. The outer one supplies the variables that it captures."""
    outer = compile(f"lambda {', '.join(code.co_freevars)}: {ast.unparse(node)}", "", "eval")
    return _essence(_inner_code(_inner_code(outer))) == _essence(code)


def _inner_code(code: CodeType) -> CodeType:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]


def _essence(code: CodeType) -> object:
    constants = [_essence(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return code.co_code, code.co_names, code.co_varnames, constants
