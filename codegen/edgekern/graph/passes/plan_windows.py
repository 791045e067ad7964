"""Gives each convolution and pool a plan if it has none, and packs the weights for it."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.windowed.alternatives import chosen_plan
from edgekern.graph.windowed.nodes import Windowed


def plan_windows(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, Windowed) and not node.plan:
            node.adopt(chosen_plan(node, setting))
