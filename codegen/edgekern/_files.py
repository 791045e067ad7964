"""Writes output so that a failure, or a reader in the meantime, never meets half a file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from edgekern.errors import Diagnostic, EdgekernError, Location


def write_changed(directory: Path, files: Mapping[str, str | bytes]) -> list[Path]:
    """Writes the files whose text differs, and returns their paths. The others keep their times.

    All new text is on disk before any file is replaced, so a full disk leaves the old set whole.
    """
    staged: dict[Path, Path] = {}
    path = directory
    try:
        for name, text in files.items():
            path, data = directory / name, text.encode() if isinstance(text, str) else text
            if not path.exists() or path.read_bytes() != data:
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = path.with_name(f".{path.name}.{os.getpid()}.tmp")
                staged[path].write_bytes(data)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        message = f"cannot write the file: {error.strerror}"
        raise EdgekernError(Diagnostic(message, Location(str(path)))) from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
    return list(staged)


def write_missing(directory: Path, files: Mapping[str, str]) -> list[Path]:
    """Writes only the files that do not exist yet, and returns their paths."""
    missing = {name: text for name, text in files.items() if not os.path.lexists(directory / name)}
    return write_changed(directory, missing)
