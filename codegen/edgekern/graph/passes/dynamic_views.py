"""Reshapes tensors of run-time sizes without copying them."""

from __future__ import annotations

from edgekern.graph.calls import Call, Resize
from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting
from edgekern.graph.values import Window


def resize_in_place(graph: Graph, setting: Setting) -> None:
    for position, node in enumerate(graph.nodes):
        is_view = isinstance(node, Call) and node.operator == "aten::view_copy.out"
        if not (isinstance(node, Call) and is_view and node.is_standard):
            continue
        source, view = node.arguments["self"], node.output
        are_contiguous = all(t.dense_order == (*range(t.rank),) for t in (source, view))
        if view.is_dynamic and are_contiguous and source.base.data is None:
            view.window = Window(source.base, source.offset, view.strides)
            graph.nodes[position] = Resize(
                outputs=[view], origins=node.origins, source=source, sizes=node.arguments["size"]
            )
