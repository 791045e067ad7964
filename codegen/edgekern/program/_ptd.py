"""Reads a file of external data."""

from __future__ import annotations

import os

from edgekern.program._container import open_container
from edgekern.program._headers import PTD
from edgekern.program._records import DataFile


def read_data(path: str | os.PathLike[str]) -> DataFile:
    """Reads and validates a `.ptd` file without touching its weights, or raises `ProgramError`."""
    path = os.fspath(path)
    with open_container(path, PTD) as file:
        file.root.require("segments", "named_data")
        return DataFile(path, file.stamp, file.version, file.segments, file.named_data)
