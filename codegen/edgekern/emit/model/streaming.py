"""What a memory budget changes in a model's files: the weights come through a transport."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from edgekern.emit.model.backend import Backend
from edgekern.emit.model.constants import Weights
from edgekern.emit.model.functions import Function
from edgekern.emit.model.transfers import checked, slot_count
from edgekern.emit.model.weights_file import digest_of, weights_file
from edgekern.graph.arena import Arena
from edgekern.graph.graph import Model
from edgekern.graph.streaming.image import lay_out
from edgekern.graph.target import Target
from edgekern.graph.values import Space, Tensor


class StreamedWeights(Weights):
    """A resident constant has the same offset in the fast memory as in the slow one."""

    def __init__(self, model: Model, alignment: int) -> None:
        super().__init__(alignment)
        self._model, self._image = model, lay_out(model, alignment)
        self._label = digest_of(self._image.data)
        self.file = weights_file(self._image.data, self._label)
        self.resident_bytes = len(self._image.resident[Space.MAIN])

    def offset(self, constant: Tensor) -> int:
        return self._image.offsets[constant]

    @property
    def digest(self) -> str:
        return "".join(f"{number:016x}" for number in self._label)

    def first_values(self) -> Iterator[tuple[Tensor, int | None]]:
        """Each mutable buffer, and where its value is, unless that is zeros."""
        return ((buffer, self._image.first_state.get(buffer)) for buffer in self._model.state)

    def template_values(self) -> dict[str, Any]:
        size, digest = len(self._image.data), ", ".join(f"{number:#x}u" for number in self._label)
        return {
            "has_weights": size > 0,
            "stored_weights": f"StoredWeights{{{size}, {{{digest}}}}}",
            "weights_file_bytes": len(self.file),
            "slots": [
                slot_count(node for graph in method.graphs() for node in graph.nodes)
                for method in self._model.methods
            ],
        }


class StreamedBackend(Backend):
    def __init__(self, model: Model, target: Target, arena: Arena) -> None:
        super().__init__(model, target, arena)
        self.weights = self._stored = StreamedWeights(model, arena.alignment)
        self.resident_bytes = self._stored.resident_bytes

    def first_state(self) -> Iterator[str]:
        for buffer, offset in self._stored.first_values():
            place = f"instance.arena + {self.arena.state[buffer]}"
            if offset is None:
                yield f"__builtin_memset({place}, 0, {buffer.nbytes});"
            else:
                yield checked(f"fetch({place}, {offset}, {buffer.nbytes})")

    def image(self) -> tuple[bytes, str]:
        return self._stored.file, self._stored.digest

    def template_values(self, functions: Sequence[Function]) -> dict[str, Any]:
        return super().template_values(functions) | self._stored.template_values()
