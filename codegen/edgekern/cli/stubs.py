"""`edgekern stubs`."""

from __future__ import annotations

import argparse
from dataclasses import replace

from edgekern._files import write_missing
from edgekern._plan import make_plan, select
from edgekern._report import Report
from edgekern.cli.request import request_from
from edgekern.emit.stubs import stub_files
from edgekern.emit.validate import check_runtime
from edgekern.model._device import CPU_ONLY
from edgekern.model._library import Runtime


def run(arguments: argparse.Namespace, report: Report) -> None:
    runtime = Runtime(arguments.runtime)
    request = request_from(arguments)
    if runtime is Runtime.EXECUTORCH:
        request = replace(request, devices=CPU_ONLY)
    routes = select(make_plan(request, report), report)
    check_runtime(routes, runtime, report)
    report.raise_errors()
    files = stub_files(routes, runtime)
    written = set(write_missing(arguments.output, files))
    for path in (arguments.output / name for name in files):
        print(f"{'wrote' if path in written else 'kept'} {path}")
