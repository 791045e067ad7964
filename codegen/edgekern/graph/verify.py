"""What must hold between any two passes."""

from __future__ import annotations

from edgekern.graph.graph import Graph
from edgekern.graph.node import Node
from edgekern.graph.values import NUMPY_DTYPES, Number, Tensor, Value


class MalformedGraph(Exception):
    """A pass has made a mistake."""


def verify(graph: Graph) -> None:
    defined: set[Value] = set(graph.inputs)
    written = set(defined)
    for node in graph.nodes:
        for output in node.outputs:
            _require(output not in written, f"{output.name} is written twice")
            written.add(output)
        _verify_node(node, defined)
    for result in graph.results:
        variable, value = result.variable, result.value
        if isinstance(value, Tensor | Number):
            _verify_read(value, defined)
        if isinstance(variable, Tensor):
            fits = isinstance(value, Tensor) and _can_hold(variable, value)
            _require(fits, f"{variable.name} is assigned a value of another type")


def _verify_node(node: Node, defined: set[Value]) -> None:
    for value in node.reads():
        _verify_read(value, defined)
    for value in node.outputs:
        defined.add(value)
        if isinstance(value, Tensor):
            _require(value.data is None, f"the constant {value.name} is written")
            _verify_tensor(value)
            defined.add(value.base)


def _verify_read(value: Value, defined: set[Value]) -> None:
    if isinstance(value, Number):
        _require(value in defined, f"{value.name} is read before it is written")
        return
    _verify_tensor(value)
    is_constant = value.data is not None or value.base.data is not None
    is_ready = is_constant or value in defined or value.base in defined
    _require(is_ready, f"{value.name} is read before it is written")


def _verify_tensor(tensor: Tensor) -> None:
    name = tensor.name
    _require(sorted(tensor.order) == [*range(tensor.rank)], f"{name} has a wrong dim order")
    if tensor.data is not None:
        has = (tensor.data.shape, tensor.data.dtype)
        _require(has == (tensor.shape, NUMPY_DTYPES[tensor.dtype]), f"{name} holds {has}")
    if window := tensor.window:
        _require(window.base.window is None, f"{name} is a window on a window")
        _require(len(window.strides) == tensor.rank, f"{name} needs a stride for each dimension")
        reaches = [(n - 1) * step for n, step in zip(tensor.shape, window.strides, strict=True)]
        first = window.offset + sum(min(reach, 0) for reach in reaches)
        last = window.offset + sum(max(reach, 0) for reach in reaches)
        is_inside = first >= 0 and (last + 1) * tensor.dtype.itemsize <= window.base.nbytes
        is_unknown = tensor.numel == 0 or tensor.is_dynamic
        _require(is_unknown or is_inside, f"{name} reaches outside {window.base.name}")


def _can_hold(variable: Tensor, value: Tensor) -> bool:
    is_dynamic = variable.is_dynamic or value.is_dynamic
    fits = variable.rank == value.rank if is_dynamic else variable.shape == value.shape
    return fits and variable.dtype == value.dtype


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise MalformedGraph(fault)
