"""The `edgekern` command. Internal: users script against the command, not against this package."""

from __future__ import annotations

import argparse
import importlib
from collections.abc import Sequence

from edgekern._command import run_command
from edgekern._config.scope import current, overriding
from edgekern._config.settings import from_assignments
from edgekern._log import start_logging
from edgekern._report import Report
from edgekern.cli.parser import parse_arguments


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    return run_command(lambda report: _run(arguments, report))


def _run(arguments: argparse.Namespace, report: Report) -> None:
    with overriding(from_assignments(arguments.set or ()), arguments.config):
        current()  # A wrong option is an error, whether or not this command reads it.
        start_logging()
        # Each command is a module with a `run`, imported late: generation sits in every build.
        importlib.import_module(f"edgekern.cli.{arguments.module}").run(arguments, report)
