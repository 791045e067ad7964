"""The statements of one method for a device: launches, copies, and the steps left to the CPU."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from itertools import groupby

from edgekern.emit.model import literals
from edgekern.emit.model.body import Body, Linkage, where_is
from edgekern.emit.model.frame import Frame
from edgekern.graph.calls import Copy
from edgekern.graph.crossing import (
    Crossing,
    is_on_host,
    runs_on_host,
    span,
    tensors_of,
    touches_data,
)
from edgekern.graph.graph import Graph, Jump, Method
from edgekern.graph.node import Node
from edgekern.graph.values import Tensor
from edgekern.graph.view import View

# Launching a graph costs more than launching one kernel.
_LEAST_STEPS_IN_A_GRAPH = 2


class CudaBody(Body):
    def __init__(
        self, method: Method, frame: Frame, linkage: Linkage, replays: Iterator[int] | None
    ) -> None:
        """`replays` numbers the model's CUDA graphs. Without it there are none."""
        self._replays = replays
        ports = (*method.inputs, *method.outputs)
        self._ports = [port for port in ports if isinstance(port, Tensor)]
        # Whether a copy may still be reading or writing the host's memory.
        self._is_copying = True
        super().__init__(method, frame, linkage)

    def _steps(self, graph: Graph) -> Iterator[str]:
        self._is_copying = True
        for can_replay, group in groupby(graph.nodes, self._can_replay):
            nodes = list(group)
            lines = [line for node in nodes for line in self._step(node)]
            is_long = sum(map(touches_data, nodes)) >= _LEAST_STEPS_IN_A_GRAPH
            if self._replays is not None and can_replay and is_long:
                lines = self._replayed(next(self._replays), nodes, lines)
            yield from lines

    def _can_replay(self, node: Node) -> bool:
        """Whether it queues the same work at each call, and does nothing else."""
        # A library's kernel may wait, allocate, or count its calls.
        is_known = node in self._linkage.kernels or isinstance(node, Copy | View)
        return is_known and node.is_static and not runs_on_host(node)

    def _replayed(self, number: int, nodes: list[Node], lines: list[str]) -> list[str]:
        touched = {tensor.base for node in nodes for tensor in tensors_of(node)}
        addresses = ", ".join(self._frame.pointer(port) for port in self._ports if port in touched)
        return [
            "",
            f"EDGEKERN_TRY(instance.replay({number}, {{{addresses}}}, [&](const auto& gpu) {{",
            *(textwrap.indent(line, "  ") for line in (*lines, "return kDone;")),
            "}));",
        ]

    def _jump(self, jump: Jump) -> Iterator[str]:
        if not isinstance(jump.condition, Tensor):
            yield from super()._jump(jump)
            return
        yield f"EDGEKERN_TRY(instance.read_condition({self._frame.tensor(jump.condition)}));"
        yield f"if (!instance.condition()) goto part_{jump.target};"

    def _statements(self, node: Node) -> list[str]:
        statements = super()._statements(node)
        if statements and self._is_copying and runs_on_host(node):
            self._is_copying = False
            return ["EDGEKERN_TRY(instance.finish_copies());", *statements]
        return statements

    def _work(self, node: Node) -> list[str]:
        frame = self._frame
        if isinstance(node, Crossing):
            self._is_copying = True
            copy = f"EDGEKERN_TRY(instance.cross({self._bytes(node.source, node.output)}));"
            return [copy, *self._sizes(node.source, node.output)]
        if runs_on_host(node):
            return super()._work(node)
        if node in self._linkage.kernels:
            function, source = self._linkage.kernels[node]
            operands = "".join(f",\n    {frame.pointer(t)}" for t in source.operands.values())
            return [f"EDGEKERN_TRY(launch(gpu, {where_is(node)}, {function.name}::run{operands}));"]
        return super()._work(node)

    def _copy(self, source: Tensor, to: Tensor) -> list[str]:
        if is_on_host(to):
            return super()._copy(source, to)
        sizes = self._sizes(source, to)
        if self._frame.is_same_place(source, to):
            return sizes
        return [f"EDGEKERN_TRY(copy_bytes(gpu.stream, {self._bytes(source, to)}));", *sizes]

    def _bytes(self, source: Tensor, to: Tensor) -> str:
        """The arguments of a memcpy between two that lie alike."""
        frame, reach, size = self._frame, span(source), source.dtype.itemsize
        pointers = [frame.pointer(to), frame.pointer(source)]
        if reach.start:
            pointers = [f"bytes_of({pointer}) - {-reach.start * size}" for pointer in pointers]
        count = f"{frame.tensor(source)}.nbytes()" if source.is_dynamic else len(reach) * size
        return ", ".join([*pointers, str(count)])


def address_checks(method: Method, frame: Frame) -> Iterator[str]:
    """Of the tensors that the caller passes. Positions count inputs, then outputs."""
    for position, port in enumerate((*method.inputs, *method.outputs)):
        if isinstance(port, Tensor) and port.numel:
            name = frame.pointer(port)
            may_be_null = f"{frame.tensor(port)}.numel() != 0" if port.is_dynamic else ""
            check = f"EDGEKERN_TRY(instance.check({name}, {literals.message(name)}, {position}));"
            yield f"if ({name} || {may_be_null}) {check}" if may_be_null else check
