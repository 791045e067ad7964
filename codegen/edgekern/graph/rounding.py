"""Counts, rounded up to whole parts."""

from __future__ import annotations


def parts_of(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return parts_of(count, multiple) * multiple
