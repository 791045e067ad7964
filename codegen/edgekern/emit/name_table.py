"""The hash table of operator names that runtime/src/registry.cpp searches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class NameTable:
    # Where each name starts, when all are stored end to end with their terminators.
    offsets: list[int]
    # An operator's index plus one, or 0. A power of two in number, and at most half full.
    slots: list[int]


def build_name_table(names: Sequence[str]) -> NameTable:
    slots = [0] * (1 << (2 * len(names)).bit_length())
    for index, name in enumerate(names):
        probe = _hash(name)
        while slots[probe % len(slots)]:
            probe += 1
        slots[probe % len(slots)] = index + 1
    return NameTable([0, *accumulate(len(name) + 1 for name in names[:-1])], slots)


def _hash(name: str) -> int:
    state = 2166136261
    for byte in name.encode():
        state = (state ^ byte) * 16777619 & 0xFFFFFFFF
    return state ^ (state >> 15)
