"""What is taken to be true of the arguments: what the caller says, or what is worth testing."""

from __future__ import annotations

from edgekern.emit.tile.cuda.coalescing import WIDEST_ACCESS, Coalescing
from edgekern.emit.tile.cuda.interface import Facts
from edgekern.emit.tile.cuda.patterns import Pattern, find_patterns
from edgekern.ir.ops import Block, Value
from edgekern.ir.passes.rewrite import ACCESSES
from edgekern.ir.types import Pointer

Promises = dict[Value, Pattern]

_ONE = Pattern.known(1)


def promised(body: Block, facts: Facts) -> Promises:
    aligned = {body.params[i]: Pattern(alignment=16) for i in facts.multiples_of_16}
    promises = aligned | {body.params[i]: _ONE for i in facts.ones}
    return {param: promise for param, promise in promises.items() if _is_whole(param)}


def worth_testing(body: Block) -> Promises:
    """The least that gives the widest accesses.

    Of the strides that could be 1, the last parameter is chosen: strides come in the axes' order.
    """
    accesses = [op for op in body.walk() if isinstance(op, ACCESSES)]

    def width(promises: Promises) -> int:
        patterns = find_patterns(body, promises)
        return sum(len(Coalescing.of(op, patterns).vector) for op in accesses)

    promises = {p: Pattern(alignment=WIDEST_ACCESS) for p in body.params if _is_whole(p)}
    best = width(promises)
    for param in reversed([p for p in promises if not isinstance(p.type.element, Pointer)]):
        if (wider := width(promises | {param: _ONE})) > best:
            promises[param], best = _ONE, wider
    for param in [p for p, promise in promises.items() if promise != _ONE]:
        for alignment in (1,) if isinstance(param.type.element, Pointer) else (1, 4, 8):
            if width(weaker := promises | {param: Pattern(alignment=alignment)}) == best:
                promises = weaker
                break
    return {param: promise for param, promise in promises.items() if promise != Pattern()}


def test_of(promise: Pattern, argument: str) -> str:
    return f"{argument} == 1" if promise == _ONE else f"{argument} % {promise.alignment} == 0"


def _is_whole(param: Value) -> bool:
    return isinstance(param.type.element, Pointer) or param.type.element.is_integer
