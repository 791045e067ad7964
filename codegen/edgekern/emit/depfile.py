"""A Makefile rule that lists what a run has read. Ninja and CMake read the same format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path


def depfile(target: Path, inputs: Iterable[Path]) -> str:
    """An input that was looked for in vain counts as its folder, which changes when it appears."""
    found = (next(filter(os.path.exists, (p, *p.absolute().parents))) for p in inputs)
    return " \\\n  ".join([f"{_escape(target)}:", *map(_escape, found)]) + "\n"


def _escape(path: Path) -> str:
    return re.sub(r"[ #]", r"\\\g<0>", path.absolute().as_posix()).replace("$", "$$")
