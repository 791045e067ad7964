"""`edgekern compile`."""

from __future__ import annotations

import argparse

from edgekern._files import write_changed
from edgekern._report import Report
from edgekern.cli.job import job_from
from edgekern.deploy.compiler import compile_model
from edgekern.deploy.progress import Progress
from edgekern.emit.depfile import depfile


def run(arguments: argparse.Namespace, report: Report) -> None:
    with Progress() as progress:
        compiled = compile_model(job_from(arguments, report), report, progress)
        write_changed(arguments.output, compiled.files)
        if path := arguments.depfile:
            rule = depfile(path.parent / path.stem, compiled.dependencies)
            write_changed(path.parent, {path.name: rule})
