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
        self.image = lay_out(model, alignment)
        self.label = digest_of(self.image.data)
        self.file = weights_file(self.image.data, self.label)

    def offset(self, constant: Tensor) -> int:
        return self.image.offsets[constant]

    @property
    def digest(self) -> str:
        return "".join(f"{number:016x}" for number in self.label)


class StreamedBackend(Backend):
    def __init__(self, model: Model, target: Target, arena: Arena) -> None:
        super().__init__(model, target, arena)
        self.weights = self._stored = StreamedWeights(model, arena.alignment)
        self.resident_bytes = len(self._stored.image.resident[Space.MAIN])

    def first_state(self) -> Iterator[str]:
        for buffer, at in self.arena.state.items():
            place, offset = f"instance.arena + {at}", self._stored.image.first_state.get(buffer)
            if offset is None:
                yield f"__builtin_memset({place}, 0, {buffer.nbytes});"
            else:
                yield checked(f"fetch({place}, {offset}, {buffer.nbytes})")

    def image(self) -> tuple[bytes, str]:
        return self._stored.file, self._stored.digest

    def template_values(self, functions: Sequence[Function]) -> dict[str, Any]:
        slots = [slot_count(method) for method in self.model.methods]
        return {**super().template_values(functions), "stored": self._stored, "slots": slots}
