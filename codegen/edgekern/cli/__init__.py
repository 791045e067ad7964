"""The `edgekern` command. Internal: users script against the command, not against this package."""

from __future__ import annotations

import importlib
from collections.abc import Sequence

from edgekern._command import run_command
from edgekern.cli.parser import parse_arguments


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(argv)
    # Each command is a module with a `run`, imported late: generation sits in every build.
    command = importlib.import_module(f"edgekern.cli.{arguments.module}")
    return run_command(lambda report: command.run(arguments, report))
