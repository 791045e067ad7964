"""The parts of keys."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path


def digest(*inputs: str | tuple[str, ...]) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str | None:
    """None if it cannot be read."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


@cache
def tree_digest(*folders: Path) -> str:
    """Of edgekern's own sources, which do not change while it runs."""
    paths = sorted(str(path) for folder in folders for path in folder.rglob("*.*"))
    return digest(*(file_digest(Path(path)) or "" for path in paths if not path.endswith(".pyc")))
