"""Changes a tensor where it lies, instead of a copy of it: a KV cache's update touches one row."""

from __future__ import annotations

from edgekern.declarations.library import BUILTIN
from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.setting import Setting

# Memory planning still makes the copy if something needs the old elements.
_IN_PLACE = {"aten::index_put.out": "aten::index_put_"}


def update_in_place(graph: Graph, setting: Setting) -> None:
    for node in graph.nodes:
        if not (isinstance(node, Call) and node.is_static and node.binding and node.is_standard):
            continue
        route = setting.routes.get(_IN_PLACE.get(node.operator, ""))
        if route and [binding.library for binding in route.bindings] == [BUILTIN]:
            node.schema, node.binding = route.function.func, route.bindings[0]
            node.written = {"self": 0}
