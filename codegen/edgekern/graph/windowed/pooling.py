"""The plan for kernels/model/pool.h."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from edgekern.graph.rounding import parts_of
from edgekern.graph.windowed.plan import Plan

_MOST_VECTORS = 8


@dataclass(frozen=True, kw_only=True)
class PoolPlan(Plan):
    @property
    def vectors(self) -> int:
        """Of channels, that go through a window together. The panels come out even."""
        vectors = parts_of(self.geometry.inputs, self.target.lanes)
        return parts_of(vectors, parts_of(vectors, _MOST_VECTORS))

    @property
    def summary(self) -> str:
        return f"{self.vectors * self.target.lanes} channels"

    @property
    def parts(self) -> tuple[int, int]:
        g = self.geometry
        return g.rows, parts_of(g.inputs, self.vectors * self.target.lanes)

    @cached_property
    def cycles(self) -> float:
        g = self.geometry
        return g.pixels * self.parts[1] * (g.taps * max(self.vectors, 3) + 10)
