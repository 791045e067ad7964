"""From what a user names to the kernels that get built: read, check, resolve, prove, select."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from edgekern import program
from edgekern._report import Report
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import BUILTIN, load_library
from edgekern.declarations.selection_file import SelectedOperator, load_selection
from edgekern.emit.validate import check_libraries
from edgekern.errors import CoverageError, ProgramError, SelectionError
from edgekern.model import OperatorName
from edgekern.model._device import CPU_ONLY, Devices
from edgekern.model._library import Library
from edgekern.resolve.coverage import uncovered
from edgekern.resolve.decisions import Decision, Providers, decide
from edgekern.resolve.routes import Routes, merge_libraries
from edgekern.resolve.selection import Selection


@dataclass(frozen=True)
class Request:
    # Paths, or "builtin". Earlier ones take priority.
    libraries: tuple[str, ...]
    models: tuple[str, ...] = ()
    # None if no list was given. An empty list selects nothing.
    ops: tuple[str, ...] | None = None
    selections: tuple[str, ...] = ()
    # Operator names, and libraries, whose kernels are linked in from elsewhere.
    provided: tuple[str, ...] = ()
    aten_yaml_path: str | None = None
    aten_from_torch: bool = False
    # None if none were named, which means the CPU.
    devices: Devices | None = None

    @property
    def is_selective(self) -> bool:
        return bool(self.models or self.selections) or self.ops is not None

    @property
    def files(self) -> list[str]:
        """The paths among the fields."""
        libraries = [*self.libraries, *filter(is_library_name, self.provided)]
        named = [*libraries, *self.models, *self.selections, self.aten_yaml_path]
        return [path for path in dict.fromkeys(named) if path and path != BUILTIN]


@dataclass(frozen=True)
class Plan:
    request: Request
    aten: AtenTable
    libraries: tuple[Library, ...]
    # Every operator of the libraries, before selection.
    routes: Routes
    providers: Providers
    programs: tuple[program.Program, ...]
    decisions: tuple[Decision, ...]


def make_plan(
    request: Request,
    report: Report,
    prepare: Callable[[program.Program], program.Program] = lambda model: model,
) -> Plan:
    """Reads and resolves everything. Raises the report's errors, if any input has one."""
    aten = _aten_table(request)
    libraries = _load_all(request.libraries, aten, report)
    check_libraries(libraries, report)
    devices = request.devices or CPU_ONLY
    routes = merge_libraries(libraries, report, devices)
    providers = load_providers(request.provided, aten, report)
    programs = tuple(map(prepare, _read_programs(request.models, report)))
    report.raise_errors()
    decisions = tuple(d for model in programs for d in decide(model, routes, providers, devices))
    return Plan(request, aten, libraries, routes, providers, programs, decisions)


def prove_coverage(plan: Plan, report: Report) -> None:
    """Raises CoverageError unless every call of every model has a kernel."""
    for diagnostic in uncovered(plan.decisions, plan.routes, plan.providers, plan.aten):
        report.add(diagnostic)
    report.raise_errors(CoverageError)


def select(plan: Plan, report: Report) -> Routes:
    """The union of all that the request selects; with no selection, everything."""
    request = plan.request
    selection = Selection(plan.routes, plan.providers, report)
    files = [load_selection(path, report) for path in request.selections]
    if not request.is_selective or any(file.selects_all for file in files):
        selection.add_everything()
    named = [SelectedOperator(name) for name in request.ops or ()]
    for operator in [*named, *(operator for file in files for operator in file.operators)]:
        selection.add_operator(operator)
    for decision in plan.decisions:
        selection.add_decision(decision)
    report.raise_errors(SelectionError)
    if request.devices is None:
        selection.warn_of_left_out("pass --devices cpu,cuda; in CMake, DEVICES CPU CUDA")
    return selection.routes()


def _aten_table(request: Request) -> AtenTable:
    if request.aten_yaml_path is not None:
        return AtenTable.from_native_functions(request.aten_yaml_path)
    return AtenTable.from_installed_torch() if request.aten_from_torch else AtenTable.shipped()


def _load_all(names: Iterable[str], aten: AtenTable, report: Report) -> tuple[Library, ...]:
    return tuple(load_library(name, aten, report) for name in dict.fromkeys(names))


def is_library_name(text: str) -> bool:
    """Tells a library from an operator, where either may stand."""
    return text == BUILTIN or text.lower().endswith((".yaml", ".yml")) or "/" in text


def load_providers(provided: tuple[str, ...], aten: AtenTable, report: Report) -> Providers:
    libraries = _load_all(filter(is_library_name, provided), aten, report)
    names = (str(OperatorName.parse(text)) for text in provided if not is_library_name(text))
    return Providers(frozenset(names), merge_libraries(libraries, report))


def _read_programs(paths: Iterable[str], report: Report) -> Iterable[program.Program]:
    for path in dict.fromkeys(paths):
        try:
            yield program.read_program(path)
        except ProgramError as error:
            report.absorb(error)
