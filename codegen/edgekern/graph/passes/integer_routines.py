"""Gives each integer node the target's best routine, with its packed weights."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.integer.nodes import IntegerNode
from edgekern.graph.integer.routines import best_routine
from edgekern.graph.setting import Setting


def choose_routines(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, IntegerNode):
            node.adopt(best_routine(node, setting.target))
