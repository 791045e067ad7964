"""The files that ExecuTorch's `gen` writes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edgekern.declarations.aten import AtenTable
from edgekern.emit import names
from edgekern.emit.compat.exact_keys import exact_keys
from edgekern.emit.compat.support import pasted
from edgekern.emit.compat.torch_views import CONTEXT_TYPE, is_dispatcher, torch_view
from edgekern.emit.registry import declared_kernels
from edgekern.emit.render import render
from edgekern.emit.views import KernelView, OperatorView, operator_views
from edgekern.model._library import Runtime
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.resolve.routes import Route, Routes

_UNSHARDED = "Everything.cpp"


@dataclass(frozen=True)
class Options:
    headers: bool
    sources: bool
    is_manual: bool
    catches_exceptions: bool
    is_aten_mode: bool
    # The library whose operators are registered with PyTorch too.
    custom_library: str | None


def binding_files(routes: Routes, options: Options, aten: AtenTable) -> dict[str, str]:
    """Each file's text, by its name."""
    operators = _views(routes.values(), options.is_aten_mode)
    custom = _views(_routes_within(options.custom_library, routes), with_torch_types=True)
    files: dict[str, str] = {}
    if options.headers:
        files |= _headers(operators, options)
        if options.custom_library:
            header = render("compat/CustomOpsNativeFunctions.h", namespaces=_declared(custom))
            files["CustomOpsNativeFunctions.h"] = header
    if options.sources:
        files |= _registration(operators, options)
        if options.custom_library:
            files |= _pytorch_sources(custom, aten)
    return files


def output_list(variable: str, directory: Path, files: Iterable[str]) -> str:
    """A CMake `set()` of the files to compile: the shard, but not its unsharded twin."""
    paths = sorted((directory / n).as_posix() for n in files if not n.endswith(_UNSHARDED))
    name = variable if re.fullmatch(r"[\w.+-]+", variable) else _cmake_quoted(variable)
    return "\n".join(["set(", name, *(f"    {_cmake_quoted(path)}" for path in paths), ")"])


def _cmake_quoted(text: str) -> str:
    return '"' + re.sub(r'([\\"$;])', r"\\\1", text) + '"'


def _views(routes: Iterable[Route], with_torch_types: bool) -> list[OperatorView]:
    views = operator_views(routes, Runtime.EXECUTORCH)
    return list(map(torch_view, views) if with_torch_types else views)


def _routes_within(library: str | None, routes: Routes) -> Iterator[Route]:
    for route in routes.values():
        if bindings := tuple(b for b in route.bindings if b.library == library):
            yield replace(route, bindings=bindings)


def _declared(operators: list[OperatorView]) -> dict[str, list[KernelView]]:
    declared = declared_kernels(operators).items()
    return {name: views for name, views in declared if not is_dispatcher(views[0].binding.kernel)}


def _has_choice(operators: list[OperatorView]) -> bool:
    return any(op.choice for op in operators)


def _headers(operators: list[OperatorView], options: Options) -> dict[str, str]:
    mode = options.is_aten_mode
    support = pasted("executorch_registry.h", is_aten_mode=mode) if _has_choice(operators) else ""
    return {
        "Functions.h": render(
            "compat/Functions.h",
            namespaces=_typed_calls(operators),
            support=support,
            is_aten_mode=mode,
        ),
        "NativeFunctions.h": render(
            "compat/NativeFunctions.h",
            namespaces=_declared(operators),
            context_type=CONTEXT_TYPE,
            options=options,
        ),
        "RegisterKernels.h": render("compat/RegisterKernels.h"),
    }


def _typed_calls(operators: list[OperatorView]) -> dict[str, list[tuple[str, OperatorView]]]:
    """By namespace, with their names in Functions.h: `add_outf` for each out variant of `add`.

    An overload whose C++ parameters repeat an earlier one's gets its own name in there too.
    """
    namespaces: dict[str, list[tuple[str, OperatorView]]] = {}
    taken: set[tuple[str, ...]] = set()
    for op in operators:
        schema = op.schema
        suffix = "_outf" if schema.out_arguments else ""
        types = [parameter.type for parameter in op.parameters]
        name = schema.name.name + suffix
        if (op.namespace, name, *types) in taken:
            name = schema.name.unqualified.replace(".", "_") + suffix
        # ATen itself has names such as `__lshift__`, so those are safe.
        is_atens = schema.name.namespace == DEFAULT_NAMESPACE and name.startswith("__")
        if not names.is_usable(name) and not is_atens:
            name = op.function + suffix
        while (op.namespace, name, *types) in taken:
            name += "_"
        taken.add((op.namespace, name, *types))
        namespaces.setdefault(op.namespace, []).append((name, op))
    return namespaces


def _registration(operators: list[OperatorView], options: Options) -> dict[str, str]:
    mode = options.is_aten_mode
    headers = ["aten_boxed.h" if mode else "executorch_call.h", "registration.h"]
    keys = [(i, op, key) for i, op in enumerate(operators) for key in exact_keys(op.route)]
    text = render(
        "compat/RegisterKernels.cpp",
        operators=operators,
        exact_keys=keys,
        options=options,
        support=pasted(*headers, is_aten_mode=mode),
    )
    stem = "RegisterKernels" if options.is_manual else "RegisterCodegenUnboxedKernels"
    return {f"{stem}{_UNSHARDED}": text, f"{stem}_0.cpp": text}


def _pytorch_sources(custom: list[OperatorView], aten: AtenTable) -> dict[str, str]:
    namespaces: dict[str, list[OperatorView]] = {}
    for op in custom:
        name = op.schema.name
        # PyTorch has its own operators already, and refuses to define one again.
        if name.namespace != DEFAULT_NAMESPACE or name.unqualified not in aten.schemas:
            namespaces.setdefault(name.namespace, []).append(op)
    support = pasted("torch_view.h") if _has_choice(custom) else ""
    kernels = "compat/RegisterCPU.cpp"
    schemas = {name: [_definition(op, aten) for op in found] for name, found in namespaces.items()}
    return {
        "RegisterCPUCustomOps.cpp": render(
            kernels, namespaces=namespaces, support=support, is_stub=False
        ),
        "RegisterCPUStub.cpp": render(kernels, namespaces=namespaces, support="", is_stub=True),
        "RegisterSchema.cpp": render("compat/RegisterSchema.cpp", namespaces=schemas),
    }


def _definition(op: OperatorView, aten: AtenTable) -> tuple[str, list[str]]:
    """The schema as a C++ string, whose default values may hold any text, and the tags."""
    text = str(replace(op.schema, prints_namespace=False)).encode().decode("latin-1")
    escaped = re.sub(r'[^ -~]|["\\]|(?<=\?)\?', lambda m: f"\\{ord(m[0]):03o}", text)
    # torchgen tags `out` and `inplace` forms by itself, where PyTorch has those tags.
    implied = {op.schema.kind().value}.intersection(aten.tags)
    return f'"{escaped}"', sorted(op.route.function.tags | implied)
