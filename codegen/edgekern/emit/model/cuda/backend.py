"""A model on a CUDA device. It has been placed: see graph/placement.py."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from edgekern.emit.model.backend import Backend
from edgekern.emit.model.body import Body, Linkage
from edgekern.emit.model.constants import Lists, Weights
from edgekern.emit.model.cuda.body import CudaBody, address_checks
from edgekern.emit.model.cuda.frame import CudaFrame
from edgekern.emit.model.cuda.source import PORT_ALIGNMENT, CudaSource
from edgekern.emit.model.frame import Frame
from edgekern.emit.model.functions import Function, spread
from edgekern.emit.model.kernels import KernelSource, kernel_source
from edgekern.emit.render import render
from edgekern.graph.arena import Arena
from edgekern.graph.calls import Call
from edgekern.graph.crossing import is_on_host, runs_on_host
from edgekern.graph.graph import Method, Model
from edgekern.graph.node import Node
from edgekern.graph.rounding import round_up
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor

# nvcc takes about as long to start as to compile this many.
_LEAST_KERNELS_IN_A_FILE = 8


class CudaBackend(Backend):
    templates = "model/cuda"
    taken_names = (*Backend.taken_names, "wait", "reset", "release")
    body_class = CudaBody
    host_arena: Arena

    def __init__(
        self,
        model: Model,
        target: Target,
        arena: Arena,
        host_arena: Arena,
        sources: Mapping[Node, CudaSource],
        uses_graphs: bool,
    ) -> None:
        super().__init__(model, target, arena)
        self.host_arena, self.host_weights = host_arena, Weights(host_arena.alignment)
        self._sources = sources
        self._replays = count() if uses_graphs else None

    def source(self, node: Node) -> KernelSource | None:
        if runs_on_host(node):
            return kernel_source(node, replace(self.target, gpu=None))
        return self._sources.get(node)

    def frame(self, method: Method, ports: Mapping[Tensor, str], lists: Lists) -> Frame:
        offsets = self.arena.offsets(method) | self.host_arena.offsets(method)
        return CudaFrame(ports, offsets, self.weights, self.host_weights, lists)

    def body(self, method: Method, frame: Frame, linkage: Linkage) -> Body:
        body = self.body_class(method, frame, linkage, self._replays)
        body.lines[:0] = address_checks(method, frame)
        return body

    def first_state(self) -> Iterator[str]:
        for buffer, stored in self._first_values(self.host_weights):
            size, first = buffer.nbytes, f"host_weights + {stored}"
            if is_on_host(buffer):
                to = f"instance.host().arena + {self.host_arena.state[buffer]}"
                fill = f"memset({to}, 0" if stored is None else f"memcpy({to}, {first}"
                yield f"__builtin_{fill}, {size});"
            else:
                to = f"instance.gpu().stream, instance.arena() + {self.arena.state[buffer]}"
                fill = f"clear_bytes({to}" if stored is None else f"copy_bytes({to}, {first}"
                yield f"EDGEKERN_TRY({fill}, {size}));"

    def image(self) -> tuple[bytes, str]:
        """The device's weights, and then the host's."""
        parts = (self.weights, self.host_weights)
        digest = hashlib.sha256("".join(part.digest for part in parts).encode()).hexdigest()
        on_device = self.weights.data.ljust(self._host_weights_offset, b"\0")
        return b"".join([on_device, self.host_weights.data]), digest

    def template_values(self, functions: Sequence[Function]) -> dict[str, Any]:
        on_device = _on_device(functions)
        sources = [f.source for f in on_device if isinstance(f.source, CudaSource)]
        pairs = list(zip(on_device, sources, strict=True))
        parts = spread(on_device, _LEAST_KERNELS_IN_A_FILE, is_trial=True)
        stateful = (function for function, source in pairs if source.state)
        return {
            **super().template_values(functions),
            "host_arena": self.host_arena,
            "port_alignment": PORT_ALIGNMENT,
            "device_weight_bytes": len(self.weights.data),
            "host_weights_offset": self._host_weights_offset,
            "set_ups": [function for function, source in pairs if source.set_up or source.state],
            "states": {function: index for index, function in enumerate(stateful)},
            "uses_graphs": self._replays is not None,
            "has_cuda_calls": any(
                isinstance(node, Call) and not runs_on_host(node) for node in self.model.nodes()
            ),
            "uses_cublas": any(source.uses_cublas for source in sources),
            "cuda_files": max((n for n, part in enumerate(parts, 1) if part), default=0),
        }

    def kernel_files(self, functions: Sequence[Function], **values: Any) -> dict[str, str]:
        on_device = _on_device(functions)
        files = super().kernel_files([f for f in functions if f not in on_device], **values)
        parts = spread(on_device, _LEAST_KERNELS_IN_A_FILE, values["is_trial"])
        for number, part in enumerate(parts):
            text = render("model/cuda/kernels.cu", functions=part, **values)
            files[f"model_cuda_{number}.cu"] = text
        return files

    @property
    def _host_weights_offset(self) -> int:
        size = len(self.weights.data)
        return round_up(size, self.host_arena.alignment) if self.host_weights.data else size


def _on_device(functions: Sequence[Function]) -> list[Function]:
    return [function for function in functions if isinstance(function.source, CudaSource)]
