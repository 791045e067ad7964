"""Turns calls into loops, which later passes can merge, lay out, or do without."""

from __future__ import annotations

from edgekern.graph.decompositions import decomposed
from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.setting import Setting


def decompose(graph: Graph, setting: Setting) -> None:
    nodes: list[Node] = []
    for node in graph.nodes:
        nodes += decomposed(node) or [node]
    graph.nodes = nodes
