"""What is taken to be true of the arguments: what the caller says, or what is worth testing."""

from __future__ import annotations

from edgekern.emit.tile.cuda.analysis import Analysis
from edgekern.emit.tile.cuda.coalescing import WIDEST_ACCESS, Coalescing
from edgekern.emit.tile.cuda.interface import Facts
from edgekern.emit.tile.cuda.patterns import Pattern
from edgekern.ir.ops import Block, Value
from edgekern.ir.passes.rewrite import ACCESSES, element_of
from edgekern.ir.types import Pointer

Promises = dict[Value, Pattern]

_ONE = Pattern.known(1)


def promised(body: Block, facts: Facts) -> Promises:
    aligned = {body.params[i]: Pattern(alignment=16) for i in facts.multiples_of_16}
    promises = aligned | {body.params[i]: _ONE for i in facts.ones}
    return {param: promise for param, promise in promises.items() if _can_be_tested(param)}


def worth_testing(body: Block) -> Promises:
    """The least that gives the widest accesses.

    Of the strides that could be 1, the last parameter is chosen: strides come in the axes' order.
    """
    accesses = [op for op in body.walk() if isinstance(op, ACCESSES)]
    analysis = Analysis(body)

    def width(promises: Promises) -> int:
        patterns = analysis.patterns(promises)
        return sum(len(Coalescing.of(op, patterns).vector) for op in accesses)

    promises = {p: Pattern(alignment=WIDEST_ACCESS) for p in body.params if _can_be_tested(p)}
    integers = [p for p in promises if not isinstance(p.type.element, Pointer)]
    best, patterns = width(promises), analysis.patterns(promises)
    tiles = (op for op in accesses if op.operands[0].type.shape)
    lacks_run = any(element_of(op).itemsize not in patterns[op.operands[0]].steps for op in tiles)
    for param in reversed(integers) if lacks_run else ():
        if (wider := width(promises | {param: _ONE})) > best:
            promises[param], best = _ONE, wider

    def weaken(params: list[Value], alignment: int) -> None:
        """All at once if that costs no width, or else in halves."""
        weaker = dict.fromkeys(params, Pattern(alignment=alignment))
        if not params or width(promises | weaker) == best:
            promises.update(weaker)
        elif len(params) > 1:
            weaken(params[: len(params) // 2], alignment)
            weaken(params[len(params) // 2 :], alignment)

    for params, alignment in ((list(promises), 1), (integers, 8), (integers, 4)):
        weaken([p for p in params if promises[p].alignment > alignment], alignment)
    return {param: promise for param, promise in promises.items() if promise != Pattern()}


def test_of(promise: Pattern, argument: str) -> str:
    return f"{argument} == 1" if promise == _ONE else f"{argument} % {promise.alignment} == 0"


def _can_be_tested(param: Value) -> bool:
    return isinstance(param.type.element, Pointer) or param.type.element.is_integer
