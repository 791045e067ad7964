"""Plans for kernels/model/winograd.h."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np

from edgekern.graph.panels import padded
from edgekern.graph.rounding import parts_of, round_up
from edgekern.graph.target import Target
from edgekern.graph.values import Array
from edgekern.graph.windowed.geometry import Geometry
from edgekern.graph.windowed.plan import (
    FLOAT_BYTES,
    L3_RATE,
    LINE_FLOATS,
    MEMORY_RATE,
    ConvolutionPlan,
    Sweeps,
    register_tiles,
)

_SIZES = (2, 4)
# With fewer, weights that exceed L2 take about as long to fetch as to use, and are mostly ballast.
_LEAST_PATCHES = 12
# Where the taps are taken as a polynomial. A smaller patch needs only the first few.
_POINTS = (0, 1, -1, 2, -2)


@dataclass(frozen=True, kw_only=True)
class Winograd(ConvolutionPlan):
    # Of a patch of outputs.
    height: int
    width: int
    # The register tile.
    patches: int
    vectors: int
    # Patches in scratch at once.
    block: int

    @property
    def summary(self) -> str:
        tile = f"{self.patches} patches x {self.columns} channels"
        return f"Winograd F({self.height}x{self.width}, 3x3), {tile}"

    @property
    def name(self) -> str:
        tile = f"tile {self.patches}x{self.columns}, block {self.block // self.patches}"
        return f"Winograd {self.height}x{self.width}, {tile}"

    @property
    def columns(self) -> int:
        return self.vectors * self.target.lanes

    @property
    def points(self) -> int:
        return self.geometry.y.span(self.height) * self.geometry.x.span(self.width)

    @property
    def panels(self) -> int:
        return parts_of(self.geometry.outputs, self.columns)

    @property
    def parts(self) -> tuple[int, int]:
        return parts_of(_patches(self.geometry, self.height, self.width), self.patches), self.panels

    @property
    def patch_stride(self) -> int:
        """An odd number of cache lines, so that a tile's patches do not share a set."""
        return (parts_of(self.points * self.point_stride, LINE_FLOATS) | 1) * LINE_FLOATS

    @property
    def point_stride(self) -> int:
        """With only one panel, a point's products take its place."""
        inputs = round_up(self.geometry.inputs, self.target.lanes)
        return max(inputs, self.columns) if self.panels == 1 else inputs

    @property
    def scratch_floats(self) -> int:
        products = self.points * self.columns if self.panels > 1 else 0
        return self.block * (self.patch_stride + products)

    @property
    def weight_floats(self) -> int:
        return self.panels * self.columns * (1 + self.points * self.geometry.inputs)

    @property
    def prefetch(self) -> int:
        return self._prefetch_step(self.columns, self.block // self.patches)

    @cached_property
    def cycles(self) -> float:
        g, target = self.geometry, self.target
        patches = _patches(g, self.height, self.width)
        tiles = parts_of(patches, self.patches) * self.points * self.panels
        turns = parts_of(patches, self.block) * self.points * self.panels
        sweeps = Sweeps(self.patches, self.vectors, g.inputs, tiles, turns, self.weight_floats)
        vectors = parts_of(g.inputs, target.lanes) + parts_of(g.outputs, target.lanes)
        work = sweeps.cycles(target) + tiles * (4 + self.patches * self.vectors / 2)
        work += patches * vectors * self.points * 2

        weights, scratch = self.weight_floats * FLOAT_BYTES, self.scratch_floats * FLOAT_BYTES
        fetching = weights / (L3_RATE if weights < target.l2_bytes else MEMORY_RATE)
        if weights + scratch > target.l2_bytes * 7 // 8:
            rate = L3_RATE if weights < 4 * target.l2_bytes else MEMORY_RATE
            fetching += (parts_of(patches, self.block) - 1) * weights / rate
        # Fetching mostly hides behind the arithmetic. Scratch counts, to keep it small.
        return max(work, fetching) + min(work, fetching) / 4 + self.scratch_floats / 3

    def pack(self, weight: Array, bias: Array) -> Array:
        g = self.geometry
        both = np.kron(_evaluation(self.height, g.y.stride), _evaluation(self.width, g.x.stride))
        taps = weight.reshape(g.outputs, g.inputs, 9).T.reshape(9, -1)
        points = (both @ taps).astype(np.float32).reshape(-1, g.outputs)
        lines = padded(np.concatenate([bias[None], points]), self.columns)
        return lines.reshape(len(lines), self.panels, self.columns).swapaxes(0, 1).ravel()


def winograd_plans(g: Geometry, target: Target) -> Iterator[Winograd]:
    is_plain = all(a.taps == 3 and a.stride <= 2 and a.dilation == 1 for a in (g.y, g.x))
    if not is_plain or g.groups > 1 or g.planes > 1:
        return
    # A board has little flash for the larger weights.
    if target.board or target.for_size:
        return
    for height, width in product(_SIZES, repeat=2):
        total = _patches(g, height, width)
        for patches, vectors in register_tiles(target, total, g.outputs):
            tiles = parts_of(total, patches)
            counts = {1, 2, 3, 4, 6, 8, parts_of(tiles, 2), tiles}
            for count in sorted(n for n in counts if n <= tiles):
                plan = Winograd(
                    geometry=g,
                    target=target,
                    height=height,
                    width=width,
                    patches=patches,
                    vectors=vectors,
                    block=count * patches,
                )
                streamed = plan.weight_floats if total < _LEAST_PATCHES else 0
                if max(plan.scratch_floats, streamed) * FLOAT_BYTES <= target.l2_bytes:
                    yield plan


def _patches(g: Geometry, height: int, width: int) -> int:
    return g.batch * parts_of(g.y.output, height) * parts_of(g.x.output, width)


def _evaluation(size: int, stride: int) -> Array:
    """From three taps to the points. It carries the divisors of Lagrange's interpolation."""
    taps = np.eye(3)[::stride]
    points = _POINTS[: size + len(taps) - 2]
    rows = [
        np.power(p, range(len(taps))) @ taps / prod(p - q for q in points if q != p) for p in points
    ]
    return np.array([*rows, taps[-1], *[(0, 1, 0)] * (size if stride == 2 else 0)])
