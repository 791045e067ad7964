"""Finds the pattern of every value in a kernel, through its branches and loops."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from edgekern.emit.tile.cuda.patterns import (
    Pattern,
    Patterns,
    either,
    hinted,
    is_whole,
    result_pattern,
    sum_of,
)
from edgekern.ir import ops
from edgekern.ir.ops import Block, Op, Value
from edgekern.ir.passes.rewrite import carried_block


class Analysis:
    """It remembers each operation's results, so asking again with other promises is quick."""

    def __init__(self, body: Block, heeds_hints: bool = True) -> None:
        self._body, self._heeds_hints = body, heeds_hints
        self._results: dict[tuple[Op, tuple[Pattern, ...]], list[Pattern]] = {}
        self._found: Patterns = {}

    def patterns(self, promises: Mapping[Value, Pattern]) -> Patterns:
        """`promises` says what is known of some of the kernel's parameters."""
        self._found = {}
        self._learn((param, promises.get(param, Pattern())) for param in self._body.params)
        self._visit(self._body)
        return self._found

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            operands = [self._found[value] for value in op.operands]
            if isinstance(op, ops.For | ops.While):
                results = self._loop(op, operands)
            elif isinstance(op, ops.If):
                results = self._branches(op)
            else:
                results = self._plain(op, operands)
            self._learn(zip(op.results, results, strict=True))

    def _plain(self, op: Op, operands: list[Pattern]) -> list[Pattern]:
        for combiner in op.blocks:
            self._learn((param, Pattern()) for param in combiner.params)
            self._visit(combiner)
        key = op, tuple(operands)
        if key not in self._results:
            self._results[key] = [result_pattern(op, value, operands) for value in op.results]
        return self._results[key]

    def _branches(self, op: ops.If) -> list[Pattern]:
        for branch in op.blocks:
            self._visit(branch)
        pairs = zip(*(branch.yields for branch in op.blocks), strict=True)
        return [either(self._found[a], self._found[b]) for a, b in pairs]

    def _loop(self, op: ops.For | ops.While, operands: list[Pattern]) -> list[Pattern]:
        body, skipped = carried_block(op)
        if skipped:
            self._learn([(body.params[0], sum_of(operands[0], operands[2]))])
        carried = operands[skipped:]
        while True:
            for block in op.blocks:
                self._learn(zip(block.params[::-1], carried[::-1], strict=False))
                self._visit(block)
            pairs = zip(carried, body.yields, strict=True)
            wider = [either(old, self._found[new]) for old, new in pairs]
            if wider == carried:
                return carried
            carried = wider

    def _learn(self, found: Iterable[tuple[Value, Pattern]]) -> None:
        for value, pattern in found:
            self._found[value] = pattern
            if self._heeds_hints and value.hints and is_whole(value) and pattern.constant is None:
                self._found[value] = hinted(value, value.hints, pattern)
