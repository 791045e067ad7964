"""Which plans can compute a layer, and which of them the cost model prefers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf

from edgekern.graph.rounding import parts_of
from edgekern.graph.target import Target
from edgekern.graph.windowed.chain import ring_offsets
from edgekern.graph.windowed.depthwise import depthwise_plans
from edgekern.graph.windowed.direct import direct_plans
from edgekern.graph.windowed.geometry import Geometry
from edgekern.graph.windowed.nodes import Pool, Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES, L2_RATE, L3_RATE, Plan, Split
from edgekern.graph.windowed.pooling import PoolPlan
from edgekern.graph.windowed.winograd import Winograd, winograd_plans

# To start a second thread on a step, and to wait for it.
_SHARING_CYCLES = 3000
# Bytes in a cycle, from another core's cache.
_REMOTE_RATE = 3
# For a stage of a chain to begin on some rows.
_STAGE_CYCLES = 40


def best_plan(node: Windowed, target: Target, *, by_rows: bool = False) -> Plan:
    """Other than Winograd's. With `by_rows`, of those that can be a stage of a chain."""
    if isinstance(node, Pool):
        return _ranked([PoolPlan(geometry=node.geometry, target=target)], by_rows)[0]
    plans = convolution_plans(node.geometry, target, by_rows=by_rows)
    return next(plan for plan in plans if not isinstance(plan, Winograd))


@lru_cache(maxsize=256)
def convolution_plans(
    geometry: Geometry, target: Target, *, by_rows: bool = False
) -> tuple[Plan, ...]:
    """The best first."""
    plans: list[Plan] = list(depthwise_plans(geometry, target, by_rows=by_rows))
    plans = plans or list(direct_plans(geometry, target, by_rows=by_rows))
    if not by_rows:
        plans += winograd_plans(geometry, target)
    return _ranked(plans, by_rows)


def chain_cost(plans: Sequence[Plan]) -> float:
    """Of layers that run as one step, with the cost of leaving their output in memory."""
    last = plans[-1]
    output = last.geometry.pixels * last.geometry.outputs * FLOAT_BYTES
    spilling = 2 * output / (L3_RATE if output > last.target.l2_bytes // 2 else 8 * L2_RATE)
    if len(plans) == 1:
        return _cost(last.cycles + spilling, _shared(last, last.split) + spilling / 2)

    scratch = ring_offsets(plans)[-1]
    held = FLOAT_BYTES * (scratch + sum(plan.weight_floats for plan in plans))
    if held > last.target.l2_bytes * 3 // 4:
        return inf
    times = [p.cycles + _STAGE_CYCLES * p.geometry.rows / p.unit for p in plans]
    alone = sum(times) + spilling + scratch / 16
    middle = last.geometry.rows // 2
    halves = (
        _part(plans, times, rows) for rows in (range(middle), range(middle, last.geometry.rows))
    )
    return _cost(alone, max(halves) + spilling / 2 + _meeting(plans))


def _part(plans: Sequence[Plan], times: Sequence[float], rows: range) -> float:
    """The cycles for some rows of a chain's output."""
    cycles = 0.0
    for plan, time in zip(reversed(plans), reversed(times), strict=True):
        cycles += time * parts_of(len(rows), plan.unit) / parts_of(plan.geometry.rows, plan.unit)
        rows = plan.geometry.y.inputs_of(rows)
    return cycles


def _ranked(plans: Iterable[Plan], by_rows: bool) -> tuple[Plan, ...]:
    """Each with its best split."""
    if by_rows:
        return tuple(sorted(plans, key=lambda plan: plan.cycles))
    scored = []
    for plan in plans:
        times = {split: _shared(plan, split) for split in Split}
        split = min(times, key=times.__getitem__)
        scored.append((_cost(plan.cycles, times[split]), replace(plan, split=split)))
    return tuple(plan for _, plan in sorted(scored, key=lambda pair: pair[0]))


def _cost(alone: float, shared: float) -> float:
    """The number of threads is not known yet, so both one and two count."""
    return alone + shared


def _shared(plan: Plan, split: Split) -> float:
    """The cycles on two threads, which each wrote half of the input."""
    gathering = plan.geometry.input_floats * FLOAT_BYTES / 2 / _REMOTE_RATE
    parts = plan.parts[split is Split.CHANNELS]
    if split is Split.NONE or parts < 2:
        return plan.cycles + gathering
    overhead = _meeting([plan]) if split is Split.PLACES else gathering + _SHARING_CYCLES
    return plan.cycles * parts_of(parts, 2) / parts + overhead


def _meeting(plans: Sequence[Plan]) -> float:
    """What it costs to share out rows: each thread then reads all weights."""
    weights = sum(plan.weight_floats for plan in plans) * FLOAT_BYTES
    return _SHARING_CYCLES + weights / 4 / L3_RATE
