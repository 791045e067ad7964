"""C++ statements as a tree, tidied as it is printed.

Definitions have no effects, so those that nothing uses are dropped, and one that only its own
Python line uses is written in place. What is left is about one statement for each of the kernel's.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from edgekern.emit.tile.spelling import string_literal
from edgekern.errors import Location

# Every generated name ends in a number, which no name in kernels/tile/ does after an underscore.
_NAME = re.compile(r"\b[a-z]\w*_\d+\b")
_LONGEST_INLINED = 110


@dataclass(eq=False)
class Line:
    text: str
    location: Location | None = None
    # For a definition: its name, and the type to declare.
    name: str = ""
    type: str = "auto"
    # For a compound statement, whose head is `text`.
    body: Code | None = None
    closing: str = "}"


class Names:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def fresh(self, hint: str = "") -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", hint.lower()).strip("_0123456789")[:24]
        return f"{stem or 'v'}_{next(self._numbers)}"


@dataclass(eq=False)
class Code:
    """The inside of one pair of braces."""

    names: Names
    lines: list[Line] = field(default_factory=list)
    _defined: dict[str, str] = field(default_factory=dict)

    def define(
        self, text: str, hint: str = "", location: Location | None = None, type_: str = "auto"
    ) -> str:
        """Names an expression; the same text gets the same name until the next `forget`."""
        if _NAME.fullmatch(text):
            return text
        if text not in self._defined:
            self._defined[text] = self.snapshot(text, hint, location, type_)
        return self._defined[text]

    def snapshot(
        self, text: str, hint: str = "", location: Location | None = None, type_: str = "auto"
    ) -> str:
        """A new name for the value that an expression has here."""
        self.lines.append(Line(text, location, self.names.fresh(hint), type_))
        return self.lines[-1].name

    def has_defined(self, text: str) -> bool:
        return text in self._defined

    def forget(self) -> None:
        """For when memory may have changed."""
        self._defined.clear()

    def variable(self, type_: str, initial: str, hint: str = "") -> str:
        name = self.names.fresh(hint)
        self.do(f"[[maybe_unused]] {type_} {name} = {initial};")
        return name

    def do(self, statement: str, location: Location | None = None) -> None:
        self.lines.append(Line(statement, location))

    def open(self, head: str, location: Location | None = None, body: Code | None = None) -> Code:
        """Adds `head { ... }`, and gives its inside."""
        body = body or Code(self.names)
        self.lines.append(Line(head, location, body=body))
        return body

    def open_lambda(self, name: str, parameters: str, location: Location | None) -> Code:
        body = self.open(f"const auto {name} = [&]({parameters})", location)
        self.lines[-1].closing = "};"
        return body

    def count_up(self, hint: str, count: int) -> tuple[str, Code]:
        """A loop from 0 to `count`: its index and its inside. A single round needs none."""
        if count == 1:
            return "0", self
        index = self.names.fresh(hint)
        return index, self.open(f"for (int32_t {index} = 0; {index} < {count}; ++{index})")

    def tidy(self) -> None:
        uses: Counter[str] = Counter()
        self._drop_unused(uses)
        self._inline(uses)

    def _drop_unused(self, uses: Counter[str]) -> None:
        kept = []
        for line in reversed(self.lines):
            if line.name and not uses[line.name]:
                continue
            if line.body:
                line.body._drop_unused(uses)
            uses.update(_NAME.findall(line.text))
            kept.append(line)
        self.lines = kept[::-1]

    def _inline(self, uses: Counter[str]) -> None:
        # The definitions since the last statement that could change what they read.
        movable: dict[str, Line] = {}
        inlined: set[Line] = set()
        for line in self.lines:
            if line.body:
                line.body._inline(uses)
            for name in _NAME.findall(line.text) if line.name else ():
                source = movable.get(name)
                if source and uses[name] == 1 and _can_inline(source, line):
                    line.text = _substituted(line.text, name, source.text)
                    inlined.add(source)
            if line.name:
                movable[line.name] = line
            else:
                movable.clear()
        self.lines = [line for line in self.lines if line not in inlined]

    def render(self, line_name: Callable[[str], str]) -> str:
        """With a `#line` before each statement that comes from Python."""
        rows: list[str] = []
        path = None
        for text, location in self._rows(1):
            if location:
                name = "" if location.path == path else string_literal(line_name(location.path))
                rows.append(f"#line {location.line} {name}".rstrip())
                path = location.path
            rows.append(text)
        return "".join(f"{row}\n" for row in rows)

    def _rows(self, depth: int) -> Iterator[tuple[str, Location | None]]:
        indent = "  " * depth
        for line in self.lines:
            if line.body:
                yield indent + f"{line.text} {{".lstrip(), line.location
                yield from line.body._rows(depth + 1)
                yield indent + line.closing, None
            elif line.name:
                yield f"{indent}const {line.type} {line.name} = {line.text};", line.location
            else:
                yield f"{indent}{line.text}", line.location


def _can_inline(source: Line, user: Line) -> bool:
    places = {(line.location.path, line.location.line) for line in (source, user) if line.location}
    return len(places) < 2 and len(source.text) + len(user.text) <= _LONGEST_INLINED


def _substituted(text: str, name: str, expression: str) -> str:
    """Parenthesises the expression, unless it is one call or ends up as a whole argument."""
    outside = expression
    while (shorter := re.sub(r"\([^()]*\)|<[^<>]*>", "", outside)) != outside:
        outside = shorter
    is_argument = any(f"{before}{name}{after}" in text for before in ("(", ", ") for after in ",)")
    is_bare = is_argument or not re.search(r"[ -]", outside)
    replacement = expression if is_bare else f"({expression})"
    return _NAME.sub(lambda found: replacement if found[0] == name else found[0], text)
