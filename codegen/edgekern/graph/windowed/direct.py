"""Plans for kernels/model/direct.h, which serves every convolution."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgekern.graph.panels import padded
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.values import Array
from edgekern.graph.windowed.geometry import Geometry
from edgekern.graph.windowed.plan import (
    FLOAT_BYTES,
    L2_RATE,
    L3_RATE,
    MEMORY_RATE,
    ConvolutionPlan,
    Sweeps,
    is_worth_fetching,
    register_tiles,
)

# A tile that runs on into the next row needs a pointer, in a register, for each pixel.
_MOST_POINTERS = 9


@dataclass(frozen=True, kw_only=True)
class Direct(ConvolutionPlan):
    # The register tile.
    pixels: int
    vectors: int
    # How many neighbouring terms of a sum lie side by side in a vector.
    depth: int
    # Rows of the output.
    band: int
    is_staged: bool

    @property
    def summary(self) -> str:
        return f"direct, {self.pixels} pixels x {self.columns} channels"

    @property
    def name(self) -> str:
        method = "direct" if self.depth == 1 else "direct in pairs"
        return f"{method}, tile {self.pixels}x{self.columns}, band {self.band}"

    @property
    def columns(self) -> int:
        return self.vectors * self.target.lanes // self.depth

    @property
    def panels(self) -> int:
        g = self.geometry
        return g.groups * parts_of(g.outputs // g.groups, self.columns)

    @property
    def parts(self) -> tuple[int, int]:
        return parts_of(self.geometry.rows, self.unit), self.panels

    @property
    def unit(self) -> int:
        return self.pixels if self.geometry.x.output == 1 else 1

    @property
    def scratch_floats(self) -> int:
        g = self.geometry
        return g.y.span(self.band) * g.x.span(g.x.output) * g.inputs if self.is_staged else 0

    @property
    def weight_floats(self) -> int:
        return self.panels * (1 + self._lines) * self.vectors * self.target.lanes

    @property
    def prefetch(self) -> int:
        return self._prefetch_step(self.vectors * self.target.lanes, self._tiles(self.band))

    @property
    def prefetches_rows(self) -> bool:
        """The rows of planes are too short for the processor to see what comes next."""
        g = self.geometry
        return g.planes > 1 and is_worth_fetching(g.input_floats, self.target)

    @property
    def is_regular(self) -> bool:
        """Whether the pixels of every tile lie at equal distances."""
        width = self.geometry.x.output
        return width % self.pixels == 0 or width == 1 or self.band == 1

    @property
    def _lines(self) -> int:
        g = self.geometry
        return g.taps * g.inputs // g.groups // _run(g) * parts_of(_run(g), self.depth)

    def _tiles(self, rows: int) -> int:
        return parts_of(rows * self.geometry.x.output, self.pixels)

    @cached_property
    def cycles(self) -> float:
        g, target = self.geometry, self.target
        whole, rest = divmod(g.y.output, self.band)
        bands = g.batch * (whole + bool(rest))
        tiles = g.batch * (whole * self._tiles(self.band) + self._tiles(rest)) * self.panels
        turns = bands * self.panels
        sweeps = Sweeps(self.pixels, self.vectors, self._lines, tiles, turns, self.weight_floats)
        ends = 10 + self.pixels * (self.vectors * self.depth / 2 + (0 if self.is_regular else 2))

        # Traffic mostly hides behind the arithmetic, so only a part of it counts.
        weights = self.weight_floats * FLOAT_BYTES
        panel = weights // self.panels
        band = g.y.span(self.band) * g.x.input * g.inputs * FLOAT_BYTES
        traffic = weights / MEMORY_RATE
        traffic += (bands - 1) * weights / _rate(weights + band, target)
        if 2 * panel > target.l2_bytes:
            traffic += (tiles - turns) * panel / L3_RATE
        traffic += bands * (self.panels - 1) * band / _rate(band + panel, target)
        copying = bands * self.scratch_floats * (1 / target.lanes + FLOAT_BYTES / L2_RATE)
        # Scratch counts, to keep it small, and in proportion to the arithmetic.
        room = 4 * self.scratch_floats / target.lanes
        return sweeps.cycles(target) + tiles * ends + traffic / 8 + copying + room

    def pack(self, weight: Array, bias: Array) -> Array:
        g = self.geometry
        terms = weight if g.planes > 1 else weight.transpose(0, 2, 3, 1)
        terms = terms.reshape(-1, _run(g))
        if _run(g) % self.depth:
            halves = terms[:, -1:] / 2
            terms = np.concatenate([terms[:, :-1], halves, halves], axis=1)
        biases = padded(bias.reshape(-1, 1), self.depth)
        matrix = np.concatenate([biases, terms.reshape(g.outputs, -1)], axis=1)
        matrix = matrix.reshape(g.groups, g.outputs // g.groups, -1).swapaxes(1, 2)
        shape = (g.groups, 1 + self._lines, self.depth, -1, self.columns)
        return padded(matrix, self.columns).reshape(shape).transpose(0, 3, 1, 4, 2).ravel()


def direct_plans(geometry: Geometry, target: Target, *, by_rows: bool) -> Iterator[Direct]:
    """With `by_rows`, those that can read from a ring of rows, and write to one."""
    g = geometry if by_rows else geometry.flattened()
    is_staged = g.y.is_padded or g.x.is_padded or (by_rows and g.y.taps > 1)
    can_pair = target.can_shuffle and _run(g) > 1 and (g.planes == 1 or g.x.dilation == 1)
    for depth in (1, 2) if can_pair else (1,):
        most = g.x.output * (1 if by_rows else g.y.output)
        for pixels, vectors in register_tiles(target, most, g.outputs // g.groups * depth):
            for band in [1] if by_rows else _bands(g, pixels):
                plan = Direct(
                    geometry=g,
                    target=target,
                    pixels=pixels,
                    vectors=vectors,
                    depth=depth,
                    band=band,
                    is_staged=is_staged,
                )
                if plan.is_regular or pixels <= _MOST_POINTERS:
                    yield plan


def _run(g: Geometry) -> int:
    """How many terms of a sum the innermost loop goes through."""
    if g.planes > 1:
        return g.x.taps
    return g.x.taps * g.inputs if g.groups == 1 and g.x.dilation == 1 else g.inputs // g.groups


def _bands(g: Geometry, pixels: int) -> list[int]:
    """Each holds a whole tile."""
    least, height = parts_of(pixels, g.x.output), g.y.output
    bands = {height, parts_of(height, 2), *(least * n for n in (1, 2, 4, 8, 16, 32))}
    return sorted(band for band in bands if least <= band <= height)


def _rate(size: int, target: Target) -> float:
    """Bytes in a cycle, when so many are read over and over."""
    if size <= target.l1_bytes * 3 // 4:
        return float("inf")
    return L2_RATE if size <= target.l2_bytes * 3 // 4 else L3_RATE / 2
