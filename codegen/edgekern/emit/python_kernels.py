"""Turns a registry's Python kernels into C++ ones. Without any, no compiler is even imported."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from edgekern._report import Report
from edgekern.emit import names
from edgekern.emit.render import render
from edgekern.resolve.routes import Binding, Routes

# cmake/EdgekernRegistry.cmake lists the same paths. There are several, for a parallel build.
PROGRAM_FILES = ("python/programs.cpp", *(f"python/programs_{n}.cpp" for n in (2, 3, 4)))


@dataclass(frozen=True)
class PythonKernels:
    # Here every kernel is a C++ function.
    routes: Routes
    files: dict[str, str]
    # The Python files that were read.
    dependencies: list[Path]


def compile_python_kernels(routes: Routes, registry: str, report: Report) -> PythonKernels:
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
    blanks = dict.fromkeys(("python/launchers.cpp", *PROGRAM_FILES), render("python/none.cpp"))
    if not bindings:
        return PythonKernels(routes, blanks, [])
    from edgekern.emit.host.files import python_files

    files, dependencies = python_files(bindings, registry, PROGRAM_FILES, report)
    return PythonKernels(bound, blanks | files, dependencies)
