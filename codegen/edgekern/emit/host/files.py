"""The files that hold a registry's Python kernels: launchers, and their programs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from edgekern._report import Report
from edgekern.emit import cpp_types, names
from edgekern.emit.choice import dtype_literal
from edgekern.emit.host.pointwise import PointwiseWriter, refusal
from edgekern.emit.host.programs import Programs, ProgramView
from edgekern.emit.host.steps import CaseWriter
from edgekern.emit.render import render
from edgekern.emit.views import declare, parameter_names, return_value
from edgekern.errors import CompilationError
from edgekern.host import ir
from edgekern.host.cases import Compiler
from edgekern.host.pointwise import PointwiseKernel
from edgekern.model import Device, FunctionSchema, OptionalType
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Binding

# Sites belong to models, and so need NumPy, which `gen` must do without.
if TYPE_CHECKING:
    from edgekern.emit.host.sites import Site

# Less generated text than this compiles faster than the headers of another file would.
_SMALLEST_FILE = {Device.CPU: 200_000, Device.CUDA: 50_000}
_TEMPLATES = {Device.CPU: "python/programs.cpp", Device.CUDA: "python/cuda_programs.cu"}
_PROGRAM = {Device.CPU: "EDGEKERN_TUNED({})", Device.CUDA: "::edgekern::gpu::{}"}
_NOT_BUILT = (
    "context.fail(Error::InvalidType,"
    ' EDGEKERN_MESSAGE("the kernel was not built for these dtypes"))'
)


@dataclass(frozen=True)
class _EntryView:
    """The function that the registry calls. It picks a case."""

    comment: str
    # What stands before it: the cases, or the descriptions of a pointwise kernel.
    definitions: list[str]
    declaration: str
    # Each case's condition, and its call.
    calls: list[tuple[str, str]]
    refusal: str
    return_value: str


def python_files(
    bindings: Mapping[str, Binding],
    registry: str,
    program_files: Mapping[Device, Sequence[str]],
    report: Report,
    sites: Callable[[Binding], Sequence[Site]],
) -> tuple[dict[str, str], list[Path]]:
    """The files' texts, and the Python files that were read. `bindings` are by C++ function."""
    compiler, programs, namespace = Compiler(), Programs(), f"{registry}_programs"
    entries = []
    # By text, so that the kernels of one launcher share their cases.
    case_names: dict[object, str] = {}
    for function, binding in bindings.items():
        schema, kernel = binding.function.func, binding.kernel
        try:
            if kernel.python and kernel.python.pointwise:
                pointwise = PointwiseKernel(compiler, schema, kernel)
                entries.append(_pointwise_entry(function, binding, pointwise, programs))
            else:
                cases = [
                    (case, [*site.tests()] if site else [])
                    for site in (*sites(binding), None)
                    for case in compiler.cases(schema, kernel, site.configure if site else None)
                ]
                entries.append(
                    _launcher_entry(function, binding, cases, programs, namespace, case_names)
                )
        except CompilationError as error:
            report.absorb(error, kernel.location)
    report.raise_errors(CompilationError)
    files = {
        path: render(_TEMPLATES[device], namespace=namespace, programs=part)
        for device, paths in program_files.items()
        for path, part in zip(paths, _split(programs.on(device), device, len(paths)), strict=False)
        if part
    }
    files["python/launchers.cpp"] = render(
        "python/launchers.cpp",
        name=registry,
        namespace=namespace,
        programs=programs.on(Device.CPU),
        cuda_programs=programs.on(Device.CUDA),
        has_cuda=any(b.kernel.device is Device.CUDA for b in bindings.values()),
        entries=entries,
    )
    return files, compiler.dependencies()


def _split(programs: list[ProgramView], device: Device, most: int) -> list[list[ProgramView]]:
    """Deals them out in turn. Neighbours are alike, so the parts take about equally long."""
    length = sum(len(program.kernel.definition) for program in programs)
    count = max(1, min(most, length // _SMALLEST_FILE[device]))
    return [programs[first::count] for first in range(count)]


def _pointwise_entry(
    function: str, binding: Binding, kernel: PointwiseKernel, programs: Programs
) -> _EntryView:
    schema = binding.function.func
    writer = PointwiseWriter(schema, parameter_names(schema), programs)
    variants = {f"Case{n}_{function}": variant for n, variant in enumerate(kernel.variants())}
    definitions = [writer.describe(kernel, variant, name) for name, variant in variants.items()]
    calls = [(writer.condition(v), writer.call(kernel, v, name)) for name, v in variants.items()]
    return _entry(
        function, binding, definitions, calls, refusal(kernel) if kernel.rule.choices else ""
    )


def _launcher_entry(
    function: str,
    binding: Binding,
    cases: list[tuple[ir.Case, list[str]]],
    programs: Programs,
    namespace: str,
    case_names: dict[object, str],
) -> _EntryView:
    """Each case comes with further tests, if it is for only some calls."""
    schema = binding.function.func
    identifiers = parameter_names(schema)
    definitions: list[str] = []
    calls = []
    for case, tests in cases:
        writer = CaseWriter(case, programs)
        parameters, body = text = writer.function()
        if text not in case_names:
            case_names[text] = f"Case{len(definitions)}_{function}"
            definitions.append(f"{declare('void', case_names[text], parameters)} {{\n{body}\n}}")
        condition = " && ".join([*_tests(case, schema, identifiers), *tests]) or "true"
        arguments = ", ".join(["context", *_arguments(case, schema, identifiers)])
        for view in writer.used:
            run = _PROGRAM[view.device].format(f"{namespace}::{view.name}")
            arguments += f",\n        k_{view.name}, {run}"
        calls.append((condition, f"{case_names[text]}({arguments})"))
    general = {call for (_, call), (_, tests) in zip(calls, cases, strict=True) if not tests}
    calls = [
        (condition, call)
        for (condition, call), (_, tests) in zip(calls, cases, strict=True)
        if not (tests and call in general)
    ]
    return _entry(function, binding, definitions, calls, _NOT_BUILT)


def _entry(
    function: str,
    binding: Binding,
    definitions: list[str],
    calls: list[tuple[str, str]],
    otherwise: str,
) -> _EntryView:
    schema = binding.function.func
    identifiers = parameter_names(schema)
    result, types = cpp_types.kernel_signature(binding.function, Runtime.EDGEKERN)
    declared = zip((f"[[maybe_unused]] {type_}" for type_ in types), identifiers, strict=True)
    return _EntryView(
        names.comment(f"{schema.name}: {binding.kernel.name}"),
        definitions,
        declare(result, function, [("::edgekern::KernelContext&", "context"), *declared]),
        calls,
        otherwise,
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
