"""The two files that hold a registry's Python kernels: launchers, and their programs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from edgekern._report import Report
from edgekern.emit import cpp_types, names
from edgekern.emit.choice import dtype_literal
from edgekern.emit.host.programs import Programs
from edgekern.emit.host.steps import CaseWriter
from edgekern.emit.render import render
from edgekern.emit.views import declare, parameter_names, return_value
from edgekern.errors import CompilationError
from edgekern.host import ir
from edgekern.host.cases import Compiler
from edgekern.model import FunctionSchema, OptionalType
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Binding


@dataclass(frozen=True)
class _CaseView:
    declaration: str
    body: str


@dataclass(frozen=True)
class _EntryView:
    """The function that the registry calls. It picks a case."""

    comment: str
    cases: list[_CaseView]
    declaration: str
    # Each case's condition, and its call.
    calls: list[tuple[str, str]]
    return_value: str


def python_files(
    bindings: Mapping[str, Binding], registry: str, report: Report
) -> tuple[dict[str, str], list[Path]]:
    """The files' texts, and the Python files that were read. `bindings` are by C++ function."""
    compiler, programs, namespace = Compiler(), Programs(), f"{registry}_programs"
    entries = []
    for function, binding in bindings.items():
        try:
            cases = compiler.cases(binding.function.func, binding.kernel)
            entries.append(_entry(function, binding, cases, programs, namespace))
        except CompilationError as error:
            report.absorb(error, binding.kernel.location)
    report.raise_errors(CompilationError)
    values = {"name": registry, "namespace": namespace, "programs": programs.views}
    files = {
        "python/launchers.cpp": render("python/launchers.cpp", entries=entries, **values),
        "python/programs.cpp": render("python/programs.cpp", **values),
    }
    return files, compiler.dependencies()


def _entry(
    function: str, binding: Binding, cases: list[ir.Case], programs: Programs, namespace: str
) -> _EntryView:
    schema = binding.function.func
    identifiers = parameter_names(schema)
    views: dict[object, tuple[str, _CaseView]] = {}
    calls = []
    for case in cases:
        writer = CaseWriter(case, programs)
        parameters, body = text = writer.function()
        if text not in views:
            name = f"Case{len(views)}_{function}"
            views[text] = name, _CaseView(declare("void", name, parameters), body)
        condition = " && ".join(_tests(case, schema, identifiers)) or "true"
        arguments = ", ".join(["context", *_arguments(case, schema, identifiers)])
        for view in writer.used:
            arguments += f",\n        k_{view.name}, EDGEKERN_TUNED({namespace}::{view.name})"
        calls.append((condition, f"{views[text][0]}({arguments})"))

    result, types = cpp_types.kernel_signature(binding.function, Runtime.EDGEKERN)
    declared = zip((f"[[maybe_unused]] {type_}" for type_ in types), identifiers, strict=True)
    return _EntryView(
        names.comment(f"{schema.name}: {binding.kernel.name}"),
        [view for _, view in views.values()],
        declare(result, function, [("::edgekern::KernelContext&", "context"), *declared]),
        calls,
        return_value(schema, identifiers, Runtime.EDGEKERN),
    )


def _tests(case: ir.Case, schema: FunctionSchema, identifiers: list[str]) -> Iterator[str]:
    for argument, name in zip(schema.arguments, identifiers, strict=True):
        is_optional = isinstance(argument.type, OptionalType)
        if is_optional:
            yield f"!{name}" if argument.name in case.absent else name
        if argument.name in case.dtypes:
            dtype = dtype_literal(case.dtypes[argument.name]).removeprefix("::edgekern::")
            yield f"{name}{'->' if is_optional else '.'}dtype() == {dtype}"


def _arguments(case: ir.Case, schema: FunctionSchema, identifiers: list[str]) -> Iterator[str]:
    for argument, name in zip(schema.arguments, identifiers, strict=True):
        if argument.name in case.parameters:
            yield f"*{name}" if isinstance(argument.type, OptionalType) else name
