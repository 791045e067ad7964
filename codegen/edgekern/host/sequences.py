"""Tuples, whose length is known at build time, and lists of integers, whose length is not."""

from __future__ import annotations

from functools import reduce

from edgekern.host import numbers
from edgekern.host.builder import Builder, apply, as_ints, negate, test, widen, widest
from edgekern.host.ir import MAX_INTS, Apply, Kind, Operation
from edgekern.host.values import Refusal, Value, describe, is_sequence, is_static, kind_of

_BAD_INDEX = "an index is out of range"
_MAX_ITEMS = 1024


def _tensor_of(value: Value) -> Value:
    """The tensor whose shape this is, which can be asked without a copy of the shape."""
    is_shape = isinstance(value, Apply) and value.operation is Operation.SHAPE
    return value.operands[0] if is_shape else None


def items(value: Value) -> tuple[Value, ...]:
    if isinstance(value, tuple | list | dict):
        return tuple(value)
    if kind_of(value) is Kind.INTS:
        raise Refusal("the length of this list is known only at run time", "index it or unpack it")
    if not is_static(value):
        raise Refusal(f"cannot iterate over {describe(value)}")
    found = tuple(item for item, _ in zip(value, range(_MAX_ITEMS + 1), strict=False))
    if len(found) > _MAX_ITEMS:
        raise Refusal(f"the loop is over the limit of {_MAX_ITEMS:,} rounds")
    return found


def length(value: Value) -> Value:
    if kind_of(value) is not Kind.INTS:
        return len(items(value))
    if tensor := _tensor_of(value):
        return apply(Kind.INT, Operation.RANK, tensor)
    return apply(Kind.INT, Operation.LENGTH, value)


def check_index(builder: Builder, size: Value, index: Value) -> None:
    if is_static(index):
        fits = numbers.compare(Operation.LESS, max(index, -index - 1), size)
    else:
        from_start = numbers.compare(Operation.LESS, index, size)
        lowest = -size if is_static(size) else apply(Kind.INT, Operation.SUBTRACT, 0, size)
        fits = numbers.both(from_start, numbers.compare(Operation.AT_MOST, lowest, index))
    builder.check(fits, _BAD_INDEX)


def _at(value: Value, index: Value) -> Value:
    if tensor := _tensor_of(value):
        return apply(Kind.INT, Operation.SIZE, tensor, index)
    return apply(Kind.INT, Operation.AT, value, index)


def _shared(builder: Builder, value: Value) -> Value:
    """A list that is cheap to mention several times."""
    ints = as_ints(value)
    return ints if _tensor_of(ints) else builder.bind(ints)


def subscript(builder: Builder, value: Value, index: Value) -> Value:
    if isinstance(value, tuple | list | dict) and is_static(index):
        return value[index]
    if not is_sequence(value):
        raise Refusal(f"cannot index {describe(value)} here")
    if isinstance(index, slice):
        if index.step is not None:
            raise Refusal("a slice of a run-time list cannot have a step")
        start = 0 if index.start is None else widen(index.start, Kind.INT)
        stop = MAX_INTS if index.stop is None else widen(index.stop, Kind.INT)
        return apply(Kind.INTS, Operation.SLICE, as_ints(value), start, stop)
    value, index = _shared(builder, value), builder.bind(widen(index, Kind.INT))
    check_index(builder, length(value), index)
    return _at(value, index)


def concatenate(builder: Builder, a: Value, b: Value) -> Value:
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return (*a, *b)
    if a == () or b == ():
        return as_ints(b if a == () else a)
    a, b = _shared(builder, a), _shared(builder, b)
    total = apply(Kind.INT, Operation.ADD, length(a), length(b))
    message = f"a list is over the limit of {MAX_INTS} integers"
    builder.check(numbers.compare(Operation.AT_MOST, total, MAX_INTS), message)
    return apply(Kind.INTS, Operation.CONCATENATE, a, b)


def unpack(builder: Builder, value: Value, count: int, star: int | None) -> list[Value]:
    """One value for each of `count` targets, of which the one at `star` takes the rest."""
    least = count - (star is not None)
    wanted = f"{'' if star is None else 'at least '}{least} values"
    if kind_of(value) is not Kind.INTS:
        value = items(value)
        if len(value) < least or (star is None and len(value) > least):
            raise Refusal(f"expected {wanted}, but here are {len(value)}")
    else:
        value = _shared(builder, value)
        operation = Operation.EQUAL if star is None else Operation.AT_MOST
        builder.check(numbers.compare(operation, least, length(value)), f"expected {wanted}")

    def part(position: int) -> Value:
        if position == star:
            return subscript(builder, value, slice(position, position + 1 - count or None))
        index = position if star is None or position < star else position - count
        return value[index] if isinstance(value, tuple) else _at(value, index)

    return [part(position) for position in range(count)]


def product(builder: Builder, value: Value) -> Value:
    if tensor := _tensor_of(value):
        return apply(Kind.INT, Operation.NUMEL, tensor)
    ints = builder.bind(as_ints(value))
    builder.check(test(Operation.PRODUCT_OF_FITS, ints), "an integer overflows 64 bits")
    return apply(Kind.INT, Operation.PRODUCT_OF, ints)


def equal(a: Value, b: Value) -> Value:
    """Python's == on any two values, except that a list may equal a tuple."""
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        return len(a) == len(b) and reduce(numbers.both, map(equal, a, b), True)
    if is_static((a, b)):
        return bool(a == b)
    if Kind.TENSOR in (kind_of(a), kind_of(b)):
        raise Refusal("a launcher cannot read a tensor's elements")
    if b is True and kind_of(a) is Kind.BOOL:
        return a
    if widest(a, b):
        return numbers.compare(Operation.EQUAL, a, b)
    if is_sequence(a) and is_sequence(b):
        return test(Operation.EQUAL, as_ints(a), as_ints(b))
    return kind_of(a) is kind_of(b) is Kind.TEXT and test(Operation.EQUAL, a, b)


def contains(container: Value, value: Value) -> Value:
    if isinstance(container, str):
        raise Refusal("cannot search a string at run time", "list the choices in a tuple")
    candidates = sorted(container, key=repr) if isinstance(container, set) else items(container)
    return reduce(numbers.either, (equal(value, item) for item in candidates), False)


def truth(value: Value) -> Value:
    """A bool, which may be known only at run time."""
    if isinstance(value, tuple | list | dict) or is_static(value):
        return bool(value)
    match kind_of(value):
        case Kind.BOOL:
            return value
        case Kind.INT | Kind.FLOAT | Kind.SCALAR:
            return numbers.is_nonzero(value)
        case Kind.INTS:
            return numbers.is_nonzero(length(value))
        case Kind.TEXT:
            return negate(equal(value, ""))
    raise Refusal(f"{describe(value)} is neither true nor false", "did you mean 'is not None'?")
