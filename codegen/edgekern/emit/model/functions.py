"""The distinct kernels of a model, and the files that they are spread over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgekern.emit.model.kernel import KernelSource
from edgekern.emit.model.literals import c_type
from edgekern.graph.node import Node

# So that several cores share the build. cmake/EdgekernModel.cmake lists as many.
KERNEL_FILES, _TRIAL_FILES = 4, 2


@dataclass(frozen=True, eq=False)
class Function:
    # Of its namespace.
    name: str
    parameters: tuple[str, ...]
    source: KernelSource
    title: str
    # Whether a trial of tuning has added it.
    is_on_trial: bool = False

    @property
    def declaration(self) -> str:
        return f"const char* run({', '.join(self.parameters)})"

    @property
    def head(self) -> str:
        listed = ",".join(f"\n    [[maybe_unused]] {parameter}" for parameter in self.parameters)
        return f"const char* run({listed})"


class Functions:
    def __init__(self, earlier: Sequence[Function] = ()) -> None:
        """A trial of tuning keeps the untuned model's functions, so their files stay compiled."""
        self._known: dict[object, Function] = {
            (function.parameters, function.source.text): function for function in earlier
        }
        self._is_trial = bool(earlier)

    def add(self, node: Node, source: KernelSource) -> Function:
        operands = (
            f"{'' if tensor in node.outputs else 'const '}{c_type(tensor.dtype)}* {name}"
            for name, tensor in source.operands.items()
        )
        parameters = (f"const {source.step_type}& step", *operands)
        key = (parameters, source.text)
        if key not in self._known:
            stem = re.sub(r"[^a-z0-9]+", "_", source.stem.lower()).strip("_")
            name = f"{stem}_{len(self._known)}"
            self._known[key] = Function(name, parameters, source, node.kernel, self._is_trial)
        return self._known[key]

    def all(self) -> list[Function]:
        return list(self._known.values())


def spread(
    functions: Sequence[Function], least_in_a_file: int, is_trial: bool
) -> list[list[Function]]:
    """What each file holds. Some may hold nothing."""

    def deal(is_on_trial: bool, count: int) -> list[list[Function]]:
        own = [function for function in functions if function.is_on_trial == is_on_trial]
        own.sort(key=lambda function: function.source.stem)
        used = max(1, min(count, len(own) // least_in_a_file))
        return [own[i::used] if i < used else [] for i in range(count)]

    return deal(False, KERNEL_FILES) + (deal(True, _TRIAL_FILES) if is_trial else [])
