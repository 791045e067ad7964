"""`edgekern run`."""

from __future__ import annotations

import argparse
import json
from dataclasses import replace

from edgekern._report import Report
from edgekern.cli.job import job_from
from edgekern.cli.measuring import call_from, figures_from, repeats
from edgekern.cli.summary import summary
from edgekern.deploy.card import for_this_card
from edgekern.deploy.program import launcher, run_program
from edgekern.deploy.progress import Progress
from edgekern.deploy.protocol import Mode
from edgekern.deploy.warm import Shortcut


def run(arguments: argparse.Namespace, report: Report) -> None:
    job = job_from(arguments, report, is_observed=arguments.profile or arguments.compare)
    job = for_this_card(job)
    launcher(job.target)  # It refuses a target that cannot run here, before any work.
    budgeted = max(job.options.threads, job.options.stream_threads)
    job = replace(job, options=replace(job.options, stream_threads=budgeted))
    shortcut = Shortcut(job, arguments.method)
    with Progress() as progress:
        if ready := shortcut.recall():
            for warning in ready.warnings:
                report.add(warning)
            call = call_from(arguments, ready.method)
            progress("running")
            reply = run_program(ready.program, [call], repeats(arguments, job), Mode.PLAIN)
            figures = figures_from(arguments, ready, reply, was_cached=True)
        else:
            # Importing the compiler takes longer than all of a warm run.
            from edgekern.cli.run_anew import run_anew

            figures = run_anew(job, arguments, shortcut, report, progress)
    print(json.dumps(figures, indent=2) if arguments.json else "\n".join(summary(figures)))
