"""The distinct kernels of a model, and the files that they are spread over."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgekern.emit.model.kernel import KernelSource
from edgekern.emit.model.literals import c_type
from edgekern.graph.node import Node

# So that several cores share the build. cmake/EdgekernModel.cmake lists as many.
KERNEL_FILES = 4


@dataclass(frozen=True, eq=False)
class Function:
    # Of its namespace.
    name: str
    parameters: tuple[str, ...]
    source: KernelSource
    title: str
    # The numbers of the files that it may go in.
    files: range = range(KERNEL_FILES)

    @property
    def declaration(self) -> str:
        return f"const char* run({', '.join(self.parameters)})"

    @property
    def head(self) -> str:
        listed = ",".join(f"\n    [[maybe_unused]] {parameter}" for parameter in self.parameters)
        return f"const char* run({listed})"


class Functions:
    def __init__(self, earlier: Sequence[Function] | None = None) -> None:
        """Tuning builds a model many times. Its first build has no `earlier` functions, and leaves
        half of the files empty. Later ones add to those alone, so the rest is compiled only once.
        """
        self._known: dict[object, Function] = {
            (function.parameters, function.source.text): function for function in earlier or ()
        }
        self._files, half = range(KERNEL_FILES), KERNEL_FILES // 2
        if earlier is not None:
            self._files = self._files[half:] if earlier else self._files[:half]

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
            self._known[key] = Function(name, parameters, source, node.kernel, self._files)
        return self._known[key]

    def all(self) -> list[Function]:
        return list(self._known.values())


def spread(functions: Sequence[Function], least_in_a_file: int) -> list[list[Function]]:
    """What each file holds. Some may hold nothing."""
    parts: list[list[Function]] = [[] for _ in range(KERNEL_FILES)]
    for files in {function.files for function in functions}:
        own = sorted((f for f in functions if f.files == files), key=lambda f: f.source.stem)
        used = max(1, min(len(files), len(own) // least_in_a_file))
        for i in range(used):
            parts[files[i]] = own[i::used]
    return parts
