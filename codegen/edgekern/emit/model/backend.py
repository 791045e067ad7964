"""What differs between the kinds of processor that run a model. This one is for a CPU."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from edgekern.emit.model.body import Body, Linkage
from edgekern.emit.model.constants import Lists, Weights
from edgekern.emit.model.frame import Frame
from edgekern.emit.model.functions import Function, spread
from edgekern.emit.model.kernels import KernelSource, kernel_source
from edgekern.emit.render import render
from edgekern.graph.arena import Arena
from edgekern.graph.graph import Method, Model
from edgekern.graph.node import Node
from edgekern.graph.target import Target
from edgekern.graph.values import Tensor

# The headers take about as long to compile as a few kernels.
_LEAST_KERNELS_IN_A_FILE = 3


class Backend:
    # The folder with model.h, model.cpp and CMakeLists.txt.
    templates = "model"
    # The suffixes that a model's own functions and types have.
    taken_names: tuple[str, ...] = ("init", "call", "model", "kernels", "weights")

    # Beside a device, for the steps on the CPU.
    host_arena: Arena | None = None

    def __init__(self, model: Model, target: Target, arena: Arena) -> None:
        self.model, self.target, self.arena = model, target, arena
        self.weights = Weights(arena.alignment)
        # Of the weights that lie in the caller's memory, before the arena.
        self.resident_bytes = 0

    def source(self, node: Node) -> KernelSource | None:
        return kernel_source(node, self.target)

    def frame(self, method: Method, ports: Mapping[Tensor, str], lists: Lists) -> Frame:
        return Frame(ports, self.arena.offsets(method), self.weights, lists)

    def body(self, method: Method, frame: Frame, linkage: Linkage) -> Body:
        return Body(method, frame, linkage)

    def first_state(self) -> Iterator[str]:
        """Statements that give the mutable buffers their first values."""
        for buffer, stored in self._first_values(self.weights):
            place = f"model->instance.arena + {self.arena.state[buffer]}"
            if stored is None:
                yield f"__builtin_memset({place}, 0, {buffer.nbytes});"
            else:
                yield f"__builtin_memcpy({place}, weights + {stored}, {buffer.nbytes});"

    def image(self) -> tuple[bytes, str]:
        """What weights.bin holds, and a digest of it."""
        return bytes(self.weights.data), self.weights.digest

    def template_values(self, functions: Sequence[Function]) -> dict[str, Any]:
        """Once all the methods are written."""
        return {"arena": self.arena, "resident_bytes": self.resident_bytes}

    def kernel_files(self, functions: Sequence[Function], **values: Any) -> dict[str, str]:
        parts = spread(functions, _LEAST_KERNELS_IN_A_FILE, values["is_trial"])
        return {
            f"model_kernels_{number}.cpp": render("model/kernels.cpp", functions=part, **values)
            for number, part in enumerate(parts)
        }

    def _first_values(self, weights: Weights) -> Iterator[tuple[Tensor, int | None]]:
        """Each buffer, and where its value is among the weights, unless that is zeros."""
        for buffer, first in self.model.state.items():
            if first is None or not first.tobytes().strip(b"\0"):
                yield buffer, None
            else:
                yield buffer, weights.add(first, buffer.order)
