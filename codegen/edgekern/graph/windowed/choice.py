"""Which plans can compute a layer, and which of them the cost model prefers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from edgekern.graph.target import Target
from edgekern.graph.windowed.depthwise import depthwise_plans
from edgekern.graph.windowed.direct import direct_plans
from edgekern.graph.windowed.geometry import Geometry, parts_of
from edgekern.graph.windowed.nodes import Pool, Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES, L3_RATE, Plan, Split
from edgekern.graph.windowed.pooling import PoolPlan
from edgekern.graph.windowed.winograd import winograd_plans

# To start a second thread on a step, and to wait for it.
_SHARING_CYCLES = 1500


def best_plan(node: Windowed, target: Target, *, by_rows: bool = False) -> Plan:
    """With `by_rows`, of those that can be a stage of a chain."""
    if isinstance(node, Pool):
        return _ranked([PoolPlan(geometry=node.geometry, target=target)])[0]
    return convolution_plans(node.geometry, target, by_rows=by_rows)[0]


@lru_cache(maxsize=256)
def convolution_plans(
    geometry: Geometry, target: Target, *, by_rows: bool = False
) -> tuple[Plan, ...]:
    """The best first."""
    plans: list[Plan] = list(depthwise_plans(geometry, target))
    plans = plans or list(direct_plans(geometry, target, by_rows=by_rows))
    if not by_rows:
        plans += winograd_plans(geometry, target)
    return _ranked(plans)


def _ranked(plans: Iterable[Plan]) -> tuple[Plan, ...]:
    """Each with its best split. The number of threads is not known, so one and two both count."""
    scored = []
    for plan in plans:
        alone = plan.cycles()
        times = {split: _shared(plan, split, alone) for split in Split}
        split = min(times, key=times.__getitem__)
        scored.append((alone + times[split], replace(plan, split=split)))
    return tuple(plan for _, plan in sorted(scored, key=lambda pair: pair[0]))


def _shared(plan: Plan, split: Split, alone: float) -> float:
    parts = plan.parts[split is Split.CHANNELS]
    if split is Split.NONE or parts < 2:
        return alone
    # Both threads read all weights, or else all of an input that they each wrote half of.
    both = plan.weight_floats / 4 if split is Split.PLACES else plan.geometry.input_floats
    return alone * parts_of(parts, 2) / parts + both * FLOAT_BYTES / L3_RATE + _SHARING_CYCLES
