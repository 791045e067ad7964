"""YAML as a tree of positioned nodes.

Every scalar stays text, so `on`, `no` and `1e3` are names where a name is due. The tree is built
from the parser's events without recursion, which lets the limits stop a hostile file early.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeAlias

import yaml

from edgekern._report import Report
from edgekern.declarations.source import Source
from edgekern.errors import DeclarationError, Diagnostic

MAX_DEPTH = 32
# Counted with aliases expanded. Long text counts as one value for each 64 characters.
MAX_VALUES = 2_000_000

_TOO_DEEP = f"nesting is over the limit of {MAX_DEPTH} levels"
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_CORE_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "bool", "null", "seq", "map", "merge")
}
_CONTROL_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


@dataclass(slots=True)
class Scalar:
    line: int
    column: int
    text: str
    is_plain: bool = True

    @property
    def is_null(self) -> bool:
        return self.is_plain and self.text in ("", "~", "null", "Null", "NULL", "None", "none")


@dataclass(slots=True)
class Sequence:
    line: int
    column: int
    items: list[Node] = field(default_factory=list)


@dataclass(slots=True)
class Mapping:
    line: int
    column: int
    # Each key's own node, and its value, by the key's text.
    pairs: dict[str, tuple[Scalar, Node]] = field(default_factory=dict)

    def get(self, key: str) -> Node | None:
        """The key's value, or None if it is absent or null."""
        value = self.pairs[key][1] if key in self.pairs else None
        return None if isinstance(value, Scalar) and value.is_null else value


Node: TypeAlias = Scalar | Sequence | Mapping


def to_plain(node: Node) -> object:
    """Text, lists and dictionaries, without positions."""
    if isinstance(node, Scalar):
        return node.text
    if isinstance(node, Sequence):
        return [to_plain(item) for item in node.items]
    return {key: to_plain(value) for key, (_, value) in node.pairs.items()}


def parse_documents(source: Source, report: Report) -> list[Node]:
    """The file's documents, less the empty ones. Raises DeclarationError if it is not YAML."""
    if control := _CONTROL_CHARACTER.search(source.text):
        message = f"this is not YAML text: it holds the control character U+{ord(control[0]):04X}"
        raise DeclarationError(Diagnostic(message, source.location_at(control.start())))
    composer = _Composer(source, report)
    try:
        for event in iter(_Loader(source.text).get_event, None):
            composer.take(event)
    except yaml.MarkedYAMLError as error:
        raise DeclarationError(_syntax_error(source, error)) from None
    return [node for node in composer.documents if not (isinstance(node, Scalar) and node.is_null)]


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> Diagnostic:
    mark = error.problem_mark or error.context_mark
    location = source.location(mark.line, mark.column) if mark else source.location(0, 0)
    indentation = location.source_line.removesuffix(location.source_line.lstrip())
    if "\t" in indentation:
        return Diagnostic("a tab cannot indent YAML", location, "indent with spaces")
    if indentation.strip(" "):
        return Diagnostic("a special space cannot indent YAML", location, "use plain spaces")
    if "nesting depth" in str(error.problem):  # The scanner reads ahead, and has its own limit.
        return Diagnostic(_TOO_DEEP, location)
    opened = error.context_mark
    hint = f"{error.context}, which starts on line {opened.line + 1}" if opened else ""
    return Diagnostic(f"invalid YAML: {error.problem}", location, hint)


@dataclass(slots=True)
class _Open:
    """A list or a mapping whose end has not come yet."""

    node: Sequence | Mapping
    anchor: str | None
    values_before: int
    height: int = 1
    children: list[Node] = field(default_factory=list)


class _Composer:
    def __init__(self, source: Source, report: Report) -> None:
        self.documents: list[Node] = []
        self._source = source
        self._report = report
        self._open: list[_Open] = []
        # Each anchor's node, how many values it expands to, and how deep it is.
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._values = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            self._scalar(event)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._start(event)
        elif isinstance(event, yaml.CollectionEndEvent):
            self._end()
        elif isinstance(event, yaml.AliasEvent):
            self._alias(event)

    def _scalar(self, event: Any) -> None:
        values = 1 + len(event.value) // 64
        self._admit(event, values, 0)
        node = Scalar(event.start_mark.line, event.start_mark.column, event.value, not event.style)
        self._attach(node, event.anchor, values, 0)

    def _start(self, event: Any) -> None:
        kind = Sequence if isinstance(event, yaml.SequenceStartEvent) else Mapping
        node = kind(event.start_mark.line, event.start_mark.column)
        values_before = self._values
        self._admit(event, 1, 1)
        self._open.append(_Open(node, event.anchor, values_before))

    def _end(self) -> None:
        done = self._open.pop()
        if isinstance(done.node, Sequence):
            done.node.items = done.children
        else:
            self._fill(done.node, done.children)
        self._attach(done.node, done.anchor, self._values - done.values_before, done.height)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            self._stop(event, f"no anchor '&{event.anchor}' ends before this alias")
        node, values, height = self._anchors[event.anchor]
        self._admit(event, values, height)
        self._attach(node, None, values, height)

    def _admit(self, event: Any, values: int, height: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            self._stop(event, f"over the limit of {MAX_VALUES:,} values, with aliases expanded")
        if len(self._open) + height > MAX_DEPTH:
            self._stop(event, _TOO_DEEP)
        tag = getattr(event, "tag", None)
        if tag is not None and tag not in _CORE_TAGS:
            self._stop(event, f"the YAML tag '{tag}' is not supported")

    def _attach(self, node: Node, anchor: str | None, values: int, height: int) -> None:
        if anchor is not None:
            self._anchors[anchor] = (node, values, height)
        if not self._open:
            self.documents.append(node)
            return
        parent = self._open[-1]
        parent.children.append(node)
        if height >= parent.height:
            parent.height = height + 1

    def _fill(self, mapping: Mapping, children: list[Node]) -> None:
        merged: list[Node] = []
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key, Scalar):
                self._error(key, "a key must be a name")
            elif key.text == "<<" and key.is_plain:
                merged += value.items if isinstance(value, Sequence) else [value]
            elif key.text in mapping.pairs:
                first = mapping.pairs[key.text][0].line + 1
                self._error(key, f"the key '{key.text}' is repeated; it is on line {first} too")
            else:
                mapping.pairs[key.text] = (key, value)
        for other in merged:
            if not isinstance(other, Mapping):
                self._error(other, "'<<' merges a mapping, or a list of mappings")
                continue
            for text, pair in other.pairs.items():
                mapping.pairs.setdefault(text, pair)

    def _error(self, node: Node, message: str) -> None:
        self._report.error(message, self._source.location(node.line, node.column))

    def _stop(self, event: Any, message: str) -> NoReturn:
        location = self._source.location(event.start_mark.line, event.start_mark.column)
        raise DeclarationError(Diagnostic(message, location))
