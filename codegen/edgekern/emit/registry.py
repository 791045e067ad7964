"""The files of one registry."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

from edgekern._resources import DATA_DIR
from edgekern.emit.gates import share_gates
from edgekern.emit.name_table import build_name_table
from edgekern.emit.render import render
from edgekern.emit.views import KernelView, OperatorView, operator_views
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Routes, has_devices

_BUILTIN_SOURCES = DATA_DIR / "kernels" / "cpu" / "ops"


def registry_files(
    routes: Routes, name: str, runtime: Runtime, is_selective: bool, has_builtin: bool
) -> dict[str, str]:
    """Each file's text, by its path below the output directory.

    cmake/EdgekernRegistry.cmake lists the same paths, so they never depend on the selection.
    """
    operators = list(operator_views(routes.values(), runtime))
    values: dict[str, object] = {"name": name, "runtime": runtime.value, "operators": operators}
    values["has_devices"] = has_devices(routes.values())
    by_namespace = [list(group) for _, group in groupby(operators, lambda op: op.namespace)]
    if runtime is Runtime.EDGEKERN:
        values |= {"table": build_name_table(list(routes)), "gates": share_gates(operators)}
    files = {
        "kernels.h": render("kernels.h", namespaces=declared_kernels(operators), **values),
        "functions.h": render("functions.h", by_namespace=by_namespace, **values),
        "selection.h": render("selection.h", is_selective=is_selective, **values),
        "registry.h": render(f"{runtime.value}/registry.h", **values),
        "registry.cpp": render(f"{runtime.value}/registry.cpp", **values),
    }
    if has_builtin:
        files |= _builtin_files(routes)
    return {f"{name}/{path}": text for path, text in files.items()}


def declared_kernels(operators: Iterable[OperatorView]) -> dict[str, list[KernelView]]:
    """Each distinct C++ function once, by namespace."""
    distinct: dict[tuple[str, ...], KernelView] = {}
    for kernel in (kernel for operator in operators for kernel in operator.kernels):
        distinct.setdefault(kernel.identity, kernel)
    namespaces: dict[str, list[KernelView]] = {}
    for kernel in distinct.values():
        namespaces.setdefault(kernel.binding.kernel.cpp_namespace, []).append(kernel)
    return namespaces


def _builtin_files(routes: Routes) -> dict[str, str]:
    """One file for each built-in source, empty unless it is selected.

    A build cannot change its list of sources when a model changes, but it can compile nothing.
    Separate files let two registries with kernels in common link into one program.
    """
    selected = {binding.kernel.source for route in routes.values() for binding in route.bindings}
    return {
        f"builtin/{path.name}": render(
            "builtin.cpp", source=path.name, is_selected=path.name in selected
        )
        for path in sorted(_BUILTIN_SOURCES.glob("*.cpp"))
    }
