"""Takes values of an expected shape out of YAML nodes, reporting what is wrong and going on."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TypeVar

from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.declarations.nodes import Mapping, Node, Scalar, Sequence
from edgekern.declarations.source import Source
from edgekern.errors import DeclarationError, Location

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Reader:
    """Each method gives None, or nothing, for a node that is absent or that it has reported."""

    def __init__(self, source: Source, report: Report) -> None:
        self.source = source
        self.report = report

    def location(self, node: Node) -> Location:
        return self.source.location(node.line, node.column)

    def error(self, node: Node, message: str, hint: str = "") -> None:
        self.report.error(message, self.location(node), hint)

    def warning(self, node: Node, message: str, hint: str = "") -> None:
        self.report.warning(message, self.location(node), hint)

    def attempt(self, node: Node, action: Callable[[], T], about: str = "") -> T | None:
        """Runs model code, which knows no positions, and reports its errors at `node`."""
        try:
            return action()
        except DeclarationError as error:
            self.report.absorb(error, self.location(node), about)
            return None

    def mapping(
        self, node: Node | None, what: str, keys: Collection[str] | None = None
    ) -> Mapping | None:
        """Reports any key that is not among `keys`, if those are given."""
        if not isinstance(node, Mapping):
            self._mismatch(node, what, "a mapping")
            return None
        for text, (key, _) in node.pairs.items():
            if keys is not None and text not in keys:
                self.error(key, f"unknown key '{text}' in {what}", did_you_mean(text, keys))
        return node

    def sequence(self, node: Node | None, what: str) -> list[Node]:
        if not isinstance(node, Sequence):
            self._mismatch(node, what, "a list")
            return []
        return node.items

    def text(self, node: Node | None, what: str) -> str | None:
        if not isinstance(node, Scalar):
            self._mismatch(node, what, "text")
            return None
        return node.text.strip()

    def flag(self, node: Node | None, what: str) -> bool | None:
        text = self.text(node, what)
        if node is not None and text is not None and text.lower() not in _BOOLEANS:
            self.error(node, f"{what} must be true or false, not '{text}'")
        return _BOOLEANS.get((text or "").lower())

    def choice(self, node: Node | None, what: str, known: Collection[str]) -> str | None:
        text = self.text(node, what)
        if node is not None and text is not None and text not in known:
            self.error(node, f"unknown {what} '{text}'", did_you_mean(text, known))
            return None
        return text

    def choices(self, node: Node | None, what: str, known: Collection[str]) -> list[str]:
        """Names from `known`, written as a list or as text with commas."""
        items = node.items if isinstance(node, Sequence) else [node] if node else []
        names = [
            self.choice(Scalar(item.line, item.column, part), what, known)
            for item in items
            for part in (self.text(item, what) or "").split(",")
            if part
        ]
        return [name for name in names if name]

    def _mismatch(self, node: Node | None, what: str, expected: str) -> None:
        if node is None:
            return
        found = {Mapping: "a mapping", Sequence: "a list"}.get(type(node))
        if isinstance(node, Scalar):
            found = f"the text '{node.text[:40]}'" if node.text else "nothing"
        self.error(node, f"{what} must be {expected}, but here is {found}")
