"""Changes a tensor where it lies, instead of a copy of it: a KV cache's update touches one row.

Memory planning still makes the copy if something needs the old elements.
"""

from __future__ import annotations

from edgekern.declarations.library import BUILTIN
from edgekern.graph.calls import Call
from edgekern.graph.graph import Graph
from edgekern.graph.put import Put
from edgekern.graph.setting import Setting
from edgekern.host.dtypes import ELEMENTS
from edgekern.model import ScalarType

_COPYING, _IN_PLACE = "aten::index_put.out", "aten::index_put_"


def update_in_place(graph: Graph, setting: Setting) -> None:
    route = setting.routes.get(_IN_PLACE)
    for position, node in enumerate(graph.nodes):
        if not (isinstance(node, Call) and node.operator in (_COPYING, _IN_PLACE)):
            continue
        if not (node.binding and node.is_standard) or node.output.is_dynamic:
            continue
        if put := _along_one_dimension(node):
            graph.nodes[position] = put
        elif route and [binding.library for binding in route.bindings] == [BUILTIN]:
            node.schema, node.binding = route.function.func, route.bindings[0]
            node.written = {"self": 0}


def _along_one_dimension(call: Call) -> Put | None:
    target, indices, values = (call.arguments[name] for name in ("self", "indices", "values"))
    given = [(dim, index) for dim, index in enumerate(indices) if index]
    if len(given) != 1 or call.arguments["accumulate"] or not call.is_static:
        return None
    ((dim, index),) = given
    if index.rank != 1 or index.dtype not in (ScalarType.Int, ScalarType.Long):
        return None
    put = Put(
        outputs=call.outputs,
        origins=call.origins,
        target=target,
        dim=dim,
        index=index,
        values=values,
    )
    sizes = zip(reversed(values.shape), reversed(put.written_shape), strict=False)
    fits = (
        max(len(indices), values.rank) <= target.rank
        and target.shape == call.output.shape
        and all(size in (1, wanted) for size, wanted in sizes)
        and values.dtype is target.dtype is call.output.dtype
    )
    return put if fits and target.dtype in ELEMENTS and target.numel and index.numel else None
