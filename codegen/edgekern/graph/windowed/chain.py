"""Neighbouring layers that run a few rows at a time (kernels/model/chain.h)."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import accumulate, pairwise

from edgekern.graph.node import Node, Scratch
from edgekern.graph.rounding import round_up
from edgekern.graph.values import Tensor, Value
from edgekern.graph.windowed.nodes import Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES, LINE_FLOATS, Plan


@dataclass(eq=False, kw_only=True)
class Chain(Node):
    # Each is the only reader of the one before it, whose output is never in memory as a whole.
    stages: tuple[Windowed, ...]

    @property
    def plans(self) -> list[Plan]:
        return [stage.plan for stage in self.stages if stage.plan]

    @property
    def kernel(self) -> str:
        return f"row by row: {'; '.join(stage.kernel for stage in self.stages)}"

    def reads(self) -> list[Value]:
        inner = {stage.output for stage in self.stages}
        values = (value for stage in self.stages for value in stage.reads())
        return list(dict.fromkeys(value for value in values if value not in inner))

    def replace_reads(self, substitute: Callable[[Value], Value]) -> None:
        # A copy of this node shares its stages until now.
        self.stages = tuple(map(copy, self.stages))
        for stage in self.stages:
            stage.replace_reads(substitute)

    def overwritable(self) -> list[Tensor]:
        others = {v.base for s in self.stages[:-1] for v in s.reads() if isinstance(v, Tensor)}
        return [tensor for tensor in self.stages[-1].overwritable() if tensor.base not in others]

    def scratch(self) -> Scratch:
        return Scratch(per_thread=FLOAT_BYTES * ring_offsets(self.plans)[-1])


def ring_rows(plans: Sequence[Plan]) -> list[int]:
    """After each stage but the last: what the next reads at once, and what it runs ahead by."""
    return [b.geometry.y.span(b.unit) + a.unit - 1 for a, b in pairwise(plans)]


def ring_offsets(plans: Sequence[Plan]) -> list[int]:
    """In floats: where each ring starts, after the stages' own scratch, and where the last ends."""
    rings = zip(ring_rows(plans), (plan.geometry for plan in plans), strict=False)
    sizes = [max(plan.scratch_floats for plan in plans)]
    sizes += [rows * g.x.output * g.outputs for rows, g in rings]
    return list(accumulate(round_up(size, LINE_FLOATS) for size in sizes))
