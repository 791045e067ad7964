"""Cuts each step whose weights are too large into tiles, which then stream one by one."""

from __future__ import annotations

from edgekern.graph.calls import Call
from edgekern.graph.fused.loop import Loop
from edgekern.graph.graph import Graph
from edgekern.graph.integer.nodes import IntegerConvolution
from edgekern.graph.matmul import Matmul
from edgekern.graph.node import Node
from edgekern.graph.passes.dead_code import remove_dead_code
from edgekern.graph.setting import Setting
from edgekern.graph.streaming.tiles.calls import cut_call
from edgekern.graph.streaming.tiles.convolutions import cut_convolution
from edgekern.graph.streaming.tiles.cutter import Cutter
from edgekern.graph.streaming.tiles.loops import cut_loop
from edgekern.graph.streaming.tiles.products import cut_product
from edgekern.graph.windowed.nodes import Convolution


def cut_into_tiles(graph: Graph, setting: Setting) -> None:
    if setting.tile_bytes is None:
        return
    cutter = Cutter(graph, setting, setting.tile_bytes)
    for node in graph.nodes:
        if not _cut(node, cutter):
            cutter.nodes.append(node)
    graph.nodes = cutter.nodes
    # What computed a whole weight may have no reader left.
    remove_dead_code(graph, setting)


def _cut(node: Node, cutter: Cutter) -> bool:
    """Whether it has added nodes that take this one's place."""
    match node:
        case Matmul():
            return cut_product(node, cutter)
        case Convolution() | IntegerConvolution():
            return cut_convolution(node, cutter)
        case Loop():
            return cut_loop(node, cutter)
        case Call():
            return cut_call(node, cutter)
    return False
