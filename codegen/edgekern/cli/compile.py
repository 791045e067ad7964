"""`edgekern compile`."""

from __future__ import annotations

import argparse

from edgekern._files import write_changed
from edgekern._report import Report
from edgekern.cli.depfiles import write_depfile
from edgekern.cli.job import job_from
from edgekern.deploy.compiler import Compiled, compile_model
from edgekern.deploy.progress import Progress
from edgekern.deploy.standalone import standalone_files
from edgekern.errors import CppCompileError, InvalidCxxCompiler, Location
from edgekern.graph.crossing import runs_on_host


def run(arguments: argparse.Namespace, report: Report) -> None:
    with Progress() as progress:
        compiled = compile_model(job_from(arguments, report), report, progress)
        _warn_of_cpu_steps(compiled, report)
        files = standalone_files(compiled) if arguments.standalone else compiled.files
        write_changed(arguments.output, files)
        if arguments.depfile:
            write_depfile(arguments.depfile, compiled.dependencies)
        if path := arguments.report:
            write_changed(path.parent, {path.name: _page(compiled, report, progress)})


def _warn_of_cpu_steps(compiled: Compiled, report: Report) -> None:
    """Each makes the CPU wait for the GPU, which can cost more than all the other steps."""
    if steps := [node for node in compiled.model.nodes() if runs_on_host(node)]:
        names = dict.fromkeys(origin.short_name for node in steps for origin in node.origins[:1])
        count = f"{len(steps)} steps run" if len(steps) > 1 else "1 step runs"
        message = f"{count} on the CPU, for want of a CUDA kernel: {', '.join(names) or 'copy'}"
        report.warning(message, Location(compiled.job.model), "--report FILE.html says why")


def _page(compiled: Compiled, report: Report, progress: Progress) -> str:
    from edgekern.deploy.build import build_model
    from edgekern.deploy.report import report_page

    try:
        built = build_model(compiled, progress)
    except (CppCompileError, InvalidCxxCompiler) as error:
        message = f"the report has no code sizes, since {error.diagnostics[0].message}"
        report.warning(message, None, "`edgekern run` shows why; a library's kernels need --source")
        built = None
    return report_page(compiled, built)
