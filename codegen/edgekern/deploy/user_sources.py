"""The user's C++ files as a part of a program's key, with every header that they include.

Only a build knows the headers, so it leaves a note of their paths for the next one.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from edgekern.deploy.toolchains import find_tool
from edgekern.errors import Diagnostic, EdgekernError, Location
from edgekern.toolchain.cache import digest, file_digest


def source_path(source: str) -> str:
    path = Path(source).absolute()
    if not path.is_file():
        raise EdgekernError(Diagnostic("there is no such source file", Location(source)))
    if ";" in str(path):
        raise EdgekernError(Diagnostic("CMake cannot take a path with ';'", Location(source)))
    return str(path)


def contents_digest(paths: Iterable[str], unchanged_since_ns: int | None = None) -> str:
    """Nothing matches it if a file is gone, or changed while it was being compiled."""
    words = []
    for path in map(Path, paths):
        found = file_digest(path)
        if not found or (unchanged_since_ns and path.stat().st_ctime_ns > unchanged_since_ns):
            return os.urandom(16).hex()
        words += [str(path), found]
    return digest(*words)


def take_included(tree: Path, sources: Sequence[str]) -> list[str]:
    """The sources and their headers. It removes their objects from the tree.

    Ninja goes by times, and would keep an object whose source was replaced by an older file.
    """
    tree = tree.resolve()
    command = (find_tool("ninja"), "-C", str(tree), "-t", "deps")
    listing = os.fsdecode(subprocess.run(command, capture_output=True, check=False).stdout)
    own, found = {Path(source).resolve() for source in sources}, set(sources)
    for block in filter(str.strip, listing.split("\n\n")):
        head, *lines = block.splitlines()
        read = [_located(tree, line.removeprefix("    ")) for line in lines]
        if read and read[0].resolve() in own:
            (tree / head.rpartition(": #deps")[0]).unlink(missing_ok=True)
            found.update(str(path) for path in read if not path.is_relative_to(tree))
    return sorted(found)


def _located(tree: Path, name: str) -> Path:
    """ccache can make a path relative. Links stay, since they may be pointed elsewhere later."""
    return Path(os.path.normpath(tree / name))
