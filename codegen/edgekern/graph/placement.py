"""Divides a model between a device and the CPU beside it, with copies where they meet.

A step runs on the device if it has a kernel there. Memory is the device's, unless only the CPU
writes it; a variable must also have no reader on the device. A step that then finds a tensor in the
other space gets a *mirror* of it. This comes after all passes, so the steps keep their order.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from edgekern.graph.calls import Copy
from edgekern.graph.crossing import Crossing, only_moves_bytes, span, tensors_of, touches_data
from edgekern.graph.fused.loop import Loop, copy_loop
from edgekern.graph.graph import Graph, Model
from edgekern.graph.lifetimes import lie_alike
from edgekern.graph.node import Node
from edgekern.graph.values import Space, Tensor, Value, Window
from edgekern.host.dtypes import ELEMENTS


def place(model: Model, has_device_kernel: Callable[[Node], bool]) -> None:
    for graph in model.graphs():
        graph.nodes = [_as_loop(node) for node in graph.nodes]
    spaces = {
        node: Space.MAIN if has_device_kernel(node) and updates_alike(node) else Space.HOST
        for node in model.nodes()
        if touches_data(node) and not only_moves_bytes(node)
    }
    for base in _host_memory(model, spaces):
        base.space = Space.HOST
    constants: dict[Tensor, Tensor] = {}
    for graph in model.graphs():
        _Mirrors(constants).join(graph, spaces)


def updates_alike(node: Node) -> bool:
    """What a step changes in place may have to be copied first, and a device copies only bytes."""
    return all(lie_alike(old, new) for old, new in node.updated())


def _as_loop(node: Node) -> Node:
    """A copy between layouts would otherwise call the library, on the CPU."""
    is_reordering = isinstance(node, Copy) and node.is_static and not only_moves_bytes(node)
    if isinstance(node, Copy) and is_reordering and node.source.dtype in ELEMENTS:
        return copy_loop(node.source, node.output, node.origins)
    return node


def _host_memory(model: Model, spaces: Mapping[Node, Space]) -> set[Tensor]:
    variables = {value for graph in model.graphs() for value in graph.inputs}
    on_device = {port for method in model.methods for port in (*method.inputs, *method.outputs)}
    on_host = set()
    for node, space in spaces.items():
        written = {value.base for value in node.outputs if isinstance(value, Tensor)}
        if space is Space.HOST:
            on_host |= written
        else:
            on_device |= written | ({tensor.base for tensor in tensors_of(node)} & variables)
    on_host -= on_device
    for node in model.nodes():
        if isinstance(node, Copy) and node.source.base in on_host:
            on_host |= {node.output.base} - on_device
    return on_host


class _Mirrors:
    def __init__(self, constants: dict[Tensor, Tensor]) -> None:
        # The host's copies of constants, which all graphs share.
        self._constants = constants
        self._known: dict[Tensor, Tensor] = {}
        self._written: set[Tensor] = set()
        self._nodes: list[Node] = []

    def join(self, graph: Graph, spaces: Mapping[Node, Space]) -> None:
        for node in graph.nodes:
            bases = [value.base for value in node.outputs if isinstance(value, Tensor)]
            if node in spaces:
                self._add(node, spaces[node])
            elif isinstance(node, Copy) and node.source.base.space is not node.output.base.space:
                self._cross(node.source, node.output)
            else:
                self._nodes.append(node)
            self._written.update(bases if touches_data(node) else ())
        graph.nodes = self._nodes

    def _add(self, node: Node, space: Space) -> None:
        def is_elsewhere(tensor: Tensor) -> bool:
            return tensor.base.space is not space

        read = (value for value in node.reads() if isinstance(value, Tensor))
        mirrors: dict[Value, Value] = {t: self._read(t, space) for t in read if is_elsewhere(t)}
        node.replace_reads(lambda value: mirrors.get(value, value))
        outputs = {
            tensor: self._to_write(node, tensor)
            for tensor in node.outputs
            if isinstance(tensor, Tensor) and is_elsewhere(tensor)
        }
        node.outputs = [outputs.get(v, v) if isinstance(v, Tensor) else v for v in node.outputs]
        self._nodes.append(node)
        for tensor, mirror in outputs.items():
            self._known[tensor] = mirror
            self._cross(mirror, tensor)

    def _read(self, tensor: Tensor, space: Space) -> Tensor:
        if (base := tensor.base).data is not None:
            if base not in self._constants:
                self._constants[base] = replace(base, space=space)
            return _on(tensor, self._constants[base]) if tensor.window else self._constants[base]
        if tensor not in self._known:
            self._known[tensor] = _mirror(tensor, space)
            self._cross(tensor, self._known[tensor])
        return self._known[tensor]

    def _to_write(self, node: Node, tensor: Tensor) -> Tensor:
        """The host's place for an output. What other steps have put in its gaps must survive."""
        may_have_gaps = tensor.dense_order is None or isinstance(node, Loop)
        if not (may_have_gaps and tensor.base in self._written):
            return _mirror(tensor, Space.HOST)
        whole = _mirror(tensor.base, Space.HOST)
        self._cross(tensor.base, whole)
        return _on(tensor, whole)

    def _cross(self, source: Tensor, to: Tensor) -> None:
        self._nodes.append(Crossing(outputs=[to], origins=(), source=source))


def _mirror(tensor: Tensor, space: Space) -> Tensor:
    if (order := tensor.dense_order) is not None:
        return replace(tensor, order=order, window=None, space=space)
    reach = span(tensor)
    base = Tensor(tensor.name, tensor.dtype, (len(reach),), (0,), space=space)
    return replace(tensor, window=Window(base, -reach.start, tensor.strides))


def _on(tensor: Tensor, base: Tensor) -> Tensor:
    return replace(tensor, window=Window(base, tensor.offset, tensor.strides))
