"""Refuses a model whose work depends on its data, for users who need fixed timing."""

from __future__ import annotations

from collections.abc import Iterator

from edgekern._config import Options
from edgekern.errors import Diagnostic, LoweringException
from edgekern.graph.calls import Call, Prim
from edgekern.graph.faults import about_calls
from edgekern.graph.graph import Graph, Method, Model
from edgekern.graph.node import Node, values_in
from edgekern.graph.values import Number, Tensor, Value
from edgekern.model import ScalarType

_SIZED_BY_DATA = frozenset({"nonzero", "masked_select", "repeat_interleave"})
_MASKS = (ScalarType.Bool, ScalarType.Byte)


def refuse_data_dependence(model: Model, options: Options) -> None:
    """`model` is as it was imported, so the verdict does not depend on the passes."""
    faults: list[Diagnostic] = []
    for name, find in (
        ("capture_scalar_outputs", _scalars),
        ("capture_dynamic_output_shape_ops", _sizes),
    ):
        if not getattr(options, name):
            hint = f"change the model, or turn {name} on"
            for method in model.methods:
                faults += (
                    about_calls(f"{what}, and {name} is off", model.path, node.origins, hint)
                    for what, node in find(method)
                )
    if faults:
        raise LoweringException(faults)


def _scalars(method: Method) -> Iterator[tuple[str, Node]]:
    makers: dict[object, Node] = {}
    for part in method.parts:
        if isinstance(part, Graph):
            yield from (("a scalar comes from a tensor's data", n) for n in _items(part))
            producers = part.producers()
            makers |= {r.variable: producers[r.value] for r in part.results if r.value in producers}
        elif isinstance(part.condition, Tensor):
            maker = makers.get(part.condition, Node(outputs=[], origins=()))
            yield f"method '{method.name}' branches on a tensor's data", maker


def _items(graph: Graph) -> list[Node]:
    return [n for n in graph.nodes if isinstance(n, Prim) and n.function == "_local_scalar_dense"]


def _sizes(method: Method) -> Iterator[tuple[str, Node]]:
    from_data: set[object] = set()
    for graph in method.graphs():
        from_data.update(value for node in _items(graph) for value in node.outputs)
        for node in graph.nodes:
            if isinstance(node, Prim) and not from_data.isdisjoint(node.reads()):
                from_data.update(node.outputs)
            elif isinstance(node, Call) and _is_sized_by_data(node, from_data):
                yield "a size depends on a tensor's data", node
        from_data.update(result.variable for result in graph.results if result.value in from_data)


def _is_sized_by_data(call: Call, from_data: set[object]) -> bool:
    if not any(isinstance(value, Tensor) and value.is_dynamic for value in call.outputs):
        return False
    name, arguments = call.schema.name.name, call.arguments
    if name == "index":
        return any(index and index.dtype in _MASKS for index in arguments["indices"])
    # With nothing else to go by, as for a user's operator, only the data is left.
    if name in _SIZED_BY_DATA or not any(map(_varies, call.reads())):
        return True
    if name == "arange":
        return not from_data.isdisjoint(call.reads())
    sizes = (a.name for a in call.schema.arguments if "SymInt" in str(a.type) and a.name != "index")
    return not from_data.isdisjoint(values_in([arguments.get(size) for size in sizes]))


def _varies(value: Value) -> bool:
    return isinstance(value, Number) or value.is_dynamic
