"""Refuses what could not be compiled, so that whatever passes `check` compiles."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from edgekern._report import Report
from edgekern.emit import cpp_types, names
from edgekern.model import Device, FunctionSchema, NativeFunction
from edgekern.model._library import Kernel, Library, Runtime
from edgekern.model._schema import TENSOR
from edgekern.resolve.routes import Routes

# ExecuTorch copies an operator's name into 100 bytes before it looks it up.
_EXECUTORCH_LONGEST_NAME = 99
_FOREIGN_NAMESPACES = ("edgekern", "executorch", "torch", "at", "c10")
_REGISTRY_MEMBERS = ("kernels", "register_kernels", "selected", "detail")


def check_libraries(libraries: Iterable[Library], report: Report) -> None:
    """The checks that hold for either runtime."""
    kernels: list[tuple[Kernel, NativeFunction]] = []
    for operator in (op for library in libraries for op in library.operators if op.kernels):
        function = operator.function
        faults = list(schema_faults(function.func))
        for fault, hint in faults:
            report.error(f"{function.name}: {fault}", function.location, hint)
        for kernel in (kernel for kernel in operator.kernels if not kernel.python):
            _check_name(kernel, report)
            if not faults:
                kernels.append((kernel, function))
    _check_clashes(kernels, report)


def schema_faults(schema: FunctionSchema) -> Iterator[tuple[str, str]]:
    """Why an edge runtime cannot call the operator: messages, each with its hint."""
    for argument in schema.arguments:
        if cpp_types.value_type(argument.type, Runtime.EDGEKERN) is None:
            yield (
                f"an edge runtime cannot pass '{argument.type} {argument.name}'",
                "it passes Tensor, Scalar, int, float, bool, str, ScalarType and MemoryFormat, "
                "lists of Tensor, Tensor?, int, float and bool, and optionals of all these",
            )
    out_hint = "declare the out variant, which writes into tensors that the caller owns"
    for result in schema.returns:
        if result.is_write:
            returned = schema.returned_argument(result)
            if result.type != TENSOR or returned is None or returned.type != TENSOR:
                yield f"the result '{result}' is none of its written Tensor arguments", ""
        elif str(result.type) not in cpp_types.RESULT_TYPES:
            yield f"an edge runtime cannot return '{result.type}'", out_hint
        elif len(schema.returns) > 1:
            yield "an edge runtime cannot return several new values", out_hint
            return


def _check_name(kernel: Kernel, report: Report) -> None:
    first, *rest = kernel.name.split("::")
    taken = [] if names.is_usable_globally(first) else [first]
    taken += [part for part in rest if not names.is_usable(part)]
    if first in _FOREIGN_NAMESPACES:  # Their classes start with a capital.
        taken += [part for part in rest[:-1] if part[0].isupper()]
    if taken:
        message = f"'{taken[0]}' in {kernel.name} is taken by C++ or by a library"
        report.error(message, kernel.location, "choose another name")


def _check_clashes(kernels: list[tuple[Kernel, NativeFunction]], report: Report) -> None:
    """One name may serve several operators, but C++ cannot overload on the result alone."""
    namespaces = {prefix for kernel, _ in kernels for prefix in _prefixes(kernel.cpp_namespace)}
    by_name: dict[str, list[tuple[Kernel, NativeFunction]]] = {}
    for kernel, function in kernels:
        by_name.setdefault(kernel.name, []).append((kernel, function))
        if kernel.name in namespaces:
            report.error(f"{kernel.name} is the namespace of another kernel", kernel.location)
    for overloads in (found for found in by_name.values() if len(found) > 1):
        for runtime in Runtime:
            results: dict[tuple[str, ...], tuple[str, NativeFunction]] = {}
            for kernel, function in overloads:
                result, types = cpp_types.kernel_signature(function, kernel.signature or runtime)
                other_result, other = results.setdefault(types, (result, function))
                if other_result != result:
                    message = f"{kernel.name} serves {other.name} too, which returns another type"
                    report.error(message, kernel.location, "give the kernels different names")


def _prefixes(namespace: str) -> Iterator[str]:
    while namespace:
        yield namespace
        namespace = namespace.rpartition("::")[0]


def check_runtime(routes: Routes, runtime: Runtime, report: Report) -> None:
    """Checks that the selected kernels can be registered with this runtime."""
    for name, route in routes.items():
        if runtime is Runtime.EXECUTORCH and len(name) > _EXECUTORCH_LONGEST_NAME:
            message = (
                f"the name is over ExecuTorch's limit of {_EXECUTORCH_LONGEST_NAME} characters"
            )
            report.error(message, route.function.location)
        makes_tensor = any(r.type == TENSOR and not r.is_write for r in route.function.func.returns)
        for kernel in (binding.kernel for binding in route.bindings):
            if kernel.device is not Device.CPU and runtime is Runtime.EXECUTORCH:
                message = f"{kernel.name} runs on {kernel.device.name}, and so needs our runtime"
                hint = "ExecuTorch's context has no stream; build this registry for the CPU alone"
                report.error(message, kernel.location, hint)
            elif kernel.signature is Runtime.EXECUTORCH and runtime is Runtime.EDGEKERN:
                message = f"{kernel.name} has ExecuTorch's signature, and serves only its runtime"
                report.error(message, kernel.location, "pass --runtime executorch")
            elif kernel.signature not in (None, runtime) and makes_tensor:
                message = f"{kernel.name} cannot return a new tensor to ExecuTorch's runtime"
                report.error(message, kernel.location, "use the out variant, or its signature")


def check_registry_name(name: str, routes: Routes, report: Report) -> None:
    """The name becomes a namespace, a directory, and the start of a C function's name."""
    is_identifier = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name)
    if not is_identifier or not names.is_usable_globally(name) or name in _FOREIGN_NAMESPACES:
        hint = "use letters, digits and underscores, and no name that C++ or a library has taken"
        report.error(f"'{name}' cannot name a registry", None, hint)
        return
    members = (f"{name}_kernels::", *(f"{name}::{member}::" for member in _REGISTRY_MEMBERS))
    for kernel in (binding.kernel for route in routes.values() for binding in route.bindings):
        if kernel.name.startswith(members):
            message = f"the namespace of {kernel.name} clashes with the registry '{name}'"
            report.error(message, kernel.location, "rename one of them")
