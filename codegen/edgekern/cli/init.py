"""`edgekern init`."""

from __future__ import annotations

import argparse
import os
import shlex
from pathlib import Path

from edgekern._files import write_missing
from edgekern._report import Report
from edgekern._resources import PACKAGE_DIR
from edgekern.errors import Location

_PROJECT = PACKAGE_DIR / "starter"


def run(arguments: argparse.Namespace, report: Report) -> None:
    directory: Path = arguments.directory
    files = {path.name: path.read_text(encoding="utf-8") for path in sorted(_PROJECT.iterdir())}
    for path in (directory / name for name in files):
        if os.path.lexists(path):
            hint = "choose a new or empty directory"
            report.error("this file exists, so nothing was written", Location(str(path)), hint)
    report.raise_errors()
    write_missing(directory, files)
    print(
        f"Wrote {', '.join(files)}. To build and test:",
        f"  cd {shlex.quote(str(directory))}",
        '  cmake -S . -B build -Dedgekern_DIR="$(edgekern cmake-dir)"',
        "  cmake --build build && ctest --test-dir build --output-on-failure",
        sep="\n",
    )
