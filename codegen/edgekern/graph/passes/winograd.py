"""Gives Winograd's method to the convolutions for which it is the best plan.

It is a pass of its own so that it can be turned off: its weights are larger, and it rounds more.
"""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.windowed import choice
from edgekern.graph.windowed.nodes import Convolution
from edgekern.graph.windowed.winograd import Winograd


def use_winograd(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, Convolution):
            plan = choice.convolution_plans(node.geometry, setting.target, by_rows=False)[0]
            if isinstance(plan, Winograd):
                node.adopt(plan)
