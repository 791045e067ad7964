"""A model on a device, with a memory budget: its weights come from pinned memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from edgekern.emit.model import literals
from edgekern.emit.model.constants import Weights
from edgekern.emit.model.cuda.backend import CudaBackend
from edgekern.emit.model.cuda.body import CudaBody
from edgekern.emit.model.functions import Function
from edgekern.emit.model.streaming import StreamedWeights
from edgekern.emit.model.transfers import checked, rows_statements, slot_count
from edgekern.emit.render import render
from edgekern.graph.crossing import runs_on_host
from edgekern.graph.node import Node
from edgekern.graph.streaming.nodes import Start, StartRows, Wait
from edgekern.graph.values import Tensor


class StreamedCudaBody(CudaBody):
    def _can_replay(self, node: Node) -> bool:
        if isinstance(node, Start | Wait):
            return node.is_static and not runs_on_host(node)
        return super()._can_replay(node)

    def _replayed(self, number: int, nodes: list[Node], lines: list[str]) -> list[str]:
        """No transfer may cross a graph's edge: it ends there, and its own wait does nothing."""
        if not (slots := slot_count(nodes)):
            return super()._replayed(number, nodes, lines)
        own = [
            f"DeviceTransfers transfers(copies, gpu, {literals.message('a CUDA graph')});",
            f"Transfers::Slot slots[{slots}] = {{}};",
        ]
        finish = checked("finish()")
        return ["", finish, *super()._replayed(number, nodes, [*own, *lines, finish])[1:]]

    def _work(self, node: Node) -> list[str]:
        if isinstance(node, StartRows) and not runs_on_host(node):
            return rows_statements(node, self._frame, "gather_rows(row_gather, ")
        return super()._work(node)


class StreamedCudaBackend(CudaBackend):
    """The CPU's steps read their constants in the pinned memory."""

    body_class = StreamedCudaBody

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._stored = StreamedWeights(self.model, self.arena.alignment)
        self.weights = self.host_weights = self._stored
        self.resident_bytes = self._stored.resident_bytes
        self._gathers_rows = any(isinstance(node, StartRows) for node in self.model.nodes())

    def image(self) -> tuple[bytes, str]:
        return self._stored.file, self._stored.digest

    def template_values(self, functions: Sequence[Function]) -> dict[str, Any]:
        values = super().template_values(functions) | self._stored.template_values()
        files = max(values["cuda_files"], int(self._gathers_rows))
        return values | {"cuda_files": files, "gathers_rows": self._gathers_rows}

    def kernel_files(self, functions: Sequence[Function], **values: Any) -> dict[str, str]:
        files = super().kernel_files(functions, **values)
        if self._gathers_rows:
            files["model_cuda_0.cu"] += render("model/cuda/row_gather.cu", **values)
        return files

    def _first_values(self, weights: Weights) -> Iterator[tuple[Tensor, int | None]]:
        return self._stored.first_values()
