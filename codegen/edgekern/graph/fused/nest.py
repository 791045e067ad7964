"""A loop nest that writes some or all of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, Index, along, combined, identity
from edgekern.graph.fused.terms import Load, Term
from edgekern.graph.values import Shape


@dataclass(frozen=True, eq=False)
class Nest:
    """At each point of `shape`, the output's element at `index` is `value`.

    Nothing varies along an axis of size 1. Each other axis raises one dimension of `index`, as a
    digit does a number, except that the reduced ones may all be left out.
    """

    shape: Shape
    index: Index
    value: Term
    # What each `Reduce` folds over. A *row* is one point of the other axes.
    reduced: frozenset[int] = frozenset()

    @property
    def volume(self) -> int:
        return prod(self.shape)

    @property
    def row_length(self) -> int:
        return prod(self.shape[axis] for axis in self.reduced)

    @property
    def stored_axes(self) -> frozenset[int]:
        return frozenset[int]().union(*(each.axes for each in self.index))

    @property
    def written(self) -> int:
        """How many elements."""
        return prod(self.shape[axis] for axis in self.stored_axes)

    @property
    def copied(self) -> Load | None:
        """Its value, if it does nothing but move elements."""
        return self.value if isinstance(self.value, Load) and not self.value.picked else None

    def moved(self, shape: Shape, positions: Sequence[Affine]) -> Nest:
        """Over the axes of `shape`, in terms of which `positions` gives each present one."""
        positions = [position.at(identity(shape)) for position in positions]
        index = tuple(each.at(positions) for each in self.index)
        reduced = frozenset[int]().union(*(positions[axis].axes for axis in self.reduced))
        return Nest(shape, index, terms.moved(self.value, positions), reduced)

    def split(self, axis: int, inner: int) -> Nest:
        """The axis becomes two, of which the second has the size `inner`."""
        shape = (*self.shape[:axis], self.shape[axis] // inner, inner, *self.shape[axis + 1 :])
        positions = [along(each + (each > axis)) for each in range(len(self.shape))]
        positions[axis] = combined([(inner, along(axis)), (1, along(axis + 1))])
        return self.moved(shape, positions)


def digit_axes(number: Affine, shape: Shape, size: int) -> list[int] | None:
    """Its axes, outermost first, if together they count from 0 to `size` - 1, each value once."""
    axes, reached = [], 1
    for axis, factor in sorted(number.steps, key=lambda step: step[1]):
        if factor != reached:
            return None
        axes.append(axis)
        reached *= shape[axis]
    return axes[::-1] if reached == size and number.offset == 0 else None


def covers_once(load: Load, nest: Nest) -> bool:
    """Whether the nest meets each element of the load's tensor at exactly one point."""
    pairs = zip(load.index, load.tensor.shape, strict=True)
    axes = [digit_axes(each, nest.shape, size) for each, size in pairs]
    if load.picked or None in axes or nest.volume != load.tensor.numel:
        return False
    used = [axis for each in axes for axis in each or ()]
    return len(used) == len(set(used))


def strides_for(index: Index, address: Affine, otherwise: Sequence[int]) -> tuple[int, ...] | None:
    """Those that put the element at `index` at `address`, if any do. Offsets play no part.

    A dimension that stands still keeps its stride in `otherwise`.
    """
    strides = list(otherwise)
    for dim, each in enumerate(index):
        if each.steps:
            axis, factor = each.steps[0]
            strides[dim] = address.step(axis) // factor
    return (
        (*strides,) if combined(zip(strides, index, strict=True)).steps == address.steps else None
    )
