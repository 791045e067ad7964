"""Plans for kernels/model/depthwise.h."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgekern.graph.panels import pack_panels
from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.values import Array
from edgekern.graph.windowed.geometry import Geometry
from edgekern.graph.windowed.plan import ConvolutionPlan

# A patch is straight-line code. This bounds the steps that the C++ compiler must unroll.
_MOST_UNROLLED = 4000
_LONGEST_SPAN = 256


@dataclass(frozen=True, kw_only=True)
class Depthwise(ConvolutionPlan):
    # Of the patch of outputs that is summed in registers.
    height: int
    width: int

    @property
    def summary(self) -> str:
        return f"depthwise, {self.height} x {self.width} pixels"

    @property
    def name(self) -> str:
        return f"patch {self.height}x{self.width}"

    @property
    def parts(self) -> tuple[int, int]:
        g = self.geometry
        return parts_of(g.rows, self.height), parts_of(g.outputs, self.target.lanes)

    @property
    def unit(self) -> int:
        return self.height

    @property
    def weight_floats(self) -> int:
        return self.parts[1] * self.target.lanes * (1 + self.geometry.taps)

    @cached_property
    def cycles(self) -> float:
        g, sums = self.geometry, self.height * self.width
        patches = g.batch * parts_of(g.y.output, self.height) * parts_of(g.x.output, self.width)
        inputs = g.y.span(self.height) * g.x.span(self.width)
        patch = max(sums, 5) * g.taps / 2 + inputs / 3 + self.height * g.taps / 4 + 4
        return patches * self.parts[1] * patch

    def pack(self, weight: Array, bias: Array) -> Array:
        lines = np.concatenate([bias[None], weight.reshape(len(bias), -1).T])
        return pack_panels(lines, self.target.lanes, self.target.lanes)


def depthwise_plans(g: Geometry, target: Target, *, by_rows: bool) -> Iterator[Depthwise]:
    """With `by_rows`, only low patches, which keep rings small."""
    if not g.is_depthwise or g.planes > 1:
        return
    for height in range(1, min(g.y.output, 2 if by_rows else 12) + 1):
        # Besides the sums: an input, and the weights that a row of inputs meets.
        weights = min(parts_of(g.y.taps, g.y.stride), height) * g.x.taps
        room = min(target.registers - 2 - min(weights, 6, target.registers // 2 - 2), 16)
        for width in range(1, min(g.x.output, room // height) + 1):
            spans = g.y.span(height), g.x.span(width)
            if (
                spans[0] * spans[1] * height * g.x.taps <= _MOST_UNROLLED
                and max(spans) <= _LONGEST_SPAN
            ):
                yield Depthwise(geometry=g, target=target, height=height, width=width)
