"""Gives Winograd's method to the convolutions for which it is the best plan.

It is a pass of its own so that it can be turned off: its weights are larger, and it rounds more.
"""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.windowed.alternatives import allowed_plans, chosen_plan
from edgekern.graph.windowed.nodes import Convolution
from edgekern.graph.windowed.winograd import Winograd


def use_winograd(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, Convolution):
            plans = allowed_plans(node, setting, by_rows=False)
            if any(isinstance(plan, Winograd) for plan in plans):
                plan = chosen_plan(node, setting)
                # Only the default of the other methods leaves the layer free to join a chain.
                if isinstance(plan, Winograd) or plan is not plans[0]:
                    node.adopt(plan)
