"""Gives each convolution and pool its plan, and packs the weights for it."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.windowed.choice import convolution_plans, ranked
from edgekern.graph.windowed.nodes import Convolution, Pool
from edgekern.graph.windowed.pooling import PoolPlan


def plan_windows(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, Convolution):
            node.adopt(convolution_plans(node.geometry, setting.target)[0])
        elif isinstance(node, Pool):
            node.plan = ranked([PoolPlan(geometry=node.geometry, target=setting.target)])[0]
