"""Tiles in shared memory: where they lie, and how their elements dodge bank conflicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from edgekern.emit.tile.cuda.coalescing import WIDEST_ACCESS
from edgekern.emit.tile.cuda.layouts import THREAD, ZERO, Bit, Index, Layout, log2, number
from edgekern.emit.tile.spelling import Element
from edgekern.ir.types import Pointer

# The 32 banks are 4 bytes wide, so bits 2 to 6 of an address choose one.
_BANK_BITS = range(2, 7)
# A warpgroup swizzles by the address itself, with a period of up to 1 KiB.
_SMALLEST_FACTOR, _PERIOD = 512, 1024


def item_bits(element: Element) -> int:
    return log2(8 if isinstance(element, Pointer) else element.itemsize)


def widest_vector(element: Element) -> int:
    """How many bits of an index one access can span."""
    return log2(WIDEST_ACCESS) - item_bits(element)


class Arena:
    """A block's shared memory, first fit."""

    def __init__(self) -> None:
        self.size = 0
        self._taken: list[range] = []

    @property
    def in_use(self) -> int:
        return sum(map(len, self._taken))

    def take(self, size: int) -> range:
        start, alignment = 0, _PERIOD if size >= _SMALLEST_FACTOR else 1 << _BANK_BITS.stop
        for other in sorted(self._taken, key=lambda span: span.start):
            if other.start < start + size:
                start = other.stop + -other.stop % alignment
        self._taken.append(range(start, start + size))
        self.size = max(self.size, start + size)
        return self._taken[-1]

    def release(self, span: range) -> None:
        self._taken.remove(span)


@dataclass(frozen=True)
class Buffer:
    element: Element
    # The bits of an element's place, from the lowest, and how many of them one access may span.
    order: tuple[int, ...]
    vector: int
    # The swizzle: bits of the address, each with the bit of the index that flips it.
    flips: Mapping[int, int]
    span: range
    # Where it starts, in C++. A pipeline has several in one span.
    start: str

    @staticmethod
    def at(
        span: range,
        element: Element,
        order: Sequence[int],
        vector: int,
        lanes: Sequence[int | None],
    ) -> Buffer:
        """`lanes` holds the bits in which a warp's lanes differ, where order alone fails them."""
        low = item_bits(element) + vector
        banks = range(max(low, _BANK_BITS.start), _BANK_BITS.stop)
        # A wide access serves only a part of the warp at a time.
        places = {b: item_bits(element) + order.index(b) for b in lanes[: len(banks)] if b in order}
        free = (bank for bank in banks if bank not in places.values())
        beyond = (bit for bit, place in places.items() if bit is not None and place >= banks.stop)
        flips = dict(zip(free, beyond, strict=False))
        return Buffer(element, tuple(order), vector, flips, span, str(span.start))

    def renamed(self, places: Mapping[int, int]) -> Buffer:
        flips = {bank: places[bit] for bank, bit in self.flips.items()}
        return replace(self, order=tuple(places[bit] for bit in self.order), flips=flips)

    def vector_in(self, layout: Layout) -> tuple[int, ...]:
        return tuple(takewhile(layout.own.__contains__, self.order[: self.vector]))

    def address(self, index: Index) -> str:
        """What an unrolled loop adds stays outside the swizzle if it can, as a constant offset."""
        bits = [*[ZERO] * item_bits(self.element), *(index[bit] for bit in self.order)]
        flips = [index[self.flips[i]] if i in self.flips else ZERO for i in range(len(bits))]
        thread, rest = _split(bits)
        mixed = [bit if i in self.flips else ZERO for i, bit in enumerate(rest)]
        added = [ZERO if i in self.flips else bit for i, bit in enumerate(rest)]
        flipped = [text for text in map(number, (thread, *_split(flips), mixed)) if text != "0"]
        swizzled = f"(({') ^ ('.join(flipped)}))" if len(flipped) > 1 else "".join(flipped)
        terms = (self.start, swizzled, number(added))
        return " + ".join(term for term in terms if term not in ("", "0")) or "0"


def _split(bits: Sequence[Bit]) -> tuple[list[Bit], list[Bit]]:
    """Into the thread's bits and the others."""
    thread = [bit if bit.source == THREAD else ZERO for bit in bits]
    return thread, [ZERO if bit.source == THREAD else bit for bit in bits]
