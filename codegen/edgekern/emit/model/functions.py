"""The distinct kernels of a model, and the files that they are spread over."""

from __future__ import annotations

import re
from dataclasses import dataclass

from edgekern.emit.model.kernel import KernelSource
from edgekern.emit.model.literals import c_type
from edgekern.graph.node import Node

# So that several cores share the build. cmake/EdgekernModel.cmake lists as many.
KERNEL_FILES = 4
# The headers take about as long to compile as a few kernels.
_LEAST_KERNELS_IN_A_FILE = 3


@dataclass(frozen=True, eq=False)
class Function:
    # Of its namespace.
    name: str
    parameters: tuple[str, ...]
    source: KernelSource
    title: str

    @property
    def declaration(self) -> str:
        return f"const char* run({', '.join(['const Step& step', *self.parameters])})"

    @property
    def head(self) -> str:
        parameters = ("const Step& step", *self.parameters)
        return (
            "const char* run(" + ",".join(f"\n    [[maybe_unused]] {p}" for p in parameters) + ")"
        )


class Functions:
    def __init__(self) -> None:
        self._known: dict[object, Function] = {}

    def add(self, node: Node, source: KernelSource) -> Function:
        parameters = tuple(
            f"{'' if tensor in node.outputs else 'const '}{c_type(tensor.dtype)}* {name}"
            for name, tensor in source.operands.items()
        )
        key = (parameters, source.body, source.definitions)
        if key not in self._known:
            stem = re.sub(r"[^a-z0-9]+", "_", source.stem.lower()).strip("_")
            name = f"{stem}_{len(self._known)}"
            self._known[key] = Function(name, parameters, source, node.kernel)
        return self._known[key]

    def all(self) -> list[Function]:
        return list(self._known.values())

    def by_file(self) -> list[list[Function]]:
        functions = sorted(self.all(), key=lambda function: function.source.stem)
        used = max(1, min(KERNEL_FILES, len(functions) // _LEAST_KERNELS_IN_A_FILE))
        return [functions[i::used] if i < used else [] for i in range(KERNEL_FILES)]
