"""load_library()."""

from __future__ import annotations

import contextlib
import importlib
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from edgekern._plan import Request, make_plan
from edgekern._report import Report
from edgekern._suggest import did_you_mean
from edgekern.declarations.library import BUILTIN
from edgekern.errors import Location
from edgekern.model._library import Operator
from edgekern.model._schema import DEFAULT_NAMESPACE
from edgekern.native.registry import LoadedRegistry
from edgekern.torch._definition import Definition, warn
from edgekern.torch._dispatcher import (
    beside_existing_forms,
    check_family,
    definitions,
    find_overload,
    register,
)
from edgekern.torch._forms import Family, families

# Importing ExecuTorch defines operators in these, and would fail on finding that we came first.
_EXPORTERS_NAMESPACES = {"quantized_decomposed", "dim_order_ops"}
_EXPORTERS_MODULES = ("torch.ao.quantization.fx._decomposed", "executorch.exir")


def load_library(
    path: str | os.PathLike[str],
    *,
    kernels: str | os.PathLike[str] | None = None,
    registry: str | None = None,
    outputs: Mapping[str, Callable[..., Any]] | None = None,
) -> None:
    """Defines the functional and out forms of a library's custom operators under `torch.ops`.

    Args:
        path: An operator YAML file, or "builtin" for the `edgekern::` operators.
        kernels: A shared library with a registry of these operators, to run eager calls.
            Export needs none.
        registry: That registry's name, if the file is not called `libNAME.so`.
        outputs: Functions by operator name, which take the place of the YAML's `outputs`. Each
            gets the inputs, as tensors without data, and returns tensors or shapes.

    Loading a file again keeps the kernels and functions that are not given anew.

    Raises:
        edgekern.errors.DeclarationError: The YAML is faulty, or PyTorch has one of its operators
            with another schema. Nothing is defined then.
        edgekern.errors.KernelError: `kernels` cannot be loaded.
    """
    report = Report()
    (library,) = make_plan(Request((os.fspath(path),)), report).libraries
    operators = library.operators
    if library.name == BUILTIN:
        # The others are ExecuTorch's, and its own libraries abort on finding them defined.
        operators = tuple(op for op in operators if op.function.namespace == "edgekern")
    found = families(_custom_operators(operators, report), report)
    if any(family.schema.name.namespace in _EXPORTERS_NAMESPACES for family in found):
        for module in _EXPORTERS_MODULES:
            with contextlib.suppress(ModuleNotFoundError):
                importlib.import_module(module)
    found = [beside_existing_forms(family) for family in found]
    for family in found:
        check_family(family, report)
    functions = _match_functions(outputs or {}, found, Location(library.name), report)
    report.raise_errors()
    loaded = None if kernels is None else LoadedRegistry(kernels, registry)
    for diagnostic in report.diagnostics():
        warn("; ".join(filter(None, [diagnostic.message, diagnostic.hint])), diagnostic.location)
    for family, function in zip(found, functions, strict=True):
        earlier = definitions.get(family.schema.name) or Definition(family)
        register(
            Definition(family, loaded or earlier.registry, function or earlier.output_function)
        )


def _custom_operators(operators: Iterable[Operator], report: Report) -> Iterable[Operator]:
    for operator in operators:
        function = operator.function
        if function.namespace != DEFAULT_NAMESPACE:
            yield operator
        elif not function.func.prints_namespace and find_overload(function.name) is None:
            message = f"{function.name} is not defined, since ATen's namespace is left alone"
            report.warning(message, function.location, "give it a namespace, as in 'my::'")


def _match_functions(
    functions: Mapping[str, Callable[..., Any]], found: list[Family], file: Location, report: Report
) -> list[Callable[..., Any] | None]:
    """Each family's function. The name of any of its forms stands for it."""
    names = [[str(form.name) for form in family.forms if family.outputs] for family in found]
    known = [name for listed in names for name in listed]
    for name, function in functions.items():
        if name not in known:
            report.error(
                f"no operator '{name}' here makes tensors", file, did_you_mean(name, known)
            )
        elif not callable(function):
            report.error(f"the outputs of {name} need a function, not {function!r}", file)
    return [next((functions[n] for n in listed if n in functions), None) for listed in names]
