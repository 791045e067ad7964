"""What is taken to be true of the arguments: what the caller says, or what is worth testing."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from edgekern.emit.tile.cuda.analysis import Analysis
from edgekern.emit.tile.cuda.coalescing import WIDEST_ACCESS, Coalescing
from edgekern.emit.tile.cuda.interface import Facts
from edgekern.emit.tile.cuda.patterns import Pattern
from edgekern.emit.tile.cuda.signs import Negative
from edgekern.ir.ops import Block, Value
from edgekern.ir.passes.rewrite import ACCESSES, element_of
from edgekern.ir.types import DType, Pointer

Promises = dict[Value, Pattern]

_ONE = Pattern.known(1)


def promised(body: Block, facts: Facts) -> Promises:
    return {
        param: _ONE
        if i in facts.ones
        else _promise(param, 16 if i in facts.multiples_of_16 else 1, i in facts.not_negative)
        for i, param in enumerate(body.params)
        if _can_be_tested(param)
    }


def _promise(param: Value, alignment: int, is_not_negative: bool) -> Pattern:
    """An unsigned integer may still be negative once it is cast."""
    element = param.type.element
    is_known = is_not_negative and isinstance(element, DType) and element.is_signed
    return Pattern(alignment=alignment, negative=Negative.NEVER if is_known else Negative.MAYBE)


def worth_testing(body: Block) -> Promises:
    """The least that gives the widest accesses.

    Of the strides that could be 1, the last parameter is chosen: strides come in the axes' order.
    """
    accesses = [op for op in body.walk() if isinstance(op, ACCESSES)]
    analysis = Analysis(body)

    def width(promises: Promises) -> int:
        patterns = analysis.patterns(promises)
        return sum(len(Coalescing.of(op, patterns).vector) for op in accesses)

    promises = {p: _promise(p, WIDEST_ACCESS, True) for p in body.params if _can_be_tested(p)}
    integers = [p for p in promises if not isinstance(p.type.element, Pointer)]
    best, patterns = width(promises), analysis.patterns(promises)
    tiles = (op for op in accesses if op.operands[0].type.shape)
    lacks_run = any(element_of(op).itemsize not in patterns[op.operands[0]].steps for op in tiles)
    for param in reversed(integers) if lacks_run else ():
        if (wider := width(promises | {param: _ONE})) > best:
            promises[param], best = _ONE, wider

    def weaken(params: list[Value], change: Callable[[Pattern], Pattern]) -> None:
        """All at once if that costs no width, or else in halves."""
        weaker = {param: change(promises[param]) for param in params}
        if not params or width(promises | weaker) == best:
            promises.update(weaker)
        elif len(params) > 1:
            weaken(params[: len(params) // 2], change)
            weaken(params[len(params) // 2 :], change)

    for params, alignment in ((list(promises), 1), (integers, 8), (integers, 4)):
        stronger = [p for p in params if promises[p].alignment > alignment]
        weaken(stronger, partial(Pattern._replace, alignment=alignment))
    varying = [p for p in integers if promises[p] != _ONE]
    weaken(varying, partial(Pattern._replace, negative=Negative.MAYBE))
    return {param: promise for param, promise in promises.items() if promise != Pattern()}


def test_of(promise: Pattern, argument: str) -> str:
    if promise == _ONE:
        return f"{argument} == 1"
    tests = [f"{argument} >= 0"] * (promise.negative is Negative.NEVER)
    return " && ".join(tests + [f"{argument} % {promise.alignment} == 0"] * (promise.alignment > 1))


def _can_be_tested(param: Value) -> bool:
    return isinstance(param.type.element, Pointer) or param.type.element.is_integer
