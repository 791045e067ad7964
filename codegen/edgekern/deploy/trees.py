"""Rids a build tree in the cache of what the next build must not use."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from edgekern.deploy.toolchains import cuda_identity
from edgekern.toolchain.cache import file_digest
from edgekern.toolchain.cuda import Toolkit


def forget_unseen_changes(tree: Path, folders: Iterable[Path]) -> None:
    """Empties the tree if a source has changed, but is no newer than the last build.

    Ninja goes by times. An installer or a container's image can bring files with old ones.
    """
    paths = (path for folder in folders for path in folder.rglob("*.*") if path.suffix != ".pyc")
    note, now = tree / "sources.json", {str(path): file_digest(path) for path in paths}
    if note.exists():
        before, built = json.loads(note.read_bytes()), note.stat().st_mtime_ns
        changed = (Path(path) for path, found in now.items() if before.get(path, found) != found)
        if any(path.stat().st_mtime_ns < built for path in changed):
            shutil.rmtree(tree)
            tree.mkdir(mode=0o700)
    # Replaced whole, since even a build that fails leaves its tree for the next.
    (staged := note.with_suffix(".new")).write_text(json.dumps(now))
    staged.replace(note)


def forget_other_models(tree: Path, name: str) -> None:
    """They hold their weights, and the whole tree is read each time that it is checked."""
    for folder in (*tree.glob("generated/*"), *tree.glob("models/*")):
        if folder.name != name:
            shutil.rmtree(folder, ignore_errors=True)


def forget_other_toolkits(tree: Path, toolkit: Toolkit) -> None:
    """CMake keeps what it first learnt of nvcc. The library's objects lie elsewhere, and stay."""
    note, identity = tree / "toolkit", cuda_identity(toolkit)
    if note.exists() and note.read_text() != identity:
        (tree / "CMakeCache.txt").unlink(missing_ok=True)
        for folder in ("CMakeFiles", "models"):
            shutil.rmtree(tree / folder, ignore_errors=True)
    note.write_text(identity)
