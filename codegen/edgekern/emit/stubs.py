"""Kernel skeletons, which compile, and fail every call until they are filled in."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from edgekern.emit import names
from edgekern.emit.render import render
from edgekern.emit.views import KernelView, declare, operator_views, parameter_names, return_value
from edgekern.model import Device
from edgekern.model._library import Runtime
from edgekern.resolve.match import describe_pattern
from edgekern.resolve.routes import Routes

_LONGEST_FILE_STEM = 200


@dataclass(frozen=True)
class _Stub:
    # One line for each operator and pattern that the function serves.
    comments: list[str]
    declaration: str
    is_executorch: bool
    return_value: str


def stub_files(routes: Routes, runtime: Runtime) -> dict[str, str]:
    """One file for each kernel name, with all its overloads; none for built-in or Python ones."""
    by_name: dict[str, dict[tuple[str, ...], list[KernelView]]] = defaultdict(dict)
    for operator in operator_views(routes.values(), runtime):
        for view in operator.kernels:
            if view.binding.kernel.source is None and view.binding.kernel.python is None:
                by_name[view.binding.kernel.name].setdefault(view.identity, []).append(view)

    files: dict[str, str] = {}
    stems: set[str] = set()
    for name, overloads in by_name.items():
        namespace = name.rpartition("::")[0]
        stubs = [_stub(views) for views in overloads.values()]
        # Lower case, so that names stay distinct on file systems that ignore case.
        stem = (
            "_".join(name.rsplit("::native::", 1)).replace("::", "_").lower()[:_LONGEST_FILE_STEM]
        )
        while stem in stems:
            stem += "_"
        stems.add(stem)
        # A function that serves the CPU too must compile without the toolkit.
        views = (view for views in overloads.values() for view in views)
        is_cuda = all(view.binding.kernel.device is Device.CUDA for view in views)
        text = render("stub.cpp", name=name, namespace=namespace, stubs=stubs, is_cuda=is_cuda)
        files[f"{stem}.{'cu' if is_cuda else 'cpp'}"] = text
    return files


def _stub(views: list[KernelView]) -> _Stub:
    first = views[0]
    schema = first.binding.function.func
    parameters = [(f"[[maybe_unused]] {type_}", name) for type_, name in first.parameters]
    comments = [
        names.comment(line)
        for view in views
        for line in (
            view.binding.function.func.qualified(),
            f"Gets {describe_pattern(view.binding.kernel.pattern)} ({view.origin}).",
        )
    ]
    return _Stub(
        list(dict.fromkeys(comments)),
        declare(first.return_type, first.binding.kernel.function, parameters),
        first.signature is Runtime.EXECUTORCH,
        return_value(schema, parameter_names(schema), first.signature),
    )
