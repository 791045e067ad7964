"""Which thread holds which element of a tile.

Every size is a power of two, so an element's row-major number is a string of bits, and each axis is
a run of them. A layout gives some of those bits to the bits of the thread's number. The others
number the thread's own registers. Reshaping, transposing and broadcasting then only rename bits.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from edgekern.emit.tile.code import Code
from edgekern.ir import ops
from edgekern.ir.ops import Op, Value

LANE_BITS = 5
# A thread with more elements than this has them in local memory, and loops over them.
_MOST_UNROLLED_BITS = 8
_SHORT_LOOP_BITS = 4


class Bit(NamedTuple):
    """One bit of a C++ integer that is `width` bits wide."""

    source: str
    position: int = 0
    width: int = 1


# An element's number, from its lowest bit.
Index = tuple[Bit, ...]
# Some of an index's bits, by their places in it.
Part = Mapping[int, Bit]

ZERO, ONE = Bit("0"), Bit("1")
THREAD = "thread"


def thread_bit(position: int) -> Bit:
    return Bit(THREAD, position, 32)


def log2(size: int) -> int:
    return size.bit_length() - 1


def bit_count(value: Value) -> int:
    return log2(value.type.numel)


def axis_bits(shape: tuple[int, ...], axis: int) -> range:
    below = log2(math.prod(shape[axis:][1:]))
    return range(below, below + log2(shape[axis]))


def number(bits: Sequence[Bit]) -> str:
    """The C++ integer that has these bits. What depends on the thread comes first."""
    runs: list[tuple[int, Bit, int]] = []
    for place, bit in enumerate(bits):
        if bit in (ZERO, ONE):
            continue
        if runs:
            start, first, length = runs[-1]
            if (start + length, first._replace(position=first.position + length)) == (place, bit):
                runs[-1] = start, first, length + 1
                continue
        runs.append((place, bit, 1))
    terms = [_field(*run) for run in sorted(runs, key=lambda run: run[1].source != THREAD)]
    constant = sum(1 << place for place, bit in enumerate(bits) if bit == ONE)
    return " + ".join(terms + [str(constant)] * bool(constant or not terms))


def _field(place: int, first: Bit, length: int) -> str:
    text = first.source + (f" >> {first.position}" if first.position else "")
    if first.position + length < first.width:
        text += f" & {(1 << length) - 1}"
    text = text if text == first.source else f"({text})"
    return f"{text} * {1 << place}" if place else text


def counted(name: str, places: Sequence[int]) -> Part:
    """Gives the bits of a counter to these places of an index."""
    return {place: Bit(name, position, len(places)) for position, place in enumerate(places)}


@dataclass(frozen=True)
class Layout:
    # How many bits an index has. Those that a reduction has folded away are in neither tuple.
    size: int
    # The index's bit for each of the thread's. Threads that differ only at a None hold the same.
    threads: tuple[int | None, ...]
    own: tuple[int, ...]

    @staticmethod
    def over(size: int, threads: Iterable[int | None], thread_bits: int = 0) -> Layout:
        """With `thread_bits`, takes that many of `threads`, or pads them."""
        given = tuple(threads)
        given = (given + (None,) * thread_bits)[:thread_bits] if thread_bits else given
        return Layout(size, given, tuple(bit for bit in range(size) if bit not in given))

    @staticmethod
    def of(index: Index, thread_bits: int) -> Layout:
        """The layout in which this thread has that element."""
        places = {bit.position: place for place, bit in enumerate(index) if bit.source == THREAD}
        return Layout.over(len(index), map(places.get, range(thread_bits)))

    def index(self, *parts: Part) -> Index:
        """The bits that neither the thread nor a part gives are 0."""
        bits = {place: thread_bit(i) for i, place in enumerate(self.threads) if place is not None}
        for part in parts:
            bits.update(part)
        return tuple(bits.get(place, ZERO) for place in range(self.size))

    def without(self, bits: Collection[int]) -> Layout:
        threads = tuple(None if bit in bits else bit for bit in self.threads)
        return Layout(self.size, threads, tuple(bit for bit in self.own if bit not in bits))

    def gathering(self, bits: Collection[int]) -> Layout:
        """Each thread also holds the elements that differ from its own in these bits."""
        return Layout(self.size, self.without(bits).threads, tuple(sorted({*self.own, *bits})))

    def renamed(self, size: int, names: Mapping[int, int]) -> Layout:
        """For another tile, in which some of this one's bits have these places."""
        return Layout.over(size, (None if bit is None else names.get(bit) for bit in self.threads))

    @property
    def is_owner(self) -> str:
        """A test that picks one of the threads with the same elements. Empty if there is one."""
        repeats = sum(1 << i for i, bit in enumerate(self.threads) if bit is None)
        return f"({THREAD} & {repeats}) == 0" if repeats else ""

    def loop(self, code: Code, bits: Sequence[int], hint: str = "r") -> tuple[Part, Code]:
        """Opens a loop over all values of these bits."""
        if not bits:
            return {}, code
        if len(self.own) > _MOST_UNROLLED_BITS and len(bits) > _SHORT_LOOP_BITS:
            name, inside = code.count_up(hint, 1 << len(bits))
        else:
            name = code.names.fresh(hint)
            inside = code.open(f"EDGEKERN_UNROLLED({name}, {1 << len(bits)})")
        return counted(name, bits), inside

    def each(self, code: Code) -> tuple[Index, Code]:
        """Opens a loop over the thread's elements."""
        part, inside = self.loop(code, self.own)
        return self.index(part), inside


def operand_bits(op: Op, result: Value) -> list[int | Bit]:
    """For each bit of an operand's index, the bit of the result's that it is, or a constant."""
    shape, whole = op.operands[0].type.shape, result.type.shape
    match op:
        case ops.Broadcast():
            axes = [axis for axis, size in enumerate(shape) if size > 1]
        case ops.Permute():
            axes = [op.order.index(axis) for axis in range(len(shape))]
        case ops.Join():
            return [*range(1, bit_count(result))]
        case ops.Split():
            return [(ZERO, ONE)[op.results.index(result)], *range(bit_count(result))]
        case _:
            return [*range(bit_count(result))]
    return [bit for axis in reversed(axes) for bit in axis_bits(whole, axis)]


def operand_places(op: Op, result: Value) -> dict[int, int]:
    """Where each bit of the result's index is in an operand's, if it is."""
    bits = enumerate(operand_bits(op, result))
    return {bit: place for place, bit in bits if isinstance(bit, int)}
