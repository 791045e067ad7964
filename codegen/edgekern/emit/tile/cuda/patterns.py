"""How the integers, masks and addresses of a tile vary, and what they are multiples of.

That decides how wide an access can be. As in Triton, signed offsets are taken not to wrap.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from edgekern.emit.tile.cuda.layouts import axis_bits, bit_count, log2, operand_bits
from edgekern.emit.tile.cuda.signs import Negative, negative_result
from edgekern.ir import ops
from edgekern.ir.numbers import represent
from edgekern.ir.opcodes import Opcode
from edgekern.ir.ops import Hints, Op, Value
from edgekern.ir.types import DType, Pointer

_LARGEST_ALIGNMENT = 1 << 30


def _alignment(number: int) -> int:
    return min(number & -number or _LARGEST_ALIGNMENT, _LARGEST_ALIGNMENT)


class Pattern(NamedTuple):
    """An element is a multiple of `alignment`, plus the known steps of its index's set bits."""

    # What setting each bit of the index adds, or None if that varies. For an address, in bytes.
    steps: tuple[int | None, ...] = ()
    alignment: int = 1
    # The value of every element, if it is known.
    constant: int | None = None
    negative: Negative = Negative.MAYBE

    @staticmethod
    def known(number: int, size: int = 0) -> Pattern:
        return Pattern((0,) * size, _alignment(number), number, Negative.of(number))

    @property
    def divisor(self) -> int:
        """Of every element."""
        return self.keeping(()).alignment

    def keeping(self, bits: Collection[int]) -> Pattern:
        """Forgets the steps of all other bits."""
        lost = [_alignment(step) for bit, step in enumerate(self.steps) if step and bit not in bits]
        steps = tuple(step if bit in bits else None for bit, step in enumerate(self.steps))
        return Pattern(steps, min([self.alignment, *lost]), None, self.negative)

    def scaled(self, factor: int) -> Pattern:
        steps = tuple(step and step * factor for step in self.steps)
        return Pattern(steps, _alignment(self.alignment * factor))


Patterns = dict[Value, Pattern]


def result_pattern(op: Op, result: Value, operands: list[Pattern]) -> Pattern:
    size = bit_count(result)
    match op:
        case ops.Constant() if is_whole(result):
            return Pattern.known(int(op.value))
        case ops.Arange():
            steps = tuple(1 << bit for bit in range(size))
            return Pattern(steps, _alignment(op.start), None, Negative.of(op.start))
        case ops.ProgramId() | ops.NumPrograms():
            return Pattern(negative=Negative.NEVER)
        case ops.Broadcast() | ops.Reshape() | ops.Permute():
            moved = dict(zip(operand_bits(op, result), operands[0].steps, strict=True))
            return operands[0]._replace(steps=tuple(moved.get(bit, 0) for bit in range(size)))
        case ops.Elementwise():
            return _elementwise(op, operands)
        case ops.Load():
            return _unknown(operands)
    return Pattern((None,) * size)


def is_whole(value: Value) -> bool:
    """Whether it is an address or an integer that is wide enough to be an offset."""
    element = value.type.element
    return isinstance(element, Pointer) or (element.is_integer and element.bits >= 32)


def _elementwise(op: ops.Elementwise, operands: list[Pattern]) -> Pattern:
    element, a, b = op.result.type.element, operands[0], operands[-1]
    if op.opcode is Opcode.SELECT and is_whole(op.result):
        return either(operands[1], b).keeping(_still([a]))
    if not all(map(is_whole, op.operands)):
        return _unknown(operands)
    if op.opcode in (Opcode.LT, Opcode.GE):
        return _same_in_runs(a, b)
    if op.opcode in (Opcode.GT, Opcode.LE):
        return _same_in_runs(b, a)
    if not is_whole(op.result):
        return _unknown(operands)
    if isinstance(element, DType) and (folded := _folded(op.opcode, a, b)) is not None:
        return Pattern.known(int(represent(folded, element)), len(a.steps))
    is_widened = op.opcode in (Opcode.CAST, Opcode.ADD_POINTER)
    if is_widened and op.operands[-1].type.element is DType.UINT32:
        # These wrap at 0, which a kernel may well pass in lanes that it masks.
        b = b.keeping([*_runs(b, Pattern.known(0))[1], *_still([b])])
        a = b if op.opcode is Opcode.CAST else a
    if isinstance(element, Pointer) and op.opcode is Opcode.ADD_POINTER:
        return sum_of(a, b.scaled(element.element.itemsize))
    negative = negative_result(op.opcode, a.negative, b.negative, b.constant is not None)
    return _arithmetic(op.opcode, a, b)._replace(negative=negative)


def _folded(opcode: Opcode, a: Pattern, b: Pattern) -> int | None:
    if a.constant is None or b.constant is None:
        return None
    x, y = a.constant, b.constant
    return {Opcode.CAST: x, Opcode.ADD: x + y, Opcode.SUB: x - y, Opcode.MUL: x * y}.get(opcode)


def _arithmetic(opcode: Opcode, a: Pattern, b: Pattern) -> Pattern:
    unknown = _unknown([a, b])
    match opcode:
        case Opcode.CAST:
            return a
        case Opcode.ADD:
            return sum_of(a, b)
        case Opcode.SUB:
            return sum_of(a, b.scaled(-1))
        case Opcode.NEG:
            return a.scaled(-1)
        case Opcode.MUL if b.constant is not None:
            return a.scaled(b.constant)
        case Opcode.MUL if a.constant is not None:
            return b.scaled(a.constant)
        case Opcode.MUL:
            return unknown._replace(alignment=_alignment(a.divisor * b.divisor))
        case Opcode.SHL if b.constant is not None and 0 <= b.constant < 31:
            return a.scaled(1 << b.constant)
        case Opcode.AND:
            return unknown._replace(alignment=max(a.divisor, b.divisor))
        case Opcode.MIN | Opcode.MAX | Opcode.OR | Opcode.XOR:
            return unknown._replace(alignment=min(a.divisor, b.divisor))
        case Opcode.DIV if a.negative <= Negative.UNLIKELY:
            return _same_in_runs(a, b)
        case Opcode.REM if a.negative <= Negative.UNLIKELY:
            length, within = _runs(a, b)
            kept = a.keeping([*within, *_still([a])])
            return kept._replace(alignment=length).keeping(_still([b]))
    return unknown


def _still(patterns: Sequence[Pattern]) -> list[int]:
    """The bits that change none of them."""
    columns = zip(*(pattern.steps for pattern in patterns), strict=True)
    return [bit for bit, steps in enumerate(columns) if all(step == 0 for step in steps)]


def _flat(bits: Iterable[int], size: int) -> tuple[int | None, ...]:
    return tuple(map(dict.fromkeys(bits, 0).get, range(size)))


def _unknown(operands: Sequence[Pattern]) -> Pattern:
    return Pattern(_flat(_still(operands), len(operands[0].steps)))


def sum_of(a: Pattern, b: Pattern) -> Pattern:
    pairs = list(zip(a.steps, b.steps, strict=True))
    steps = tuple(None if x is None or y is None else x + y for x, y in pairs)
    known = [bit for bit, step in enumerate(steps) if step is not None]
    alignment = min(a.keeping(known).alignment, b.keeping(known).alignment)
    return Pattern(steps, alignment, None, max(a.negative, b.negative))


def either(a: Pattern, b: Pattern) -> Pattern:
    if a == b:
        return a
    agreed = [bit for bit, step in enumerate(a.steps) if step == b.steps[bit]]
    a, b = a.keeping(agreed), b.keeping(agreed)
    return Pattern(a.steps, min(a.alignment, b.alignment), None, max(a.negative, b.negative))


def _runs(rising: Pattern, limit: Pattern) -> tuple[int, list[int]]:
    """A length that divides `limit`, and the bits that never take `rising` past a multiple."""
    length = min(rising.alignment, limit.divisor)
    while True:
        small = {bit: step for bit, step in enumerate(rising.steps) if step and 0 < step < length}
        if sum(small.values()) < length <= rising.keeping(small).alignment:
            return length, list(small)
        length //= 2


def _same_in_runs(rising: Pattern, limit: Pattern) -> Pattern:
    """Of `rising < limit`, and of `rising // limit`."""
    still = {*_runs(rising, limit)[1], *_still([rising])}.intersection(_still([limit]))
    return Pattern(_flat(still, len(rising.steps)))


def trusts_sign(op: ops.Elementwise, patterns: Patterns) -> bool:
    """Whether the result's pattern is wrong if an unlikely dividend is negative after all."""
    a, b = patterns[op.operands[0]], patterns[op.operands[-1]]
    is_division = op.opcode in (Opcode.DIV, Opcode.REM)
    return is_division and a.negative is Negative.UNLIKELY and bool(_runs(a, b)[1])


def hinted(value: Value, hints: Hints, pattern: Pattern) -> Pattern:
    shape, element = value.type.shape, value.type.element
    unit = element.element.itemsize if isinstance(element, Pointer) else 1
    steps, axes = list(pattern.steps), [axis_bits(shape, axis) for axis in range(len(shape))]
    for lengths, step in ((hints.max_contiguous, unit), (hints.max_constancy, 0)):
        for bits, length in zip(axes, lengths, strict=False):
            for power, bit in enumerate(bits[: log2(_alignment(length))]):
                steps[bit] = step << power if steps[bit] is None else steps[bit]
    if tuple(steps) != pattern.steps:
        pattern = Pattern(tuple(steps), negative=pattern.negative)
    runs = [_rising(pattern, bits, unit) for bits in axes]
    pairs = zip(runs or [[]], hints.multiple_of, strict=False)
    run, multiple = max(pairs, key=lambda pair: (len(pair[0]), pair[1]), default=([], 1))
    starts = pattern.keeping([*run, *_still([pattern])])
    is_news = _alignment(multiple) > starts.alignment
    return starts._replace(alignment=_alignment(multiple)) if is_news else pattern


def _rising(pattern: Pattern, axis: range, unit: int) -> list[int]:
    return list(takewhile(lambda bit: pattern.steps[bit] == unit << bit - axis.start, axis))
