"""Writes the headers and sources that register an operator library with ExecuTorch."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from edgekern._files import write_changed
from edgekern._plan import is_library_name, load_providers
from edgekern._report import Report
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._aten_mode import aten_library
from edgekern.compat.executorch._names import qualified, read_selection, split_names
from edgekern.compat.executorch._shared_selection import select_own_part
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import load_library
from edgekern.declarations.selection_file import SelectedOperator, SelectionFile
from edgekern.emit.compat.files import Options, binding_files, output_list
from edgekern.emit.validate import check_libraries, check_runtime
from edgekern.model._library import Library, Runtime
from edgekern.resolve.decisions import Providers
from edgekern.resolve.routes import Routes, merge_libraries

_PARTS = ("headers", "sources")


def main(argv: Sequence[str] | None = None) -> int:
    return _tool.run_tool(_run, _tool.parse(_parser(), argv))


def _parser() -> argparse.ArgumentParser:
    parser = _tool.new_parser("gen", __doc__)
    add = parser.add_argument
    add("--functions-yaml-path", help="operator YAML")
    add("--custom-ops-yaml-path", help="operator YAML that is also registered with PyTorch")
    add("-d", "--install-dir", type=Path, default="build/generated", help="where to write")
    add("--generate", nargs="*", choices=_PARTS, default=_PARTS, help="write only these")
    add("-o", "--output-dependencies", help="write the list of outputs to this CMake file")
    add("--dry-run", action="store_true", help="write nothing but that list")
    add("--manual-registration", action="store_true", help="define register_all_kernels()")
    add("--add-exception-boundary", action="store_true", help="turn exceptions into errors")
    add("--use-aten-lib", action="store_true", help="call ATen; ignores the functions YAML")
    select = parser.add_mutually_exclusive_group().add_argument
    select("--op-selection-yaml-path", help="register what this selected_operators.yaml selects")
    select("--op-registration-whitelist", nargs="*", metavar="OP", help="register just these")
    add(
        "--provided",
        action="append",
        metavar="A,B|LIBRARY",
        help="what other libraries register; any selected operator that is left is then an error",
    )
    add("--aten-yaml-path", help="take ATen's schemas from this native_functions.yaml")
    add("--tags-path", help="the tags.yaml that goes with it")
    add("-s", "--source-path", help="accepted and unused")
    add("--static-dispatch-backend", nargs="*", help="accepted and unused")
    add("--rocm", action="store_true", help="accepted and unused")
    return parser


def _run(arguments: argparse.Namespace, report: Report) -> None:
    aten = AtenTable.shipped()
    if arguments.aten_yaml_path:
        aten = AtenTable.from_native_functions(arguments.aten_yaml_path, arguments.tags_path)
    selection = _selection(arguments, report)
    libraries = _libraries(arguments, aten, selection, report)
    routes = merge_libraries(libraries, report)
    providers = _providers(arguments.provided, aten, report)
    report.raise_errors()

    routes = select_own_part(routes, selection, providers, aten, report)
    check_runtime(routes, Runtime.EXECUTORCH, report)
    _check_signatures(routes, report)
    report.raise_errors()

    options = Options(
        headers="headers" in arguments.generate,
        sources="sources" in arguments.generate,
        is_manual=arguments.manual_registration,
        catches_exceptions=arguments.add_exception_boundary,
        is_aten_mode=arguments.use_aten_lib,
        custom_library=arguments.custom_ops_yaml_path or None,
    )
    files = binding_files(routes, options, aten)
    if not arguments.dry_run:
        write_changed(arguments.install_dir, files)
    if arguments.output_dependencies:
        path = Path(arguments.output_dependencies)
        _tool.write_file(path, output_list(path.stem, arguments.install_dir, files))


def _selection(arguments: argparse.Namespace, report: Report) -> SelectionFile:
    if arguments.op_selection_yaml_path:
        return read_selection(arguments.op_selection_yaml_path, report)
    if arguments.op_registration_whitelist is None:
        return SelectionFile(selects_all=True)
    names = [qualified(name, report) for name in split_names(arguments.op_registration_whitelist)]
    return SelectionFile(tuple(SelectedOperator(name, all_overloads=True) for name in names))


def _libraries(
    arguments: argparse.Namespace, aten: AtenTable, selection: SelectionFile, report: Report
) -> list[Library]:
    """In order of priority: a custom operator's kernels come before the general ones."""
    paths = [arguments.custom_ops_yaml_path]
    if not arguments.use_aten_lib:
        paths.append(arguments.functions_yaml_path)
    libraries = [load_library(path, aten, report) for path in dict.fromkeys(paths) if path]
    check_libraries(libraries, report)
    if arguments.use_aten_lib:
        libraries.append(aten_library(aten, selection, report))
    elif not libraries:
        report.warning("no operator YAML is given, so nothing is registered")
    return libraries


def _providers(given: list[str] | None, aten: AtenTable, report: Report) -> Providers | None:
    if given is None:
        return None
    names = split_names(text for text in given if not is_library_name(text))
    return load_providers((*filter(is_library_name, given), *names), aten, report)


def _check_signatures(routes: Routes, report: Report) -> None:
    for kernel in (binding.kernel for route in routes.values() for binding in route.bindings):
        if kernel.signature is Runtime.EDGEKERN:
            why = "is written in Python" if kernel.python else "has edgekern's signature"
            message = f"{kernel.name} {why}, and so needs edgekern's headers"
            report.error(message, kernel.location, "use `edgekern gen --runtime executorch`")


if __name__ == "__main__":
    sys.exit(main())
