"""A function's text, with the lines and columns that it has in its file."""

from __future__ import annotations

import ast
import inspect
import tokenize
from functools import cached_property
from types import FunctionType

from edgekern.errors import CompilationError, Diagnostic, Location


class Source:
    """The text is read at once, since the file may change before the function is compiled."""

    def __init__(self, function: FunctionType) -> None:
        self.path = function.__code__.co_filename
        self._name = function.__code__.co_name
        try:
            self._lines, self._first_line = inspect.getsourcelines(function)
        except (OSError, SyntaxError, tokenize.TokenError):
            raise self._missing() from None

    @property
    def text(self) -> str:
        return "".join(self._lines)

    @cached_property
    def tree(self) -> ast.FunctionDef:
        # Dedenting would move the columns, and would break on a string's unindented lines.
        is_indented = self.text[:1].isspace()
        try:
            module = ast.parse("if 1:\n" * is_indented + self.text)
        except SyntaxError:
            raise self._missing() from None
        ast.increment_lineno(module, self._first_line - 1 - is_indented)
        node = next((n for n in ast.walk(module) if isinstance(n, ast.FunctionDef)), None)
        if node is None or node.name != self._name:
            raise self._missing()
        return node

    def locate(self, node: ast.stmt | ast.expr | ast.arg) -> Location:
        index = min(max(node.lineno - self._first_line, 0), len(self._lines) - 1)
        line = self._lines[index].rstrip("\r\n")
        # The parser counts bytes of UTF-8.
        column = len(line.encode()[: node.col_offset].decode(errors="ignore")) + 1
        return Location(self.path, node.lineno, column, line)

    def _missing(self) -> CompilationError:
        hint = "define it with `def`, in a file or a notebook's cell"
        message = f"cannot read the source of '{self._name}'"
        return CompilationError(Diagnostic(message, Location(self.path), hint))
