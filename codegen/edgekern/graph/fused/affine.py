"""Indices that are linear in the axes of a loop."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from edgekern.graph.values import Shape


@dataclass(frozen=True, slots=True)
class Affine:
    """`offset`, plus a multiple of the position along each of some axes."""

    offset: int = 0
    # (axis, factor), by axis. No factor is 0.
    steps: tuple[tuple[int, int], ...] = ()

    @property
    def axes(self) -> frozenset[int]:
        return frozenset(axis for axis, _ in self.steps)

    def step(self, axis: int) -> int:
        return next((factor for own, factor in self.steps if own == axis), 0)

    def __add__(self, amount: int) -> Affine:
        return Affine(self.offset + amount, self.steps)

    def at(self, positions: Sequence[Affine]) -> Affine:
        """With `positions[axis]` in place of each axis."""
        return combined((factor, positions[axis]) for axis, factor in self.steps) + self.offset

    def bounds(self, shape: Shape) -> tuple[int, int]:
        """Its least and its greatest value."""
        spans = [factor * (shape[axis] - 1) for axis, factor in self.steps]
        low, high = sum(min(span, 0) for span in spans), sum(max(span, 0) for span in spans)
        return self.offset + low, self.offset + high


Index: TypeAlias = tuple[Affine, ...]


def along(axis: int, factor: int = 1) -> Affine:
    return Affine(0, ((axis, factor),) if factor else ())


def combined(parts: Iterable[tuple[int, Affine]]) -> Affine:
    """The sum of the multiples."""
    offset = 0
    steps: dict[int, int] = {}
    for multiple, part in parts:
        offset += multiple * part.offset
        for axis, factor in part.steps:
            steps[axis] = steps.get(axis, 0) + multiple * factor
    return Affine(offset, tuple(sorted(step for step in steps.items() if step[1])))


def identity(shape: Shape, first_axis: int = 0) -> Index:
    """Each dimension along an axis of its own. One of size 1 stays at 0, so it broadcasts."""
    return tuple(along(first_axis + dim, int(size != 1)) for dim, size in enumerate(shape))


def address(index: Index, strides: Sequence[int]) -> Affine:
    return combined(zip(strides, index, strict=True))


def runs(axes: Sequence[int], shape: Shape, addresses: Sequence[Affine]) -> list[tuple[int, int]]:
    """Merges neighbours among `axes`, outermost first, that every address takes as one.

    Gives the innermost axis and the length of each run.
    """
    merged: list[tuple[int, int]] = []
    for axis in axes:
        size = shape[axis]
        if size == 1:
            continue
        if merged and all(a.step(merged[-1][0]) == a.step(axis) * size for a in addresses):
            size *= merged.pop()[1]
        merged.append((axis, size))
    return merged
