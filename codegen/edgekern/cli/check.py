"""`edgekern check`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from edgekern._plan import make_plan, prove_coverage, select
from edgekern._report import Report
from edgekern.cli.request import request_from
from edgekern.declarations.library import BUILTIN
from edgekern.emit.python_kernels import compile_python_kernels
from edgekern.emit.validate import check_runtime
from edgekern.model._device import ALL_DEVICES
from edgekern.model._library import Runtime
from edgekern.resolve.routes import Routes, merge_libraries


def run(arguments: argparse.Namespace, report: Report) -> None:
    plan = make_plan(request_from(arguments), report)
    prove_coverage(plan, report)
    if arguments.runtime:
        check_runtime(select(plan, report), Runtime(arguments.runtime), report)
        report.raise_errors()
    routes = merge_libraries(plan.libraries, report, ALL_DEVICES)
    compile_python_kernels(_users_routes(routes), "ops", report, ALL_DEVICES)
    kernels = {b.kernel.name for route in routes.values() for b in route.bindings}
    summary = f"ok: {_count(len(plan.routes), 'operator')}, {_count(len(kernels), 'kernel')}"
    if plan.programs:
        calls = _count(len(plan.decisions), "call")
        summary += f"; {calls} in {_count(len(plan.programs), 'model')}, all covered"
    print(summary)


def _users_routes(routes: Routes) -> Routes:
    """The built-in kernels are known to compile, and would take seconds."""
    return {
        name: replace(route, bindings=tuple(b for b in route.bindings if b.library != BUILTIN))
        for name, route in routes.items()
    }


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
