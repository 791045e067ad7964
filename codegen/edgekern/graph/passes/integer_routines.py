"""Gives each integer node the target's best routine, with its packed weights."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.integer.nodes import IntegerConvolution, IntegerNode
from edgekern.graph.integer.routine import Routine
from edgekern.graph.integer.routines import routines
from edgekern.graph.setting import Setting


def choose_routines(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if isinstance(node, IntegerNode):
            node.adopt(_chosen(node, setting))


def _chosen(node: IntegerNode, setting: Setting) -> Routine:
    offered = routines(node, setting.target)
    default = next(offered)
    if not isinstance(node, IntegerConvolution):
        return default
    pitch = f", pitch {node.pitch}" * (node.pitch != node.geometry.outputs)
    return setting.choices.pick(
        f"{node.title} {node.geometry.summary}{pitch}",
        [node],
        default,
        lambda: {routine.summary: routine for routine in (default, *offered)},
    )
