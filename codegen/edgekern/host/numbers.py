"""Python's arithmetic on run-time numbers. What would raise, or leave 64 bits, fails the call."""

from __future__ import annotations

from edgekern.host.builder import Builder, apply, negate, test, widen, widest
from edgekern.host.ir import Kind, Operation
from edgekern.host.values import Refusal, Value, describe, is_static, kind_of

_OVERFLOW = "an integer overflows 64 bits"
_FITS = {
    Operation.ADD: Operation.SUM_FITS,
    Operation.SUBTRACT: Operation.DIFFERENCE_FITS,
    Operation.MULTIPLY: Operation.PRODUCT_FITS,
}
_LARGEST_EXPONENT = 16


def _promote(a: Value, b: Value, least: Value = 0) -> tuple[Kind, Value, Value]:
    kind = widest(a, b, least)
    if kind is None:
        raise Refusal(f"expected two numbers, but here are {describe(a)} and {describe(b)}")
    return kind, widen(a, kind), widen(b, kind)


def both(a: Value, b: Value) -> Value:
    """Of two conditions that are both computed."""
    if isinstance(a, bool) or isinstance(b, bool):
        known, other = (a, b) if isinstance(a, bool) else (b, a)
        return other if known else False
    return test(Operation.AND, a, b)


def either(a: Value, b: Value) -> Value:
    if isinstance(a, bool) or isinstance(b, bool):
        known, other = (a, b) if isinstance(a, bool) else (b, a)
        return True if known else other
    return test(Operation.OR, a, b)


def compare(operation: Operation, a: Value, b: Value) -> Value:
    _, a, b = _promote(a, b, least=False)
    if is_static((a, b)):
        return {Operation.EQUAL: a == b, Operation.LESS: a < b, Operation.AT_MOST: a <= b}[
            operation
        ]
    return test(operation, a, b)


def is_within(value: Value, low: Value, high: Value) -> Value:
    return both(compare(Operation.AT_MOST, low, value), compare(Operation.AT_MOST, value, high))


def is_nonzero(value: Value) -> Value:
    return negate(compare(Operation.EQUAL, value, 0))


def is_integral(scalar: Value) -> Value:
    return negate(test(Operation.SCALAR_IS_FLOAT, scalar))


def ring(builder: Builder, a: Value, b: Value, *, operation: Operation) -> Value:
    """+, - and *."""
    kind, a, b = _promote(a, b)
    if kind is Kind.INT:
        a, b = builder.bind((a, b))
        builder.check(test(_FITS[operation], a, b), _OVERFLOW)
    return apply(kind, operation, a, b)


def negative(builder: Builder, value: Value) -> Value:
    return -value if is_static(value) else ring(builder, -1, value, operation=Operation.MULTIPLY)


def _divisor(builder: Builder, value: Value) -> Value:
    value = builder.bind(value)
    builder.check(is_nonzero(value), "division by zero")
    return value


def divide(builder: Builder, a: Value, b: Value) -> Value:
    _, a, b = _promote(a, b, least=0.0)
    return apply(Kind.FLOAT, Operation.DIVIDE, a, _divisor(builder, b))


def floor_divide(builder: Builder, a: Value, b: Value) -> Value:
    a, b = builder.bind(widen(a, Kind.INT)), _divisor(builder, widen(b, Kind.INT))
    if not is_static(b) or b == -1:
        builder.check(test(Operation.QUOTIENT_FITS, a, b), _OVERFLOW)
    return apply(Kind.INT, Operation.FLOOR_DIVIDE, a, b)


def modulo(builder: Builder, a: Value, b: Value) -> Value:
    divisor = _divisor(builder, widen(b, Kind.INT))
    return apply(Kind.INT, Operation.MODULO, widen(a, Kind.INT), divisor)


def cdiv(builder: Builder, x: Value, y: Value) -> Value:
    y = builder.bind(y)
    rest = y - 1 if is_static(y) else ring(builder, y, 1, operation=Operation.SUBTRACT)
    return floor_divide(builder, ring(builder, x, rest, operation=Operation.ADD), y)


def bitwise(_: Builder, a: Value, b: Value, *, operation: Operation) -> Value:
    if kind_of(a) is kind_of(b) is Kind.BOOL:
        return both(a, b) if operation is Operation.BIT_AND else either(a, b)
    return apply(Kind.INT, operation, widen(a, Kind.INT), widen(b, Kind.INT))


def sqrt(builder: Builder, value: Value) -> Value:
    value = builder.bind(widen(value, Kind.FLOAT))
    builder.check(negate(compare(Operation.LESS, value, 0)), "the root of a negative number")
    return apply(Kind.FLOAT, Operation.SQRT, value)


def power(builder: Builder, base: Value, exponent: Value) -> Value:
    if type(exponent) is float and abs(exponent) == 0.5:
        root = sqrt(builder, base)
        return root if exponent > 0 else divide(builder, 1, root)
    if type(exponent) is not int or not 1 <= exponent <= _LARGEST_EXPONENT:
        raise Refusal(
            f"the exponent must be 0.5, -0.5, or a constant from 1 to {_LARGEST_EXPONENT}"
        )
    result = base = builder.bind(base)
    for _ in range(exponent - 1):
        result = ring(builder, result, base, operation=Operation.MULTIPLY)
    return result


def extreme(a: Value, b: Value, operation: Operation) -> Value:
    kind, a, b = _promote(a, b)
    return apply(kind, operation, a, b)


def absolute(builder: Builder, value: Value) -> Value:
    value = builder.bind(value)
    return extreme(value, negative(builder, value), Operation.MAX)


def next_power_of_2(builder: Builder, n: Value) -> Value:
    n = builder.bind(widen(n, Kind.INT))
    builder.check(compare(Operation.AT_MOST, n, 2**62), _OVERFLOW)
    return apply(Kind.INT, Operation.NEXT_POWER_OF_2, n)


def to_int(builder: Builder, value: Value) -> Value:
    kind = kind_of(value)
    if kind not in (Kind.FLOAT, Kind.SCALAR):
        return widen(value, Kind.INT)
    real = builder.bind(widen(value, Kind.FLOAT))
    fits = both(
        compare(Operation.AT_MOST, -(2.0**63), real), compare(Operation.LESS, real, 2.0**63)
    )
    if kind is Kind.FLOAT:
        builder.check(fits, _OVERFLOW)
        return apply(Kind.INT, Operation.TO_INT, real)
    builder.check(either(is_integral(value), fits), _OVERFLOW)
    return apply(Kind.INT, Operation.SCALAR_TO_INT, value)
