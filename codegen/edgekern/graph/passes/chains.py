"""Joins a layer to its only reader where the image between them would not stay in cache."""

from __future__ import annotations

import os

from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting
from edgekern.graph.target import Target
from edgekern.graph.windowed.chain import Chain, ring_offsets
from edgekern.graph.windowed.choice import best_plan
from edgekern.graph.windowed.nodes import Pool, Pooling, Windowed
from edgekern.graph.windowed.plan import FLOAT_BYTES, Plan

# How much slower a layer may get for going row by row.
_MOST_SLOWDOWN = float(os.environ.get("CSLOW", 1.15))
# Two threads both compute the rows about their border: at most this part of a stage's rows.
_MOST_OVERLAP = float(os.environ.get("COVER", 1 / 6))


def form_chains(graph: Graph, setting: Setting) -> None:
    readers, producers = graph.readers(), graph.producers()
    # By their last stage.
    chains: dict[Node, dict[Windowed, Plan]] = {}
    for node in graph.nodes:
        if not isinstance(node, Windowed) or not (plan := _plan_by_rows(node, setting.target)):
            continue
        chains[node] = {node: plan}
        before = producers.get(node.input)
        if before in chains and readers[node.input] == [node] and _is_private(node):
            longer = chains[before] | chains[node]
            if _pays(list(longer.values()), setting.target):
                chains[node], chains[before] = longer, {}
    nodes = (_joined(chains[node]) if node in chains else node for node in graph.nodes)
    graph.nodes = [node for node in nodes if node]


def _plan_by_rows(node: Windowed, target: Target) -> Plan | None:
    is_adaptive = isinstance(node, Pool) and node.pooling is Pooling.ADAPTIVE_AVERAGE
    if is_adaptive or node.geometry.batch > 1 or node.geometry.x.output == 1:
        return None
    plan = best_plan(node, target, by_rows=True)
    return plan if plan.cycles() <= _MOST_SLOWDOWN * best_plan(node, target).cycles() else None


def _is_private(node: Windowed) -> bool:
    """Whether its input is memory of its own, which it reads only through its window."""
    return not node.input.window and not (node.epilogue and node.input in node.epilogue.operands)


def _pays(plans: list[Plan], target: Target) -> bool:
    if plans[-1].geometry.input_floats * FLOAT_BYTES <= target.l2_bytes // int(
        os.environ.get("CDIV", 4)
    ):
        return False
    overlap = 0
    for plan in reversed(plans[1:]):
        overlap = max(plan.geometry.y.span(overlap), 0)
        if overlap > _MOST_OVERLAP * plan.geometry.y.input:
            return False
    floats = ring_offsets(plans)[-1] + sum(plan.weight_floats for plan in plans)
    return floats * FLOAT_BYTES <= target.l2_bytes * 3 // 4


def _joined(stages: dict[Windowed, Plan]) -> Node | None:
    if len(stages) < 2:
        return next(iter(stages), None)
    for stage, plan in stages.items():
        stage.adopt(plan)
    origins = tuple(origin for stage in stages for origin in stage.origins)
    return Chain(outputs=[*stages][-1].outputs, origins=origins, stages=tuple(stages))
