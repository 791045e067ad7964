"""The hash table of operator names that runtime/src/registry.cpp searches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

_WORD = 2**32 - 1


@dataclass(frozen=True)
class NameTable:
    # Where each name starts, and the last ends, when all are stored with their terminators.
    offsets: list[int]
    # An operator's index plus one, or 0. A power of two in number, and at most a quarter full.
    slots: list[int]


def build_name_table(names: Sequence[str]) -> NameTable:
    slots = [0] * (1 << (4 * len(names)).bit_length())
    for index, name in enumerate(names):
        probe = _hash(name.encode())
        while slots[probe % len(slots)]:
            probe += 1
        slots[probe % len(slots)] = index + 1
    return NameTable([0, *accumulate(len(name) + 1 for name in names)], slots)


def _hash(name: bytes) -> int:
    """A name has at least four characters, as `a::b` does."""
    state = len(name)
    for start in (*range(0, len(name) - 4, 4), len(name) - 4):
        product = (state ^ int.from_bytes(name[start : start + 4], "little")) * 0x9E3779B1 & _WORD
        state = (product >> 15 | product << 17) & _WORD
    return state
