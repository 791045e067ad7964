"""A Makefile rule that lists what a run has read. Ninja and CMake read the same format."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path


def depfile(target: Path, inputs: Iterable[Path]) -> str:
    return " \\\n  ".join([f"{_escape(target)}:", *map(_escape, inputs)]) + "\n"


def _escape(path: Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", path.absolute().as_posix()).replace("$", "$$")
