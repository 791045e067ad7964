"""Writes merged.yaml: one library's operators, and a fallback's for the calls that are left."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edgekern._report import Report
from edgekern.compat.executorch import _tool
from edgekern.compat.executorch._entries import Entry, dump_entries, read_entries, with_kernels
from edgekern.compat.executorch._leftover import leftover_kernels
from edgekern.declarations.aten import AtenTable
from edgekern.declarations.library import load_library
from edgekern.model import Device, OperatorName
from edgekern.model._library import Library, Operator
from edgekern.resolve.routes import merge_libraries


@dataclass(frozen=True)
class _Declared:
    operator: Operator
    entry: Entry


def main(argv: Sequence[str] | None = None) -> int:
    parser = _tool.new_parser("merge_yaml", __doc__)
    parser.add_argument("--functions-yaml-path", required=True, help="the library that wins")
    parser.add_argument("--fallback-yaml-path", help="the library for what is left")
    parser.add_argument("--output-dir", type=Path, required=True)
    return _tool.run_tool(_run, _tool.parse(parser, argv))


def _run(arguments: argparse.Namespace, report: Report) -> None:
    aten = AtenTable.shipped()
    paths = [arguments.functions_yaml_path, *filter(None, [arguments.fallback_yaml_path])]
    libraries = [load_library(path, aten, report) for path in paths]
    report.raise_errors()
    primary = _by_name(libraries[0], report)
    fallback = _by_name(libraries[1], report) if len(libraries) > 1 else {}

    entries = [_merged(first, fallback.get(name), report) for name, first in primary.items()]
    entries += [declared.entry for name, declared in fallback.items() if name not in primary]
    report.raise_errors()
    _tool.write_file(arguments.output_dir / "merged.yaml", dump_entries(entries))


def _by_name(library: Library, report: Report) -> dict[OperatorName, _Declared]:
    for kernel in (k for operator in library.operators for k in operator.kernels if k.python):
        message = f"{kernel.name} is written in Python, and so cannot move to another file"
        report.error(message, kernel.location, "give both libraries to `edgekern gen`")
    pairs = zip(library.operators, read_entries(library.name, report), strict=True)
    return {operator.function.name: _Declared(operator, entry) for operator, entry in pairs}


def _merged(primary: _Declared, fallback: _Declared | None, report: Report) -> Entry:
    if fallback is None or primary.operator.provided_by:
        return primary.entry
    for kernel in (k for k in fallback.operator.kernels if k.device is not Device.CPU):
        message = f"{kernel.name} is left out, since only the CPU's kernels are merged"
        report.warning(message, kernel.location, "give both libraries to `edgekern gen`")
    first, second = _on_cpu(primary.operator), _on_cpu(fallback.operator)
    if any(kernel.pattern.is_default for kernel in first.kernels):
        return primary.entry
    # Both entries' kernels get the same arguments, so their schemas have to agree.
    merge_libraries([Library("primary", (first,)), Library("fallback", (second,))], report)
    _check_signatures_agree(first, second, report)
    entry = with_kernels(primary.entry, leftover_kernels(first.kernels, second.kernels, report))
    return entry | ({"provided_by": second.provided_by} if second.provided_by else {})


def _on_cpu(operator: Operator) -> Operator:
    return replace(operator, kernels=tuple(k for k in operator.kernels if k.device is Device.CPU))


def _check_signatures_agree(first: Operator, second: Operator, report: Report) -> None:
    ours, theirs = first.function, second.function
    if ours.use_const_ref_for_mutable_tensors != theirs.use_const_ref_for_mutable_tensors:
        message = f"{ours.name} differs from {theirs.location} in use_const_ref_for_mutable_tensors"
        report.error(message, ours.location, "one entry gives all its kernels one signature")


if __name__ == "__main__":
    sys.exit(main())
