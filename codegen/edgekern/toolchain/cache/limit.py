"""Keeps the cache within its size limit, by evicting the slots that were used longest ago.

Measuring every slot after each build would be slow, so a tally counts the growth in between. It
misses what a killed process left, and so is trusted for only a day.
"""

from __future__ import annotations

import contextlib
import fcntl
import logging
import os
import time
from pathlib import Path

from edgekern.toolchain.cache.slot import evict

_LOG = logging.getLogger("edgekern.cache")
_TRUSTED_SECONDS = 24 * 3600
# Eviction goes this far below the limit, so that the next build need not measure again.
_SHARE_KEPT = 0.9


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            # Another process may be changing the folder.
            with contextlib.suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total


def note_growth(root: Path, growth: int, limit: int) -> None:
    # A tally that cannot be written is no reason to lose a good build.
    with contextlib.suppress(OSError), (root / "tally").open("a+b") as tally:
        fcntl.flock(tally, fcntl.LOCK_EX)
        try:
            tally.seek(0)
            total, measured = _parse(tally.read())
            total += growth
            if not (0 <= total <= limit and 0 <= time.time() - measured < _TRUSTED_SECONDS):
                total, measured = _trim(root, limit), int(time.time())
            tally.truncate(0)
            tally.write(f"{total} {measured}\n".encode())
            tally.flush()
        finally:
            fcntl.flock(tally, fcntl.LOCK_UN)


def _parse(text: bytes) -> tuple[int, int]:
    try:
        total, measured = map(int, text.split())
    except ValueError:
        return 0, 0
    return total, measured


def _trim(root: Path, limit: int) -> int:
    """Gives the size that is left."""
    slots = []
    for path in root.glob("*/*"):
        with contextlib.suppress(OSError):
            slots.append((path.stat().st_mtime_ns, path, size_of(path)))
    total = sum(size for _, _, size in slots)
    if total > limit:
        for _, path, size in sorted(slots):
            if total > limit * _SHARE_KEPT and evict(path):
                _LOG.debug("evicted %s, of %d bytes", path, size)
                total -= size
    return total
