"""Puts a barrier wherever one thread could overtake another at the same memory.

The IR promises that each operation ends before the next begins, but a block's threads run apart.
Writers note what they are about to touch. Once the code is whole, the notes that conflict with an
earlier one become barriers, and the others go.
"""

from __future__ import annotations

from dataclasses import dataclass

from edgekern.emit.tile.code import Code, Line
from edgekern.ir.aliasing import Aliasing
from edgekern.ir.ops import Op
from edgekern.ir.passes.rewrite import BARRIERS, WRITES

BARRIER = "__syncthreads();"


@dataclass(frozen=True)
class SharedTouch:
    span: range
    writes: bool


Touch = Op | SharedTouch


class Barriers:
    def __init__(self, aliasing: Aliasing) -> None:
        self._aliasing = aliasing
        self._notes: dict[Line, Touch] = {}
        self._needed: set[Line] = set()

    def note(self, touch: Touch, code: Code) -> None:
        """All threads must reach this place in the code."""
        code.do(BARRIER)
        self._notes[code.lines[-1]] = touch

    def place(self, code: Code) -> None:
        self._visit(code, frozenset())
        self._drop_needless(code)

    def _visit(self, code: Code, pending: frozenset[Touch]) -> frozenset[Touch]:
        """From what may be under way before the code, to what may be after it."""
        at_exits: frozenset[Touch] = frozenset()
        for line in code.lines:
            if touch := self._notes.get(line):
                if line in self._needed or any(self._conflict(touch, old) for old in pending):
                    self._needed.add(line)
                    pending = frozenset()
                pending |= {touch}
            elif line.text == BARRIER:
                pending = frozenset()
            elif line.text.endswith("break;"):
                at_exits |= pending
            # A lambda is a combining function, which threads call apart.
            elif line.body and line.closing == "}":
                after = self._visit(line.body, pending)
                is_loop = line.text and not line.text.startswith(("if", "else"))
                if is_loop and not after <= pending:
                    after = self._visit(line.body, pending | after)
                pending |= after
        return pending | at_exits

    def _conflict(self, a: Touch, b: Touch) -> bool:
        if isinstance(a, SharedTouch) and isinstance(b, SharedTouch):
            overlap = a.span.start < b.span.stop and b.span.start < a.span.stop
            return overlap and (a.writes or b.writes)
        if isinstance(a, SharedTouch) or isinstance(b, SharedTouch):
            return False
        if isinstance(a, BARRIERS) or isinstance(b, BARRIERS):
            return True
        return (isinstance(a, WRITES) or isinstance(b, WRITES)) and self._aliasing.may_overlap(a, b)

    def _drop_needless(self, code: Code) -> None:
        code.lines = [x for x in code.lines if x in self._needed or x not in self._notes]
        for line in code.lines:
            if line.body:
                self._drop_needless(line.body)
