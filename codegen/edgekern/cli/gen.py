"""`edgekern gen`."""

from __future__ import annotations

import argparse
from pathlib import Path

from edgekern._files import write_changed
from edgekern._plan import make_plan, prove_coverage, select
from edgekern._report import Report
from edgekern.cli.depfiles import write_depfile
from edgekern.cli.request import request_from
from edgekern.declarations.library import BUILTIN
from edgekern.emit.python_kernels import compile_python_kernels
from edgekern.emit.registry import registry_files
from edgekern.emit.validate import check_registry_name, check_runtime
from edgekern.model._device import CPU_ONLY
from edgekern.model._library import Runtime


def run(arguments: argparse.Namespace, report: Report) -> None:
    request, runtime = request_from(arguments), Runtime(arguments.runtime)
    plan = make_plan(request, report)
    prove_coverage(plan, report)
    routes = select(plan, report)
    check_runtime(routes, runtime, report)
    check_registry_name(arguments.name, routes, report)
    report.raise_errors()
    has_builtin = BUILTIN in request.libraries
    name = arguments.name
    python = compile_python_kernels(routes, name, report, request.devices or CPU_ONLY)
    files = registry_files(python.routes, name, runtime, request.is_selective, has_builtin)
    files |= {f"{name}/{path}": text for path, text in python.files.items()}
    write_changed(arguments.output, files)
    if arguments.depfile:
        write_depfile(arguments.depfile, [*map(Path, request.files), *python.dependencies])
