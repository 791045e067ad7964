"""Collects a launcher's steps, and joins the values of the two arms of a run-time branch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

from edgekern.errors import Location
from edgekern.host import ir
from edgekern.host.ir import Apply, Expression, Kind, Operation, Variable
from edgekern.host.values import (
    UNSET,
    Refusal,
    Unusable,
    Value,
    describe,
    is_sequence,
    is_static,
    kind_of,
    lift,
)

MAX_STEPS = 20_000

# From the narrowest to the widest.
NUMBERS = (Kind.BOOL, Kind.INT, Kind.FLOAT)


class AlwaysFails(Exception):
    """Unwinds from a step that fails every call which reaches it. What follows is not compiled."""


@dataclass
class Arm:
    steps: list[ir.Step] = field(default_factory=list)
    value: Value = None
    fails: bool = False


def apply(kind: Kind, operation: Operation, *operands: Value) -> Apply:
    return Apply(kind, operation, tuple(map(lift, operands)))


def test(operation: Operation, *operands: Value) -> Apply:
    return apply(Kind.BOOL, operation, *operands)


def negate(condition: Value) -> Value:
    if isinstance(condition, Apply) and condition.operation is Operation.NOT:
        return condition.operands[0]
    return not condition if isinstance(condition, bool) else test(Operation.NOT, condition)


def widen(value: Value, kind: Kind) -> Value:
    """A bool, a number or a Scalar as a number of a kind that is at least as wide."""
    own = kind_of(value)
    if own is kind:
        return value
    if own is Kind.SCALAR and kind is Kind.FLOAT:
        return apply(kind, Operation.SCALAR_TO_FLOAT, value)
    if own not in NUMBERS[: NUMBERS.index(kind)]:
        raise Refusal(f"expected {kind.value}, but this is {describe(value)}")
    if is_static(value):
        return int(value) if kind is Kind.INT else float(value)
    return apply(kind, Operation.TO_INT if kind is Kind.INT else Operation.TO_FLOAT, value)


def widest(*values: Value) -> Kind | None:
    """None unless all are numbers. A Scalar counts as a float."""
    kinds = {Kind.FLOAT if kind is Kind.SCALAR else kind for kind in map(kind_of, values)}
    return max(kinds, key=NUMBERS.index) if kinds <= set(NUMBERS) else None


def as_ints(value: Value) -> Expression:
    if not is_sequence(value):
        raise Refusal(f"expected {Kind.INTS.value}, but this is {describe(value)}")
    if not isinstance(value, tuple | list):
        return lift(value)
    if len(value) > ir.MAX_INTS:
        raise Refusal(f"the list is over the limit of {ir.MAX_INTS} integers")
    return apply(Kind.INTS, Operation.LIST, *(widen(item, Kind.INT) for item in value))


class Builder:
    def __init__(self) -> None:
        self.steps: list[ir.Step] = []
        # Of the Python that is being compiled.
        self.location: Location | None = None
        self._step_count = 0

    def add(self, step: ir.Step) -> None:
        self._step_count += 1
        if self._step_count > MAX_STEPS:
            raise Refusal(f"the launcher is over the limit of {MAX_STEPS:,} steps")
        self.steps.append(step)

    def bind(self, value: Value, name: str = "") -> Value:
        """The value with each expression computed here and now, once."""
        if type(value) is tuple:
            return tuple(self.bind(item, name) for item in value)
        if not isinstance(value, Apply):
            return value
        variable = Variable(value.kind, name)
        self.add(ir.Let(variable, value))
        return variable

    def check(self, condition: Value, message: str) -> None:
        if condition is False:
            self.fail(message)
        if condition is not True:
            self.add(ir.Check(condition, message, self.location))

    def fail(self, message: str) -> NoReturn:
        self.add(ir.Check(lift(False), message, self.location))
        raise AlwaysFails

    def arm(self, compile_: Callable[[], Value], arm: Arm | None = None) -> Arm:
        """Compiles steps into a new arm, or on to the end of one."""
        arm = arm or Arm()
        outer, self.steps = self.steps, arm.steps
        try:
            arm.value = compile_()
        except AlwaysFails:
            arm.fails = True
        finally:
            self.steps = outer
        return arm

    def branch(
        self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        if isinstance(condition, bool):
            return then() if condition else otherwise()
        return self.join(condition, self.arm(then), self.arm(otherwise))

    def join(self, condition: Expression, then: Arm, otherwise: Arm) -> Value:
        """Adds the branch, and gives the value of whichever arm runs."""
        if then.fails or otherwise.fails:
            failing, other = (then, otherwise) if then.fails else (otherwise, then)
            self.add(ir.If(condition if then.fails else negate(condition), failing.steps, []))
            self.steps += other.steps
            if other.fails:
                raise AlwaysFails
            return other.value
        step = ir.If(condition, then.steps, otherwise.steps)
        value = _merge(step, then.value, otherwise.value, "")
        if step.then or step.otherwise:
            self.add(step)
        return value


def _merge(step: ir.If, first: Value, second: Value, name: str) -> Value:
    if first is second or _are_equal_constants(first, second):
        return first
    if isinstance(first, dict) and isinstance(second, dict):
        return {
            key: _merge(step, first.get(key, UNSET), second.get(key, UNSET), str(key))
            for key in first | second
        }
    if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
        return tuple(_merge(step, a, b, name) for a, b in zip(first, second, strict=True))
    for value in (first, second):
        if isinstance(value, Unusable):
            return value
    try:
        a, b = _as_one_kind(first, second)
    except Refusal:
        sides = f"{describe(first)} or {describe(second)}"
        return Unusable(f"is {sides}, depending on a run-time branch")
    sides_choices = [_choices(a, step.condition, True), _choices(b, step.condition, False)]
    choices = (*sides_choices[0], *sides_choices[1]) if all(sides_choices) else ()
    result = Variable(a.kind, name, choices)
    step.results.append(result)
    step.then.append(ir.Assign(result, a))
    step.otherwise.append(ir.Assign(result, b))
    return result


def _are_equal_constants(first: Value, second: Value) -> bool:
    is_plain = isinstance(first, int | float | str) and type(first) is type(second)
    return is_plain and repr(first) == repr(second)


def _as_one_kind(first: Value, second: Value) -> tuple[Expression, Expression]:
    if kind := widest(first, second):
        return lift(widen(first, kind)), lift(widen(second, kind))
    if kind_of(first) is kind_of(second) is Kind.TEXT:
        return lift(first), lift(second)
    return as_ints(first), as_ints(second)


def _choices(value: Expression, condition: Expression, outcome: bool) -> list[ir.Choice]:
    own: tuple[ir.Choice, ...] = value.choices if isinstance(value, Variable) else ()
    if isinstance(value, ir.Literal):
        own = ((value.value, frozenset()),)
    return [(constant, path | {(condition, outcome)}) for constant, path in own]
