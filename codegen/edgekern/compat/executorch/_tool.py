"""How the tools read their command lines."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from edgekern._command import run_command
from edgekern._files import write_changed
from edgekern._report import Report


def new_parser(tool: str, summary: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(
        prog=f"python -m {__package__}.{tool}",
        description=summary,
        epilog="A flag may have underscores for hyphens, and may be cut to an unambiguous prefix.",
    )


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    return parser.parse_args([_hyphenated(w) for w in (sys.argv[1:] if argv is None else argv)])


def run_tool(
    action: Callable[[argparse.Namespace, Report], object], arguments: argparse.Namespace
) -> int:
    return run_command(lambda report: action(arguments, report))


def _hyphenated(word: str) -> str:
    flag, equals, value = word.partition("=")
    return flag.replace("_", "-") + equals + value if word.startswith("--") else word


def write_file(path: Path, text: str) -> None:
    write_changed(path.parent, {path.name: text})
