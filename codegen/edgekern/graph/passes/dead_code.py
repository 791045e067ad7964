"""Removes the nodes whose outputs nothing needs."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting


def remove_dead_code(graph: Graph, setting: Setting) -> None:
    needed: set[object] = {result.value for result in graph.results}
    kept = []
    for node in reversed(graph.nodes):
        if node.has_effects or not needed.isdisjoint(node.outputs):
            kept.append(node)
            needed.update(node.reads())
    graph.nodes = kept[::-1]
