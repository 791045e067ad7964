"""Turns a registry's Python kernels into C++ ones. Without any, no compiler is even imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from edgekern._report import Report
from edgekern.emit import names
from edgekern.emit.render import render
from edgekern.model._device import CPU_ONLY, Device, Devices
from edgekern.resolve.routes import Binding, Routes, has_devices

if TYPE_CHECKING:
    from edgekern.emit.host.sites import Site

# cmake/EdgekernRegistry.cmake lists the same paths. There are several, for a parallel build.
PROGRAM_FILES: Sequence[str] = (
    "python/programs.cpp",
    *(f"python/programs_{n}.cpp" for n in (2, 3, 4)),
)
CUDA_PROGRAM_FILES = ("python/cuda_programs.cu", "python/cuda_programs_2.cu")


@dataclass(frozen=True)
class PythonKernels:
    # Here every kernel is a C++ function.
    routes: Routes
    files: dict[str, str]
    # The Python files that were read.
    dependencies: list[Path]


def compile_python_kernels(
    routes: Routes,
    registry: str,
    report: Report,
    devices: Devices = CPU_ONLY,
    sites: Callable[[Binding], Sequence[Site]] = lambda _: (),
) -> PythonKernels:
    """The functions are in the registry's namespace, so two registries never define the same."""
    scope = names.Scope()
    bindings: dict[str, Binding] = {}

    def bind(binding: Binding) -> Binding:
        if binding.kernel.python is None:
            return binding
        name = binding.function.name
        function = scope.claim(f"python_{name.namespace}_{name.unqualified.replace('.', '_')}")
        bindings[function] = binding
        kernel = replace(
            binding.kernel, cpp_namespace=f"{registry}::detail", function=function, python=None
        )
        return replace(binding, kernel=kernel)

    bound = {
        name: replace(route, bindings=tuple(map(bind, route.bindings)))
        for name, route in routes.items()
    }
    paths = {Device.CPU: PROGRAM_FILES}
    if Device.CUDA in devices or has_devices(routes.values()):
        paths[Device.CUDA] = CUDA_PROGRAM_FILES
    listed = ("python/launchers.cpp", *chain(*paths.values()))
    blanks = dict.fromkeys(listed, render("python/none.cpp"))
    if not bindings:
        return PythonKernels(routes, blanks, [])
    from edgekern.emit.host.files import python_files

    files, dependencies = python_files(bindings, registry, paths, report, sites)
    return PythonKernels(bound, blanks | files, dependencies)
