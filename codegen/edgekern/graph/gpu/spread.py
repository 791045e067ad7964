"""How a nest is spread over threads: a team for each item, and a few lanes for each thread.

An item is a row to reduce, or else just the elements of one thread's lanes.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import gcd, prod

from edgekern.graph.fused import terms
from edgekern.graph.fused.affine import Affine, address, runs
from edgekern.graph.fused.nest import Nest
from edgekern.graph.fused.plan import Run
from edgekern.graph.fused.terms import Checked
from edgekern.graph.gpu.access import PACK_BYTES, WARP, power_above
from edgekern.graph.target import Gpu
from edgekern.graph.values import Tensor

LEAST_THREADS = 128
# Each may then have 128 registers.
_MOST_THREADS = 512
_MOST_LANES = 8
_SECTOR_BYTES = 32
# More threads than this on each multiprocessor hide no more latency.
_ENOUGH_THREADS = 1024


@dataclass(frozen=True)
class Team:
    """As in kernels/model/cuda/teams.h."""

    size: int = 1
    stride: int = 1

    @property
    def threads(self) -> int:
        """Of a block."""
        return max(self.size * self.stride, LEAST_THREADS)


@dataclass(frozen=True)
class Spread:
    nest: Nest
    target: Affine
    # Outermost first. The run of `lane_axis` counts whole groups of lanes.
    outer: list[Run]
    reduced: list[Run]
    lane_axis: int | None
    lanes: int
    team: Team

    @property
    def items(self) -> int:
        return prod(size for _, size in self.outer)

    @property
    def places(self) -> int:
        """Along a row, which the members of its team share."""
        return prod(size for _, size in self.reduced)


def spread(nest: Nest, output: Tensor, gpu: Gpu) -> Spread:
    target, loads = address(nest.index, output.strides), terms.loads(nest.value)
    largest = max(
        (load.address for load in loads),
        key=lambda each: prod(nest.shape[axis] for axis in each.axes),
        default=target,
    )
    leader = largest if nest.reduced else target
    addresses = [leader, target, *terms.addresses(nest.value)]

    def in_memory_order(axes: Iterable[int]) -> list[Run]:
        by_steps = sorted(axes, key=lambda axis: [-abs(each.step(axis)) for each in addresses])
        return runs(by_steps, nest.shape, addresses)

    outer = in_memory_order(axis for axis in range(len(nest.shape)) if axis not in nest.reduced)
    reduced = in_memory_order(sorted(nest.reduced))
    is_across = not reduced or (
        bool(outer) and 0 < abs(leader.step(outer[-1][0])) < abs(leader.step(reduced[-1][0]))
    )
    inner = outer if is_across else reduced
    if not inner:
        return Spread(nest, target, outer, reduced, None, 1, Team())

    axis, length = inner[-1]
    crossing = [run for run in outer[:-1] if not reduced and largest.step(run[0]) == 1]
    is_transposed = bool(crossing) and abs(largest.step(axis)) > 1
    sizes = [load.dtype.itemsize for load in loads if load.address.step(axis)]
    widest = max([*sizes, *([output.dtype.itemsize] if target.step(axis) else [])], default=1)
    most = min((_SECTOR_BYTES if is_transposed else PACK_BYTES) // widest, _MOST_LANES)
    lanes = 1 if axis in _gathered_axes(nest) else gcd(length, most)
    inner[-1] = (axis, length // lanes)
    if is_transposed and lanes * widest >= PACK_BYTES:
        # Each thread writes a sector or half of one, so neighbours are free to read side by side.
        outer.sort(key=lambda run: run == crossing[-1])

    items, places = (prod(size for _, size in group) for group in (outer, reduced))
    team = team_across(items, places, lanes, gpu) if is_across else team_along(places)
    return Spread(nest, target, outer, reduced, axis if lanes > 1 else None, lanes, team)


def team_along(places: int) -> Team:
    """For rows whose elements are neighbours. Up to a limit, each member has one place."""
    return Team(min(power_above(places), _MOST_THREADS))


def team_across(items: int, places: int, lanes: int, gpu: Gpu) -> Team:
    """For items that are neighbours. Teams grow only while the device has room for them."""
    stride = min(power_above(items), max(WARP // lanes, 8))
    room = power_above(gpu.multiprocessors * _ENOUGH_THREADS // items)
    size = min(power_above(places), _MOST_THREADS // stride, room)
    return Team(size, stride) if size > 1 else Team()


def _gathered_axes(nest: Nest) -> set[int]:
    varying = terms.varying_axes(nest.value, nest.reduced)
    return {axis for term, axes in varying.items() if isinstance(term, Checked) for axis in axes}
